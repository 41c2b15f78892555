#include "cli/compare/report.h"

#include <algorithm>

#include "cli/console.h"

namespace twite::cli {
namespace {

constexpr size_t kNameLetters = 40;
constexpr size_t kMaxListed = 5;

// Converters join the names of all that they fused; the first is the one that a user knows.
std::string ShortName(const Layer& layer) {
  return Shorten(layer.tensor.name.substr(0, layer.tensor.name.find(';')), kNameLetters);
}

std::string Place(const Layer& layer) {
  if (layer.node < 0) return Format("input \"{}\"", ShortName(layer));
  return Format("node {} ({} \"{}\")", layer.node, layer.operation, ShortName(layer));
}

std::string ErrorText(double error) {
  if (error == 0) return "0";
  if (!std::isfinite(error)) return "total";
  return error < 0.001 ? Format("{:.1e}", error) : Percent(error);
}

std::string RangeText(double low, double high) { return Format("{:.3g} to {:.3g}", low, high); }

std::string RangeText(const Difference& difference) {
  return RangeText(difference.low(), difference.high());
}

std::string RangeText(const TensorType& type) {
  const auto [low, high] = io::RealRange(type);
  return RangeText(low, high);
}

std::string ClippingText(const LayerComparison& compared) {
  const Difference& difference = compared.difference;
  return Format(
      "A's values span {}, but B holds only {}. {:.2g}% of them are clipped, which alone "
      "is an error of {}.",
      RangeText(difference), RangeText(compared.layer.tensor), 100 * difference.clipped(),
      ErrorText(difference.clipping_error()));
}

constexpr const char* kClippingRemedy = "Calibrate on inputs like these, scaled in the same way.";
constexpr const char* kInputClippingRemedy =
    "Check the scaling of the input: the model was calibrated on another range.";

std::string Explanation(const Comparison& comparison, const Divergence& divergence) {
  const LayerComparison& compared = comparison.layers[divergence.layer];
  const Difference& difference = compared.difference;
  if (!std::isfinite(difference.error())) {
    return "The shapes differ, or only one side has NaN, an infinity or anything but zeros.";
  }
  if (comparison.same_model) {
    return Format(
        "{} of {} values differ, by up to {:.4g}. One model should agree with itself on "
        "every instruction set; please report this.",
        difference.unequal(), difference.count(), difference.largest());
  }
  switch (divergence.cause) {
    case Cause::kClipping:
      return Format("{} {}", ClippingText(compared),
                    compared.layer.node < 0 ? kInputClippingRemedy : kClippingRemedy);
    case Cause::kCoarseSteps:
      return Format(
          "Rounding this tensor alone is an error of {}: its steps of {:.3g} cover {}, and "
          "A's values span {}. Remove outliers from the calibration data, or give it 16 bits.",
          ErrorText(difference.rounding_error()), compared.layer.tensor.scale(),
          RangeText(compared.layer.tensor), RangeText(difference));
    case Cause::kLayer:
      return compared.layer.shares_weight_scale
                 ? "Its weights have one scale for all channels. Quantise them per channel, or "
                   "keep "
                   "this layer in float."
                 : "Its own output range is not the cause: it magnifies the error in its input, or "
                   "its weights differ. Give its input 16 bits, or keep this layer in float.";
    default:
      return "Most of its error comes from the layers before it, and adds up. 16-bit activations "
             "or quantisation-aware training would lower them all.";
  }
}

void PrintLayers(const Comparison& comparison) {
  Table table("rlrrrrll");
  table.Add({"node", "operator", "error", "rounding", "clipped", "steps", "tensor"});
  for (const LayerComparison& compared : comparison.layers) {
    const auto& [layer, reference, difference, tolerance] = compared;
    const bool quantized = reference && io::IsQuantized(layer.tensor) && !comparison.same_model;
    table.Add({layer.node < 0 ? "" : Format("{}", layer.node), layer.operation,
               reference ? ErrorText(difference.error()) : "no match",
               quantized ? ErrorText(difference.rounding_error()) : "",
               difference.clipped() > 0 ? Format("{:.2g}%", 100 * difference.clipped()) : "",
               quantized ? Format("{:.0f}", StepsUsed(difference, layer.tensor)) : "",
               ShortName(layer), compared.diverges() ? "diverges" : ""});
  }
  table.Print();
}

void PrintHeading(const char* heading) {
  Print("");
  PrintLine(heading);
}

void PrintItem(const std::string& title, const std::string& text) {
  Print("  {}", title);
  PrintParagraph(text, 4);
}

void PrintDivergence(const Comparison& comparison, const Divergence& divergence) {
  const LayerComparison& compared = comparison.layers[divergence.layer];
  PrintItem(Format("{}: from {} to {}", Place(compared.layer), ErrorText(divergence.incoming_error),
                   ErrorText(compared.difference.error())),
            Explanation(comparison, divergence));
}

void PrintJumps(const Comparison& comparison) {
  std::vector<Divergence> jumps = comparison.findings.jumps;
  const std::optional<Divergence>& first = comparison.findings.first_divergence;
  std::erase_if(jumps, [&](const Divergence& jump) { return first && jump.layer == first->layer; });
  if (jumps.empty()) return;
  PrintHeading(first ? "Other layers that add much error" : "Layers that add much error");
  for (const Divergence& jump : jumps) PrintDivergence(comparison, jump);
}

void PrintSaturated(const Comparison& comparison) {
  const std::vector<size_t>& saturated = comparison.findings.saturated;
  if (saturated.empty()) {
    PrintHeading("No tensor saturates.");
    return;
  }
  PrintHeading("Tensors that saturate");
  for (size_t i = 0; i < std::min(saturated.size(), kMaxListed); ++i) {
    const LayerComparison& compared = comparison.layers[saturated[i]];
    PrintItem(Place(compared.layer), ClippingText(compared));
  }
  if (saturated.size() > kMaxListed) Print("  and {} more", saturated.size() - kMaxListed);
  PrintParagraph(kClippingRemedy, 2);
}

void PrintMixedRanges(const Comparison& comparison) {
  if (comparison.findings.mixed_ranges.empty()) return;
  PrintHeading("Concatenations of very different ranges");
  for (const MixedRanges& mixed : comparison.findings.mixed_ranges) {
    const LayerComparison& narrow = comparison.layers[mixed.narrow_source];
    const LayerComparison& wide = comparison.layers[mixed.wide_source];
    PrintItem(
        Place(comparison.layers[mixed.layer].layer),
        Format("\"{}\" spans {} and \"{}\" spans {}. Under their one scale the first has {:.2g} "
               "steps. Make them separate outputs, or scale them alike before joining them.",
               ShortName(narrow.layer), RangeText(narrow.difference), ShortName(wide.layer),
               RangeText(wide.difference), mixed.steps));
  }
}

void PrintOutputs(const Comparison& comparison) {
  PrintHeading("Outputs");
  for (const Comparison::Output& output : comparison.outputs) {
    const Difference& difference = output.difference;
    Print("  {}: error {}, at most {:.3g}; the greatest value is in the same place in {} of {}{}",
          Shorten(output.name, kNameLetters), ErrorText(difference.error()), difference.largest(),
          difference.same_best(), Counted(difference.runs(), "run"),
          output.diverges() ? "; diverges" : "");
  }
}

const char* CauseName(Cause cause) {
  switch (cause) {
    case Cause::kClipping:
      return "clipping";
    case Cause::kCoarseSteps:
      return "coarse_steps";
    case Cause::kLayer:
      return "layer";
    default:
      return "accumulation";
  }
}

Json LayerToJson(const Layer& layer) {
  return Json::Object({{"node", layer.node < 0 ? Json() : Json(layer.node)},
                       {"operator", layer.operation},
                       {"tensor", layer.tensor.index},
                       {"name", layer.tensor.name}});
}

Json ComparedToJson(const LayerComparison& compared) {
  const auto& [layer, reference, difference, tolerance] = compared;
  Json json = LayerToJson(layer);
  json.Set("reference", reference ? LayerToJson(*reference) : Json());
  if (!reference) return json;
  json.Set("error", difference.error());
  json.Set("largest_difference", difference.largest());
  json.Set("diverges", compared.diverges());
  json.Set("reference_range", std::vector{difference.low(), difference.high()});
  if (!io::IsQuantized(layer.tensor)) return json;
  const auto [low, high] = io::RealRange(layer.tensor);
  json.Set("range", std::vector{low, high});
  json.Set("rounding_error", difference.rounding_error());
  json.Set("clipping_error", difference.clipping_error());
  json.Set("clipped", difference.clipped());
  return json;
}

}  // namespace

void PrintText(const Comparison& comparison) {
  const Findings& findings = comparison.findings;
  const auto matched = std::ranges::count_if(
      comparison.layers, [](const LayerComparison& layer) { return layer.reference.has_value(); });
  Print("A  {}", comparison.reference);
  Print("B  {}", comparison.candidate);
  Print("{} of B's {} match one of A's; {}", matched, Counted(comparison.layers.size(), "tensor"),
        Counted(comparison.runs, "run"));
  Print("");
  PrintLayers(comparison);

  PrintHeading(findings.first_divergence ? "The first layer to diverge" : "No layer diverges.");
  if (findings.first_divergence) PrintDivergence(comparison, *findings.first_divergence);
  if (!comparison.same_model) {
    PrintJumps(comparison);
    PrintSaturated(comparison);
    PrintMixedRanges(comparison);
  }
  PrintOutputs(comparison);
}

Json ToJson(const Comparison& comparison) {
  const Findings& findings = comparison.findings;
  const auto layer = [&](size_t i) { return ComparedToJson(comparison.layers[i]); };
  const auto divergence = [&](const Divergence& found) {
    Json json = layer(found.layer);
    json.Set("incoming_error", found.incoming_error);
    json.Set("cause", CauseName(found.cause));
    json.Set("explanation", Explanation(comparison, found));
    return json;
  };
  const auto mixed_ranges = [&](const MixedRanges& mixed) {
    Json json = layer(mixed.layer);
    json.Set("narrow", layer(mixed.narrow_source));
    json.Set("wide", layer(mixed.wide_source));
    json.Set("steps", mixed.steps);
    return json;
  };
  const auto output = [](const Comparison::Output& found) {
    return Json::Object({{"name", found.name},
                         {"error", found.difference.error()},
                         {"largest_difference", found.difference.largest()},
                         {"same_best", found.difference.same_best()},
                         {"diverges", found.diverges()}});
  };
  return Json::Object(
      {{"runs", comparison.runs},
       {"first_divergence",
        findings.first_divergence ? divergence(*findings.first_divergence) : Json()},
       {"jumps", Json::Array(findings.jumps, divergence)},
       {"saturated", Json::Array(findings.saturated, layer)},
       {"mixed_ranges", Json::Array(findings.mixed_ranges, mixed_ranges)},
       {"outputs", Json::Array(comparison.outputs, output)},
       {"layers", Json::Array(comparison.layers, ComparedToJson)}});
}

}  // namespace twite::cli
