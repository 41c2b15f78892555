#include "cli/compare/layers.h"

#include <algorithm>
#include <cmath>
#include <list>
#include <map>
#include <tuple>

namespace twite::cli {
namespace {

constexpr size_t kSketchSize = 512;
// Relative error. Unrelated tensors are near 1, and quantisation seldom passes 0.2.
constexpr double kMaxDistanceOnValuesAlone = 0.3;

bool IsConversion(const Layer& layer) {
  return (layer.operation == "QUANTIZE" || layer.operation == "DEQUANTIZE") &&
         layer.sources.size() == 1;
}

bool SharesWeightScale(const SubgraphInfo& graph, const OperatorInfo& node) {
  const bool has_weights = node.name == "CONV_2D" || node.name == "DEPTHWISE_CONV_2D" ||
                           node.name == "FULLY_CONNECTED" || node.name == "TRANSPOSE_CONV";
  return has_weights && node.inputs.size() > 1 && node.inputs[1] >= 0 &&
         graph.tensors[node.inputs[1]].quantization.scales.size() == 1;
}

// A layer's shape in this run, and a spread of its values.
struct Sketch {
  Shape shape;
  std::vector<double> values;
};

Sketch MakeSketch(const io::Array& array) {
  const std::vector<double> all = io::RealValues(array);
  Sketch sketch = {array.type.shape};
  // A large prime, so that the spread does not keep to a few channels.
  constexpr size_t kStride = 2654435761;
  for (size_t i = 0; i < std::min(all.size(), kSketchSize); ++i) {
    sketch.values.push_back(all[i * kStride % all.size()]);
  }
  return sketch;
}

double Distance(const Sketch& a, const Sketch& b) {
  double error = 0;
  double signal = 0;
  for (size_t i = 0; i < a.values.size(); ++i) {
    error += std::pow(a.values[i] - b.values[i], 2);
    signal += std::pow(a.values[i], 2);
  }
  const double distance = error == 0 ? 0 : std::sqrt(error / signal);
  return std::isnan(distance) ? INFINITY : distance;
}

// The layer that holds the same values before any conversions.
size_t Origin(const std::vector<Layer>& layers, size_t layer) {
  while (IsConversion(layers[layer])) layer = layers[layer].sources[0];
  return layer;
}

class Matcher {
 public:
  Matcher(const Trace& reference, const Trace& candidate)
      : reference_(reference), candidate_(candidate) {
    for (const Layer& layer : reference.layers) {
      const Sketch& sketch = sketches_.emplace_back(MakeSketch(reference.read(layer)));
      unmatched_[{layer.operation, layer.slot, sketch.shape}].push_back(sketches_.size() - 1);
    }
  }

  std::vector<std::optional<size_t>> MatchAll() {
    for (const Layer& layer : candidate_.layers) {
      std::optional<size_t> match = Match(layer);
      if (!match && IsConversion(layer)) match = matches_[layer.sources[0]];
      matches_.push_back(match);
    }
    return matches_;
  }

 private:
  bool HasMatchingSources(const Layer& ours, const Layer& theirs) const {
    std::vector<size_t> expected;
    for (const size_t source : ours.sources) {
      const std::optional<size_t> match = matches_[source];
      if (!match) return false;
      expected.push_back(Origin(reference_.layers, *match));
    }
    std::vector<size_t> found;
    for (const size_t source : theirs.sources) found.push_back(Origin(reference_.layers, source));
    return std::ranges::is_permutation(expected, found);
  }

  std::optional<size_t> Match(const Layer& layer) {
    const Sketch sketch = MakeSketch(candidate_.read(layer));
    std::list<size_t>& choices = unmatched_[{layer.operation, layer.slot, sketch.shape}];
    std::optional<size_t> best;
    std::tuple<bool, bool, double> best_merit = {false, false, -kMaxDistanceOnValuesAlone};
    for (const size_t choice : choices) {
      const Layer& other = reference_.layers[choice];
      const bool wired_alike = HasMatchingSources(layer, other);
      if (!wired_alike && std::get<0>(best_merit)) continue;
      const bool named_alike = !layer.tensor.name.empty() && layer.tensor.name == other.tensor.name;
      const std::tuple merit = {wired_alike, named_alike, -Distance(sketches_[choice], sketch)};
      if (merit > best_merit) {
        best = choice;
        best_merit = merit;
      }
    }
    if (best) choices.remove(*best);
    return best;
  }

  const Trace& reference_;
  const Trace& candidate_;
  std::vector<Sketch> sketches_;
  std::map<std::tuple<std::string, int, Shape>, std::list<size_t>> unmatched_;
  std::vector<std::optional<size_t>> matches_;
};

}  // namespace

std::vector<Layer> ListLayers(const SubgraphInfo& graph) {
  std::vector<Layer> layers;
  // The layers that each tensor carries: itself or, for a string or a resource, its sources.
  std::map<int, std::vector<size_t>> carried;
  const auto add = [&](Layer layer, int tensor) {
    if (tensor < 0) return;
    layer.tensor = graph.tensors[tensor];
    carried[tensor] = layer.sources;
    if (!io::IsReal(layer.tensor.element)) return;
    carried[tensor] = {layers.size()};
    layers.push_back(std::move(layer));
  };
  for (int slot = 0; slot < std::ssize(graph.inputs); ++slot) {
    add({.operation = "input", .slot = slot}, graph.inputs[slot]);
  }
  for (int index = 0; index < std::ssize(graph.operators); ++index) {
    const OperatorInfo& node = graph.operators[index];
    Layer layer = {.node = index,
                   .operation = node.name,
                   .shares_weight_scale = SharesWeightScale(graph, node)};
    bool varies = false;
    for (const int input : node.inputs) {
      const auto found = carried.find(input);
      if (found == carried.end()) continue;
      varies = true;
      for (const size_t source : found->second) {
        if (std::ranges::count(layer.sources, source) == 0) layer.sources.push_back(source);
      }
    }
    for (; varies && layer.slot < std::ssize(node.outputs); ++layer.slot) {
      add(layer, node.outputs[layer.slot]);
    }
  }
  return layers;
}

std::vector<std::optional<size_t>> MatchLayers(const Trace& reference, const Trace& candidate) {
  return Matcher(reference, candidate).MatchAll();
}

}  // namespace twite::cli
