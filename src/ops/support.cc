#include "ops/support.h"

#include <map>
#include <string>

#include "ops/registry.h"

namespace twite::ops {
namespace {

std::string ListTypes(TypeSet types) {
  std::string list;
  for (int number = 0; number < kDataTypeCount; ++number) {
    const auto type = static_cast<DataType>(number);
    if (types.Has(type)) list += Format("{}{}", list.empty() ? "" : ", ", type);
  }
  return list;
}

// Empty if nothing stands in the way.
std::string Obstacle(const tflite::Subgraph& subgraph, const tflite::Operator& op) {
  const Definition* definition = FindDefinition(op);
  if (definition == nullptr) return Format("{} is not implemented", op.name());
  const std::vector<int>& operands = definition->typed_input < 0 ? op.outputs : op.inputs;
  const size_t position = definition->typed_input < 0 ? 0 : definition->typed_input;
  if (position >= operands.size() || operands[position] < 0) return {};
  const DataType type = subgraph.tensors[operands[position]].element;
  if (definition->types.Has(type)) return {};
  return Format("{} does not take {}; it takes {}", op.name(), type, ListTypes(definition->types));
}

}  // namespace

void RequireSupported(const tflite::Model& model) {
  struct Places {
    std::string first;
    int count = 0;
  };
  std::map<std::string, Places> obstacles;
  for (int index = 0; index < std::ssize(model.subgraphs); ++index) {
    const tflite::Subgraph& subgraph = model.subgraphs[index];
    for (int node = 0; node < std::ssize(subgraph.operators); ++node) {
      const std::string obstacle = Obstacle(subgraph, subgraph.operators[node]);
      if (obstacle.empty()) continue;
      Places& places = obstacles[obstacle];
      if (places.count++ == 0) places.first = tflite::DescribeNode(model, index, node);
    }
  }
  if (obstacles.empty()) return;
  std::string list;
  for (const auto& [obstacle, places] : obstacles) {
    list += Format("\n  {}: {}", obstacle, places.first);
    if (places.count > 1) list += Format(" and {} more", places.count - 1);
  }
  Unsupported("the model has operators that Twite cannot run:{}", list);
}

}  // namespace twite::ops
