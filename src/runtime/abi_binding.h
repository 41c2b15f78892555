// Runs a session on the memory of TfLiteTensors, wherever their `data` points at each run.
//
// Memory is used in place. It is copied only if it is not aligned to its element, if an input
// overlaps an output, or if it holds strings.
#pragma once

#include <vector>

#include "runtime/session.h"
#include "tensorflow/lite/c/common.h"

namespace twite::runtime {

class AbiBinding {
 public:
  // For each of the session's inputs and outputs, its index among the TfLiteTensors. An output of
  // -1 is left in the session.
  AbiBinding(Session& session, const std::vector<int>& inputs, const std::vector<int>& outputs);

  // Ends all bindings. Call it before changing a shape or a plan.
  void Release();

  // Before a run. The inputs must have the session's shapes.
  void Load(const TfLiteTensor* tensors);
  // After a run: completes the outputs for which Delivers holds.
  void Store(const TfLiteTensor* tensors) const;

  // After Load. False for strings, and for a shape that depends on the data.
  bool Delivers(int output) const { return outputs_[output].delivered; }
  // After Load: whether the session uses any memory that is not its own.
  bool Borrows() const;

 private:
  struct Link {
    int tensor;
    std::byte* data = nullptr;  // The tensor's, when it was last placed.
    bool delivered = false;
    bool staged = false;  // The session uses `staging` in place of `data`.
    AlignedBytes staging;

    std::span<std::byte> Choose(const Port& port, const TfLiteTensor& from, bool must_stage);
  };

  void Place(const TfLiteTensor* tensors);
  bool OverlapsOutput(std::span<const std::byte> memory) const;

  Session& session_;
  std::vector<Link> inputs_;
  std::vector<Link> outputs_;
  bool placed_ = false;
};

// Gives a kTfLiteDynamic tensor the strings that `view` holds, in the file's layout.
void StoreStrings(Session& session, const TensorView& view, TfLiteTensor& tensor);

}  // namespace twite::runtime
