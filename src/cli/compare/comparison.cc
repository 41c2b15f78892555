#include "cli/compare/comparison.h"

#include <algorithm>

#include "cli/console.h"
#include "cli/failure.h"
#include "cli/input/arrays.h"
#include "cli/input/feed.h"
#include "cli/progress.h"
#include "runtime/compiled_model.h"

namespace twite::cli {
namespace {

constexpr double kQuantizationTolerance = 0.1;
constexpr double kFloatTolerance = 1e-4;

struct OutputPair {
  int reference = 0;
  int candidate = 0;
};

// For each of the candidate's inputs, the reference's: by name if all have a namesake.
std::vector<int> PairInputs(const Instance& reference, const Instance& candidate) {
  if (reference.input_count() != candidate.input_count()) {
    BadArgument("A has {} and B has {}", Counted(reference.input_count(), "input"),
                candidate.input_count());
  }
  std::vector<int> by_position;
  std::vector<int> by_name;
  for (int i = 0; i < candidate.input_count(); ++i) {
    by_position.push_back(i);
    const Result<int> namesake = reference.FindInput(candidate.input_name(i));
    by_name.push_back(namesake.ok() ? *namesake : -1);
  }
  return std::ranges::is_permutation(by_name, by_position) ? by_name : by_position;
}

io::Array Convert(const io::Array& array, const TensorInfo& input) {
  const bool alike =
      array.type.element == input.element && array.type.quantization == input.quantization;
  if (alike || !io::IsReal(array.type.element)) return FitArray(array, input);
  return FitArray(io::FromRealValues({DataType::kFloat64, array.type.shape}, io::RealValues(array)),
                  input);
}

class Comparer {
 public:
  Comparer(Side& reference, Side& candidate, std::optional<double> tolerance)
      : reference_(reference),
        candidate_(candidate),
        inputs_(PairInputs(reference.plain.instance, candidate.plain.instance)),
        tolerance_(tolerance),
        result_{reference.title, candidate.title,
                std::ranges::equal(CompiledOf(reference.plain.model)->Source().span(),
                                   CompiledOf(candidate.plain.model)->Source().span())} {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      io::Normalization& known = reference.plain.metadata.inputs[inputs_[i]].normalization;
      if (!known.empty()) continue;
      known = ImpliedNormalization(candidate.plain.inputs[i],
                                   candidate.plain.metadata.inputs[i].normalization);
    }
    // The matcher pairs inputs by slot.
    for (Layer& layer : candidate.layers) {
      if (layer.node < 0) layer.slot = inputs_[layer.slot];
    }
  }

  // Gives any notes for the user.
  std::vector<std::string> Add(const Sample& sample, const InputOptions& options) {
    Fed fed = Feed(reference_.plain, sample, options);
    for (int i = 0; i < std::ssize(inputs_); ++i) {
      const io::Array given =
          reference_.plain.ReadTensor(reference_.plain.graph.inputs[inputs_[i]]);
      const io::Array converted = At(Format("A's input {} does not fit B's", inputs_[i]),
                                     [&] { return Convert(given, candidate_.plain.inputs[i]); });
      reference_.traced.SetInput(inputs_[i], given);
      candidate_.traced.SetInput(i, converted);
      candidate_.plain.SetInput(i, converted);
    }
    for (Side* side : {&reference_, &candidate_}) {
      for (Instance* instance : {&side->plain.instance, &side->traced.instance}) {
        if (!options.keep_state) ThrowIfFailed(instance->ResetState());
        At(side->title, [&] { ThrowIfFailed(instance->Run()); });
      }
    }
    if (result_.runs++ == 0) Match();
    Measure();
    return std::move(fed.notes);
  }

  Comparison Finish() && {
    result_.findings = Diagnose(result_.layers);
    return std::move(result_);
  }

 private:
  static Trace TraceOf(Side& side) {
    return {side.layers,
            [&side](const Layer& layer) { return side.traced.ReadTensor(layer.tensor.index); }};
  }

  double Tolerance(const TensorType& type) const {
    if (tolerance_) return *tolerance_;
    if (!result_.same_model) return kQuantizationTolerance;
    return io::IsFloat(type.element) ? kFloatTolerance : 0;
  }

  void Match() {
    const auto matches = MatchLayers(TraceOf(reference_), TraceOf(candidate_));
    for (size_t i = 0; i < matches.size(); ++i) {
      LayerComparison& compared = result_.layers.emplace_back();
      compared.layer = candidate_.layers[i];
      if (matches[i]) compared.reference = reference_.layers[*matches[i]];
      compared.tolerance = Tolerance(compared.layer.tensor);
    }
    for (int i = 0; i < candidate_.plain.result_count(); ++i) {
      const std::optional<int> counterpart = FindCounterpart(i);
      if (!counterpart) continue;
      const TensorType ours = candidate_.plain.ReadResult(i).type;
      const TensorType theirs = reference_.plain.ReadResult(*counterpart).type;
      if (ours.shape != theirs.shape || !io::IsReal(ours.element) || !io::IsReal(theirs.element)) {
        continue;
      }
      outputs_.push_back({*counterpart, i});
      result_.outputs.push_back(
          {.name = candidate_.plain.result_name(i), .tolerance = Tolerance(ours)});
    }
    if (outputs_.empty()) {
      BadArgument("A and B have no numeric output of the same shape; give two versions of a model");
    }
  }

  // Converters shuffle outputs, so the position is the last resort.
  std::optional<int> FindCounterpart(int output) const {
    const std::vector<int>& theirs = reference_.plain.graph.outputs;
    for (const LayerComparison& compared : result_.layers) {
      if (compared.layer.tensor.index != candidate_.plain.graph.outputs[output]) continue;
      const auto found =
          std::ranges::find(theirs, compared.reference ? compared.reference->tensor.index : -1);
      if (found != theirs.end()) return static_cast<int>(found - theirs.begin());
    }
    const Result<int> namesake =
        reference_.plain.instance.FindOutput(candidate_.plain.result_name(output));
    if (namesake.ok()) return *namesake;
    return output < std::ssize(theirs) ? std::optional(output) : std::nullopt;
  }

  void Measure() {
    for (LayerComparison& compared : result_.layers) {
      if (!compared.reference) continue;
      compared.difference.Add(reference_.traced.ReadTensor(compared.reference->tensor.index),
                              candidate_.traced.ReadTensor(compared.layer.tensor.index));
    }
    for (size_t i = 0; i < outputs_.size(); ++i) {
      result_.outputs[i].difference.Add(reference_.plain.ReadResult(outputs_[i].reference),
                                        candidate_.plain.ReadResult(outputs_[i].candidate));
    }
  }

  Side& reference_;
  Side& candidate_;
  std::vector<int> inputs_;
  std::vector<OutputPair> outputs_;
  std::optional<double> tolerance_;
  Comparison result_;
};

}  // namespace

Side::Side(std::string title, const Model& model, const SessionOptions& options)
    : title(std::move(title)),
      traced(model, options),
      plain(model, traced.metadata, options),
      layers(ListLayers(traced.graph)) {
  std::vector<int> tensors;
  tensors.reserve(layers.size());
  for (const Layer& layer : layers) tensors.push_back(layer.tensor.index);
  ThrowIfFailed(traced.instance.KeepTensors(tensors));
}

Comparison CompareModels(Side& reference, Side& candidate, const InputOptions& inputs,
                         std::optional<double> tolerance) {
  Comparer comparer(reference, candidate, tolerance);
  const Samples samples = ListSamples(reference.plain, inputs);
  ProgressBar progress(samples.list.size());
  for (const Sample& sample : samples.list) {
    for (const std::string& note : comparer.Add(sample, inputs)) {
      progress.Hide();
      Tell("note", note);
    }
    progress.Advance();
  }
  return std::move(comparer).Finish();
}

}  // namespace twite::cli
