// RFFT2D.
#include "ops/image/fft.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "graph/movement.h"
#include "kernels/portable/fft.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

constexpr int32_t kMaxLength = 1 << 24;

void LowerRfft2d(const Context& context) {
  graph::Builder& builder = context.builder();
  const Value input = context.Input(0);
  Require(input.rank() >= 2, "the input is {}; it needs at least 2 dimensions", input);
  const std::vector<int32_t> lengths = context.KnownIntegers(1);
  Require(lengths.size() == 2, "there are {} lengths; there must be 2", lengths.size());
  const Value column_twiddles = FftTwiddles(builder, lengths[0]);
  const Value row_twiddles = FftTwiddles(builder, lengths[1]);
  const int32_t height = lengths[0];
  const int32_t bins = lengths[1] / 2 + 1;

  Shape shape(input.shape.begin(), input.shape.end() - 2);
  const auto batch = static_cast<int32_t>(ElementCount(shape));
  const int32_t rows = std::min(input.dim(-2), height);
  const Value samples = graph::Slice(builder, input, input.rank() - 2, 0, rows);
  Value spectrum = builder.Temporary({kComplex64, {batch, rows, bins}});
  context.Call(portable::RealFft{batch * rows, input.dim(-1), lengths[1]}, samples, row_twiddles,
               spectrum);
  spectrum = graph::Pad(builder, spectrum, {{0, 0}, {0, height - rows}, {0, 0}});
  if (height > 1) {
    const Value transformed = builder.Temporary(spectrum);
    context.Call(portable::ColumnFft{batch, height, bins}, spectrum, column_twiddles, transformed);
    spectrum = transformed;
  }
  shape.insert(shape.end(), {height, bins});
  context.SetOutput(0, spectrum.View(shape));
}

}  // namespace

Value FftTwiddles(graph::Builder& builder, int32_t length) {
  Require(length > 0 && length <= kMaxLength && std::has_single_bit(static_cast<uint32_t>(length)),
          "the transform has length {}; it must be a power of two, up to {}", length, kMaxLength);
  std::vector<float> twiddles;
  twiddles.reserve(length);
  for (int32_t k = 0; k < length / 2; ++k) {
    const double angle = -2 * std::numbers::pi * k / length;
    twiddles.push_back(static_cast<float>(std::cos(angle)));
    twiddles.push_back(static_cast<float>(std::sin(angle)));
  }
  return builder.Constant(twiddles);
}

Definitions FftOperators() {
  static constexpr Definition kDefinitions[] = {{Builtin::RFFT2D, LowerRfft2d, {kFloat32}}};
  return kDefinitions;
}

}  // namespace twite::ops
