#include "cli/output/answer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/bytes.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/failure.h"
#include "runtime/compiled_model.h"

namespace twite::cli {
namespace {

constexpr size_t kMaxListedValues = 64;

// The outputs of the detection post-processing operator, in its order.
enum DetectorOutput { kBoxes, kClasses, kScores, kCount };

// Their positions among the model's outputs; empty if it is no detector.
std::vector<int> DetectorOutputs(const SubgraphInfo& graph) {
  for (const OperatorInfo& node : graph.operators) {
    if (node.name != "TFLite_Detection_PostProcess") continue;
    std::vector<int> positions;
    for (const int tensor : node.outputs) {
      const auto found = std::ranges::find(graph.outputs, tensor);
      if (found == graph.outputs.end()) return {};
      positions.push_back(static_cast<int>(found - graph.outputs.begin()));
    }
    if (positions.size() == kCount + 1) return positions;
  }
  return {};
}

// NaN and numbers that are no index become -1.
int64_t ToIndex(double value) {
  return value >= 0 && value <= INT32_MAX ? static_cast<int64_t>(value) : -1;
}

ClassScore Named(int64_t index, double score, const io::Labels* labels) {
  return {index, labels != nullptr && labels->contains(index) ? labels->at(index) : "", score};
}

// Ties go to the lower index, and NaN comes last.
std::vector<ClassScore> Best(std::span<const double> scores, size_t count,
                             const io::Labels* labels) {
  std::vector<int64_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  const auto rank = [&](int64_t i) {
    return std::pair(std::isnan(scores[i]) ? INFINITY : -scores[i], i);
  };
  const auto end = order.begin() + static_cast<int64_t>(std::min(count, order.size()));
  std::ranges::partial_sort(order, end, {}, rank);
  std::vector<ClassScore> best;
  for (auto i = order.begin(); i != end; ++i) best.push_back(Named(*i, scores[*i], labels));
  return best;
}

// Each pixel has `depth` scores or, if that is 1, its class.
std::vector<ClassScore> Shares(const std::vector<double>& values, int64_t depth, size_t count,
                               const io::Labels* labels) {
  std::map<int64_t, double> pixels;
  for (auto pixel = values.begin(); pixel != values.end(); pixel += depth) {
    ++pixels[depth == 1 ? ToIndex(*pixel) : std::max_element(pixel, pixel + depth) - pixel];
  }
  const double total = static_cast<double>(values.size()) / static_cast<double>(depth);
  std::vector<ClassScore> shares;
  shares.reserve(pixels.size());
  for (const auto& [index, area] : pixels) shares.push_back(Named(index, area / total, labels));
  std::ranges::stable_sort(shares, std::greater(), &ClassScore::score);
  shares.resize(std::min(count, shares.size()));
  return shares;
}

Statistics Measure(const std::vector<double>& values, const Shape& shape) {
  Statistics statistics = {.min = NAN, .max = NAN};
  size_t highest = 0;
  double counted = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    statistics.not_finite += std::isfinite(values[i]) ? 0 : 1;
    if (std::isnan(values[i])) continue;
    if (counted == 0 || values[i] > statistics.max) highest = i;
    statistics.min = std::fmin(statistics.min, values[i]);
    statistics.max = values[highest];
    statistics.mean += values[i];
    ++counted;
  }
  statistics.mean /= counted;
  statistics.max_position.resize(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; highest /= shape[axis]) {
    statistics.max_position[axis] = static_cast<int32_t>(highest % shape[axis]);
  }
  return statistics;
}

bool LooksLikeProbabilities(const std::vector<double>& values, int64_t classes) {
  // Quantisation rounds many small probabilities down to zero.
  constexpr double kLeastSum = 0.5;
  constexpr double kGreatestSum = 1.05;
  for (auto row = values.begin(); row != values.end(); row += classes) {
    const double sum = std::accumulate(row, row + classes, 0.0);
    if (!(sum >= kLeastSum && sum <= kGreatestSum)) return false;
  }
  return std::ranges::min(values) >= 0;
}

}  // namespace

bool IsDetector(const Session& session) { return !DetectorOutputs(session.graph).empty(); }

AnswerReader::AnswerReader(Session& session, const AnswerOptions& options)
    : session_(session), options_(options) {
  if (!options.labels.empty()) label_file_ = AsText(MapFile(options.labels).span());
}

const io::Labels* AnswerReader::LabelsFor(int output, std::optional<int64_t> classes) {
  const std::string& packed = session_.metadata.outputs[output].label_file;
  const bool given = !options_.labels.empty();
  if (!given && packed.empty()) return nullptr;
  auto known = labels_.find({output, classes});
  if (known == labels_.end()) {
    Result<io::Labels> labels = Catch([&] {
      return io::ParseLabels(
          given ? label_file_
                : io::ReadPackedFile(CompiledOf(session_.model)->file().appended.span(), packed),
          classes);
    });
    if (!given && !labels.ok()) {
      Tell("warning", Format("ignoring the model's {}: {}", packed, labels.status().message()));
    }
    known = labels_.emplace(std::pair(output, classes), std::move(labels)).first;
  }
  return known->second.ok() ? &*known->second : nullptr;
}

OutputSummary AnswerReader::Summarize(int output, bool in_detections) {
  io::Array array = session_.ReadResult(output);
  const TensorType& type = array.type;
  OutputSummary summary = {.name = session_.result_name(output),
                           .type = type,
                           .strings = std::move(array.strings),
                           .in_detections = in_detections};
  if (!io::IsReal(type.element) || type.count() == 0) return summary;
  const std::vector<double> values = io::RealValues(array);
  summary.statistics = Measure(values, type.shape);
  if (values.size() <= kMaxListedValues) summary.values = values;
  if (in_detections || type.rank() == 0) return summary;

  if (io::IsInteger(type.element) && !type.quantized()) {
    if (const io::Labels* labels = LabelsFor(output, std::nullopt)) {
      summary.shares = Shares(values, 1, options_.top, labels);
    }
    return summary;
  }
  // Scores for each class, once per row of a batch or else once per pixel.
  const int64_t classes = type.dim(-1) > 1 || type.rank() == 1 ? type.dim(-1) : type.dim(1);
  const bool rows = type.count() == (type.rank() == 1 ? 1 : type.dim(0)) * classes;
  if (classes < 2 || (!rows && type.dim(-1) == 1)) return summary;
  const io::Labels* labels = LabelsFor(output, classes);
  if (labels == nullptr && !(rows && LooksLikeProbabilities(values, classes))) return summary;
  if (!rows) summary.shares = Shares(values, classes, options_.top, labels);
  for (int64_t start = 0; rows && start < type.count(); start += classes) {
    summary.top.push_back(Best(std::span(values).subspan(start, classes), options_.top, labels));
  }
  return summary;
}

std::vector<Detection> AnswerReader::ReadDetections(const std::vector<int>& outputs,
                                                    const Picture* picture) {
  const auto read = [&](DetectorOutput which) {
    return io::RealValues(session_.ReadResult(outputs[which]));
  };
  const std::vector<double> boxes = read(kBoxes);
  const std::vector<double> classes = read(kClasses);
  const std::vector<double> scores = read(kScores);
  const std::vector<double> found = read(kCount);
  const int64_t count = std::min({found.empty() ? 0 : ToIndex(found[0]), std::ssize(boxes) / 4,
                                  std::ssize(classes), std::ssize(scores)});
  const io::Labels* labels = LabelsFor(outputs[kClasses], std::nullopt);

  // The model gives fractions of what it saw: top, left, bottom, right.
  const auto place = [picture](double fraction, bool vertical) {
    if (picture == nullptr) return fraction;
    const io::Rectangle& region = picture->region;
    const double within = std::isnan(fraction) ? 0 : std::clamp(fraction, 0.0, 1.0);
    return std::round(vertical ? region.top + within * region.height()
                               : region.left + within * region.width());
  };
  std::vector<Detection> detections;
  for (int64_t i = 0; i < count; ++i) {
    if (!(scores[i] >= options_.threshold)) continue;
    const double* box = &boxes[4 * i];
    detections.push_back({Named(ToIndex(classes[i]), scores[i], labels), place(box[1], false),
                          place(box[0], true), place(box[3], false), place(box[2], true)});
  }
  return detections;
}

Answer AnswerReader::Read(const Picture* picture) {
  Answer answer;
  const std::vector<int> detector = DetectorOutputs(session_.graph);
  if (!detector.empty()) answer.detections = ReadDetections(detector, picture);
  for (int i = 0; i < session_.result_count(); ++i) {
    answer.outputs.push_back(Summarize(i, std::ranges::count(detector, i) > 0));
  }

  const auto fits = [](const auto& entry) { return entry.second.ok(); };
  if (!options_.labels.empty() && std::ranges::none_of(labels_, fits)) {
    AskFor("{}: {}", options_.labels,
           labels_.empty() ? "no output of the model has classes to name"
                           : labels_.begin()->second.status().message());
  }
  return answer;
}

}  // namespace twite::cli
