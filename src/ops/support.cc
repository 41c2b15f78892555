#include "ops/support.h"

#include <map>
#include <optional>
#include <string>

#include "ops/claims.h"
#include "ops/registry.h"
#include "tflite/calls.h"
#include "tflite/printable.h"
#include "twite/kernel.h"

namespace twite::ops {
namespace {

constexpr std::string_view kWriteKernel = "give it a kernel, as docs/custom-operators.md describes";

struct VendorOperator {
  std::string_view name;
  std::string_view problem;
  std::string_view remedy;
};

constexpr VendorOperator kVendorOperators[] = {
    {"edgetpu-custom-op", "is code compiled for a Coral Edge TPU",
     "it needs that device and its libedgetpu delegate (--delegate libedgetpu.so.1); for a CPU, "
     "use the model as it was before "
     "edgetpu_compiler"},
    {"ethos-u", "is code compiled for an Arm Ethos-U NPU",
     "it needs that NPU and its driver; for a CPU, use the model as it was before Vela"},
    {"vsi-npu", "is code compiled for a VeriSilicon NPU",
     "it needs that NPU and its VX delegate; for a CPU, use the model as it was before compiling"},
};

std::string ListTypes(TypeSet types) {
  std::string list;
  for (int number = 0; number < kDataTypeCount; ++number) {
    const auto type = static_cast<DataType>(number);
    if (types.Has(type)) list += Format("{}{}", list.empty() ? "" : ", ", type);
  }
  return list;
}

Obstacle Undefined(const tflite::Operator& op) {
  const std::string name = tflite::Printable(op.name());
  if (op.code != Builtin::CUSTOM) {
    return {Format("{} is not implemented", name),
            Format("convert the model without it, or {}", kWriteKernel)};
  }
  for (const VendorOperator& vendor : kVendorOperators) {
    if (name == vendor.name)
      return {Format("{} {}", name, vendor.problem), std::string(vendor.remedy)};
  }
  if (name.starts_with("Flex")) {
    return {Format("{} is a TensorFlow operator, and is not implemented", name),
            Format("convert the model with TFLITE_BUILTINS alone, without SELECT_TF_OPS, or {}",
                   kWriteKernel)};
  }
  return {Format("the custom operator {} is not implemented", name), std::string(kWriteKernel)};
}

}  // namespace

std::optional<Obstacle> DefinitionObstacle(const tflite::Subgraph& subgraph,
                                           const tflite::Operator& op) {
  const Definition* definition = FindDefinition(op);
  if (definition == nullptr) return Undefined(op);
  const std::vector<int>& operands = definition->typed_input < 0 ? op.outputs : op.inputs;
  const size_t position = definition->typed_input < 0 ? 0 : definition->typed_input;
  if (position >= operands.size() || operands[position] < 0) return {};
  const DataType type = subgraph.tensors[operands[position]].element;
  if (definition->types.Has(type)) return {};
  return Obstacle{
      Format("{} does not take {}; it takes {}", op.name(), type, ListTypes(definition->types)),
      Format("convert the model with one of those types there, or {}", kWriteKernel)};
}

std::vector<Obstacle> FindObstacles(const tflite::Model& model, int entry,
                                    std::span<const KernelRegistration> kernels,
                                    const Claims* claims) {
  std::vector<Obstacle> obstacles;
  std::map<std::string, size_t> positions;
  std::vector<int> reached = {entry};
  std::vector<bool> seen(model.subgraphs.size());
  seen[entry] = true;
  for (size_t next = 0; next < reached.size(); ++next) {
    const tflite::Subgraph& subgraph = model.subgraphs[reached[next]];
    for (int node = 0; node < std::ssize(subgraph.operators); ++node) {
      if (claims != nullptr && claims->Covers(reached[next], node)) continue;
      const tflite::Operator& op = subgraph.operators[node];
      for (const int callee : tflite::CalledSubgraphs(op)) {
        if (!seen[callee]) reached.push_back(callee);
        seen[callee] = true;
      }
      std::optional<Obstacle> obstacle = DefinitionObstacle(subgraph, op);
      if (!obstacle || FindKernel(kernels, op) != nullptr) continue;
      const auto [position, is_new] = positions.emplace(obstacle->problem, obstacles.size());
      if (is_new) obstacles.push_back(*std::move(obstacle));
      obstacles[position->second].nodes.push_back(tflite::DescribeNode(model, reached[next], node));
    }
  }
  return obstacles;
}

Obstacle ObstacleOf(const Status& failure) {
  switch (failure.code()) {
    case StatusCode::kUnsupported:
      return {failure.message(),
              Format("express this layer in another way and convert again, or {}", kWriteKernel)};
    case StatusCode::kInvalidModel:
    case StatusCode::kInvalidArgument:
      return {failure.message(),
              "if an input's size is a placeholder, resize it (--input-shape); otherwise convert "
              "the model again"};
    default:
      throw Error(failure.code(), failure.message());
  }
}

void RequireSupported(const tflite::Model& model, int entry,
                      std::span<const KernelRegistration> kernels, const Claims* claims) {
  std::string list;
  for (const Obstacle& obstacle : FindObstacles(model, entry, kernels, claims)) {
    list += Format("\n  {}: {}", obstacle.problem, obstacle.nodes[0]);
    if (obstacle.nodes.size() > 1) list += Format(" and {} more", obstacle.nodes.size() - 1);
    list += Format("\n    remedy: {}", obstacle.remedy);
  }
  if (!list.empty()) Unsupported("the model has operators that Twite cannot run:{}", list);
}

const KernelRegistration* FindKernel(std::span<const KernelRegistration> kernels,
                                     const tflite::Operator& op) {
  for (size_t i = kernels.size(); i-- > 0;) {
    if (op.name() == kernels[i].kernel->name) return &kernels[i];
  }
  return nullptr;
}

}  // namespace twite::ops
