// What a run's outputs mean: classes, detections, regions, or just numbers.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/input/pixels.h"
#include "cli/session.h"
#include "io/labels.h"

namespace twite::cli {

struct AnswerOptions {
  std::string labels;
  int top = 5;
  double threshold = 0.5;
};

struct ClassScore {
  int64_t index = 0;
  std::string label;  // May be empty.
  double score = 0;
};

struct Detection : ClassScore {
  // In the picture's pixels and clipped to it or, if there is no picture, as the model gave them.
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;
};

// The extremes and the mean leave out NaN.
struct Statistics {
  double min = 0;
  double max = 0;
  double mean = 0;
  Shape max_position;
  int64_t not_finite = 0;
};

// Values are real: quantised outputs are dequantised. What does not apply is empty.
struct OutputSummary {
  std::string name;
  TensorType type;
  std::vector<std::vector<ClassScore>> top;  // Best first, for each row of a batch.
  std::vector<ClassScore> shares;            // Of a segmentation's pixels.
  std::optional<Statistics> statistics;
  std::vector<double> values;  // All of them, if they are few.
  std::vector<std::string> strings;
  bool in_detections = false;
};

struct Answer {
  std::optional<std::vector<Detection>> detections;  // For a detector, even if it found nothing.
  std::vector<OutputSummary> outputs;
};

// Whether the model ends in the detection post-processing operator.
bool IsDetector(const Session& session);

class AnswerReader {
 public:
  AnswerReader(Session& session, const AnswerOptions& options);

  // After a run. `picture` may be null.
  Answer Read(const Picture* picture);

 private:
  const io::Labels* LabelsFor(int output, std::optional<int64_t> classes);
  OutputSummary Summarize(int output, bool in_detections);
  std::vector<Detection> ReadDetections(const std::vector<int>& outputs, const Picture* picture);

  Session& session_;
  AnswerOptions options_;
  std::string label_file_;
  std::map<std::pair<int, std::optional<int64_t>>, Result<io::Labels>> labels_;
};

}  // namespace twite::cli
