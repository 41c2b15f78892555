// What the differences between two models' layers say about the cause.
#pragma once

#include <optional>
#include <vector>

#include "cli/compare/difference.h"
#include "cli/compare/layers.h"

namespace twite::cli {

struct LayerComparison {
  Layer layer;                     // The candidate's.
  std::optional<Layer> reference;  // Without one, `difference` is empty.
  Difference difference;
  double tolerance = 0;  // The greatest error that is not divergence.

  bool diverges() const { return difference.error() > tolerance; }
};

enum class Cause {
  kClipping,      // The tensor's range is too narrow for its values.
  kCoarseSteps,   // Its range is too wide.
  kLayer,         // The error jumps here, and the tensor's own quantisation does not explain it.
  kAccumulation,  // No single layer is at fault.
};

struct Divergence {
  size_t layer = 0;
  Cause cause = Cause::kLayer;
  double incoming_error = 0;  // The greatest among its sources.
};

// A concatenation whose one scale, set by its widest part, leaves few steps for its narrowest.
struct MixedRanges {
  size_t layer = 0;
  size_t narrow_source = 0;
  size_t wide_source = 0;
  double steps = 0;
};

// Layers are given by their positions in the list.
struct Findings {
  std::optional<Divergence> first_divergence;
  std::vector<Divergence> jumps;  // Layers that add much error of their own, most first.
  std::vector<size_t> saturated;  // Worst first.
  std::vector<MixedRanges> mixed_ranges;
};

// `layers` are all of the candidate's, in order.
Findings Diagnose(const std::vector<LayerComparison>& layers);

// How many of the candidate's quantisation steps the reference's values span.
double StepsUsed(const Difference& difference, const TensorType& type);

}  // namespace twite::cli
