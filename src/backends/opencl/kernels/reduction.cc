// Pools and reductions. A reduction is a pool whose one window covers a column of the image.
#include <algorithm>

#include "backends/opencl/kernels/rules.h"
#include "base/format.h"
#include "base/math.h"
#include "graph/builder.h"
#include "kernels/portable/reduce.h"

namespace twite::opencl {
namespace {

using namespace portable;  // NOLINT(google-build-using-namespace)

// A cell is four channels of one output pixel. Its splits take turns along the window's rows.
constexpr char kPool[] = R"cl(
  const int channels = LANES(CHANNELS, x * 4);
  const int top = y / COLUMNS_OUT % ROWS_OUT * ROWS_STRIDE - ROWS_PAD;
  const int left = y % COLUMNS_OUT * COLUMNS_STRIDE - COLUMNS_PAD;
  const int first_row = max(top, 0), end_row = min(top + ROWS_TAPS, ROWS_IN);
  const int first_column = max(left, 0), end_column = min(left + COLUMNS_TAPS, COLUMNS_IN);
  const int image = y / (ROWS_OUT * COLUMNS_OUT) * ROWS_IN;
  WIDE folded = (WIDE)(START);
  for (int down = 0; down < min(ROWS_TAPS, ROWS_IN); down += SPLITS) {
    for (int across = 0; across < min(COLUMNS_TAPS, COLUMNS_IN); ++across) {
      const int row = first_row + down + split, column = first_column + across;
      if (row >= end_row || column >= end_column) continue;
      const int pixel = (image + row) * COLUMNS_IN + column;
      const WIDE in = WIDEN(load_input(pixel * CHANNELS + x * 4, channels));
      folded = COMBINE(folded, TERM(in));
    }
  }
  local WIDE shared[SPLITS > 1 ? GROUP_SIZE : 1];
  JOIN_SPLITS(shared, folded, COMBINE);
  const int cells = (end_row - first_row) * (end_column - first_column);
  if (active && split == 0) EMIT(FINISH, y * CHANNELS + x * 4, channels);
)cl";

// Sums of this many bytes fit an int, with their zero points.
constexpr int64_t kMaxSummedCodes = int64_t{1} << 22;

// Macros of the kernel. `finish` may use `folded` and `cells`.
struct Folding {
  std::string finish = "folded";
  std::string start = "0";
  const char* combine = "SUM_OF";
  const char* term = "in";
};

Folding Spell(KernelWriter& writer, const FloatAverage& reducer) {
  return {Format("clip(folded / (float)cells, {})", writer.Pass(reducer.output))};
}

Folding Spell(KernelWriter& writer, const RootMeanSquare& reducer) {
  return {.finish = Format("clip(sqrt(folded / (float)cells), {})", writer.Pass(reducer.output)),
          .term = "in * in"};
}

// Division rounds toward zero, so half of the count goes away from it first.
Folding Spell(KernelWriter& writer, const CodeAverage<int32_t>& reducer) {
  const std::string origin = writer.Pass(reducer.origin);
  const std::string sum = Format("(folded - {} * cells)", origin);
  return {
      Format("to_range(({0} + ({0} > 0 ? (int4)(cells / 2) : (int4)(-(cells / 2)))) / cells, {1})",
             sum, writer.Pass(OutputRange{reducer.origin, reducer.min, reducer.max}))};
}

Folding Spell(KernelWriter& writer, const QuantizedSum& reducer) {
  return {FormatList("to_range(rescale(folded - {} * cells, {}), {})",
                     {writer.Pass(reducer.zero_point), writer.Pass(reducer.multiplier),
                      writer.Pass(reducer.output)})};
}

// The unary plus makes a code an int.
template <typename T>
Folding Spell(KernelWriter& writer, const ClampedMaximum<T>& reducer) {
  return {Format("SMALLER_OF(folded, (WIDE)({}))", writer.Pass(+reducer.max)),
          writer.Pass(+reducer.min), "LARGER_OF"};
}

template <typename Operation, typename T>
Folding Spell(KernelWriter& writer, const Fold<Operation, T>& reducer) {
  if (std::is_same_v<Operation, Add>) return {};
  return {.start = writer.Pass(+reducer.start),
          .combine = std::is_same_v<Operation, Maximum> ? "LARGER_OF" : "SMALLER_OF"};
}

using Speller = std::function<Folding(KernelWriter&)>;

void Write(KernelWriter& writer, const graph::Node& node, const PoolShape& shape, DataType type,
           const Folding& folding) {
  writer.Define("ROWS", shape.rows);
  writer.Define("COLUMNS", shape.columns);
  writer.Define("CHANNELS", shape.channels);
  writer.Define("WIDE", WideName(type));
  writer.Define("WIDEN", Format("convert_{}", WideName(type)));
  writer.Define("START", folding.start);
  writer.Define("TERM(in)", Format("({})", folding.term));
  writer.Define("COMBINE", folding.combine);
  writer.Define("FINISH", folding.finish);
  writer.Read("input", type, node.operands[0], shape.channels % 4 == 0);
  Grid grid = {DivideRoundingUp(shape.channels, 4),
               shape.batch * shape.rows.output * shape.columns.output};
  grid.splits =
      writer.SplitsFor(int64_t{grid.x} * grid.y, std::min(shape.rows.taps, shape.rows.input));
  writer.SetBody(kPool, grid);
  writer.Emits(type, node.operands[1], shape.channels);
}

Rule RuleFor(const graph::Node& node, const PoolShape& shape, DataType type, Speller spell) {
  const int64_t cells = int64_t{std::min(shape.rows.taps, shape.rows.input)} *
                        std::min(shape.columns.taps, shape.columns.input);
  if (type == DataType::kInt8 && cells > kMaxSummedCodes) {
    return Object(Format("it folds more than {} codes into one", kMaxSummedCodes));
  }
  return {[&node, shape, type, spell = std::move(spell)](KernelWriter& writer) {
    Write(writer, node, shape, type, spell(writer));
  }};
}

PoolShape AsPool(const PoolShape& shape) { return shape; }
PoolShape AsPool(const ReduceShape& shape) {
  return {shape.outer, {shape.extent, 1, shape.extent, 1, 1, 0}, {1, 1, 1, 1, 1, 0}, shape.inner};
}

template <typename Kernel, typename T>
std::optional<Rule> Match(const graph::Node& node) {
  const Kernel* kernel = node.As<Kernel>();
  if (kernel == nullptr) return std::nullopt;
  return RuleFor(node, AsPool(kernel->shape), graph::kDataTypeOf<T>,
                 [kernel](KernelWriter& writer) { return Spell(writer, kernel->reducer); });
}

template <typename Reducer, typename T = float>
constexpr auto kPoolOf = Match<Pool<Reducer, T>, T>;
template <typename Reducer, typename T = float>
constexpr auto kReductionOf = Match<Reduce<Reducer, T>, T>;

}  // namespace

std::optional<Rule> ReductionRule(const graph::Node& node) {
  for (const auto match : {
           kPoolOf<FloatAverage>,
           kPoolOf<RootMeanSquare>,
           kPoolOf<ClampedMaximum<float>>,
           kPoolOf<CodeAverage<int32_t>, int8_t>,
           kPoolOf<ClampedMaximum<int8_t>, int8_t>,
           kReductionOf<FloatAverage>,
           kReductionOf<Fold<Add, float>>,
           kReductionOf<Fold<Maximum, float>>,
           kReductionOf<Fold<Minimum, float>>,
           kReductionOf<QuantizedSum, int8_t>,
           kReductionOf<Fold<Maximum, int8_t>, int8_t>,
           kReductionOf<Fold<Minimum, int8_t>, int8_t>,
       }) {
    if (std::optional<Rule> rule = match(node)) return rule;
  }
  return std::nullopt;
}

}  // namespace twite::opencl
