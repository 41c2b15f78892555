// MediaPipe's geometric operators, which its attention and segmentation models use.
#include "kernels/portable/warp.h"

#include "ops/custom/operands.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

// Version 1 has other options and other arithmetic.
void RequireVersion2(const Context& context) {
  if (context.op().version != 2) {
    Unsupported("the operator has version {}; version 2 is implemented", context.op().version);
  }
}

portable::ImageSampler SamplerOf(const Value& images) {
  return {images.dim(1), images.dim(2), images.dim(3)};
}

Value Matrices(const Context& context, int32_t batch) {
  Value matrices = context.Input(1, "matrix", kFloat32);
  Require(matrices.count() == int64_t{batch} * portable::kTransformSize,
          "the matrix is {}; it must be [{},4,4]", matrices.shape, batch);
  return matrices;
}

void LowerResampler(const Context& context) {
  const Value images = context.Input(0, "image", 4);
  const Value warp = context.Input(1, "warp", kFloat32);
  const int32_t batch = images.dim(0);
  Require(warp.rank() == 4 && warp.dim(0) == batch && warp.dim(3) == 2,
          "the warp is {}; it must be [{},height,width,2]", warp.shape, batch);
  context.Call(portable::Resample{batch, warp.dim(1) * warp.dim(2), SamplerOf(images)}, images,
               warp,
               NewOutputOf(context, 0, kFloat32, {batch, warp.dim(1), warp.dim(2), images.dim(3)}));
}

void LowerTransformTensor(const Context& context) {
  RequireVersion2(context);
  const Value images = context.Input(0, "image", 4);
  const portable::AffineWarp warp = {images.dim(0), BoundedOption(context, "output_height"),
                                     BoundedOption(context, "output_width"), SamplerOf(images)};
  context.Call(
      warp, images, Matrices(context, warp.batch),
      NewOutputOf(context, 0, kFloat32, {warp.batch, warp.height, warp.width, images.dim(3)}));
}

void LowerTransformLandmarks(const Context& context) {
  RequireVersion2(context);
  const Value input = context.Input(0, "list of landmarks", 3);
  Require(input.dim(2) == 2 || input.dim(2) == 3,
          "the landmarks are {}; each must have 2 or 3 coordinates", input.shape);
  context.Call(portable::TransformLandmarks{input.dim(0), input.dim(1), input.dim(2)}, input,
               Matrices(context, input.dim(0)), NewOutputOf(context, 0, kFloat32, input.shape));
}

void LowerLandmarksToMatrix(const Context& context) {
  RequireVersion2(context);
  const Value input = context.Input(0, "list of landmarks", 3);
  const int32_t values = input.dim(1) * input.dim(2);
  Require(values % 3 == 0, "the landmarks are {}; each must have 3 coordinates", input.shape);
  const int32_t landmarks = values / 3;
  const tflite::FlexOptions options = CustomOptions(context);
  const std::vector<int32_t> subset = options.Ints("subset_idxs");
  Require(!subset.empty(), "subset_idxs is empty; it must name a landmark");
  for (const int32_t index : subset) {
    Require(index >= 0 && index < landmarks, "subset_idxs names landmark {}, but there are {}",
            index, landmarks);
  }
  const portable::CropAroundLandmarks kernel = {
      .batch = input.dim(0),
      .landmarks = landmarks,
      .subset_size = static_cast<int32_t>(subset.size()),
      .left = BoundedOption(context, "left_rotation_idx", {0, landmarks - 1}),
      .right = BoundedOption(context, "right_rotation_idx", {0, landmarks - 1}),
      .angle = options.Float("target_rotation_radians", 0),
      .margin = {options.Float("scale_x"), options.Float("scale_y")},
      .output_size = {static_cast<float>(BoundedOption(context, "output_width", {1})),
                      static_cast<float>(BoundedOption(context, "output_height", {1}))}};
  context.Call(kernel, input, context.builder().Constant(subset),
               NewOutputOf(context, 0, kFloat32, {kernel.batch, 4, 4}));
}

}  // namespace

Definitions WarpOperators() {
  static constexpr Definition kDefinitions[] = {
      {"Resampler", LowerResampler, {kFloat32}},
      {"TransformTensorBilinear", LowerTransformTensor, {kFloat32}},
      {"TransformLandmarks", LowerTransformLandmarks, {kFloat32}},
      {"Landmarks2TransformMatrix", LowerLandmarksToMatrix, {kFloat32}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
