#include "plugin/loader.h"

#include "base/error.h"
#include "package/format.h"
#include "package/package.h"
#include "tflite/flex_options.h"

namespace twite::plugin {
namespace {

Loaded Fresh(tflite::Model piece) {
  auto model = std::make_shared<CompiledModel>(std::move(piece));
  return {model, std::make_shared<runtime::StateStore>(model->strings())};
}

std::vector<DataType> TypesOf(const tflite::Subgraph& graph, const std::vector<int>& tensors) {
  std::vector<DataType> types;
  types.reserve(tensors.size());
  for (const int tensor : tensors) types.push_back(graph.tensors[tensor].element);
  return types;
}

}  // namespace

Loaded Loader::Load(tflite::Model piece) {
  const std::optional<SharedBytes> payload = package::FindPayload(piece);
  if (!payload) return Fresh(std::move(piece));

  const tflite::Subgraph shell = piece.subgraphs[0];
  const std::string signature(tflite::FlexOptions(shell.operators[0].custom_options.span())
                                  .String(package::kSignatureOption));
  std::erase_if(packages_, [](const auto& entry) { return entry.second.model.expired(); });
  Opened& opened = packages_[payload->data()];
  Loaded loaded = {opened.model.lock(), opened.state.lock()};
  if (!loaded.model || !loaded.state || !opened.signatures.insert(signature).second) {
    loaded = Fresh(std::move(piece));
    opened = {loaded.model, loaded.state, {signature}};
  }
  loaded.signature = signature;

  const tflite::Subgraph& inner =
      loaded.model->Subgraph(loaded.model->ChooseSignature(signature).subgraph);
  Require(TypesOf(shell, shell.inputs) == TypesOf(inner, inner.inputs) &&
              TypesOf(shell, shell.outputs) == TypesOf(inner, inner.outputs),
          "the package's inputs and outputs are not those of the model that it holds");
  return loaded;
}

}  // namespace twite::plugin
