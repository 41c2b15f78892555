#include "twite/model.h"

#include "base/error.h"
#include "ops/support.h"
#include "runtime/compiled_model.h"

namespace twite {

Result<Model> Model::Load(const std::string& path, const ModelOptions& options) {
  return Catch([&] {
    FileBytes bytes = [&] {
      const auto budget = std::make_shared<MemoryBudget>(options.limits.memory_bytes);
      const MemoryBudget::Scope scope(*budget);  // A pipe is read into memory.
      return OpenFile(path, options.limits.file_bytes);
    }();
    const size_t slash = path.rfind('/');
    const std::string folder = slash == std::string::npos ? "." : path.substr(0, slash + 1);
    try {
      return Model(std::make_shared<CompiledModel>(std::move(bytes), folder, options));
    } catch (const Error& error) {
      if (error.code() == StatusCode::kInvalidModel) throw error.At(path);
      throw;
    }
  });
}

Result<Model> Model::FromBytes(std::span<const std::byte> bytes, std::shared_ptr<const void> owner,
                               const ModelOptions& options) {
  return Catch([&] {
    return Model(
        std::make_shared<CompiledModel>(FileBytes{{bytes, std::move(owner)}}, "", options));
  });
}

const std::vector<Signature>& Model::signatures() const { return compiled_->file().signatures; }

int Model::subgraph_count() const { return static_cast<int>(compiled_->file().subgraphs.size()); }

Result<SubgraphInfo> Model::subgraph(int index) const {
  return Catch([&] {
    const tflite::Subgraph& subgraph = compiled_->Subgraph(index);
    SubgraphInfo info = {.name = subgraph.name,
                         .tensors = {subgraph.tensors.begin(), subgraph.tensors.end()},
                         .inputs = subgraph.inputs,
                         .outputs = subgraph.outputs};
    for (const tflite::Operator& op : subgraph.operators) {
      info.operators.push_back({std::string(op.name()), op.inputs, op.outputs});
    }
    return info;
  });
}

Result<std::vector<Obstacle>> Model::Obstacles(const std::string& signature) const {
  return Catch([&] {
    return ops::FindObstacles(compiled_->file(), compiled_->ChooseSignature(signature).subgraph,
                              compiled_->kernels());
  });
}

Result<TensorView> Model::Constant(int subgraph, int tensor) const {
  return Catch([&] { return compiled_->Constant(subgraph, tensor); });
}

const std::string& Model::description() const { return compiled_->file().description; }

std::optional<std::span<const std::byte>> Model::metadata(std::string_view name) const {
  for (const tflite::Metadata& entry : compiled_->file().metadata) {
    if (entry.name == name) return entry.data.span();
  }
  return std::nullopt;
}

std::span<const std::byte> Model::bytes() const { return compiled_->bytes().span(); }

}  // namespace twite
