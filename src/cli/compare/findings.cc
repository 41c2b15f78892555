#include "cli/compare/findings.h"

#include <algorithm>

namespace twite::cli {
namespace {

constexpr size_t kMaxJumps = 3;
constexpr double kLeastJump = 0.2;  // As a share of the tolerance.
// Clipping that costs less is lost among 8-bit rounding errors.
constexpr double kLeastClippingError = 0.01;
// A part with a sixteenth of the range has lost four of its bits; in 16 bits that does no harm.
constexpr double kMixedRangeRatio = 16;
constexpr double kEnoughSteps = 32;

double Span(const Difference& difference) { return difference.high() - difference.low(); }

Divergence Explain(const std::vector<LayerComparison>& layers,
                   const std::vector<double>& incoming_errors, size_t index) {
  const Difference& difference = layers[index].difference;
  Divergence result = {index, Cause::kAccumulation, incoming_errors[index]};
  // Independent errors add as squares, so this much is new in this layer.
  const double added = std::sqrt(
      std::max(std::pow(difference.error(), 2) - std::pow(result.incoming_error, 2), 0.0));
  const double own = std::hypot(difference.clipping_error(), difference.rounding_error());
  if (own > 0 && own >= added / 2 && own >= difference.error() / 4) {
    result.cause = difference.clipping_error() > difference.rounding_error() ? Cause::kClipping
                                                                             : Cause::kCoarseSteps;
  } else if (added > result.incoming_error) {
    result.cause = Cause::kLayer;
  }
  return result;
}

// Looks through layers that have no counterpart.
std::vector<double> IncomingErrors(const std::vector<LayerComparison>& layers) {
  std::vector<double> errors(layers.size());
  for (size_t i = 0; i < layers.size(); ++i) {
    for (const size_t source : layers[i].layer.sources) {
      const LayerComparison& from = layers[source];
      errors[i] = std::max(errors[i], from.reference ? from.difference.error() : errors[source]);
    }
  }
  return errors;
}

std::optional<MixedRanges> FindMixedRanges(const std::vector<LayerComparison>& layers,
                                           size_t index) {
  const Layer& layer = layers[index].layer;
  if (layer.operation != "CONCATENATION" || !io::IsQuantized(layer.tensor)) return std::nullopt;
  const auto span = [&](size_t source) { return Span(layers[source].difference); };
  std::vector<size_t> parts = layer.sources;
  std::erase_if(parts, [&](size_t source) { return span(source) == 0; });
  if (parts.empty()) return std::nullopt;
  const auto [narrow, wide] = std::ranges::minmax(parts, {}, span);
  const double steps = StepsUsed(layers[narrow].difference, layer.tensor);
  if (span(wide) < kMixedRangeRatio * span(narrow) || steps >= kEnoughSteps) return std::nullopt;
  return MixedRanges{index, narrow, wide, steps};
}

}  // namespace

double StepsUsed(const Difference& difference, const TensorType& type) {
  return Span(difference) / type.scale();
}

Findings Diagnose(const std::vector<LayerComparison>& layers) {
  Findings findings;
  const std::vector<double> incoming_errors = IncomingErrors(layers);
  for (size_t i = 0; i < layers.size(); ++i) {
    const Difference& difference = layers[i].difference;
    if (layers[i].diverges() && !findings.first_divergence) {
      findings.first_divergence = Explain(layers, incoming_errors, i);
    }
    if (difference.error() - incoming_errors[i] > kLeastJump * layers[i].tolerance) {
      const Divergence jump = Explain(layers, incoming_errors, i);
      if (jump.cause != Cause::kAccumulation) findings.jumps.push_back(jump);
    }
    if (difference.clipping_error() >= kLeastClippingError) findings.saturated.push_back(i);
    if (const auto mixed = FindMixedRanges(layers, i)) findings.mixed_ranges.push_back(*mixed);
  }
  std::ranges::stable_sort(findings.jumps, std::greater(), [&](const Divergence& jump) {
    return layers[jump.layer].difference.error() - jump.incoming_error;
  });
  findings.jumps.resize(std::min(findings.jumps.size(), kMaxJumps));
  std::ranges::stable_sort(findings.saturated, std::greater(),
                           [&](size_t i) { return layers[i].difference.clipping_error(); });
  return findings;
}

}  // namespace twite::cli
