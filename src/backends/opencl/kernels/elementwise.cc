// Elementwise nodes. Each is a step of some kernel's epilogue; one that follows no kernel gets a
// body that only walks the output.
#include "backends/opencl/kernels/formulas.h"
#include "backends/opencl/kernels/rules.h"
#include "base/format.h"
#include "base/math.h"

namespace twite::opencl {
namespace {

constexpr char kWalk[] = R"cl(
  if (active) EMIT(0, x * 4, LANES(COUNT, x * 4));
)cl";

int32_t Stride(const portable::BroadcastShape::Loop& loop, int input) {
  return input == 0 ? loop.a_stride : loop.b_stride;
}

// Where the input for the output's element `index` lies.
std::string Offset(const portable::BroadcastShape& shape, int input, std::string_view index) {
  std::string offset = "0";
  int32_t inner = 1;
  bool whole = true;
  for (int level = 0; level < shape.rank; inner *= shape.loops[level++].extent) {
    const portable::BroadcastShape::Loop& loop = shape.loops[level];
    whole = whole && Stride(loop, input) == inner;
    if (Stride(loop, input) == 0) continue;
    offset +=
        Format(" + (uint)({}) / {} % {} * {}", index, inner, loop.extent, Stride(loop, input));
  }
  return whole ? std::string(index) : offset;
}

// Four lanes of an input that is in memory: one load if they lie within the innermost loop.
std::string Load(KernelWriter& writer, const Formula& formula, const graph::Node& node, int input) {
  const KernelWriter::Tail& tail = writer.tail();
  const portable::BroadcastShape::Loop& innermost = formula.shape.loops[0];
  const std::string name = Format("{}{}", input == 0 ? "left" : "right", tail.steps);
  const std::string offset = Offset(formula.shape, input, "at");
  const bool whole = offset == "at";
  const bool in_step = tail.in_step() && (whole || innermost.extent % 4 == 0);
  writer.Read(name, formula.input_type, node.operands[input], in_step);

  const std::string_view wide = WideName(formula.input_type);
  if (whole || in_step || innermost.extent % tail.row == 0) {
    return Stride(innermost, input) == 0
               ? Format("({})({}[{}])", wide, name, offset)
               : Format("convert_{}(load_{}({}, lanes))", wide, name, offset);
  }
  const auto lane = [&](int i) {
    return Format("{}[{}]", name,
                  Offset(formula.shape, input, Format("at + min({}, lanes - 1)", i)));
  };
  return Format("({})({}, {}, {}, {})", wide, lane(0), lane(1), lane(2), lane(3));
}

// The tail's value as the next step would have read it from memory. Tables see bytes as unsigned.
std::string Carry(const KernelWriter::Tail& tail, DataType type) {
  if (type == tail.type) return tail.name();
  return Format("convert_int4(as_{}4(convert_{}4({})))", TypeName(type), TypeName(tail.type),
                tail.name());
}

// `carried` is the input that is the tail, or -1.
void AddStep(KernelWriter& writer, const Formula& formula, const graph::Node& node, int carried) {
  std::string names[2];
  for (int input = 0; input < formula.inputs; ++input) {
    names[input] = Format("{}{}", input == 0 ? "a" : "b", writer.tail().steps);
    const std::string value = input == carried ? Carry(writer.tail(), formula.input_type)
                                               : Load(writer, formula, node, input);
    writer.AddStatement(
        Format("const {} {} = {}", WideName(formula.input_type), names[input], value));
  }
  const std::string pattern = formula.write(writer);
  writer.AddStep(Format(pattern, names[0], names[1]), formula.output_type, node.operands.back());
}

}  // namespace

std::optional<Rule> ElementwiseRule(const graph::Node& node, const Traits& traits) {
  std::optional<Formula> formula = FormulaOf(node);
  if (!formula) return std::nullopt;
  if (formula->needs_exact_division && !traits.exact_division) {
    return Object("the device's division is not exact, so some codes would differ");
  }
  return Rule{[&node, formula = *std::move(formula)](KernelWriter& writer) {
    const int32_t count = formula.count();
    writer.Define("COUNT", count);
    writer.SetBody(kWalk, {.x = DivideRoundingUp(count, 4)});
    writer.Emits(formula.input_type, node.operands.back(), count);
    AddStep(writer, formula, node, -1);
  }};
}

bool FuseElementwise(KernelWriter& writer, const graph::Node& node) {
  const std::optional<Formula> formula = FormulaOf(node);
  if (!formula || !writer.HasRoomForStep()) return false;
  const KernelWriter::Tail& tail = writer.tail();
  const bool bytes = BitsPerElement(tail.type) == 8 && BitsPerElement(formula->input_type) == 8;
  const size_t size = size_t{1} * formula->count() * (BitsPerElement(tail.type) / 8);
  if ((tail.type != formula->input_type && !bytes) || size != tail.output.bytes()) return false;
  for (int input = 0; input < formula->inputs; ++input) {
    const graph::Value& operand = node.operands[input];
    if (operand.buffer != tail.output.buffer || operand.offset != tail.output.offset ||
        Offset(formula->shape, input, "at") != "at") {
      continue;
    }
    AddStep(writer, *formula, node, input);
    return true;
  }
  return false;
}

}  // namespace twite::opencl
