// The tuned elementwise and reducing kernels against the portable ones, with every buffer next to
// an unmapped page. The Python tests compare both with the reference kernels.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <random>

#include "backends/cpu/tune.h"
#include "base/math.h"
#include "graph/movement.h"
#include "kernels/portable/reduce.h"
#include "kernels/portable/softmax.h"
#include "ops/math/emit.h"
#include "ops/window.h"
#include "passes/passes.h"

namespace twite {
namespace {

using enum DataType;
using graph::Builder;
using graph::Graph;
using graph::Value;
using ops::BinaryOp;
using Bytes = std::vector<uint8_t>;

// Touching the byte after it crashes, or else the byte before it.
class Fenced {
 public:
  Fenced(size_t bytes, bool at_end) : size_(RoundUp(bytes, kPage) + 2 * kPage) {
    base_ =
        static_cast<uint8_t*>(mmap(nullptr, size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(base_ + kPage, size_ - 2 * kPage, PROT_READ | PROT_WRITE);
    data_ = at_end ? base_ + size_ - kPage - bytes : base_ + kPage;
  }
  Fenced(const Fenced&) = delete;
  Fenced& operator=(const Fenced&) = delete;
  ~Fenced() { munmap(base_, size_); }

  uint8_t* data() const { return data_; }

 private:
  static inline const size_t kPage = sysconf(_SC_PAGESIZE);
  size_t size_;
  uint8_t* base_;
  uint8_t* data_;
};

// Floats are small whole numbers, so that sums are exact in any order. 8-bit inputs of 2^16
// elements go through every pair of codes.
void FillInput(const Value& input, size_t position, uint8_t* data) {
  std::minstd_rand random(position + 1);
  for (int64_t i = 0; i < input.count(); ++i) {
    const auto real = static_cast<float>(random() % 64) - 30;
    if (input.element == kFloat32) std::memcpy(data + i * sizeof(real), &real, sizeof(real));
  }
  for (size_t i = 0; input.element != kFloat32 && i < input.bytes(); ++i) {
    data[i] = input.count() == 1 << 16 ? i >> 8 * position : random() >> 8;
  }
}

std::vector<Bytes> Outputs(const Graph& graph, bool fence_at_end) {
  std::vector<std::unique_ptr<Fenced>> memory;
  for (const graph::Buffer& buffer : graph.buffers) {
    memory.push_back(std::make_unique<Fenced>(buffer.bytes, fence_at_end));
    std::copy_n(reinterpret_cast<const uint8_t*>(buffer.data.data()), buffer.data.size(),
                memory.back()->data());
  }
  const auto at = [&](const Value& value) { return memory[value.buffer]->data() + value.offset; };
  for (size_t i = 0; i < graph.inputs.size(); ++i)
    FillInput(graph.inputs[i], i, at(graph.inputs[i]));
  for (const graph::Node& node : graph.nodes) {
    std::vector<void*> operands;
    for (const Value& operand : node.operands) operands.push_back(at(operand));
    graph::RunContext context;
    node.op->Run(operands.data(), context);
  }
  std::vector<Bytes> outputs;
  for (const Value& output : graph.outputs)
    outputs.emplace_back(at(output), at(output) + output.bytes());
  return outputs;
}

Graph Build(const std::function<Value(Builder&)>& make) {
  Builder builder;
  builder.Output(make(builder));
  return std::move(builder).Finish();
}

// `steps` is how many tuned nodes the graph must become.
void ExpectTunedAgrees(const std::function<Value(Builder&)>& make, size_t steps = 1) {
  const Graph portable = Build(make);
  const std::vector<Bytes> expected = Outputs(portable, true);
  for (const simd::Isa isa : {simd::Isa::kAvx2, simd::Isa::kAvx512, simd::Isa::kNeon}) {
    if (!simd::Available(isa)) continue;
    SCOPED_TRACE(std::string(Name(isa)) + "\n" + Dump(portable));
    Graph tuned = portable;
    cpu::Tune(tuned, {isa});
    ASSERT_EQ(tuned.nodes.size(), steps);
    for (const graph::Node& node : tuned.nodes) ASSERT_TRUE(node.op->tuned());
    ASSERT_TRUE(Outputs(tuned, true) == expected);
    ASSERT_TRUE(Outputs(tuned, false) == expected);
  }
}

TensorType Codes(DataType element, const Shape& shape, float scale, int32_t zero_point = 0) {
  return {element, shape, {{scale}, {zero_point}}};
}

constexpr int32_t kSizes[] = {1, 2, 3, 5, 8, 15, 17, 24, 33, 63, 64, 67, 300};

TEST(TunedMath, AddsEveryPairOfCodesExactly) {
  std::mt19937 random(1);
  const auto any = [&](float octaves) {
    const float scale = std::exp2(std::uniform_real_distribution(-octaves, octaves)(random));
    return Codes(kInt8, {1 << 16}, scale, static_cast<int8_t>(random()));
  };
  for (int trial = 0; trial < 120; ++trial) {
    const float octaves = trial % 4 == 0 ? 8 : 1;
    ExpectTunedAgrees([&](Builder& builder) {
      const Value a = builder.Input(any(octaves));
      const Value b = builder.Input(any(octaves));
      return ops::ApplyQuantized(builder, trial % 3 == 0 ? BinaryOp::kSubtract : BinaryOp::kAdd, a,
                                 b, any(octaves));
    });
  }
}

TEST(TunedMath, MultipliesAndSquaresEveryPairOfCodesExactly) {
  std::mt19937 random(2);
  const auto any = [&](float middle, float octaves) {
    const float scale =
        std::exp2(middle + std::uniform_real_distribution(-octaves, octaves)(random));
    return Codes(kInt8, {1 << 16}, scale, static_cast<int8_t>(random()));
  };
  for (int trial = 0; trial < 80; ++trial) {
    const float octaves = trial % 8 < 2 ? 10 : 2;
    const BinaryOp op = trial % 2 == 0 ? BinaryOp::kMultiply : BinaryOp::kSquaredDifference;
    ExpectTunedAgrees([&](Builder& builder) {
      const Value a = builder.Input(any(0, octaves));
      const Value b = builder.Input(any(0, octaves));
      return ops::ApplyQuantized(builder, op, a, b, any(6, octaves));
    });
  }
}

TEST(TunedMath, ElementwiseKernelsStayInsideTheirOperands) {
  for (const int32_t size : kSizes) {
    for (const Shape& other : {Shape{3, size}, Shape{size}, Shape{3, 1}}) {
      for (const DataType element : {kFloat32, kInt8, kInt16}) {
        ExpectTunedAgrees([&](Builder& builder) {
          const Value a = builder.Input(Codes(element, {3, size}, 0.3F));
          const Value b = builder.Input(Codes(element, other, 0.7F));
          if (element == kFloat32) return ops::Apply(builder, BinaryOp::kAdd, a, b);
          const Value sum = ops::ApplyQuantized(builder, BinaryOp::kAdd, a, b, b);
          return ops::ApplyQuantized(builder, BinaryOp::kMultiply, sum, a, Codes(element, {}, 9));
        });
      }
    }
    ExpectTunedAgrees([&](Builder& builder) {
      const Value codes = builder.Input(Codes(kInt8, {size}, 0.3F));
      const Value real =
          ops::Convert(builder, ops::Convert(builder, codes, Codes(kInt8, {}, 0.2F)), {kFloat32});
      return ops::Convert(builder, real, Codes(kInt8, {}, 0.4F, 5));
    });
    ExpectTunedAgrees([&](Builder& builder) {
      return ops::Cast(builder, builder.Input({kInt32, {size}}), kInt64);
    });
  }
}

template <typename Kernel, typename... Tables>
Value CallOn(Builder& builder, const Kernel& kernel, const TensorType& input,
             const TensorType& result, const Tables&... tables) {
  Value output = builder.Temporary(result);
  builder.Call(kernel, builder.Input(input), builder.Constant(tables)..., output);
  return output;
}

template <typename T, typename Output = T, typename Reducer>
void ExpectReduceAgrees(portable::ReduceShape shape, const Reducer& reducer) {
  ExpectTunedAgrees([&](Builder& builder) {
    return CallOn(builder, portable::Reduce<Reducer, T, Output>{shape, reducer},
                  {graph::kDataTypeOf<T>, {shape.outer, shape.extent, shape.inner}},
                  {graph::kDataTypeOf<Output>, {shape.outer, shape.inner}});
  });
}

template <typename T, typename Reducer>
void ExpectPoolAgrees(int32_t channels, int32_t taps, const Reducer& reducer) {
  const portable::Window window = ops::SlideWindow(5, {taps, 2}, tflite::Padding::kSame);
  ExpectTunedAgrees([&](Builder& builder) {
    return CallOn(builder, portable::Pool<Reducer, T>{{1, window, window, channels}, reducer},
                  {graph::kDataTypeOf<T>, {5, 5, channels}},
                  {graph::kDataTypeOf<T>, {3, 3, channels}});
  });
}

TEST(TunedMath, ReductionsStayInsideTheirOperands) {
  const portable::QuantizedSum mean = {0, {1234567890, -4}, {3, -128, 127}};
  for (const int32_t size : kSizes) {
    for (const portable::ReduceShape shape :
         {portable::ReduceShape{70, size, 1}, {2, 3, size}, {1, 1100, size}}) {
      ExpectReduceAgrees<float>(shape, portable::Fold<portable::Add, float>{0});
      ExpectReduceAgrees<int8_t>(shape, mean);
      ExpectReduceAgrees<int16_t>(shape, portable::Fold<portable::Maximum, int16_t>{INT16_MIN});
      ExpectReduceAgrees<int8_t, int32_t>(shape, portable::IndexOfExtreme<int8_t>{true});
      ExpectReduceAgrees<float, int32_t>(shape, portable::IndexOfExtreme<float>{false});
    }
    ExpectPoolAgrees<float>(size, 2, portable::ClampedMaximum<float>{-20, 25});
    ExpectPoolAgrees<int8_t>(size, 3, portable::CodeAverage<int32_t>{0, -128, 127});
  }
}

TEST(TunedMath, SoftmaxStaysInsideItsOperands) {
  std::vector<int32_t> exponentials(256, INT32_MAX);
  for (size_t i = 1; i < 256; ++i) exponentials[i] = exponentials[i - 1] / 8 * 7;
  for (const int32_t size : kSizes) {
    ExpectTunedAgrees([&](Builder& builder) {
      return CallOn(builder, portable::Int8Softmax<int8_t>{{2, size}}, {kInt8, {2, size}},
                    {kInt8, {2, size}}, exponentials);
    });
    // With a beta of 0 the result is exact.
    ExpectTunedAgrees([&](Builder& builder) {
      return ops::Softmax(builder, builder.Input({kFloat32, {2, size}}), 0);
    });
  }
}

TEST(TunedMath, AChainEndsAtAValueThatOthersRead) {
  const auto chain = [](bool reduce_the_middle) {
    return [=](Builder& builder) {
      const Value x = builder.Input({kFloat32, {40, 30}});
      const Value middle = ops::Apply(builder, BinaryOp::kAdd, x, builder.Input({kFloat32, {30}}));
      const Value other =
          reduce_the_middle ? ops::Reduce(builder, ops::ReduceOp::kMaximum, middle, {1}) : middle;
      return ops::Apply(builder, BinaryOp::kMultiply, middle, other);
    };
  };
  ExpectTunedAgrees(chain(false), 1);
  ExpectTunedAgrees(chain(true), 3);
}

void ExpectOptimized(const std::function<Value(Builder&)>& make, size_t steps) {
  Graph graph = Build(make);
  const std::vector<Bytes> expected = Outputs(graph, true);
  passes::Optimize(graph);
  EXPECT_EQ(graph.nodes.size(), steps) << Dump(graph);
  EXPECT_TRUE(Outputs(graph, true) == expected);
}

TEST(FuseClips, TakesOnlyAResultThatNothingElseReads) {
  for (const bool shared : {false, true}) {
    const auto make = [&](Builder& builder) {
      const Value x = builder.Input({kFloat32, {99}});
      const Value sum = ops::Apply(builder, BinaryOp::kAdd, x, x, tflite::Activation::kRelu6);
      return ops::Apply(builder, BinaryOp::kSubtract, ops::Clip(builder, sum, {-1, 3}),
                        shared ? sum : x);
    };
    ExpectOptimized(make, shared ? 3 : 2);
  }
}

TEST(FuseTables, TabulatesAProductOfFunctionsOfOneValue) {
  for (const bool one_value : {true, false}) {
    const auto make = [&](Builder& builder) {
      const TensorType type = Codes(kInt8, {1 << 16}, 0.1F, 7);
      const Value x = builder.Input(type);
      const Value gate = ops::Convert(builder, x, Codes(kInt8, {}, 0.03F, -20));
      return ops::ApplyQuantized(builder, BinaryOp::kMultiply, one_value ? x : builder.Input(type),
                                 gate, type);
    };
    ExpectOptimized(make, one_value ? 1 : 2);
  }
}

TEST(QuantizeBeforeCopies, LeavesNoFloatsUnlessTheCopyDropsSome) {
  for (const bool all : {true, false}) {
    const auto make = [&](Builder& builder) {
      const TensorType type = Codes(kInt8, {20, 30}, 0.1F, 7);
      const Value real = ops::Convert(builder, builder.Input(type), {kFloat32});
      const Value moved =
          all ? graph::Concatenate(builder, {real, real}, 1) : graph::Slice(builder, real, 1, 2, 9);
      return ops::Convert(builder, moved, type);
    };
    ExpectOptimized(make, all ? 2 : 3);
  }
}

}  // namespace
}  // namespace twite
