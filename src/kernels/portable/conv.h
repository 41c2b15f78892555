// Convolution: the one dot-product operator. Depthwise layers are grouped convolutions with one
// input channel in each group, and dense layers are 1x1 convolutions.
#pragma once

#include <stdint.h>

#include "kernels/portable/requantize.h"
#include "kernels/portable/window.h"

namespace twite {
namespace portable {

// Images are [batch, row, column, channel]; weights are [output channel, row, column, depth()].
struct ConvShape {
  int32_t batch;
  Window rows;
  Window columns;
  int32_t input_channels;
  int32_t output_channels;
  int32_t groups;

  int32_t depth() const { return input_channels / groups; }
  int32_t filter_size() const { return rows.taps * columns.taps * depth(); }
  int32_t output_pixels() const { return batch * rows.output * columns.output; }
  // Whether each output pixel reads just the input pixel at the same place.
  bool pointwise() const { return IsIdentity(rows) && IsIdentity(columns); }

  static bool IsIdentity(const Window& window) {
    return window.taps == 1 && window.pad == 0 && window.input == window.output &&
           (window.stride == 1 || window.input == 1);
  }
};

struct FloatArithmetic {
  using Input = float;
  using Weight = float;
  using Bias = float;
  using Scale = float;  // The operand is absent.
  using Output = float;
  using Sum = float;

  FloatRange output;

  static Sum Product(Input value, Weight weight) { return value * weight; }
  Output Finish(Sum sum, const Scale* /*scales*/, int32_t /*channel*/) const {
    return output.Apply(sum);
  }
};

uint32_t Unsigned(int32_t);
uint64_t Unsigned(int64_t);

// Sums have the width of the bias, and wrap as the hardware's do.
template <typename InputType, typename BiasType, typename OutputType = InputType,
          typename WeightType = int8_t>
struct IntegerArithmetic {
  using Input = InputType;
  using Weight = WeightType;
  using Bias = BiasType;
  using Scale = Multiplier;  // One for each output channel.
  using Output = OutputType;
  using Sum = decltype(Unsigned(Bias{}));

  int32_t input_zero_point;
  int32_t weight_zero_point;
  OutputRange output;

  Sum Product(Input value, Weight weight) const {
    return static_cast<Sum>(value - input_zero_point) *
           static_cast<Sum>(weight - weight_zero_point);
  }
  Output Finish(Sum sum, const Scale* scales, int32_t channel) const {
    return static_cast<Output>(output.Apply(Rescale(static_cast<Bias>(sum), scales[channel])));
  }
};

template <typename Arithmetic>
struct Conv {
  using Input = typename Arithmetic::Input;
  using Weight = typename Arithmetic::Weight;
  using Sum = typename Arithmetic::Sum;

  ConvShape shape;
  Arithmetic arithmetic;

  void Run(const Input* input, const Weight* weights, const typename Arithmetic::Bias* bias,
           const typename Arithmetic::Scale* scales, typename Arithmetic::Output* output) const {
    const int32_t group_outputs = shape.output_channels / shape.groups;
    for (int32_t image = 0; image < shape.batch; ++image) {
      for (int32_t row = 0; row < shape.rows.output; ++row) {
        for (int32_t column = 0; column < shape.columns.output; ++column) {
          for (int32_t channel = 0; channel < shape.output_channels; ++channel) {
            Sum sum = Dot(input + channel / group_outputs * shape.depth(),
                          weights + channel * shape.filter_size(), row, column);
            if (bias) sum += static_cast<Sum>(bias[channel]);
            *output++ = arithmetic.Finish(sum, scales, channel);
          }
        }
      }
      input += shape.rows.input * shape.columns.input * shape.input_channels;
    }
  }

  Sum Dot(const Input* group, const Weight* filter, int32_t row, int32_t column) const {
    const int32_t depth = shape.depth();
    Sum sum = 0;
    for (int32_t row_tap = 0; row_tap < shape.rows.taps; ++row_tap) {
      const int32_t y = shape.rows.Source(row, row_tap);
      for (int32_t column_tap = 0; column_tap < shape.columns.taps; ++column_tap, filter += depth) {
        const int32_t x = shape.columns.Source(column, column_tap);
        if (!shape.rows.Inside(y) || !shape.columns.Inside(x)) continue;
        const Input* pixel = group + (y * shape.columns.input + x) * shape.input_channels;
        for (int32_t i = 0; i < depth; ++i) sum += arithmetic.Product(pixel[i], filter[i]);
      }
    }
    return sum;
  }

  int64_t MultiplyAccumulates() const {
    return int64_t{shape.output_pixels()} * shape.output_channels * shape.filter_size();
  }
};

using Int8Arithmetic = IntegerArithmetic<int8_t, int32_t>;
using FloatConv = Conv<FloatArithmetic>;
using Int8Conv = Conv<Int8Arithmetic>;

}  // namespace portable
}  // namespace twite
