// A loaded .tflite model.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "twite/context.h"
#include "twite/limits.h"
#include "twite/status.h"
#include "twite/tensor.h"

namespace twite {

class CompiledModel;

namespace kit {
struct Kernel;  // See twite/kernel.h.
}

struct KernelRegistration {
  const kit::Kernel* kernel = nullptr;  // Must outlive the model and its instances.
  void* external_context = nullptr;     // Handed to the kernel as it is.
};

struct ModelOptions {
  // Kernels for custom operators, or in place of built-in ones. Of two with one name the later
  // wins, and libraries come first.
  std::vector<std::string> kernel_libraries;  // Paths of shared libraries with TWITE_KERNELS.
  std::vector<KernelRegistration> kernels;

  Limits limits;

  // Where to share weights with other models.
  std::optional<Context> context;
  // If false, the model takes what its context has, but adds nothing.
  bool populate_cache = true;

  // Which to load, of several models that were packed together. Empty means the first.
  std::string packed_model;
};

// One reason that a model cannot run.
struct Obstacle {
  std::string problem;
  std::string remedy;
  std::vector<std::string> nodes;  // Each node that has the problem: `node 3 (Sinh "y")`.
};

// A named entry point. Its inputs and outputs are sorted by name.
struct Signature {
  struct Port {
    std::string name;
    int tensor = -1;  // Index in `subgraph`.
  };
  std::string key;
  int subgraph = 0;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

struct OperatorInfo {
  std::string name;         // "CONV_2D", or a custom operator's own name.
  std::vector<int> inputs;  // Tensor indices; -1 is an absent optional input.
  std::vector<int> outputs;
};

// A subgraph as the file stores it. Shapes other than the inputs' are only the converter's hints.
struct SubgraphInfo {
  std::string name;
  std::vector<TensorInfo> tensors;
  std::vector<OperatorInfo> operators;
  std::vector<int> inputs;
  std::vector<int> outputs;
};

// An immutable model, verified on loading. Copies are cheap and share everything, and any number
// of threads may use one. To run it, create an Instance.
class Model {
 public:
  // Maps the file, which must not change while the model or its instances live.
  static Result<Model> Load(const std::string& path, const ModelOptions& options = {});

  // Does not copy `bytes`. They must stay alive and unchanged while the model or its instances
  // live; `owner`, if given, is held for that long.
  static Result<Model> FromBytes(std::span<const std::byte> bytes,
                                 std::shared_ptr<const void> owner = nullptr,
                                 const ModelOptions& options = {});

  // In file order. Many models have none.
  const std::vector<Signature>& signatures() const;

  int subgraph_count() const;
  // Subgraph 0 is the main one.
  Result<SubgraphInfo> subgraph(int index) const;

  // Every operator that a signature reaches and that has no kernel for its type. An empty key means
  // the main subgraph. Faults in shapes and options show only in Instance::Obstacles.
  Result<std::vector<Obstacle>> Obstacles(const std::string& signature = {}) const;

  // A constant of any subgraph, with sparse and sub-byte ones expanded. The memory lasts as long as
  // the model, and must not be written.
  Result<TensorView> Constant(int subgraph, int tensor) const;

  const std::string& description() const;

  // The bytes of a metadata entry, such as "TFLITE_METADATA".
  std::optional<std::span<const std::byte>> metadata(std::string_view name) const;

  // The whole file, with anything appended to it.
  std::span<const std::byte> bytes() const;

 private:
  friend const std::shared_ptr<CompiledModel>& CompiledOf(const Model& model);
  explicit Model(std::shared_ptr<CompiledModel> compiled) : compiled_(std::move(compiled)) {}

  std::shared_ptr<CompiledModel> compiled_;
};

}  // namespace twite
