// Writes the source of one kernel, and the list of its arguments.
//
// Shapes become macros, so the compiler folds and unrolls them. Offsets, zero points and ranges are
// arguments, so layers of one shape share a program. A body hands each four results to
//
//   EMIT(value, index, lanes);
//
// which applies the elementwise nodes that were fused after it, and stores the last one's result.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "backends/opencl/traits.h"
#include "graph/graph.h"
#include "kernels/portable/requantize.h"
#include "kernels/portable/window.h"

namespace twite::opencl {

// The kernel is called "run". Its arguments are a buffer with an int, which makes it store nothing
// if it is set; then each buffer with its offset; then the scalars.
struct Launch {
  std::string source;
  std::vector<graph::Operand> buffers;
  std::vector<uint32_t> scalars;  // The bits of ints and floats.
  size_t items = 0;
  size_t group_size = 0;
};

// The work, as a grid of cells. Neighbours in x should touch neighbouring memory.
struct Grid {
  int32_t x = 1;
  int32_t y = 1;
  int32_t splits = 1;  // Work-items for each cell; a power of two.
  bool tiled = false;  // Whether a group should cover a few rows, as they share what they read.
};

// "char", "float".
std::string_view TypeName(DataType type);
// The type that a kernel calculates such elements in: "int4" or "float4".
std::string_view WideName(DataType type);

class KernelWriter {
 public:
  KernelWriter(graph::Graph& graph, const Traits& traits) : graph_(graph), traits_(traits) {}

  graph::Graph& graph() { return graph_; }
  const Traits& traits() const { return traits_; }

  void Define(std::string_view name, int64_t value);
  void Define(std::string_view name, std::string_view text);
  // NAME_IN, NAME_OUT, NAME_TAPS, NAME_STRIDE, NAME_DILATION and NAME_PAD.
  void Define(std::string_view name, const portable::Window& window);

  // Each adds arguments, and gives the text that names them.
  std::string Pass(int32_t value);
  std::string Pass(float value);
  std::string Pass(portable::Multiplier value);   // For rescale.
  std::string Pass(portable::OutputRange value);  // For to_range.
  std::string Pass(portable::FloatRange value);   // For clip.

  // Declares the pointer `name`, to elements of an OpenCL type.
  void Bind(std::string_view name, std::string_view type, const graph::Operand& operand);
  // The same, with load_NAME(index, lanes), which gives four elements as they are stored. `in_step`
  // promises that every index is a multiple of 4.
  void Read(std::string_view name, DataType type, const graph::Value& value, bool in_step);
  // Binds a new constant.
  void Constant(std::string_view name, std::string_view type, AlignedBytes bytes);

  // How many splits keep the device busy, if each is to have at least a few of `steps`.
  int32_t SplitsFor(int64_t cells, int64_t steps) const;

  // `body` must outlive the writer.
  void SetBody(std::string_view body, Grid grid);

  // What the body emits. Each four results lie in one run of `row` elements, a multiple of four
  // from its start. A body that stores for itself does not call this, and takes no epilogue.
  void Emits(DataType type, const graph::Value& output, int32_t row);

  // The end of the epilogue so far.
  struct Tail {
    DataType type = DataType::kFloat32;
    graph::Value output;
    int32_t row = 0;
    int steps = 0;

    bool in_step() const { return row % 4 == 0 || row == output.count(); }
    std::string name() const { return "v" + std::to_string(steps); }
  };
  const Tail& tail() const { return tail_; }
  bool HasRoomForStep() const;

  // Extends the epilogue. The text may use the tail's name, `at` and `lanes`.
  void AddStatement(std::string_view statement);
  void AddStep(std::string_view expression, DataType type, const graph::Value& output);

  Launch Finish() &&;

 private:
  std::string Scalar(std::string_view type, uint32_t bits);

  graph::Graph& graph_;
  const Traits& traits_;
  Launch launch_;
  std::string macros_;
  std::string buffer_parameters_;
  std::string scalar_parameters_;
  std::string pointers_;
  std::string_view body_;
  DataType emitted_ = DataType::kFloat32;
  std::string epilogue_;
  Tail tail_;
};

}  // namespace twite::opencl
