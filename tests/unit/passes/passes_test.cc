// Each rewrite fires, leaves a near miss alone, and changes no result.
#include "passes/passes.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "graph/control.h"
#include "graph/movement.h"
#include "graph/table.h"
#include "kernels/portable/conv.h"
#include "passes/lifetimes.h"

namespace twite::passes {
namespace {

using graph::Builder;
using graph::Graph;
using graph::Value;
using Names = std::vector<std::string>;

// The outputs of a graph with no control flow, for fixed inputs.
std::vector<std::vector<std::byte>> Evaluate(const Graph& graph) {
  std::vector<std::vector<std::byte>> memory;
  for (const graph::Buffer& buffer : graph.buffers) {
    std::vector<std::byte>& bytes = memory.emplace_back(buffer.bytes);
    for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(i * 37 + 11);
    std::ranges::copy(buffer.data.span(), bytes.begin());
  }
  for (const graph::Node& node : graph.nodes) {
    std::vector<void*> operands;
    for (const graph::Operand& operand : node.operands) {
      operands.push_back(operand.present() ? &memory[operand.buffer][operand.offset] : nullptr);
    }
    graph::RunContext context;
    node.op->Run(operands.data(), context);
  }
  std::vector<std::vector<std::byte>> outputs;
  for (const Value& output : graph.outputs) outputs.push_back(memory[output.buffer]);
  return outputs;
}

// The kernels that are left, without their template arguments.
Names Apply(void (*pass)(Graph&), Builder builder, const Value& output) {
  builder.Output(output);
  Graph graph = std::move(builder).Finish();
  const auto expected = Evaluate(graph);
  pass(graph);
  RemoveDeadNodes(graph);
  EXPECT_EQ(Evaluate(graph), expected);
  Names names;
  for (const graph::Node& node : graph.nodes) {
    const std::string name = node.op->name();
    names.push_back(name.substr(0, name.find('<')));
  }
  return names;
}

const TensorType kBytes = {DataType::kInt8, {256}, {{1.0F}, {0}}};

Value Times(Builder& builder, const Value& input, int32_t factor) {
  Value output = builder.Temporary(input);
  graph::LookUp(builder, input,
                graph::Tabulate(input.element, [&](int32_t code) { return code * factor + 1; }),
                output);
  return output;
}

TEST(FuseTables, MakesAChainOneTable) {
  Builder builder;
  const Value result =
      Times(builder, Times(builder, Times(builder, builder.Input(kBytes), 3), 5), 7);
  EXPECT_EQ(Apply(FuseTables, builder, result), Names{"Table"});
}

TEST(FuseTables, DropsTablesThatCancel) {
  Builder builder;
  const Value same =
      graph::FlipSignedness(builder, graph::FlipSignedness(builder, builder.Input(kBytes)));
  const Value result = graph::Transpose(builder, same.View({16, 16}), {1, 0});
  EXPECT_EQ(Apply(FuseTables, builder, result), Names{"Copy"});
}

TEST(FuseTables, DoesNotMoveAReadOfStatePastItsWrite) {
  Builder builder;
  const Value state = builder.State("state", kBytes);
  const Value first = Times(builder, state, 3);
  graph::CopyInto(builder, builder.Constant(std::vector<int8_t>(256, 4)), state);
  const Value result = Times(builder, first, 5);
  EXPECT_EQ(Apply(FuseTables, builder, result), (Names{"Table", "Copy", "Table"}));
}

// Pads a [1,4,4,1] image whose zero point is 5, then convolves it with a 3x3 filter.
Names PadThenConvolve(const std::vector<std::array<int32_t, 2>>& amounts, int8_t fill) {
  Builder builder;
  const Value padded = graph::Pad(builder, builder.Input({DataType::kInt8, {1, 4, 4, 1}}), amounts,
                                  builder.Constant(std::vector{fill}));
  const auto window = [&](int axis) {
    return portable::Window{padded.dim(axis), padded.dim(axis) - 2, 3, 1, 1, 0};
  };
  const portable::Int8Conv conv = {{1, window(1), window(2), padded.dim(3), 1, 1},
                                   {5, 0, {0, -128, 127}}};
  std::vector<int8_t> weights(conv.shape.filter_size());
  std::iota(weights.begin(), weights.end(), 1);
  const Value result = builder.Temporary({DataType::kInt8, {conv.shape.output_pixels()}});
  builder.Call(conv, padded, builder.Constant(weights), Value(),
               builder.Constant(std::vector<portable::Multiplier>{{1 << 30, -5}}), result);
  return Apply(FusePadding, builder, result);
}

TEST(FusePadding, AbsorbsZerosAroundAnImage) {
  EXPECT_EQ(PadThenConvolve({{0, 0}, {1, 2}, {3, 0}, {0, 0}}, 5), Names{"Conv"});
}

TEST(FusePadding, LeavesOtherValuesAndOtherAxes) {
  EXPECT_EQ(PadThenConvolve({{0, 0}, {1, 2}, {3, 0}, {0, 0}}, 0), (Names{"Pad", "Conv"}));
  EXPECT_EQ(PadThenConvolve({{0, 0}, {1, 1}, {1, 1}, {1, 0}}, 5), (Names{"Pad", "Conv"}));
}

TEST(Lifetimes, ExtendOverALoopOnlyForWhatItTakesFromOutside) {
  using enum graph::Control::Kind;
  Builder builder;
  const Value go = builder.Input({DataType::kBool});
  const Value outside = Times(builder, builder.Input(kBytes), 3);  // Step 0.
  graph::AddControl(builder, kLoop);
  graph::AddControl(builder, kBreakUnless, go);
  const Value inside = Times(builder, outside, 5);  // Step 3.
  Times(builder, inside, 7);
  graph::AddControl(builder, kEndLoop);  // Step 5.
  const Graph graph = std::move(builder).Finish();

  const std::vector<memory::BufferLifetime> lifetimes = Lifetimes(graph);
  EXPECT_EQ(lifetimes[outside.buffer].last_step, 5);
  EXPECT_EQ(lifetimes[inside.buffer].first_step, 3);
  EXPECT_EQ(lifetimes[inside.buffer].last_step, 4);
  EXPECT_EQ(graph::JumpTargets(graph), (std::vector<size_t>{0, 0, 6, 0, 0, 2}));
}

}  // namespace
}  // namespace twite::passes
