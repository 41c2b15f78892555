// RESIZE_BILINEAR and RESIZE_NEAREST_NEIGHBOR. Both move codes, and ignore quantisation.
#include "kernels/portable/resize.h"

#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "graph/table.h"
#include "ops/registry.h"
#include "tflite/options.h"

namespace twite::ops {
namespace {

struct Axis {
  int32_t input;
  int32_t output;
  bool align_corners;
  bool half_pixel_centers;

  // With aligned corners, the gaps between pixels are scaled instead of the pixels.
  int32_t excess() const { return align_corners && output > 1 ? 1 : 0; }

  portable::FloatSampling InFloat() const {
    return {input, output,
            static_cast<float>(input - excess()) / static_cast<float>(output - excess()),
            half_pixel_centers ? 0.5F : 0.0F};
  }

  portable::FixedSampling InFixedPoint(bool ties_up) const {
    const int64_t cells = output - excess();
    const int64_t scale = (int64_t{input - excess()} * 1024 + cells / 2) / cells;
    return {input, output, scale, half_pixel_centers ? scale / 2 - 512 : 0, ties_up};
  }

  // If so, every weight is a multiple of 1/128, and blending bytes in float rounds nothing.
  bool IsExact() const {
    return input < 1 << 16 && int64_t{input - excess()} * 64 % (output - excess()) == 0;
  }

  void AppendNearest(std::vector<int32_t>& sources) const {
    const portable::FloatSampling sampling = InFloat();
    for (int32_t i = 0; i < output; ++i) {
      const float position = (static_cast<float>(i) + sampling.centre) * sampling.scale;
      const double nearest = align_corners ? std::round(position) : std::floor(position);
      sources.push_back(static_cast<int32_t>(std::min<double>(nearest, input - 1)));
    }
  }
};

struct Resize {
  Axis vertical;
  Axis horizontal;
  Shape shape;
};

template <typename Options>
Resize ReadResize(const Context& context, const Value& input) {
  const auto options = context.options<Options>();
  const std::vector<int32_t> size = context.KnownIntegers(1);
  Require(size.size() == 2 && size[0] > 0 && size[1] > 0,
          "the new size is {}; it must be a positive height and width", size);
  Require(input.dim(1) > 0 && input.dim(2) > 0, "the input {} has no pixels", input.shape);
  const Shape shape = {input.dim(0), size[0], size[1], input.dim(3)};
  return {{input.dim(1), size[0], options.align_corners, options.half_pixel_centers},
          {input.dim(2), size[1], options.align_corners, options.half_pixel_centers},
          shape};
}

template <typename T, typename Sampling>
void CallBilinear(const Context& context, const Value& input, const Sampling& vertical,
                  const Sampling& horizontal, const Value& output) {
  context.Call(
      portable::ResizeBilinear<T, Sampling>{input.dim(0), vertical, horizontal, input.dim(3)},
      input, output);
}

void LowerBilinear(const Context& context) {
  const Value input = context.Input(0, "input", 4);
  const auto [y, x, shape] = ReadResize<tflite::ResizeBilinearOptions>(context, input);
  Require(!y.align_corners || !y.half_pixel_centers,
          "align_corners and half_pixel_centers are both set; at most one may be");
  if (shape == input.shape) return context.SetOutput(0, input);
  const bool unsigned_codes = context.file_input(0).element == kUInt8;
  // A uint8 tensor that is not quantised is still uint8 here.
  const Value source =
      input.element == kUInt8 ? graph::FlipSignedness(context.builder(), input) : input;
  const Value output = context.builder().Temporary({source.element, shape, source.quantization});
  if (source.element == kFloat32) {
    CallBilinear<float>(context, source, y.InFloat(), x.InFloat(), output);
  } else if (source.element == kInt16) {
    CallBilinear<int16_t>(context, source, y.InFixedPoint(false), x.InFixedPoint(false), output);
  } else if (!unsigned_codes || (y.IsExact() && x.IsExact())) {
    CallBilinear<int8_t>(context, source, y.InFixedPoint(unsigned_codes),
                         x.InFixedPoint(unsigned_codes), output);
  } else {
    CallBilinear<int8_t>(context, source, y.InFloat(), x.InFloat(), output);
  }
  context.SetOutput(0, output);
}

void LowerNearest(const Context& context) {
  graph::Builder& builder = context.builder();
  const Value input = context.Input(0, "input", 4);
  const auto [y, x, shape] = ReadResize<tflite::ResizeNearestNeighborOptions>(context, input);
  const Value output = builder.Temporary({input.element, shape, input.quantization});
  std::vector<int32_t> sources;
  y.AppendNearest(sources);
  x.AppendNearest(sources);
  const int32_t pixel_bytes = CheckedExtent(int64_t{shape[3]} * BitsPerElement(input.element) / 8);
  context.Call(portable::ResizeNearest{shape[0], y.input, x.input, y.output, x.output, pixel_bytes},
               input, builder.Constant(sources), output);
  context.SetOutput(0, output);
}

}  // namespace

Definitions ResizeOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::RESIZE_BILINEAR, LowerBilinear, {kFloat32, kInt8, kUInt8, kInt16}},
      {Builtin::RESIZE_NEAREST_NEIGHBOR,
       LowerNearest,
       {kFloat32, kFloat16, kBFloat16, kInt8, kUInt8, kInt16, kInt32, kBool}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
