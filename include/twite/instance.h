// Running a model.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "twite/delegate.h"
#include "twite/model.h"
#include "twite/status.h"
#include "twite/tensor.h"

namespace twite {

namespace runtime {
class Session;
}

struct InstanceOptions {
  // The key of the signature to run. Empty means the main subgraph.
  std::string signature;
  // The most threads that a run uses, the caller's included. It never changes a result.
  int num_threads = 1;
  // Delegates and kernels written for LiteRT. A sibling shares them, and ignores its own.
  HostOptions host;
  // The device that runs all that it can, leaving the rest to the CPU: "cpu", "opencl" or one of
  // Devices(), such as "opencl:1". Empty means the environment variable TWITE_BACKEND, or else
  // "cpu". If it is missing or fails, that is an error; it is never dropped.
  std::string backend;
  // Tensors of the subgraph, by index, that become outputs after its own: an embedding, say.
  std::vector<int> extra_outputs;
};

// One step of a plan: a kernel, which may do the work of several of the file's operators.
struct StepInfo {
  std::string origin;  // The operator that it came from: `node 12 (CONV_2D "block2/expand")`.
  std::string kernel;
  int64_t multiply_accumulates = 0;
  bool integer = false;  // Whether those multiply integers.
  bool tuned = false;    // False for a portable kernel.
  double seconds = 0;    // The median time; set by Instance::Profile only.
};

// Where a kernel went when the model was split between a back end and the CPU.
struct PlacementInfo {
  std::string origin;
  std::string kernel;
  int64_t multiply_accumulates = 0;
  int piece = -1;      // Which of the back end's pieces has it, each of which is one step; or -1.
  std::string reason;  // Why it stayed on the CPU, if it did.
};

// The model as compiled for one set of input shapes.
struct PlanInfo {
  std::vector<StepInfo> steps;
  int64_t multiply_accumulates = 0;  // Of the model as written, before any were removed.
  size_t arena_bytes = 0;            // Working memory of each instance.
  size_t io_bytes = 0;               // Inputs and outputs of each instance.
  size_t weight_bytes = 0;           // Constants that a run reads, shared by all instances.
  // Of the layers' packed weights and other costly results: how many came from a package or a
  // context, and how many were made from the source. Both are 0 for a model that has neither.
  int precompiled = 0;
  int compiled = 0;

  // With a back end other than the CPU. The figures above leave out the device's memory.
  std::string backend;
  std::vector<PlacementInfo> placements;
  size_t device_arena_bytes = 0;
  size_t device_weight_bytes = 0;
};

// The memory for running a model: inputs, outputs, working space and state. The weights and plans
// stay in the Model, so instances are cheap; use one per thread. An instance stays usable after
// any error.
//
//   auto instance = twite::Instance::Create(model);
//   std::memcpy(instance->input(0).bytes.data(), pixels, instance->input(0).bytes.size());
//   if (twite::Status status = instance->Run(); !status.ok()) return status;
//   std::span<const uint8_t> scores = instance->output(0).as<uint8_t>();
//
// Inputs and outputs are numbered by position, in the order of the file's subgraph.
class Instance {
 public:
  // Compiles nothing yet, so that inputs can be resized first. Inputs start as zero bytes.
  static Result<Instance> Create(const Model& model, const InstanceOptions& options = {});

  // Another instance of the same model that shares this one's state, usually for another signature.
  // Use siblings from one thread at a time. Either may outlive the other.
  Result<Instance> CreateSibling(const InstanceOptions& options = {}) const;

  Instance(Instance&&) noexcept;
  Instance& operator=(Instance&&) noexcept;
  ~Instance();

  int input_count() const;
  int output_count() const;

  // The name in the signature, or the tensor's own if there is no signature.
  const std::string& input_name(int position) const;
  const std::string& output_name(int position) const;

  // The position that has this signature name or tensor name.
  Result<int> FindInput(std::string_view name) const;
  Result<int> FindOutput(std::string_view name) const;

  // `position` must be in range. An input's memory moves only when it is resized or bound.
  TensorView input(int position);
  // Has the file's shape and no memory until Prepare. Its memory moves only when it is bound or
  // its shape changes, which Run may do if the shape depends on the input data.
  TensorView output(int position);

  // Gives an input any new shape, and discards its contents and its binding. Giving it the shape
  // that it has does nothing.
  Status Resize(int position, const Shape& shape);

  // Copies `data`, which must have exactly the input's size.
  Status SetInput(int position, std::span<const std::byte> data);

  // The memory of a string tensor holds handles, so its text goes through these two. SetStrings
  // copies one string for each element of the input. Strings reads any view that this instance
  // gave, and its result lasts until the next SetStrings or Run, a sibling's included.
  Status SetStrings(int position, std::span<const std::string_view> strings);
  Result<std::vector<std::string_view>> Strings(const TensorView& tensor) const;

  // Makes runs use the caller's memory in place of the instance's own, with no copy. It must have
  // exactly the tensor's size, be aligned to its element, and overlap no output. An empty span
  // ends the binding. A run never writes to an input. An output whose shape may depend on the
  // input data cannot be bound.
  Status BindInput(int position, std::span<const std::byte> memory);
  Status BindOutput(int position, std::span<std::byte> memory);

  // Prepares, and tells whether an output's shape is known before a run, so that it can be bound.
  Result<bool> HasFixedShape(int position);

  // Compiles for the current input shapes, or takes a recent plan from the model's cache, and
  // sizes the outputs. It costs nothing if no shape has changed.
  Status Prepare();

  // Every reason that Prepare fails for the current input shapes, where Prepare gives the first.
  Result<std::vector<Obstacle>> Obstacles();

  // Prepares if need be, then computes the outputs. Once prepared, it allocates nothing, unless a
  // shape depends on the input data and has not been seen lately.
  Status Run();

  // Makes a run that is in progress give kCancelled before its next step. It has no effect on later
  // runs. Halt also cancels those, until Resume, so it cannot miss a run that is about to start.
  // These are the only calls that any thread, or a signal handler, may make at any time.
  void Cancel();
  void Halt();
  void Resume();

  // Tensors are numbered as in the file's subgraph. The name must belong to just one.
  Result<int> FindTensor(std::string_view name) const;

  // Makes each run keep these inner tensors, in place of any kept before. The rest stay fused.
  Status KeepTensors(const std::vector<int>& tensors);

  // An input, output, constant or variable, or an inner tensor's value in the last run. One that
  // was not kept is computed again from the inputs, and kept from then on; that is an error if the
  // model has state, or if the inputs have changed. The memory is for reading, until the next call
  // that is not const.
  Result<TensorView> ReadTensor(int tensor);

  // Prepares, and gives the tensor with the shape that it has for the current inputs.
  Result<TensorInfo> DescribeTensor(int tensor);

  // State is all that a run leaves for the next: variable tensors, resource variables and what
  // operators keep. It lasts until it is reset, or until resizing an input changes its size. A run
  // that fails may have advanced a part of it. All but ResetState prepare first.
  //
  // The views are sorted by name and writable. They last until an input is resized.
  Result<std::vector<TensorView>> State();
  // Whether a run depends on earlier ones. Where a shape depends on the input data, a part of the
  // model is compiled only by a run, and until one has succeeded the answer may wrongly be no.
  Result<bool> HasState();
  // Makes the next run give what the first one would.
  Status ResetState();
  Result<std::vector<std::byte>> SaveState();
  // Changes nothing unless `saved` is whole, and has the names, types and shapes of State().
  Status RestoreState(std::span<const std::byte> saved);

  // Both prepare first. Profile runs the model `runs` times, and times each step.
  Result<PlanInfo> Describe();
  Result<PlanInfo> Profile(int runs);

  // Delegates, and their buffer handles.
  Host host();

 private:
  friend runtime::Session& SessionOf(const Instance& instance);
  class Impl;
  explicit Instance(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace twite
