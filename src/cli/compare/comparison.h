// Running two models on the same inputs, and measuring every layer that they share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/compare/findings.h"
#include "cli/input/samples.h"

namespace twite::cli {

// One of the two models.
struct Side {
  Side(std::string title, const Model& model, const SessionOptions& options);

  std::string title;  // For people.
  // Keeping every tensor stops layers from being fused, so the outputs come from a run of their
  // own.
  Session traced;
  Session plain;
  std::vector<Layer> layers;
};

struct Comparison {
  struct Output {
    std::string name;
    Difference difference;
    double tolerance = 0;

    bool diverges() const { return difference.error() > tolerance; }
  };

  std::string reference;  // The sides' titles.
  std::string candidate;
  bool same_model = false;
  size_t runs = 0;
  std::vector<LayerComparison> layers;
  std::vector<Output> outputs;
  Findings findings;
};

// Files are read for the reference, and the candidate gets the same real values in its own types.
// `tolerance` is the greatest error that is not divergence. Without it, that is 10% between two
// models; for one model it is 0 for integers and 1e-4 for floats.
Comparison CompareModels(Side& reference, Side& candidate, const InputOptions& inputs,
                         std::optional<double> tolerance);

}  // namespace twite::cli
