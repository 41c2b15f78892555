// Softmax. A cell is a row, and its splits take turns at four elements each.
#include "kernels/portable/softmax.h"

#include "backends/opencl/kernels/rules.h"
#include "base/format.h"
#include "base/math.h"

namespace twite::opencl {
namespace {

// The integer form follows Int8Softmax and ReciprocalOf, with every lane of the reciprocal alike.
constexpr char kSoftmax[] = R"cl(
#define FOR_EACH_FOUR for (int i = split * 4; i < DEPTH; i += SPLITS * 4)
#define FOUR WIDEN(load_input(y * DEPTH + i, LANES(DEPTH, i)))
#define EXISTING ((int4)(0, 1, 2, 3) < LANES(DEPTH, i))
  local WIDE shared[SPLITS > 1 ? GROUP_SIZE : 1];
  WIDE largest = (WIDE)(input[y * DEPTH]);
  FOR_EACH_FOUR {
    const WIDE in = FOUR;
    largest = LARGER_OF(largest, in);
  }
  largest = LARGER_OF(largest, largest.yxwz);
  largest = LARGER_OF(largest, largest.zwxy);
  JOIN_SPLITS(shared, largest, LARGER_OF);

#if INTEGER
#define LOOK_UP(d) \
  (int4)(exponentials[d.x], exponentials[d.y], exponentials[d.z], exponentials[d.w])
#define WRAPPING_SUM(a, b) as_int4(as_uint4(a) + as_uint4(b))
  int4 sum = 0;
  FOR_EACH_FOUR {
    const int4 below = largest - FOUR;
    const int4 term = rounding_shift(LOOK_UP(below), (int4)(31 - SUM_FRACTION_BITS));
    sum = WRAPPING_SUM(sum, term & EXISTING);
  }
  sum = WRAPPING_SUM(sum, sum.yxwz);
  sum = WRAPPING_SUM(sum, sum.zwxy);
  JOIN_SPLITS(shared, sum, WRAPPING_SUM);

  const int zeros = clz(sum.x);
  const int4 half_sum = as_int4((as_uint4(sum) << zeros) >> 1);
  int4 estimate = 1515870810 + high_multiply(half_sum, (int4)(-1010580540));
  for (int step = 0; step < 3; ++step) {
    const int4 error = (1 << 29) - high_multiply(half_sum, estimate);
    estimate += saturating_shift(high_multiply(estimate, error), (int4)(2));
  }
  const int4 reciprocal = saturating_shift(estimate, (int4)(1));
  const int exponent = 31 - zeros - SUM_FRACTION_BITS + 31 - BITS;
  FOR_EACH_FOUR {
    const int4 below = largest - FOUR;
    int4 share = high_multiply(LOOK_UP(below), reciprocal);
    share = exponent > 31 ? (int4)(0) : rounding_shift(share, (int4)(exponent));
    share = min(share, (int4)((1 << BITS) - 1));
    if (active) EMIT(share - (1 << (BITS - 1)), y * DEPTH + i, LANES(DEPTH, i));
  }
#else
  float4 sum = 0;
  FOR_EACH_FOUR sum += EXISTING ? exp((FOUR - largest) * BETA) : (float4)(0);
  sum += sum.yxwz;
  sum += sum.zwxy;
  JOIN_SPLITS(shared, sum, SUM_OF);
  FOR_EACH_FOUR {
    const float4 share = exp((FOUR - largest) * BETA) / sum;
    if (active) EMIT(share, y * DEPTH + i, LANES(DEPTH, i));
  }
#endif
)cl";

// So many exponentials add up within 32 bits.
constexpr int32_t kMaxIntegerDepth = (1 << (32 - portable::kExpSumFractionBits)) - 1;

void Write(KernelWriter& writer, const graph::Node& node, portable::SoftmaxShape shape,
           DataType input, DataType output) {
  writer.Define("DEPTH", shape.depth);
  writer.Define("INTEGER", input == DataType::kInt8);
  writer.Define("WIDE", WideName(input));
  writer.Define("WIDEN", Format("convert_{}", WideName(input)));
  writer.Read("input", input, node.operands[0], shape.depth % 4 == 0);
  writer.SetBody(
      kSoftmax,
      {.y = shape.rows, .splits = writer.SplitsFor(shape.rows, DivideRoundingUp(shape.depth, 4))});
  writer.Emits(output, node.operands.back(), shape.depth);
}

Rule IntegerRule(const graph::Node& node, portable::SoftmaxShape shape, DataType output) {
  if (shape.depth > kMaxIntegerDepth) {
    return Object(Format("its rows have more than {} codes", kMaxIntegerDepth));
  }
  return {[&node, shape, output](KernelWriter& writer) {
    writer.Define("BITS", BitsPerElement(output));
    writer.Define("SUM_FRACTION_BITS", portable::kExpSumFractionBits);
    writer.Bind("exponentials", "int", node.operands[1]);
    Write(writer, node, shape, DataType::kInt8, output);
  }};
}

}  // namespace

std::optional<Rule> SoftmaxRule(const graph::Node& node) {
  if (const auto* softmax = node.As<portable::Int8Softmax<int8_t>>()) {
    return IntegerRule(node, softmax->shape, DataType::kInt8);
  }
  if (const auto* softmax = node.As<portable::Int8Softmax<int16_t>>()) {
    return IntegerRule(node, softmax->shape, DataType::kInt16);
  }
  const auto* softmax = node.As<portable::FloatSoftmax>();
  if (softmax == nullptr) return std::nullopt;
  return Rule{[&node, softmax](KernelWriter& writer) {
    writer.Define("BETA", writer.Pass(softmax->beta));
    Write(writer, node, softmax->shape, DataType::kFloat32, DataType::kFloat32);
  }};
}

}  // namespace twite::opencl
