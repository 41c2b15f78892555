// Copies, padding and nearest-neighbour resizing. A work-item moves one word, which is the widest
// that every run, stride and offset allows; so all types share these kernels.
#include <numeric>

#include "backends/opencl/kernels/rules.h"
#include "base/format.h"
#include "kernels/portable/copy.h"
#include "kernels/portable/resize.h"

namespace twite::opencl {
namespace {

constexpr char kCopy[] = R"cl(
  if (active) output[TO + x] = input[FROM + x];
)cl";

constexpr char kPad[] = R"cl(
  if (active) output[y * GRID_X + x] = INSIDE ? input[FROM + x] : FILL;
)cl";

constexpr char kNearest[] = R"cl(
  const int row = y / (HEIGHT * WIDTH) * HEIGHT_IN + sources[y / WIDTH % HEIGHT];
  const int column = sources[HEIGHT + y % WIDTH];
  if (active) output[y * GRID_X + x] = input[(row * WIDTH_IN + column) * GRID_X + x];
)cl";

const char* WordType(int64_t bytes) {
  return bytes == 16  ? "uint4"
         : bytes == 8 ? "uint2"
         : bytes == 4 ? "uint"
         : bytes == 2 ? "ushort"
                      : "uchar";
}

// Binds the first and last operands, and gives the size of a word, which divides `bytes`.
int64_t BindWords(KernelWriter& writer, const graph::Node& node, int64_t bytes) {
  const graph::Operand& input = node.operands.front();
  const graph::Operand& output = node.operands.back();
  const int64_t word =
      std::gcd(std::gcd(bytes, 16), static_cast<int64_t>(input.offset | output.offset));
  writer.Bind("input", WordType(word), input);
  writer.Bind("output", WordType(word), output);
  return word;
}

Grid GridOf(int64_t words, int32_t runs) { return {static_cast<int32_t>(words), runs}; }

void WriteCopy(KernelWriter& writer, const graph::Node& node, const portable::Copy& copy) {
  const std::span loops(copy.loops, copy.rank);
  int32_t elements = copy.run;
  for (const portable::Copy::Loop& loop : loops) {
    elements = std::gcd(elements, std::gcd(loop.input_stride, loop.output_stride));
  }
  const int64_t size = copy.element_size;
  const int64_t word = BindWords(writer, node, elements * size);
  std::string from = "0";
  std::string to = "0";
  int32_t runs = 1;
  for (auto loop = loops.rbegin(); loop != loops.rend(); runs *= (loop++)->extent) {
    const std::string index = Format(" + y / {} % {} * ", runs, loop->extent);
    from += Format("{}{}", index, loop->input_stride * size / word);
    to += Format("{}{}", index, loop->output_stride * size / word);
  }
  writer.Define("FROM", from);
  writer.Define("TO", to);
  writer.SetBody(kCopy, GridOf(copy.run * size / word, runs));
}

// The axes inside the last padded one are a run. A word holds whole elements, or else is one part
// of one.
void WritePad(KernelWriter& writer, const graph::Node& node, const portable::Pad& pad) {
  int64_t run_bytes = pad.element_size;
  int32_t axis = pad.rank - 1;
  for (; axis >= 0 && pad.axes[axis].before + pad.axes[axis].after == 0; --axis) {
    run_bytes *= pad.axes[axis].extent;
  }
  const int64_t word = BindWords(writer, node, run_bytes);
  std::string from = "0";
  std::string inside = "true";
  int32_t runs = 1;
  for (int64_t stride = run_bytes / word; axis >= 0; --axis) {
    const auto [before, extent, after] = pad.axes[axis];
    const std::string index = Format("(y / {} % {} - {})", runs, before + extent + after, before);
    from += Format(" + {} * {}", index, stride);
    if (before + after > 0) inside += Format(" && (uint){} < {}", index, extent);
    runs *= before + extent + after;
    stride *= extent;
  }
  writer.Define("FROM", from);
  writer.Define("INSIDE", inside);

  const int64_t part = std::min<int64_t>(word, pad.element_size);
  writer.Bind("fill", WordType(part), node.operands[1]);
  std::string fill = Format("fill[x % {}]", pad.element_size / part);
  if (word > part) {
    const std::string repeated = part == 8 ? "uint4" : Format("{}{}", WordType(part), word / part);
    fill =
        Format("as_{}(({})({}))", WordType(word), repeated, part == 8 ? "*fill, *fill" : "*fill");
  }
  writer.Define("FILL", fill);
  writer.SetBody(kPad, GridOf(run_bytes / word, runs));
}

void WriteNearest(KernelWriter& writer, const graph::Node& node,
                  const portable::ResizeNearest& resize) {
  const int64_t word = BindWords(writer, node, resize.pixel_bytes);
  writer.Bind("sources", "int", node.operands[1]);
  writer.Define("HEIGHT_IN", resize.input_height);
  writer.Define("WIDTH_IN", resize.input_width);
  writer.Define("HEIGHT", resize.height);
  writer.Define("WIDTH", resize.width);
  writer.SetBody(kNearest,
                 GridOf(resize.pixel_bytes / word, resize.batch * resize.height * resize.width));
}

}  // namespace

std::optional<Rule> MovementRule(const graph::Node& node) {
  if (const auto* copy = node.As<portable::Copy>()) {
    return Rule{[&node, copy](KernelWriter& writer) { WriteCopy(writer, node, *copy); }};
  }
  if (const auto* pad = node.As<portable::Pad>()) {
    if (node.operands[1].offset % pad->element_size != 0)
      return Object("its filling is not aligned");
    return Rule{[&node, pad](KernelWriter& writer) { WritePad(writer, node, *pad); }};
  }
  if (const auto* resize = node.As<portable::ResizeNearest>()) {
    return Rule{[&node, resize](KernelWriter& writer) { WriteNearest(writer, node, *resize); }};
  }
  return std::nullopt;
}

}  // namespace twite::opencl
