#include "backends/opencl/kernels/writer.h"

#include <bit>

#include "base/error.h"
#include "base/math.h"

namespace twite::opencl {
namespace {

constexpr int kMaxSteps = 8;
constexpr size_t kMaxStepArgumentBytes = 112;  // An addition's, and then the output's.
constexpr int32_t kMinStepsPerSplit = 4;

const char* Access(DataType type, const graph::Value& value, bool in_step) {
  return in_step && value.offset % (BitsPerElement(type) / 2) == 0 ? "ALIGNED" : "UNALIGNED";
}

// The width from 8 to 16 that leaves the fewest idle work-items.
int32_t StripWidth(const Grid& grid) {
  if (!grid.tiled || grid.x <= 16 || grid.y == 1) return grid.x;
  int32_t best = 16;
  for (int32_t width = 15; width >= 8; --width) {
    if (RoundUp(grid.x, width) < RoundUp(grid.x, best)) best = width;
  }
  return best;
}

}  // namespace

std::string_view TypeName(DataType type) {
  switch (type) {
    case DataType::kInt8:
      return "char";
    case DataType::kUInt8:
      return "uchar";
    case DataType::kInt16:
      return "short";
    case DataType::kInt32:
      return "int";
    case DataType::kFloat32:
      return "float";
    default:
      Fail(StatusCode::kInternal, "no OpenCL kernel calculates in {}", type);
  }
}

std::string_view WideName(DataType type) { return type == DataType::kFloat32 ? "float4" : "int4"; }

void KernelWriter::Define(std::string_view name, int64_t value) {
  macros_ += Format("#define {} ({})\n", name, value);
}

void KernelWriter::Define(std::string_view name, std::string_view text) {
  macros_ += Format("#define {} {}\n", name, text);
}

void KernelWriter::Define(std::string_view name, const portable::Window& window) {
  Define(Format("{}_IN", name), window.input);
  Define(Format("{}_OUT", name), window.output);
  Define(Format("{}_TAPS", name), window.taps);
  Define(Format("{}_STRIDE", name), window.stride);
  Define(Format("{}_DILATION", name), window.dilation);
  Define(Format("{}_PAD", name), window.pad);
}

std::string KernelWriter::Scalar(std::string_view type, uint32_t bits) {
  std::string name = Format("s{}", launch_.scalars.size());
  launch_.scalars.push_back(bits);
  scalar_parameters_ += Format(", {} {}", type, name);
  return name;
}

std::string KernelWriter::Pass(int32_t value) { return Scalar("int", value); }
std::string KernelWriter::Pass(float value) {
  return Scalar("float", std::bit_cast<uint32_t>(value));
}

std::string KernelWriter::Pass(portable::Multiplier value) {
  return FormatList("(int4)({}), (int4)({})", {Pass(value.mantissa), Pass(value.shift)});
}

std::string KernelWriter::Pass(portable::OutputRange value) {
  return FormatList("{}, {}, {}", {Pass(value.zero_point), Pass(value.min), Pass(value.max)});
}

std::string KernelWriter::Pass(portable::FloatRange value) {
  return FormatList("{}, {}", {Pass(value.min), Pass(value.max)});
}

// Only in an overwritten buffer can a kernel read the very bytes that it writes.
void KernelWriter::Bind(std::string_view name, std::string_view type,
                        const graph::Operand& operand) {
  const char* space = operand.written ? "global" : "global const";
  buffer_parameters_ += Format(",\n    {} uchar* {}{}_base, uint {}_offset", space,
                               graph_.buffer(operand).overwritten ? "" : "restrict ", name, name);
  pointers_ += Format("  {0} {1}* {2} = ({0} {1}*)({2}_base + {2}_offset);\n", space, type, name);
  launch_.buffers.push_back(operand);
}

void KernelWriter::Read(std::string_view name, DataType type, const graph::Value& value,
                        bool in_step) {
  Bind(name, TypeName(type), graph::Reading(value));
  Define(Format("load_{}(index, lanes)", name),
         Format("LOAD({}, {}4, {} + (index), lanes)", Access(type, value, in_step), TypeName(type),
                name));
}

void KernelWriter::Constant(std::string_view name, std::string_view type, AlignedBytes bytes) {
  Bind(name, type, graph::Reading(graph_.AddConstant(std::move(bytes).Freeze())));
}

int32_t KernelWriter::SplitsFor(int64_t cells, int64_t steps) const {
  int32_t splits = 1;
  while (splits < traits_.group_size && cells * splits * 2 <= traits_.busy_items &&
         steps >= int64_t{splits} * 2 * kMinStepsPerSplit) {
    splits *= 2;
  }
  return splits;
}

void KernelWriter::SetBody(std::string_view body, Grid grid) {
  body_ = body;
  const int32_t strip = StripWidth(grid);
  Define("GRID_X", grid.x);
  Define("GRID_Y", grid.y);
  Define("STRIP", strip);
  Define("SPLITS", grid.splits);
  Define("GROUP_SIZE", traits_.group_size);
  launch_.group_size = traits_.group_size;
  launch_.items =
      RoundUp(size_t{1} * RoundUp(grid.x, strip) * grid.y * grid.splits, launch_.group_size);
}

void KernelWriter::Emits(DataType type, const graph::Value& output, int32_t row) {
  emitted_ = type;
  tail_ = {type, output, row};
}

bool KernelWriter::HasRoomForStep() const {
  const size_t used = 8 + launch_.buffers.size() * 16 + launch_.scalars.size() * 4;
  return tail_.output.present() && tail_.steps < kMaxSteps &&
         used + kMaxStepArgumentBytes <= traits_.argument_bytes;
}

void KernelWriter::AddStatement(std::string_view statement) {
  epilogue_ += Format(" \\\n  {};", statement);
}

void KernelWriter::AddStep(std::string_view expression, DataType type, const graph::Value& output) {
  tail_ = {type, output, tail_.row, tail_.steps + 1};
  AddStatement(Format("const {} {} = {}", WideName(type), tail_.name(), expression));
}

Launch KernelWriter::Finish() && {
  if (tail_.output.present()) {
    const std::string_view type = TypeName(tail_.type);
    Bind("output", type, graph::Writing(tail_.output));
    AddStatement(Format("const {0}4 stored = convert_{0}4({1})", type, tail_.name()));
    AddStatement(Format("STORE({}, {}4, output + at, stored, lanes)",
                        Access(tail_.type, tail_.output, tail_.in_step()), type));
    Define("EMIT(value, index, count)",
           Format("{{ const int at = (index), lanes = (count); const {} v0 = (value);{} }}",
                  WideName(emitted_), epilogue_));
  }
  launch_.source = Format(
      "{}\nkernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void run(\n"
      "    global const int* restrict skip{}{}) {{\n{}  LOCATE;{}}}\n",
      macros_, buffer_parameters_, scalar_parameters_, pointers_, body_);
  return std::move(launch_);
}

}  // namespace twite::opencl
