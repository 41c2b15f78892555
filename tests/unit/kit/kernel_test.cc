// Kernels written with the kit, in models.
#include "twite/kernel.h"

#include <flatbuffers/flexbuffers.h>
#include <gtest/gtest.h>

#include <cmath>

#include "support/models.h"
#include "support/shared_files.h"

namespace twite {
namespace {

using kit::Context;
using Vector = std::vector<float>;

float* In(Context& context, int32_t position = 0) { return context.input(position)->as<float>(); }
float* Out(Context& context) { return context.output(0)->as<float>(); }

// y = op(x), all float32[2].
TestSubgraph OneNode(const char* name) {
  TestSubgraph graph;
  graph.outputs = {graph.Custom(name, {graph.Input(Floats({2}))}, Floats({2}))};
  return graph;
}

TEST(Kit, LoadsTheExampleFromASharedLibrary) {
  const ModelOptions options = {.kernel_libraries = {TWITE_SINH_LIBRARY}};
  Instance instance = MakeInstance({.subgraphs = {OneNode("Sinh")}}, options);
  ASSERT_TRUE(IsOk(instance.Resize(0, {3})));
  const Vector result = Call(instance, {0, 1, -2});
  ASSERT_EQ(result.size(), 3);
  EXPECT_FLOAT_EQ(result[2], std::sinh(-2.0F));

  TestSubgraph graph;
  const TensorType type = {DataType::kInt8, {3}, {{0.05F}, {1}}};
  graph.outputs = {graph.Custom("Sinh", {graph.Input(type)}, type)};
  instance = MakeInstance({.subgraphs = {graph}}, options);
  Set<int8_t>(instance, 0, {1, 41, -128});
  ASSERT_TRUE(IsOk(instance.Run()));
  EXPECT_EQ(Values<int8_t>(instance.output(0)), (std::vector<int8_t>{1, 74, -128}));
}

TEST(Kit, RunsAPublishedModelWithACustomOperator) {
  TWITE_NEED_SHARED("models/small/litert_custom_sinh.tflite");
  const std::string path = SharedPath("models/small/litert_custom_sinh.tflite");
  EXPECT_EQ(ValueOrThrow(Model::Load(path)).Obstacles()->size(), 1);
  const Model model = ValueOrThrow(Model::Load(path, {.kernel_libraries = {TWITE_SINH_LIBRARY}}));
  EXPECT_TRUE(model.Obstacles()->empty());
  Instance instance = ValueOrThrow(Instance::Create(model));
  EXPECT_FLOAT_EQ(Call(instance, {1})[0], std::sinh(1.0F));
}

TEST(Kit, RefusesBadLibrariesAndKernels) {
  const SharedBytes bytes = tflite::Write(tflite::AddModel());
  const auto load = [&](const ModelOptions& options) {
    return Model::FromBytes(bytes.span(), nullptr, options).status();
  };
  EXPECT_TRUE(Mentions(load({.kernel_libraries = {"missing.so"}}), "missing.so"));
  const kit::Kernel idle = {"Idle"};
  EXPECT_TRUE(Mentions(load({.kernels = {{&idle}}}), "Idle has no invoke"));
  EXPECT_TRUE(Mentions(load({.kernels = {{}}}), "no name"));
}

// Stands in for ADD with no activation, and counts its invokes in the external context.
constexpr kit::Kernel kVendorAdd = {
    .name = "ADD",
    .prepare =
        [](Context& context) {
          if (context.input(0)->data != nullptr || context.input(1)->data == nullptr) {
            return context.Fail("only constants have data in prepare");
          }
          return context.BuiltinOption(0) == 0 ? kit::Status::kOk : kit::Status::kDeclined;
        },
    .invoke =
        [](Context& context) {
          ++*static_cast<int*>(context.external_context());
          for (int32_t i = 0; i < context.output(0)->count(); ++i) {
            Out(context)[i] = In(context)[i] + In(context, 1)[0];
          }
          return kit::Status::kOk;
        }};

TEST(Kit, ReplacesABuiltInKernelExceptWhereItDeclines) {
  TestSubgraph graph;
  const int one = graph.Constant<float>(Floats({}), {1});
  const int sum =
      graph.Op(Builtin::ADD, {graph.Input(Floats({2})), one}, Floats({}), tflite::AddOptions{});
  graph.outputs = {graph.Op(Builtin::ADD, {sum, one}, Floats({}),
                            tflite::AddOptions{tflite::Activation::kRelu})};
  int invokes = 0;
  Instance instance = MakeInstance({.subgraphs = {graph}}, {.kernels = {{&kVendorAdd, &invokes}}});
  EXPECT_EQ(Call(instance, {1, -9}), (Vector{3, 0}));
  EXPECT_EQ(invokes, 1);
}

TEST(Kit, DeclinesAnOperatorThatWritesItsOwnInput) {
  TestSubgraph graph;
  const int one = graph.Constant<float>(Floats({}), {1});
  const int sum = graph.Op(Builtin::NEG, {graph.Input(Floats({2}))}, Floats({2}));
  graph.Op(Builtin::ADD, {sum, one}, Floats({2}), tflite::AddOptions{tflite::Activation::kRelu});
  graph.operators.back().outputs = graph.outputs = {sum};
  int invokes = 0;
  Instance instance = MakeInstance({.subgraphs = {graph}}, {.kernels = {{&kVendorAdd, &invokes}}});
  EXPECT_EQ(Call(instance, {-2, 9}), (Vector{3, 0}));
}

// Adds "gain" times the input to a running total.
constexpr kit::Kernel kIntegrator = {
    .name = "Integrator",
    .init =
        [](Context& context) {
          context.user_data = context.AllocatePersistent(sizeof(float));
          *static_cast<float*>(context.user_data) = static_cast<float>(context.Option("gain", 1));
          return kit::Status::kOk;
        },
    .prepare = [](Context& context) { return context.RequestState(2 * sizeof(float)); },
    .invoke =
        [](Context& context) {
          if (In(context)[0] < 0) return context.Fail("the input is negative");
          auto* total = static_cast<float*>(context.state());
          for (int i = 0; i < 2; ++i) {
            Out(context)[i] = total[i] += *static_cast<float*>(context.user_data) * In(context)[i];
          }
          return kit::Status::kOk;
        }};

TEST(Kit, OptionsStateAndFailure) {
  TestSubgraph graph = OneNode("Integrator");
  flexbuffers::Builder options;
  options.Map([&] { options.Float("gain", 2.5F); });
  options.Finish();
  graph.operators[0].custom_options = tflite::BytesOf(options.GetBuffer());
  const Model model = MakeModel({.subgraphs = {graph}}, {.kernels = {{&kIntegrator}}});

  Instance first = ValueOrThrow(Instance::Create(model));
  EXPECT_EQ(Call(first, {2, 4}), (Vector{5, 10}));
  Set(first, 0, {-1, 0});
  EXPECT_TRUE(Mentions(first.Run(), "node 0 (Integrator"));
  EXPECT_TRUE(Mentions(first.Run(), "the input is negative"));

  Instance second = ValueOrThrow(Instance::Create(model));
  ASSERT_TRUE(IsOk(second.RestoreState(ValueOrThrow(first.SaveState()))));
  EXPECT_EQ(Call(second, {2, 0}), (Vector{10, 10}));
  ASSERT_TRUE(IsOk(second.ResetState()));
  EXPECT_EQ(Call(second, {2, 0}), (Vector{5, 0}));
}

// Gives how often it has run, which it keeps in persistent memory. The external context counts the
// lives that have begun and not ended.
constexpr kit::Kernel kCounter = {
    .name = "Counter",
    .init =
        [](Context& context) {
          ++*static_cast<int*>(context.external_context());
          context.user_data = context.AllocatePersistent(sizeof(float));
          return kit::Status::kOk;
        },
    .invoke =
        [](Context& context) {
          Out(context)[0] = Out(context)[1] = ++*static_cast<float*>(context.user_data);
          return kit::Status::kOk;
        },
    .reset = [](Context& context) { *static_cast<float*>(context.user_data) = 0; },
    .free = [](Context& context) { --*static_cast<int*>(context.external_context()); }};

TEST(Kit, PersistentStateOutlastsAChangeOfPlan) {
  TestSubgraph graph = OneNode("Counter");
  graph.outputs = {
      graph.Op(Builtin::RESHAPE, {graph.outputs[0], graph.Input(Ints({2}))}, Floats({}))};
  int lives = 0;
  {
    Instance instance = MakeInstance({.subgraphs = {graph}}, {.kernels = {{&kCounter, &lives}}});
    float runs = 0;
    for (const Shape& shape : {Shape{1, 2}, {2, 1}, {1, 2}}) {
      Set(instance, 1, shape);
      EXPECT_EQ(Call(instance, {0, 0})[0], ++runs);
    }
    EXPECT_EQ(lives, 1);
    EXPECT_TRUE(Mentions(instance.SaveState().status(), "should use RequestState"));
    ASSERT_TRUE(IsOk(instance.ResetState()));
    EXPECT_EQ(Call(instance, {0, 0})[0], 1);
  }
  EXPECT_EQ(lives, 0);
}

// Gives f(x) + f(f(x)), where f is subgraph 1, keeping the first term in scratch across a call.
constexpr kit::Kernel kTwice = {.name = "Twice",
                                .prepare =
                                    [](Context& context) {
                                      context.RequestScratch(2 * sizeof(float));
                                      return context.RequestSubgraph(1);
                                    },
                                .invoke =
                                    [](Context& context) {
                                      auto* argument = context.subgraph_input(1, 0)->as<float>();
                                      const auto* result =
                                          context.subgraph_output(1, 0)->as<float>();
                                      auto* once = static_cast<float*>(context.scratch(0));
                                      std::copy_n(In(context), 2, argument);
                                      context.InvokeSubgraph(1);
                                      for (int i = 0; i < 2; ++i) argument[i] = once[i] = result[i];
                                      context.InvokeSubgraph(1);
                                      for (int i = 0; i < 2; ++i)
                                        Out(context)[i] = once[i] + result[i];
                                      return kit::Status::kOk;
                                    }};

TEST(Kit, CallsASubgraph) {
  TestSubgraph callee;  // The reverse of x * x.
  const int x = callee.Input(Floats({2}));
  callee.outputs = {callee.Op(
      Builtin::REVERSE_V2,
      {callee.Op(Builtin::MUL, {x, x}, Floats({2})), callee.Constant<int32_t>(Ints({1}), {0})},
      Floats({2}))};
  TestSubgraph graph = OneNode("Twice");
  graph.outputs = {graph.Op(Builtin::NEG, graph.outputs, Floats({2}))};
  Instance instance = MakeInstance({.subgraphs = {graph, callee}}, {.kernels = {{&kTwice}}});
  EXPECT_EQ(Call(instance, {2, 3}), (Vector{-9 - 16, -4 - 81}));
}

TEST(Kit, RefusesAMissingOrRecursiveSubgraph) {
  const ModelOptions options = {.kernels = {{&kTwice}}};
  const TestSubgraph graph = OneNode("Twice");
  EXPECT_TRUE(Mentions(MakeInstance({.subgraphs = {graph}}, options).Prepare(),
                       "asked for subgraph 1, but the model has 1"));
  EXPECT_TRUE(
      Mentions(MakeInstance({.subgraphs = {graph, graph}}, options).Prepare(), "too deeply"));
  EXPECT_TRUE(Mentions(MakeInstance({.subgraphs = {graph, OneNode("Other")}}, options).Prepare(),
                       "Other is not implemented"));
}

TEST(Kit, HoldsAKernelToItsBounds) {
  constexpr kit::Kernel kGreedy = {.name = "Greedy",
                                   .prepare =
                                       [](Context& context) {
                                         auto* bytes =
                                             static_cast<size_t*>(context.external_context());
                                         context.AllocatePersistent(*bytes += 64);
                                         return kit::Status::kOk;
                                       },
                                   .invoke = [](Context&) { return kit::Status::kOk; }};
  size_t bytes = 0;
  EXPECT_TRUE(Mentions(
      MakeInstance({.subgraphs = {OneNode("Greedy")}}, {.kernels = {{&kGreedy, &bytes}}}).Prepare(),
      "than when it was compiled"));
}

}  // namespace
}  // namespace twite
