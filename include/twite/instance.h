// Running a model.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "twite/model.h"
#include "twite/status.h"
#include "twite/tensor.h"

namespace twite {

struct InstanceOptions {
  // The key of the signature to run. Empty means the main subgraph.
  std::string signature;
  // The most threads that a run uses, the caller's included. It never changes a result.
  int num_threads = 1;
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

// The model as compiled for one set of input shapes.
struct PlanInfo {
  std::vector<StepInfo> steps;
  int64_t multiply_accumulates = 0;  // Of the model as written, before any were removed.
  size_t arena_bytes = 0;            // Working memory of each instance.
  size_t io_bytes = 0;               // Inputs and outputs of each instance.
  size_t weight_bytes = 0;           // Constants that a run reads, shared by all instances.
};

// The memory for running a model: inputs, outputs, working space and state. The weights and plans
// stay in the Model, so instances are cheap; use one per thread. An instance stays usable after
// any error.
//
//   auto instance = twite::Instance::Create(model);
//   std::ranges::copy(pixels, instance->input(0).as<uint8_t>().begin());
//   if (twite::Status status = instance->Run(); !status.ok()) return status;
//   std::span<const uint8_t> scores = instance->output(0).as<uint8_t>();
//
// Inputs and outputs are numbered by position, in the order of the file's subgraph.
class Instance {
 public:
  // Compiles nothing yet, so that inputs can be resized first. Inputs start as zero bytes.
  static Result<Instance> Create(const Model& model, const InstanceOptions& options = {});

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
  // its shape changes.
  TensorView output(int position);

  // Gives an input any new shape, and discards its contents and its binding. Giving it the shape
  // that it has does nothing.
  Status Resize(int position, const Shape& shape);

  // Copies `data`, which must have exactly the input's size.
  Status SetInput(int position, std::span<const std::byte> data);

  // Makes runs use the caller's memory in place of the instance's own, with no copy. It must have
  // exactly the tensor's size, be aligned to its element, and overlap no output. An empty span
  // ends the binding. A run never writes to an input.
  Status BindInput(int position, std::span<const std::byte> memory);
  Status BindOutput(int position, std::span<std::byte> memory);

  // Compiles for the current input shapes, or takes a recent plan from the model's cache, and
  // sizes the outputs. It costs nothing if no shape has changed.
  Status Prepare();

  // Prepares if need be, then computes the outputs. Once prepared, it allocates nothing.
  Status Run();

  // Both prepare first. Profile runs the model `runs` times, and times each step.
  Result<PlanInfo> Describe();
  Result<PlanInfo> Profile(int runs);

 private:
  class Impl;
  explicit Instance(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace twite
