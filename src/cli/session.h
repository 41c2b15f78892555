// A model opened as the flags that all commands share ask.
#pragma once

#include <string>
#include <vector>

#include "cli/command_line.h"
#include "io/array.h"
#include "io/metadata.h"
#include "twite/instance.h"

namespace twite::cli {

struct SessionOptions {
  ModelOptions model;
  InstanceOptions instance;
  std::vector<std::string> input_shapes;  // "1,96,96,3" by position, or "name=1,96,96,3".
  std::vector<std::string> limits;        // "memory_bytes=64M".
  std::string delegate;
  std::vector<std::string> delegate_options;  // "key=value".
  std::vector<std::string> tensors;           // Inner ones to keep, by name or index.
};

void AddSessionFlags(Flags& flags, SessionOptions& options);
void AddBackendFlag(Flags& flags, SessionOptions& options);
void AddLimitFlag(Flags& flags, SessionOptions& options);
void AddPackedModelFlag(Flags& flags, SessionOptions& options);
void AddThreadsFlag(Flags& flags, SessionOptions& options);
void AddTensorFlag(Flags& flags, SessionOptions& options);

Model LoadModel(const std::string& path, const SessionOptions& options);

// The subgraph that a signature runs; 0 if `key` is empty.
int SubgraphOf(const Model& model, const std::string& key);

// Damaged metadata is left out with a warning, since the model itself may run.
io::Metadata ReadMetadataOrWarn(const Model& model, int subgraph);

// Whether the input may take any extent along `axis`.
inline bool IsFree(const TensorInfo& input, int axis) {
  return axis < std::ssize(input.shape_signature) && input.shape_signature[axis] < 0;
}

// Nothing is compiled yet.
struct Session {
  Session(const Model& model, const SessionOptions& options);
  Session(const Model& model, io::Metadata stored, const SessionOptions& options);

  // Resizes the input if the array has another shape.
  void SetInput(int position, const io::Array& array);

  // A run's results are the model's outputs, then the inner tensors that the flags ask for.
  int result_count() const { return static_cast<int>(metadata.outputs.size()); }
  const std::string& result_name(int position) const;
  io::Array ReadResult(int position);

  // By its index in `graph`.
  io::Array ReadTensor(int tensor);

  Model model;
  Instance instance;
  SubgraphInfo graph;
  io::Metadata metadata;  // With an entry for each input and result.
  // As the flags leave them. A dimension is free, in `shape_signature`, if the model says so and no
  // flag has set it.
  std::vector<TensorInfo> inputs;
  std::vector<int> inner_tensors;
};

// Assigns arguments to inputs: "name=value" by name, and the rest in order to the inputs that are
// left. An input that gets none has an empty string. `what` is for errors: "file" or "shape".
std::vector<std::string> AssignToInputs(const Instance& instance,
                                        const std::vector<std::string>& arguments,
                                        std::string_view what);

}  // namespace twite::cli
