// TFLite_Detection_PostProcess.
#include "kernels/portable/detection.h"

#include "base/limits.h"
#include "ops/custom/operands.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

constexpr int32_t kDefaultMaxPerClass = 100;

Value BestScores(const Context& context, const Value& scores, portable::ScoreLayout layout) {
  const int32_t boxes = RowCount(scores);
  Value best = context.builder().Temporary({scores.element, {boxes}, scores.quantization});
  if (scores.element == kFloat32) {
    context.Call(portable::BestScores<float>{boxes, layout}, scores, best);
  } else {
    Require(scores.element == kInt8, "the scores are {}; they must be float32, uint8 or int8",
            scores.element);
    context.Call(portable::BestScores<int8_t>{boxes, layout}, scores, best);
  }
  return best;
}

void LowerDetection(const Context& context) {
  const Value codes = context.Input(0, "tensor of box codes", 3);
  const Value scores = context.Input(1, "tensor of scores", 3);
  const Value anchors = context.Input(2, "tensor of anchors", 2);
  const int32_t batch = codes.dim(0);
  const int32_t boxes = codes.dim(1);
  Require(codes.dim(2) >= 4, "the box codes are {}; each needs at least 4 values", codes.shape);
  Require(scores.dim(0) == batch && scores.dim(1) == boxes,
          "the scores {} need a row for each of the box codes {}", scores.shape, codes.shape);
  Require(anchors.dim(0) >= boxes && anchors.dim(1) == 4, "the anchors are {}; they must be [{},4]",
          anchors.shape, boxes);
  const int32_t classes = BoundedOption(context, "num_classes", {1});
  Require(scores.dim(2) == classes || scores.dim(2) - 1 == classes,
          "each box has {} scores; it needs num_classes = {}, and may have one for the background",
          scores.dim(2), classes);

  const tflite::FlexOptions options = CustomOptions(context);
  const bool by_class = options.Bool("use_regular_nms", false);
  const portable::Detect detect = {
      .batch = batch,
      .anchor_count = boxes,
      .layout = {scores.dim(2) - classes, classes},
      .score = EncodingOf(scores, "tensor of scores"),
      .coder = {codes.dim(2),
                EncodingOf(codes, "tensor of box codes"),
                EncodingOf(anchors, "tensor of anchors"),
                {options.Float("y_scale"), options.Float("x_scale"), options.Float("h_scale"),
                 options.Float("w_scale")}},
      .min_score = options.Float("nms_score_threshold", 0),
      .max_overlap = options.Float("nms_iou_threshold"),
      .max_detections = BoundedOption(context, "max_detections"),
      .labels_per_box = BoundedOption(context, "max_classes_per_detection", {1}),
      .max_per_class =
          by_class ? BoundedOption(context, "detections_per_class", {1}, kDefaultMaxPerClass) : 0};
  Require(detect.max_overlap > 0 && detect.max_overlap <= 1,
          "nms_iou_threshold is {}; it must be above 0 and at most 1", detect.max_overlap);

  const int32_t slots = CheckedExtent(int64_t{detect.max_detections} * detect.labels_per_box);
  const Value corners = NewOutputOf(context, 0, kFloat32, {batch, slots, 4});
  graph::Builder& builder = context.builder();
  context.Call(detect, codes, anchors, scores, BestScores(context, scores, detect.layout),
               builder.Scratch(boxes * sizeof(portable::ScoredIndex)),
               builder.Scratch((size_t{1} + detect.max_detections) * sizeof(portable::CornerBox)),
               corners, NewOutputOf(context, 1, kFloat32, {batch, slots}),
               NewOutputOf(context, 2, kFloat32, {batch, slots}),
               NewOutputOf(context, 3, kFloat32, {batch}));
}

}  // namespace

Definitions DetectionOperators() {
  static constexpr Definition kDefinitions[] = {
      {"TFLite_Detection_PostProcess", LowerDetection, {kFloat32, kInt8, kUInt8}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
