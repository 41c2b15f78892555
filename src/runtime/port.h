// One input or output of an instance.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "tflite/model.h"

namespace twite::runtime {

// Its memory lies outside the arena, so that it keeps its address and contents across plans.
class Port {
 public:
  // `role` is "input", "output" or "tensor". It has no memory yet.
  Port(std::string_view role, const tflite::Tensor& tensor, std::string name);

  const std::string& name() const { return name_; }
  const TensorInfo& info() const { return info_; }
  bool bound() const { return !bound_.empty(); }
  std::span<std::byte> memory() const { return bound() ? bound_ : owned_.span().first(bytes_); }
  TensorView view() const { return {&info_, memory()}; }

  // Takes the shape, with new memory if the size changes; that also ends a binding.
  void Allocate(const Shape& shape);

  // The same for a shape that depends on data: memory that is large enough stays.
  void Reserve(const Shape& shape);
  // Uses only the first part of the memory, or more of it again.
  void SetFirstExtent(int32_t extent);
  // Leaves it with no memory.
  void Release();

  // What bound memory must be aligned to, in bytes.
  int alignment() const;
  void Bind(std::span<std::byte> memory);

  // Fails unless `bytes` is the tensor's size.
  void RequireSize(size_t bytes) const;

  // For messages: `input "image"`.
  std::string Describe() const;

 private:
  std::string_view role_;
  std::string name_;
  TensorInfo info_;
  AlignedBytes owned_;
  size_t bytes_ = 0;  // In use.
  std::span<std::byte> bound_;
};

// The ports for some of a subgraph's tensors, named as in `names` where that lists them.
std::vector<Port> MakePorts(std::string_view role, const tflite::Subgraph& subgraph,
                            const std::vector<int>& tensors,
                            const std::vector<Signature::Port>& names);

// The position of the port with this signature name or tensor name.
int FindPort(const std::vector<Port>& ports, std::string_view role, std::string_view name);

}  // namespace twite::runtime
