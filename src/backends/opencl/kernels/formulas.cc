#include "backends/opencl/kernels/formulas.h"

#include <typeindex>
#include <unordered_map>

#include "base/format.h"
#include "graph/table.h"
#include "kernels/portable/convert.h"
#include "kernels/portable/functions.h"
#include "kernels/portable/quantized.h"
#include "kernels/portable/table.h"

namespace twite::opencl {
namespace {

using namespace portable;  // NOLINT(google-build-using-namespace)

// Braces evaluate in order, which keeps the arguments' numbers, and so the source, the same.
template <typename... Fields>
std::string Fill(KernelWriter& writer, std::string_view pattern, const Fields&... fields) {
  const std::string names[] = {writer.Pass(fields)...};
  std::string text(pattern);
  for (const std::string& name : names) text.replace(text.find('$'), 1, name);
  return text;
}

// Each $ takes the next field, as arguments of the kernel.
std::string Spell(KernelWriter& writer, const Clip& clip) {
  return Fill(writer, "clip({0}, $)", clip.range);
}

template <typename Operation>
std::string Spell(KernelWriter& writer, const Clamped<Operation>& clamped) {
  constexpr const char* kSign = std::is_same_v<Operation, Add>        ? "+"
                                : std::is_same_v<Operation, Subtract> ? "-"
                                : std::is_same_v<Operation, Multiply> ? "*"
                                                                      : "/";
  return Fill(writer, Format("clip({{0}} {} {{1}}, $)", kSign), clamped.range);
}

// The conversion saturates, and makes a NaN zero.
std::string Spell(KernelWriter& writer, const Quantize& op) {
  return Fill(writer, "to_range(convert_int4_sat(round({0} / $)), $)", op.scale, op.output);
}

std::string Spell(KernelWriter& writer, const Dequantize& op) {
  return Fill(writer, "convert_float4({0} - $) * $", op.zero_point, op.scale);
}

std::string Spell(KernelWriter& writer, const Requantize& op) {
  return Fill(writer, "to_range(rescale({0} - $, $), $)", op.zero_point, op.multiplier, op.output);
}

std::string Align(KernelWriter& writer, std::string_view input, const Alignment& alignment) {
  return Fill(writer, Format("rescale(({} - $) * $, $)", input), alignment.zero_point,
              int32_t{1} << alignment.headroom, alignment.multiplier);
}

std::string Spell(KernelWriter& writer, const QuantizedAdd& op) {
  const std::string a = Align(writer, "{0}", op.a);
  const std::string b = Align(writer, "{1}", op.b);
  return Fill(writer, Format("to_range(rescale({} {} {}, $), $)", a, op.b_sign < 0 ? "-" : "+", b),
              op.multiplier, op.output);
}

std::string Spell(KernelWriter& writer, const QuantizedSquaredDifference& op) {
  const std::string a = Align(writer, "{0}", op.a);
  const std::string b = Align(writer, "{1}", op.b);
  return Fill(writer, Format("to_range(rescale(({0} - {1}) * ({0} - {1}), $), $)", a, b),
              op.multiplier, op.output);
}

std::string Spell(KernelWriter& writer, const QuantizedMultiply& op) {
  return Fill(writer, "to_range(rescale(({0} - $) * ({1} - $), $), $)", op.a_zero_point,
              op.b_zero_point, op.multiplier, op.output);
}

std::string Spell(KernelWriter& writer, const QuantizedPrelu& op) {
  const int32_t zero_point = op.negative.a_zero_point;
  const std::string positive =
      Fill(writer, "{0} >= $ ? to_range(rescale({0} - $, $), $) : ", zero_point, zero_point,
           op.positive, op.negative.output);
  return positive + Spell(writer, op.negative);
}

struct Entry {
  Formula (*describe)(const graph::Node& node, const char* text);
  const char* text;  // For an operation with no parameters.
};

template <typename Operation, typename Input, typename Output>
Formula Describe(int inputs, const BroadcastShape& shape, const Operation& operation,
                 const char* text) {
  Formula formula = {inputs, graph::kDataTypeOf<Input>, graph::kDataTypeOf<Output>, shape};
  if constexpr (std::is_empty_v<Operation>) {
    formula.write = [text](KernelWriter& /*writer*/) { return text; };
  } else {
    formula.write = [&operation](KernelWriter& writer) { return Spell(writer, operation); };
  }
  formula.needs_exact_division = std::is_same_v<Operation, Quantize>;
  return formula;
}

BroadcastShape Flat(int32_t count) { return {1, {{count, 1, 1}}}; }

using Row = std::pair<const std::type_index, Entry>;

template <typename Operation, typename Input = float, typename Output = Input>
Row Of1(const char* text = nullptr) {
  using Kernel = Unary<Operation, Input, Output>;
  const auto describe = [](const graph::Node& node, const char* fixed) {
    const Kernel& kernel = *node.As<Kernel>();
    return Describe<Operation, Input, Output>(1, Flat(kernel.count), kernel.operation, fixed);
  };
  return {typeid(graph::PortableOp<Kernel>), {describe, text}};
}

template <typename Operation, typename T = float>
Row Of2(const char* text = nullptr) {
  using Kernel = Binary<Operation, T>;
  const auto describe = [](const graph::Node& node, const char* fixed) {
    const Kernel& kernel = *node.As<Kernel>();
    return Describe<Operation, T, T>(2, kernel.shape, kernel.operation, fixed);
  };
  return {typeid(graph::PortableOp<Kernel>), {describe, text}};
}

const std::unordered_map<std::type_index, Entry>& Entries() {
  static const std::unordered_map<std::type_index, Entry> kEntries = {
      Of2<Clamped<Add>>(),
      Of2<Clamped<Subtract>>(),
      Of2<Clamped<Multiply>>(),
      Of2<Clamped<Divide>>(),
      Of2<SquaredDifference>("({0} - {1}) * ({0} - {1})"),
      Of2<Maximum>("{0} > {1} ? {0} : {1}"),
      Of2<Minimum>("{0} < {1} ? {0} : {1}"),
      Of2<Prelu>("{0} >= 0.0f ? {0} : {0} * {1}"),
      Of2<Power>("pow({0}, {1})"),
      Of1<Clip>(),
      Of1<Negate>("-{0}"),
      Of1<Absolute>("fabs({0})"),
      Of1<Floor>("floor({0})"),
      Of1<Ceiling>("ceil({0})"),
      Of1<RoundToEven>("rint({0})"),
      Of1<SquareRoot>("sqrt({0})"),
      Of1<InverseSquareRoot>("rsqrt({0})"),
      Of1<Exponential>("exp({0})"),
      Of1<Logarithm>("log({0})"),
      Of1<Sine>("sin({0})"),
      Of1<Cosine>("cos({0})"),
      Of1<Logistic>("1.0f / (1.0f + exp(-{0}))"),
      Of1<Swish>("{0} / (1.0f + exp(-{0}))"),
      Of1<Tanh>("tanh({0})"),
      Of1<Elu>("{0} < 0.0f ? expm1({0}) : {0}"),
      Of1<HardSwish>("{0} * clip({0} + 3.0f, 0.0f, 6.0f) / 6.0f"),
      Of1<Gelu>("0.5f * {0} * erfc({0} * -0.70710678f)"),
      Of1<TanhGelu>(
          "0.5f * {0} * (1.0f + tanh(0.79788456f * ({0} + 0.044715f * {0} * {0} * {0})))"),
      Of1<Identity, uint8_t, float>("convert_float4({0})"),
      Of1<Identity, int8_t, float>("convert_float4({0})"),
      Of1<Identity, int32_t, float>("convert_float4({0})"),
      Of1<Quantize, float, int8_t>(),
      Of1<Dequantize, int8_t, float>(),
      Of1<Dequantize, int16_t, float>(),
      Of1<Requantize, int8_t, int16_t>(),
      Of1<Requantize, int16_t, int8_t>(),
      Of2<QuantizedAdd, int8_t>(),
      Of2<QuantizedMultiply, int8_t>(),
      Of2<QuantizedSquaredDifference, int8_t>(),
      Of2<QuantizedPrelu, int8_t>(),
      Of2<Maximum, int8_t>("max({0}, {1})"),
      Of2<Minimum, int8_t>("min({0}, {1})"),
  };
  return kEntries;
}

// The table that only changes signedness, as at the edges of a uint8 model, needs no memory.
std::string SpellTable(KernelWriter& writer, const graph::Node& node) {
  const graph::Operand& table = node.operands[1];
  if (writer.graph().IsConstant(table) && graph::IsExclusiveOr(writer.graph(), node, 0x80)) {
    return "{0} ^ 0x80";
  }
  const std::string name = Format("table{}", writer.tail().steps);
  writer.Bind(name, "uchar", table);
  return Format("(int4)({0}[{1}.x], {0}[{1}.y], {0}[{1}.z], {0}[{1}.w])", name, "{0}");
}

}  // namespace

std::optional<Formula> FormulaOf(const graph::Node& node) {
  if (const auto* table = node.As<Table>()) {
    return Formula{1, DataType::kUInt8, DataType::kUInt8, Flat(table->count),
                   [&node](KernelWriter& writer) { return SpellTable(writer, node); }};
  }
  const graph::Op& op = *node.op;
  const auto found = Entries().find(typeid(op));
  if (found == Entries().end()) return std::nullopt;
  return found->second.describe(node, found->second.text);
}

}  // namespace twite::opencl
