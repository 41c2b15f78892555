// Limits on a model, and stopping one.
#include <gtest/gtest.h>

#include <algorithm>

#include "support/models.h"
#include "tflite/options.h"
#include "twite/kernel.h"

namespace twite {
namespace {

using Vector = std::vector<float>;

// y = -(-x).
tflite::Model TwoNegations(const Shape& shape) {
  TestSubgraph graph;
  const int inner = graph.Op(Builtin::NEG, {graph.Input(Floats(shape))}, Floats(shape));
  graph.outputs = {graph.Op(Builtin::NEG, {inner}, Floats(shape))};
  return {.subgraphs = {graph}};
}

Status Load(const tflite::Model& file, const Limits& limits) {
  return Model::FromBytes(tflite::Write(file).span(), nullptr, {.limits = limits}).status();
}

TEST(Limits, EachAdmitsAModelAtItAndNamesItselfPastIt) {
  tflite::Model file = TwoNegations({1, 2, 3});
  TestSubgraph caller;
  caller.Op(Builtin::CALL_ONCE, {}, Floats({}), tflite::CallOnceOptions{0});
  file.subgraphs.push_back(caller);
  const struct {
    const char* name;
    uint64_t Limits::*field;
    uint64_t enough;
  } cases[] = {{"file_bytes", &Limits::file_bytes, tflite::Write(file).size()},
               {"tensors", &Limits::tensors, 4},
               {"operators", &Limits::operators, 3},
               {"nesting", &Limits::nesting, 2},
               {"rank", &Limits::rank, 3}};
  for (const auto& [name, field, enough] : cases) {
    Limits limits;
    limits.*field = enough;
    EXPECT_TRUE(IsOk(Load(file, limits))) << name;
    limits.*field = enough - 1;
    EXPECT_TRUE(Mentions(Load(file, limits), Format("the limit {} is {}", name, enough - 1)));
  }
  EXPECT_EQ(Load(file, {.rank = 9}).code(), StatusCode::kInvalidArgument);
  EXPECT_EQ(Load(file, {.nesting = 129}).code(), StatusCode::kInvalidArgument);
}

TEST(Limits, MemoryIsSharedByInstancesAndGivenBack) {
  const Model model = MakeModel(TwoNegations({1000}), {.limits = {.memory_bytes = 15'000}});
  const auto run = [&](std::vector<Instance>& kept) {
    Result<Instance> instance = Instance::Create(model);
    return instance.ok() ? kept.emplace_back(*std::move(instance)).Run() : instance.status();
  };
  for (int round = 0; round < 3; ++round) {
    std::vector<Instance> instances;
    EXPECT_TRUE(IsOk(run(instances)));
    const Status second = run(instances);
    EXPECT_EQ(second.code(), StatusCode::kOutOfMemory);
    EXPECT_TRUE(Mentions(second, "the limit memory_bytes is 15000"));
  }
}

TEST(Limits, AnInstanceLivesOnAfterRunningOutOfMemory) {
  Instance instance = MakeInstance(TwoNegations({2}), {.limits = {.memory_bytes = 1 << 20}});
  EXPECT_EQ(instance.Resize(0, {1 << 20}).code(), StatusCode::kOutOfMemory);
  EXPECT_EQ(Call(instance, {1, 2}), (Vector{1, 2}));
  ASSERT_TRUE(IsOk(instance.Resize(0, {200'000})));
  EXPECT_EQ(instance.Run().code(), StatusCode::kOutOfMemory);
  ASSERT_TRUE(IsOk(instance.Resize(0, {1})));
  EXPECT_EQ(Call(instance, {3}), (Vector{3}));
}

TEST(Limits, WhatIsNotFoldedIsComputedByTheRun) {
  TestSubgraph graph;
  const int ramp =
      graph.Op(Builtin::FILL,
               {graph.Constant<int32_t>(Ints({1}), {4096}), graph.Constant<float>(Floats({}), {4})},
               Floats({}));
  const int root = graph.Op(Builtin::SQRT, {ramp}, Floats({}));
  graph.outputs = {graph.Op(Builtin::DIV, {graph.Input(Floats({1})), root}, Floats({}))};
  std::vector<size_t> weight_bytes;
  for (const uint64_t folding_bytes : {Limits().folding_bytes, uint64_t{0}}) {
    Instance instance =
        MakeInstance({.subgraphs = {graph}}, {.limits = {.folding_bytes = folding_bytes}});
    EXPECT_EQ(Call(instance, {6}), Vector(4096, 3));
    weight_bytes.push_back(instance.Describe()->weight_bytes);
  }
  EXPECT_GE(weight_bytes[0], 4096 * sizeof(float));
  EXPECT_LT(weight_bytes[1], 4096);
}

TEST(Instance, HaltCannotMissARunThatIsAboutToStart) {
  Instance instance = MakeInstance(TwoNegations({1}));
  instance.Cancel();
  EXPECT_TRUE(IsOk(instance.Run()));
  instance.Halt();
  EXPECT_EQ(instance.Run().code(), StatusCode::kCancelled);
  EXPECT_EQ(instance.Run().code(), StatusCode::kCancelled);
  instance.Resume();
  EXPECT_EQ(Call(instance, {5}), (Vector{5}));
}

// Gives the number of runs so far.
constexpr kit::Kernel kCounter = {
    .name = "Counter",
    .init =
        [](kit::Context& context) {
          context.user_data = context.AllocatePersistent(sizeof(float));
          *static_cast<float*>(context.user_data) = 0;
          return kit::Status::kOk;
        },
    .invoke =
        [](kit::Context& context) {
          *context.output(0)->as<float>() = ++*static_cast<float*>(context.user_data);
          return kit::Status::kOk;
        },
    .reset = [](kit::Context& context) { *static_cast<float*>(context.user_data) = 0; }};

TEST(State, OfAKernelAfterAGuardOutlastsResizingAnotherInput) {
  TestSubgraph graph;
  const int x = graph.Input(Floats({2}));
  const int reshaped = graph.Op(Builtin::RESHAPE, {x, graph.Input(Ints({1}))}, Floats({}));
  graph.outputs = {graph.Custom("Counter", {graph.Input(Floats({1}))}, Floats({1})), reshaped};
  Instance instance = MakeInstance({.subgraphs = {graph}}, {.kernels = {{&kCounter}}});
  Set<int32_t>(instance, 1, {-1});
  EXPECT_EQ(Call(instance, {1, 2}), (Vector{1}));
  ASSERT_TRUE(IsOk(instance.Resize(0, {3})));
  EXPECT_EQ(Call(instance, {1, 2, 3}), (Vector{2}));
}

}  // namespace
}  // namespace twite
