// One subgraph as the C API shows it: an Instance, and a TfLiteTensor for each of the file's
// tensors.
//
// Callers read those structs' fields directly and may write `data`, so the fields are brought up to
// date whenever the instance changes, and `data` is looked at before each run. An inner tensor has
// no memory until its data is asked for, since keeping it undoes the fusion around it.
#pragma once

#include <span>
#include <vector>

#include "c_api/reporter.h"
#include "runtime/abi_binding.h"
#include "twite/instance.h"

namespace twite::c_api {

// Its functions throw Error.
class Graph {
 public:
  // `reporter` must outlive it.
  Graph(Instance instance, const Reporter& reporter);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  // The graph that `tensor` is in, or null if it is a constant, a string or someone else's.
  static Graph* Of(const TfLiteTensor& tensor);

  Instance& instance() { return instance_; }
  const Reporter& reporter() const { return reporter_; }
  const tflite::Subgraph& file() const { return file_; }
  const std::vector<int>& variables() const { return variables_; }
  std::span<TfLiteTensor> tensors() { return tensors_; }
  // With an inner tensor's shape brought up to date.
  TfLiteTensor& Tensor(int index);
  int IndexOf(const TfLiteTensor* tensor) const;

  // `strict` lets only free dimensions change.
  void Resize(int tensor, std::span<const int> shape, bool strict);
  // Does nothing if no shape has changed. Otherwise it takes back each `data` that was moved.
  void Allocate();
  // For when the plan has been discarded. It leaves moved pointers, and a graph never allocated.
  void Reallocate();
  void ResetState();
  void SetCustomAllocation(int tensor, const TfLiteCustomAllocation& allocation);

  // Makes an inner tensor a result of this run and later ones. Does nothing to any other.
  void Keep(int tensor);
  void KeepAll();

  // Delegates have TfLiteTensors of their own. From the first call of this on, the fields about
  // buffer handles are kept the same in both, for inputs and outputs.
  void ShowHandles();
  void SetBufferHandle(int tensor, TfLiteBufferHandle handle, TfLiteDelegate* delegate);
  void EnsureReadable(int tensor);

  // The two sides of a run of the instance.
  void Load();
  void Store();
  // In place of Store after a failure, which may have moved memory too.
  void Abandon();

 private:
  enum class Role { kOther, kInput, kOutput, kVariable, kInner };

  struct Slot {
    Role role = Role::kOther;
    void* shown = nullptr;  // Twite's own memory, which `data` is unless the caller has moved it.
    size_t room = 0;        // At `data`, if the caller has moved it.
    bool kept = false;
  };

  std::vector<int> AssignRoles();
  void Prepare();
  void Show(int tensor, const TensorView& view);
  void Deliver(int tensor, const TensorView& view);
  bool IsMoved(int tensor) const;
  void PassOnStaleness();
  void StoreVariables();
  void KeepTensors(std::vector<int> tensors);

  Instance instance_;
  runtime::Session& session_;
  const Reporter& reporter_;
  const tflite::Subgraph& file_;
  std::vector<TfLiteTensor> tensors_;
  std::vector<Slot> slots_;
  std::vector<int> outputs_;  // -1 for one that is also an input, a constant or an earlier output.
  std::vector<int> variables_;
  std::vector<int> text_inputs_;  // Positions.
  std::vector<int> kept_;
  runtime::AbiBinding binding_;
  bool allocated_ = false;
  bool shows_handles_ = false;
};

}  // namespace twite::c_api
