// Products of matrices that both vary, as in attention. A cell is four columns of one row.
#include "kernels/portable/matmul.h"

#include "backends/opencl/kernels/rules.h"
#include "base/format.h"
#include "base/math.h"

namespace twite::opencl {
namespace {

constexpr char kMatMul[] = R"cl(
  const int columns = LANES(COLUMNS, x * 4);
  const int4 column = x * 4 + min((int4)(0, 1, 2, 3), (int4)(columns - 1));
  const int matrix = y / ROWS * (DEPTH * COLUMNS);
  SUM sum = 0;
  for (int i = split; i < DEPTH; i += SPLITS) {
#if RIGHT_TRANSPOSED
    const int4 k = matrix + column * DEPTH + i;
    const WIDE four = (WIDE)(right[k.x], right[k.y], right[k.z], right[k.w]);
#else
    const WIDE four = WIDEN(load_right(matrix + i * COLUMNS + x * 4, columns));
#endif
    sum += PRODUCT(left[y * DEPTH + i], four);
  }
  local SUM shared[SPLITS > 1 ? GROUP_SIZE : 1];
  JOIN_SPLITS(shared, sum, SUM_OF);
#define SCALES(field) (int4)(scales[2 * column.x + field], scales[2 * column.y + field], \
                             scales[2 * column.z + field], scales[2 * column.w + field])
  if (active && split == 0) EMIT(FINISH, y * COLUMNS + x * 4, columns);
)cl";

enum Operand { kLeft, kRight, kScales, kOutput };

void Write(KernelWriter& writer, const graph::Node& node, const portable::MatMulShape& shape,
           DataType type) {
  writer.Define("ROWS", shape.rows);
  writer.Define("DEPTH", shape.depth);
  writer.Define("COLUMNS", shape.columns);
  writer.Define("RIGHT_TRANSPOSED", shape.right_transposed);
  writer.Define("WIDE", WideName(type));
  writer.Define("WIDEN", Format("convert_{}", WideName(type)));
  writer.Bind("left", TypeName(type), node.operands[kLeft]);
  writer.Read("right", type, node.operands[kRight], shape.columns % 4 == 0);
  Grid grid = {
      .x = DivideRoundingUp(shape.columns, 4), .y = shape.batch * shape.rows, .tiled = true};
  grid.splits = writer.SplitsFor(int64_t{grid.x} * grid.y, shape.depth);
  writer.SetBody(kMatMul, grid);
  writer.Emits(type, node.operands[kOutput], shape.columns);
}

}  // namespace

std::optional<Rule> MatMulRule(const graph::Node& node) {
  if (const auto* product = node.As<portable::FloatMatMul>()) {
    return Rule{[&node, product](KernelWriter& writer) {
      writer.Define("SUM", "float4");
      writer.Define("PRODUCT(one, four)", "(one * four)");
      writer.Define("FINISH", Format("clip(sum, {})", writer.Pass(product->arithmetic.output)));
      Write(writer, node, product->shape, DataType::kFloat32);
    }};
  }
  const auto* product = node.As<portable::Int8MatMul>();
  if (product == nullptr) return std::nullopt;
  return Rule{[&node, product](KernelWriter& writer) {
    const auto& [left_zero_point, right_zero_point, range] = product->arithmetic;
    writer.Bind("scales", "int", node.operands[kScales]);
    writer.Define("SUM", "uint4");
    writer.Define("PRODUCT(one, four)",
                  FormatList("as_uint4((one - {}) * (four - {}))",
                             {writer.Pass(left_zero_point), writer.Pass(right_zero_point)}));
    writer.Define("FINISH", Format("to_range(rescale(as_int4(sum), SCALES(0), SCALES(1)), {})",
                                   writer.Pass(range)));
    Write(writer, node, product->shape, DataType::kInt8);
  }};
}

}  // namespace twite::opencl
