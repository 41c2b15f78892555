#include <gtest/gtest.h>

#include <atomic>
#include <random>
#include <thread>

#include "kit/heap_watch.h"
#include "support/models.h"
#include "support/shared_files.h"

namespace twite {
namespace {

using Vector = std::vector<float>;

int Handle(TestSubgraph& graph) {
  return graph.Op(Builtin::VAR_HANDLE, {}, {DataType::kResource},
                  tflite::VarHandleOptions{"", "sum"});
}

void Assign(TestSubgraph& graph, int value) {
  const int handle = Handle(graph);
  graph.operators.push_back({.code = Builtin::ASSIGN_VARIABLE, .inputs = {handle, value}});
}

// "add" gives the variable "sum" plus its input, and stores that; "get" gives the variable, which
// starts as {10, 20}.
tflite::Model Accumulator() {
  TestSubgraph add;
  add.operators.push_back({.code = Builtin::CALL_ONCE, .options = tflite::CallOnceOptions{2}});
  const int x = add.Input(Floats({2}));
  const int before = add.Op(Builtin::READ_VARIABLE, {Handle(add)}, Floats({2}));
  add.tensors[before].name = "before";
  add.outputs = {add.Op(Builtin::ADD, {before, x}, Floats({2}))};
  Assign(add, add.outputs[0]);

  TestSubgraph get;
  get.outputs = {get.Op(Builtin::READ_VARIABLE, {Handle(get)}, Floats({2}))};

  TestSubgraph initialize;
  Assign(initialize, initialize.Constant<float>(Floats({2}), {10, 20}));
  return {.subgraphs = {add, get, initialize}, .signatures = {{"add", 0}, {"get", 1}}};
}

TEST(State, IsListedResetSavedAndRestored) {
  Instance instance = MakeInstance(Accumulator());
  const std::vector<TensorView> state = ValueOrThrow(instance.State());
  ASSERT_EQ(state.size(), 1);
  EXPECT_EQ(state[0].info->name, "sum");
  EXPECT_EQ(ToString(*state[0].info), "float32[2]");
  EXPECT_EQ(Values(state[0]), (Vector{10, 20}));

  EXPECT_EQ(Call(instance, {1, 2}), (Vector{11, 22}));
  const std::vector<std::byte> saved = ValueOrThrow(instance.SaveState());
  state[0].as<float>()[0] = 0;
  EXPECT_EQ(Call(instance, {1, 2}), (Vector{1, 24}));
  ASSERT_TRUE(IsOk(instance.ResetState()));
  EXPECT_EQ(Call(instance, {0, 0}), (Vector{10, 20}));

  Instance other = MakeInstance(Accumulator());
  ASSERT_TRUE(IsOk(other.RestoreState(saved)));
  EXPECT_EQ(Call(other, {1, 2}), (Vector{12, 24}));
}

TEST(State, ADamagedOrForeignBlobChangesNothing) {
  Instance instance = MakeInstance(Accumulator());
  const std::vector<std::byte> saved = ValueOrThrow(instance.SaveState());
  Call(instance, {1, 1});
  for (size_t i = 0; i < saved.size(); ++i) {
    std::vector<std::byte> flipped = saved;
    flipped[i] ^= std::byte{0x10};
    EXPECT_TRUE(Mentions(instance.RestoreState(flipped), "damaged")) << i;
    EXPECT_TRUE(Mentions(instance.RestoreState(std::span(saved).first(i)), "damaged")) << i;
  }
  EXPECT_TRUE(Mentions(instance.RestoreState(*MakeInstance(tflite::AddModel()).SaveState()),
                       "has 0 tensors, but this instance has 1"));
  EXPECT_EQ(Call(instance, {0, 0}), (Vector{11, 21}));
}

TEST(State, SiblingsShareItAndOtherInstancesDoNot) {
  const Model model = MakeModel(Accumulator());
  Instance get = ValueOrThrow(Instance::Create(model, {.signature = "get"}));
  ASSERT_TRUE(IsOk(get.Prepare()));
  {
    Instance add = ValueOrThrow(get.CreateSibling({.signature = "add"}));
    Call(add, {1, 2});
    Instance stranger = ValueOrThrow(Instance::Create(model, {.signature = "add"}));
    EXPECT_EQ(Call(stranger, {5, 5}), (Vector{15, 25}));
  }
  ASSERT_TRUE(IsOk(get.Run()));
  EXPECT_EQ(Values(get.output(0)), (Vector{11, 22}));
}

TEST(State, ASignatureMayDoNothingButInitialise) {
  tflite::Model file = Accumulator();
  file.subgraphs[0].operators.resize(1);
  file.subgraphs[0].outputs.clear();
  Instance initializer = MakeInstance(file);
  ASSERT_TRUE(IsOk(initializer.Run()));
  Instance get = ValueOrThrow(initializer.CreateSibling({.signature = "get"}));
  ASSERT_TRUE(IsOk(get.Run()));
  EXPECT_EQ(Values(get.output(0)), (Vector{10, 20}));
}

TEST(State, ASignatureMayNotReadAVariableWithAnotherSize) {
  tflite::Model file = Accumulator();
  TestSubgraph set;
  Assign(set, set.Input(Floats({2})));
  file.subgraphs[0] = set;
  Instance setter = MakeInstance(file);
  Instance get = ValueOrThrow(setter.CreateSibling({.signature = "get"}));
  ASSERT_TRUE(IsOk(get.Run()));
  ASSERT_TRUE(IsOk(setter.Resize(0, {300})));
  ASSERT_TRUE(IsOk(setter.Run()));
  EXPECT_TRUE(Mentions(get.Run(), "holds float32[300], but this signature reads it as float32[2]"));

  ASSERT_TRUE(IsOk(setter.Resize(0, {2})));
  Set(setter, 0, {7, 8});
  ASSERT_TRUE(IsOk(setter.Run()));
  ASSERT_TRUE(IsOk(get.Run()));
  EXPECT_EQ(Values(get.output(0)), (Vector{7, 8}));
}

// Tensor 0 is x, 1 is a constant, 2 is "product", 3 is its negation, and 4 the output.
tflite::Model Chain() {
  TestSubgraph graph;
  const int x = graph.Input(Floats({2}));
  const int product =
      graph.Op(Builtin::MUL, {x, graph.Constant<float>(Floats({}), {3})}, Floats({}));
  graph.tensors[product].name = "product";
  graph.outputs = {
      graph.Op(Builtin::ADD, {graph.Op(Builtin::NEG, {product}, Floats({})), x}, Floats({}))};
  graph.Add(Floats({1}));  // Unused.
  return {.subgraphs = {graph}};
}

TEST(InnerTensors, AreKeptOnRequest) {
  Instance instance = MakeInstance(Chain());
  EXPECT_EQ(ValueOrThrow(instance.FindTensor("product")), 2);
  ASSERT_TRUE(IsOk(instance.KeepTensors({2, 0, 1, 2})));
  EXPECT_TRUE(Mentions(instance.ReadTensor(2).status(), "run the model first"));
  EXPECT_EQ(Call(instance, {1, 2}), (Vector{-2, -4}));
  Set(instance, 0, {0, 0});
  EXPECT_EQ(Values(ValueOrThrow(instance.ReadTensor(2))), (Vector{3, 6}));
  EXPECT_EQ(Values(ValueOrThrow(instance.ReadTensor(1))), Vector{3});
  EXPECT_EQ(instance.output_count(), 1);

  ASSERT_TRUE(IsOk(instance.Resize(0, {3, 1})));
  EXPECT_EQ(ValueOrThrow(instance.DescribeTensor(3)).shape, (Shape{3, 1}));
  EXPECT_TRUE(Mentions(instance.ReadTensor(2).status(), "run the model first"));
}

TEST(InnerTensors, CanBecomeOutputs) {
  const Model model = MakeModel(Chain());
  Instance instance = ValueOrThrow(Instance::Create(model, {.extra_outputs = {3, 0}}));
  ASSERT_TRUE(IsOk(instance.KeepTensors({2})));
  Call(instance, {1, 2});
  ASSERT_EQ(instance.output_count(), 3);
  EXPECT_EQ(Values(instance.output(0)), (Vector{-2, -4}));
  EXPECT_EQ(Values(instance.output(1)), (Vector{-3, -6}));
  EXPECT_EQ(Values(instance.output(2)), (Vector{1, 2}));
  EXPECT_EQ(Values(ValueOrThrow(instance.ReadTensor(2))), (Vector{3, 6}));
  EXPECT_TRUE(Mentions(Instance::Create(model, {.extra_outputs = {6}}).status(), "no tensor 6"));
}

TEST(InnerTensors, AreRecomputedOnceAndThenKept) {
  Instance instance = MakeInstance(Chain());
  Call(instance, {1, 2});
  const std::byte* output = instance.output(0).bytes.data();
  EXPECT_EQ(Values(ValueOrThrow(instance.ReadTensor(3))), (Vector{-3, -6}));
  EXPECT_EQ(Values(ValueOrThrow(instance.ReadTensor(2))), (Vector{3, 6}));
  EXPECT_EQ(instance.output(0).bytes.data(), output);
  EXPECT_EQ(Values(instance.output(0)), (Vector{-2, -4}));

  Call(instance, {5, 6});
  const int64_t before = kit::ProcessAllocations();
  const Result<TensorView> kept = instance.ReadTensor(3);
  EXPECT_EQ(kit::ProcessAllocations(), before);
  EXPECT_EQ(Values(*kept), (Vector{-15, -18}));
}

TEST(InnerTensors, AreNeverStale) {
  Instance instance = MakeInstance(Chain());
  Call(instance, {1, 2});
  Set(instance, 0, {3, 4});
  EXPECT_TRUE(Mentions(instance.ReadTensor(2).status(), "an input has changed"));

  Call(instance, {1, 2});
  instance.input(0).as<float>()[1] = 9;
  for (int read = 0; read < 2; ++read) {
    EXPECT_TRUE(Mentions(instance.ReadTensor(2).status(), "an input has changed"));
    EXPECT_EQ(Values(instance.output(0)), (Vector{-2, -4}));
  }

  Instance stateful = MakeInstance(Accumulator());
  const int before = ValueOrThrow(stateful.FindTensor("before"));
  Call(stateful, {1, 1});
  EXPECT_TRUE(Mentions(stateful.ReadTensor(before).status(), "the model has state"));
  ASSERT_TRUE(IsOk(stateful.KeepTensors({before})));
  Call(stateful, {1, 1});
  EXPECT_EQ(Values(ValueOrThrow(stateful.ReadTensor(before))), (Vector{11, 21}));
}

TEST(InnerTensors, BadRequestsAreErrors) {
  Instance instance = MakeInstance(Chain());
  EXPECT_TRUE(Mentions(instance.FindTensor("other").status(), "no tensor \"other\""));
  EXPECT_TRUE(Mentions(instance.FindTensor("").status(), "give an index"));
  EXPECT_TRUE(Mentions(instance.KeepTensors({-1}), "no tensor -1"));
  EXPECT_TRUE(Mentions(instance.KeepTensors({5}), "no operator computes it"));
  EXPECT_TRUE(Mentions(instance.ReadTensor(6).status(), "no tensor 6"));
  EXPECT_EQ(Call(instance, {1, 2}), (Vector{-2, -4}));
}

TEST(Instance, AnEndlessLoopCanBeCancelled) {
  const TensorType flag = {DataType::kBool};
  TestSubgraph same;
  same.outputs = {same.Input(flag)};
  TestSubgraph graph;
  graph.outputs = {graph.Op(Builtin::WHILE, {graph.Input(flag)}, flag, tflite::WhileOptions{1, 1})};
  Instance instance = MakeInstance({.subgraphs = {graph, same}});
  Set<uint8_t>(instance, 0, {1});
  std::atomic<bool> ended = false;
  std::thread canceller([&] {
    for (; !ended; std::this_thread::sleep_for(std::chrono::milliseconds(1))) instance.Cancel();
  });
  const Status status = instance.Run();
  ended = true;
  canceller.join();
  EXPECT_EQ(status.code(), StatusCode::kCancelled);
  EXPECT_TRUE(Mentions(status, "WHILE"));
  Set<uint8_t>(instance, 0, {0});
  EXPECT_TRUE(IsOk(instance.Run()));
}

TEST(Instance, RecentShapesFromDataAllocateNothing) {
  tflite::Model file = Accumulator();
  TestSubgraph graph = {file.subgraphs[0]};
  const int shape = graph.Input(Ints({2}));
  graph.outputs = {graph.Op(Builtin::BROADCAST_TO, {graph.outputs[0], shape}, Floats({}))};
  file.subgraphs[0] = graph;
  Instance instance = MakeInstance(file);
  EXPECT_TRUE(Mentions(instance.BindOutput(0, instance.input(0).bytes), "cannot be bound"));
  Set(instance, 0, {1, 1});
  float expected = 10;
  for (const bool warm : {false, true}) {
    const int64_t before = kit::ProcessAllocations();
    for (const int32_t rows : {1, 300, 300, 7, 1}) {
      std::ranges::copy(std::array{rows, 2}, instance.input(1).as<int32_t>().begin());
      ASSERT_TRUE(instance.Run().ok());
      EXPECT_EQ(instance.output(0).as<float>().size(), 2 * rows);
      EXPECT_EQ(instance.output(0).as<float>()[0], ++expected);
    }
    EXPECT_EQ(kit::ProcessAllocations() == before, warm);
  }
}

TEST(Model, ListsEveryObstacleWithItsRemedy) {
  TestSubgraph graph;
  const int x = graph.Input(Floats({1}));
  for (const char* name : {"edgetpu-custom-op", "ethos-u", "vsi-npu", "FlexOdd", "Odd", "Odd"}) {
    graph.Custom(name, {x}, Floats({1}));
  }
  graph.Op(Builtin::SOFTMAX, {graph.Input({DataType::kBool})}, Floats({1}));
  const Model model = MakeModel(
      {.subgraphs = {graph, tflite::AddModel().subgraphs[0]}, .signatures = {{"sound", 1}}});

  const std::vector<Obstacle> obstacles = ValueOrThrow(model.Obstacles());
  const char* remedies[] = {"libedgetpu",    "Vela",   "VX delegate",
                            "SELECT_TF_OPS", "kernel", "types"};
  ASSERT_EQ(obstacles.size(), std::size(remedies));
  const Status failure = ValueOrThrow(Instance::Create(model)).Prepare();
  for (size_t i = 0; i < obstacles.size(); ++i) {
    EXPECT_NE(obstacles[i].remedy.find(remedies[i]), std::string::npos) << obstacles[i].remedy;
    EXPECT_TRUE(Mentions(failure, obstacles[i].problem));
  }
  EXPECT_EQ(obstacles[4].nodes.size(), 2);
  EXPECT_TRUE(model.Obstacles("sound")->empty());
  EXPECT_TRUE(IsOk(ValueOrThrow(Instance::Create(model, {.signature = "sound"})).Run()));
}

class RealModels : public testing::TestWithParam<std::tuple<const char*, int>> {};

TEST_P(RealModels, ARunAllocatesNothingAndKeepsItsInputs) {
  const auto [name, threads] = GetParam();
  const std::string path = std::string("models/") + name + ".tflite";
  TWITE_NEED_SHARED(path);
  const Model model = ValueOrThrow(Model::Load(SharedPath(path)));
  Instance instance = ValueOrThrow(Instance::Create(model, {.num_threads = threads}));
  const TensorView input = instance.input(0);
  std::mt19937 random(1);
  for (std::byte& byte : input.bytes) byte = static_cast<std::byte>(random() % 64);  // No NaN.
  const std::vector<std::byte> given(input.bytes.begin(), input.bytes.end());
  const int64_t at_first = kit::ProcessAllocations();
  ASSERT_TRUE(IsOk(instance.Prepare()));
  const int64_t prepared = kit::ProcessAllocations();
  ASSERT_GT(prepared, at_first);

  for (int run = 0; run < 2; ++run) {
    ASSERT_TRUE(instance.Resize(0, input.info->shape).ok());
    ASSERT_TRUE(instance.Prepare().ok());
    ASSERT_TRUE(instance.Run().ok());
  }
  EXPECT_EQ(kit::ProcessAllocations(), prepared);
  EXPECT_TRUE(std::ranges::equal(input.bytes, given));
}

INSTANTIATE_TEST_SUITE_P(
    OneAndTwoThreads, RealModels,
    testing::Combine(testing::Values("kws_ds_cnn_int8", "vww_mobilenet_int8", "ic_resnet8_fp32",
                                     "mobilenet_v1_025_128_uint8", "mobilenet_v2_035_96_dynrange",
                                     "wakeword_okay_nabu_int8", "mnist_lstm_int8",
                                     "lyra_encoder_mixed"),
                     testing::Values(1, 2)),
    [](const auto& test) {
      return std::get<0>(test.param) + ("_" + std::to_string(std::get<1>(test.param)));
    });

}  // namespace
}  // namespace twite
