// Hybrid (dynamic-range) layers: float activations with 8-bit weights.
//
// A deep layer quantises its input while running, so that its products are integer ones. A shallow
// layer would spend more on that than it saves, so it multiplies in float.
#pragma once

#include <stdint.h>

#include "kernels/portable/conv.h"
#include "kernels/portable/requantize.h"

namespace twite {
namespace portable {

// Quantises each row to the 256 codes that span its range, widened to hold zero.
struct DynamicQuantize {
  int32_t rows;
  int32_t length;

  struct Grid {
    float scale;
    float inverse_scale;
    float zero_point;
  };

  // NaN gives the lowest code, and ties go to even.
  static float NearestCode(float value) {
    constexpr float kRounder = 12582912.0F;  // Floats of this size are whole numbers.
    return (Min(127.0F, Max(-128.0F, value)) + kRounder) - kRounder;
  }

  // `low` is at most zero and `high` at least zero.
  static Grid Span(float low, float high) {
    const float scale = high * (1.0F / 255) - low * (1.0F / 255);
    const float inverse_scale = scale > 1e-37F ? 1 / scale : 0;
    return {scale, inverse_scale, NearestCode(-128 - low * inverse_scale)};
  }

  void Run(const float* input, int8_t* codes, float* scales, int32_t* zero_points) const {
    for (int32_t row = 0; row < rows; ++row, input += length) {
      float low = 0;
      float high = 0;
      for (int32_t i = 0; i < length; ++i) {
        low = Min(low, input[i]);
        high = Max(high, input[i]);
      }
      const Grid grid = Span(low, high);
      for (int32_t i = 0; i < length; ++i) {
        *codes++ =
            static_cast<int8_t>(NearestCode(input[i] * grid.inverse_scale + grid.zero_point));
      }
      scales[row] = grid.scale;
      zero_points[row] = static_cast<int32_t>(grid.zero_point);
    }
  }
};

// A convolution of what DynamicQuantize wrote, with one of its rows for each image. The weights are
// symmetric, with one scale for each output channel.
struct HybridConv {
  ConvShape shape;
  FloatRange range;

  void Run(const int8_t* input, const int8_t* weights, const float* bias,
           const float* weight_scales, const float* input_scales, const int32_t* input_zero_points,
           float* output) const {
    const int32_t group_outputs = shape.output_channels / shape.groups;
    for (int32_t image = 0; image < shape.batch; ++image) {
      const Int8Conv integer = {shape, {input_zero_points[image], 0, {}}};
      for (int32_t row = 0; row < shape.rows.output; ++row) {
        for (int32_t column = 0; column < shape.columns.output; ++column) {
          for (int32_t channel = 0; channel < shape.output_channels; ++channel) {
            const auto sum = static_cast<int32_t>(
                integer.Dot(input + channel / group_outputs * shape.depth(),
                            weights + channel * shape.filter_size(), row, column));
            const float real =
                static_cast<float>(sum) * input_scales[image] * weight_scales[channel];
            *output++ = range.Apply(bias ? real + bias[channel] : real);
          }
        }
      }
      input += shape.rows.input * shape.columns.input * shape.input_channels;
    }
  }

  int64_t MultiplyAccumulates() const { return Int8Conv{shape, {}}.MultiplyAccumulates(); }
};

// A dense layer on what DynamicQuantize wrote, whose symmetric weights have a scale for each block
// of each unit's row.
struct BlockwiseDense {
  int32_t rows;
  int32_t units;
  int32_t blocks;
  int32_t block_size;
  FloatRange range;

  void Run(const int8_t* input, const int8_t* weights, const float* bias,
           const float* weight_scales, const float* input_scales, const int32_t* input_zero_points,
           float* output) const {
    for (int32_t row = 0; row < rows; ++row, input += blocks * block_size) {
      const Int8Arithmetic integer = {input_zero_points[row], 0, {}};
      const int8_t* weight = weights;
      for (int32_t unit = 0; unit < units; ++unit) {
        const int8_t* code = input;
        float total = 0;
        for (int32_t block = 0; block < blocks; ++block) {
          uint32_t sum = 0;
          for (int32_t i = 0; i < block_size; ++i) sum += integer.Product(*code++, *weight++);
          total +=
              static_cast<float>(static_cast<int32_t>(sum)) * weight_scales[unit * blocks + block];
        }
        total *= input_scales[row];
        *output++ = range.Apply(bias ? total + bias[unit] : total);
      }
    }
  }

  int64_t MultiplyAccumulates() const { return int64_t{rows} * units * blocks * block_size; }
};

// Float products with 8-bit weights. The bias comes after the scale, so the bias operand is absent
// and the scales operand has a pair, {scale, bias}, for each output channel.
struct WeightOnlyArithmetic {
  using Input = float;
  using Weight = int8_t;
  using Bias = float;
  using Scale = float;
  using Output = float;
  using Sum = float;

  int32_t weight_zero_point;
  FloatRange output;

  Sum Product(Input value, Weight weight) const {
    return value * static_cast<float>(weight - weight_zero_point);
  }
  Output Finish(Sum sum, const Scale* scales, int32_t channel) const {
    return output.Apply(sum * scales[2 * channel] + scales[2 * channel + 1]);
  }
};

using WeightOnlyConv = Conv<WeightOnlyArithmetic>;

}  // namespace portable
}  // namespace twite
