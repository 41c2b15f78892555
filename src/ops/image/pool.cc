// AVERAGE_POOL_2D, MAX_POOL_2D and L2_POOL_2D. Like the reference, they work on codes, and take the
// output's quantisation to be the input's.
#include <algorithm>

#include "kernels/portable/reduce.h"
#include "ops/math/emit.h"
#include "ops/quantization.h"
#include "ops/registry.h"
#include "ops/window.h"

namespace twite::ops {
namespace {

// So that a sum of 8-bit codes fits in 32 bits.
constexpr int64_t kMaxAveragedCells = 1 << 23;

class Pooling {
 public:
  explicit Pooling(const Context& context)
      : context_(context),
        options_(context.options<tflite::Pool2DOptions>()),
        input_(context.Input(0, "input", 4)),
        shape_{input_.dim(0),
               SlideWindow(input_.dim(1), {options_.filter_height, options_.stride_h},
                           options_.padding),
               SlideWindow(input_.dim(2), {options_.filter_width, options_.stride_w},
                           options_.padding),
               input_.dim(3)},
        output_(context.NewOutput(
            0, {shape_.batch, shape_.rows.output, shape_.columns.output, shape_.channels})) {
    RequireSameElement(input_, output_);
    if (element() == kFloat32) return;
    Require(element() != kUInt8, "the input is uint8 with no scale");
    if (output_.quantized()) RequireQuantized(output_, "output");
  }

  DataType element() const { return input_.element; }
  portable::FloatRange reals() const { return RealRange(options_.fused_activation_function); }
  portable::OutputRange codes() const {
    return IntegerRange(options_.fused_activation_function, output_);
  }
  int64_t cells() const {
    return int64_t{std::min(shape_.rows.taps, shape_.rows.input)} *
           std::min(shape_.columns.taps, shape_.columns.input);
  }

  template <typename T, typename Reducer>
  void Emit(const Reducer& reducer) const {
    context_.Call(portable::Pool<Reducer, T>{shape_, reducer}, input_, output_);
  }

 private:
  const Context& context_;
  tflite::Pool2DOptions options_;
  Value input_;
  portable::PoolShape shape_;
  Value output_;
};

void LowerAveragePool(const Context& context) {
  const Pooling pool(context);
  if (pool.element() == kFloat32) return pool.Emit<float>(portable::FloatAverage{pool.reals()});
  const portable::OutputRange codes = pool.codes();
  if (pool.element() == kInt16) {
    return pool.Emit<int16_t>(portable::CodeAverage<int64_t>{0, codes.min, codes.max});
  }
  if (pool.cells() > kMaxAveragedCells) {
    Unsupported("the window covers {} pixels; the limit is {}", pool.cells(), kMaxAveragedCells);
  }
  const int32_t origin = context.file_input(0).element == kUInt8 ? INT8_MIN : 0;
  pool.Emit<int8_t>(portable::CodeAverage<int32_t>{origin, codes.min, codes.max});
}

template <typename T, typename Range>
void EmitMaximum(const Pooling& pool, Range range) {
  pool.Emit<T>(portable::ClampedMaximum<T>{static_cast<T>(range.min), static_cast<T>(range.max)});
}

void LowerMaxPool(const Context& context) {
  const Pooling pool(context);
  if (pool.element() == kFloat32) return EmitMaximum<float>(pool, pool.reals());
  if (pool.element() == kInt16) return EmitMaximum<int16_t>(pool, pool.codes());
  EmitMaximum<int8_t>(pool, pool.codes());
}

void LowerL2Pool(const Context& context) {
  const Pooling pool(context);
  pool.Emit<float>(portable::RootMeanSquare{pool.reals()});
}

}  // namespace

Definitions PoolOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::AVERAGE_POOL_2D, LowerAveragePool, {kFloat32, kInt8, kUInt8, kInt16}},
      {Builtin::MAX_POOL_2D, LowerMaxPool, {kFloat32, kInt8, kUInt8, kInt16}},
      {Builtin::L2_POOL_2D, LowerL2Pool, {kFloat32}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
