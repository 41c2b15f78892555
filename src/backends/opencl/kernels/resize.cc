// Bilinear resizing. The host samples both axes with the portable code, so no position can differ.
#include "kernels/portable/resize.h"

#include <bit>

#include "backends/opencl/kernels/rules.h"
#include "base/format.h"
#include "base/math.h"
#include "graph/builder.h"

namespace twite::opencl {
namespace {

// A sample is {low, high, weight}, with the rows' before the columns'. The blends are those of
// FloatSampling and FixedSampling; codes blended in float round as there only if nothing contracts.
constexpr char kBilinear[] = R"cl(
  const int channels = LANES(CHANNELS, x * 4);
  const int image = y / (HEIGHT * WIDTH) * HEIGHT_IN;
  const int4 row = samples[y / WIDTH % HEIGHT], column = samples[HEIGHT + y % WIDTH];
#define CORNER(r, c) WIDEN(load_input(((image + r) * WIDTH_IN + c) * CHANNELS + x * 4, channels))
#if FIXED_POINT
#define WIDEN convert_int4
  const int4 first = CORNER(row.x, column.x) * (1024 - row.z) + CORNER(row.y, column.x) * row.z;
  const int4 second = CORNER(row.x, column.y) * (1024 - row.z) + CORNER(row.y, column.y) * row.z;
  const int4 sum = first * (1024 - column.z) + second * column.z;
  const int4 blend = (sum + (1 << 19) + (TIES_UP ? (int4)(0) : sum < 0)) >> 20;
  if (active) EMIT(blend, y * CHANNELS + x * 4, channels);
#else
#define WIDEN(four) (convert_float4(four) + (INTEGER ? 128.0f : 0.0f))
  {
#pragma OPENCL FP_CONTRACT OFF
    const float down = as_float(row.z), right = as_float(column.z);
    const float4 blend = CORNER(row.x, column.x) * (1 - down) * (1 - right) +
                         CORNER(row.y, column.x) * down * (1 - right) +
                         CORNER(row.x, column.y) * (1 - down) * right +
                         CORNER(row.y, column.y) * down * right;
#if INTEGER
    const int4 codes = convert_int4(clip(blend + 0.5f, 0, 255)) - 128;
    if (active) EMIT(codes, y * CHANNELS + x * 4, channels);
#else
    if (active) EMIT(blend, y * CHANNELS + x * 4, channels);
#endif
  }
#endif
)cl";

template <typename T, typename Sampling>
void Write(KernelWriter& writer, const graph::Node& node,
           const portable::ResizeBilinear<T, Sampling>& resize) {
  const auto& [batch, vertical, horizontal, channels] = resize;
  AlignedBytes samples((size_t{1} * vertical.output + horizontal.output) * 4 * sizeof(int32_t));
  auto* sample = samples.as<int32_t>();
  for (const Sampling* axis : {&vertical, &horizontal}) {
    for (int32_t index = 0; index < axis->output; ++index, sample += 4) {
      const auto [low, high, weight] = axis->At(index);
      sample[0] = low;
      sample[1] = high;
      sample[2] = std::bit_cast<int32_t>(weight);
    }
  }
  writer.Constant("samples", "int4", std::move(samples));
  writer.Define("HEIGHT_IN", vertical.input);
  writer.Define("WIDTH_IN", horizontal.input);
  writer.Define("HEIGHT", vertical.output);
  writer.Define("WIDTH", horizontal.output);
  writer.Define("CHANNELS", channels);
  writer.Define("INTEGER", std::is_integral_v<T>);
  constexpr bool kFixedPoint = std::is_same_v<Sampling, portable::FixedSampling>;
  writer.Define("FIXED_POINT", kFixedPoint);
  if constexpr (kFixedPoint) writer.Define("TIES_UP", vertical.ties_up);
  writer.Read("input", graph::kDataTypeOf<T>, node.operands[0], channels % 4 == 0);
  writer.SetBody(kBilinear,
                 {DivideRoundingUp(channels, 4), batch * vertical.output * horizontal.output});
  writer.Emits(graph::kDataTypeOf<T>, node.operands[1], channels);
}

template <typename T, typename Sampling>
std::optional<Rule> Match(const graph::Node& node) {
  const auto* resize = node.As<portable::ResizeBilinear<T, Sampling>>();
  if (resize == nullptr) return std::nullopt;
  return Rule{[&node, resize](KernelWriter& writer) { Write(writer, node, *resize); }};
}

}  // namespace

std::optional<Rule> ResizeRule(const graph::Node& node) {
  if (auto rule = Match<float, portable::FloatSampling>(node)) return rule;
  if (auto rule = Match<int8_t, portable::FloatSampling>(node)) return rule;
  return Match<int8_t, portable::FixedSampling>(node);
}

}  // namespace twite::opencl
