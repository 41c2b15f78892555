// The `tensors` of a TfLiteContext: the file's, then those that hosted code adds.
//
// Those that carry values between nodes have no memory here; a node lends them its operands while
// it runs. Only a kernel's temporaries have memory of their own.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "abi/arrays.h"
#include "base/bytes.h"
#include "tflite/model.h"

namespace twite::delegate {

// Nothing for strings and handles, whose size does not follow from their shape.
std::optional<size_t> BytesFor(TfLiteType type, std::span<const int> dims);

// Whether the host places the tensor's data, as against the model or malloc.
bool IsPlaced(const TfLiteTensor& tensor);

class Tensors {
 public:
  // Keeps `tensors` and `tensors_size` of `context` up to date.
  Tensors(TfLiteContext& context, const tflite::Subgraph& subgraph);
  Tensors(const Tensors&) = delete;
  Tensors& operator=(const Tensors&) = delete;
  ~Tensors();

  TfLiteTensor& operator[](int index) { return tensors_[index]; }
  std::span<TfLiteTensor> all() { return tensors_; }
  // For an index from outside.
  TfLiteTensor& At(int index);

  // Gives the index of the first.
  int Add(int count);

  // What ResizeTensor does.
  void Resize(TfLiteTensor& tensor, abi::IntArray dims);
  // Gives a tensor the shape that Twite has found for it. It costs little if nothing changes.
  void SetShape(int index, std::span<const int> shape);

  // Gives a placed tensor memory of its own. Its contents last as long as its size does.
  void Allocate(int index);
  void Release(int index);

 private:
  void Publish();

  TfLiteContext& context_;
  std::vector<TfLiteTensor> tensors_;
  std::map<int, AlignedBytes> memory_;
};

}  // namespace twite::delegate
