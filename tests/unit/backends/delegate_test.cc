#include "twite/delegate.h"

#include "../../delegates/arithmetic.h"
#include "support/models.h"
#include "tensorflow/lite/c/c_api_opaque.h"

namespace twite {
namespace {

using test_delegates::Arithmetic;
using Indices = std::vector<int>;
using Vector = std::vector<float>;

// y = -((x + c) * x) + x. Nodes 0, 1 and 3 are the delegate's, and tensor 2 is inside it.
tflite::Model Chain() {
  TestSubgraph g;
  const int x = g.Input(Floats({2}));
  const int sum = g.Op(Builtin::ADD, {x, g.Constant<float>(Floats({2}), {1, 2})}, Floats({2}));
  const int product = g.Op(Builtin::MUL, {sum, x}, Floats({2}));
  const int negated = g.Op(Builtin::NEG, {product}, Floats({2}));
  g.outputs = {g.Op(Builtin::ADD, {negated, x}, Floats({2}))};
  return {.subgraphs = {g}};
}
const Vector kInput = {3, 4};
const Vector kOutput = {-9, -20};

// y = -x * -x, of any shape.
tflite::Model Square() {
  TestSubgraph g;
  const int negated = g.Op(Builtin::NEG, {g.Input(Floats({2}))}, Floats({2}));
  g.outputs = {g.Op(Builtin::MUL, {negated, negated}, Floats({2}))};
  return {.subgraphs = {g}};
}

Instance With(const tflite::Model& file, TfLiteDelegate& delegate) {
  return ValueOrThrow(
      Instance::Create(MakeModel(file), {.host = {.delegates = {Delegate(&delegate)}}}));
}

Result<Delegate> Plugin(const std::string& name, const Delegate::Options& options = {}) {
  return Delegate::Load(TWITE_DELEGATES_DIR "/lib" + name + "_delegate.so", options);
}

TEST(Delegate, TakesPiecesAndLeavesTheRest) {
  Arithmetic delegate;
  {
    Instance instance = With(Chain(), delegate);
    const std::vector<DelegatedNodes> pieces = instance.host().Partitions();
    ASSERT_EQ(pieces.size(), 2);
    EXPECT_EQ(pieces[0].kernel, "Arithmetic");
    EXPECT_EQ(pieces[0].nodes, Indices({0, 1}));
    EXPECT_EQ(pieces[0].inputs, Indices({0, 1}));
    EXPECT_EQ(pieces[0].outputs, Indices({3}));
    EXPECT_EQ(pieces[1].inputs, Indices({0, 4}));
    EXPECT_EQ(delegate.previewed, std::vector<Indices>({{0, 1}, {3}}));
    EXPECT_EQ(Call(instance, kInput), kOutput);
    EXPECT_EQ(instance.Describe()->steps.size(), 3);

    ASSERT_TRUE(IsOk(instance.KeepTensors({2, 3})));
    EXPECT_EQ(Call(instance, kInput), kOutput);
    EXPECT_EQ(Values(*instance.ReadTensor(3)), Vector({12, 24}));
    EXPECT_TRUE(Mentions(instance.ReadTensor(2).status(), "that the delegate Arithmetic runs"));
  }
  const std::map<std::string, int> calls = {
      {"Prepare", 1}, {"init", 2}, {"prepare", 2}, {"invoke", 4}, {"free", 2}};
  EXPECT_EQ(delegate.calls, calls);
}

TEST(Delegate, JoinsNodesThatTheFileSeparates) {
  TestSubgraph g;
  const int x = g.Input(Floats({2}));
  const int sum = g.Op(Builtin::ADD, {x, x}, Floats({2}));
  const int negated = g.Op(Builtin::NEG, {x}, Floats({2}));
  g.outputs = {g.Op(Builtin::MUL, {sum, negated}, Floats({2}))};
  Arithmetic delegate;
  Instance instance = With({.subgraphs = {g}}, delegate);
  EXPECT_EQ(delegate.previewed, std::vector<Indices>({{0, 2}}));
  EXPECT_EQ(Call(instance, kInput), Vector({-18, -32}));
}

TEST(Delegate, LaterOnesTakeWhatIsLeftAndOtherInstancesAreUntouched) {
  Arithmetic adds;
  Arithmetic rest;
  adds.takes_mul = false;
  const Model model = MakeModel(Chain());
  Instance instance = ValueOrThrow(Instance::Create(model));
  Instance plain = ValueOrThrow(Instance::Create(model));
  EXPECT_EQ(Call(instance, kInput), kOutput);
  ASSERT_TRUE(IsOk(instance.host().Apply(Delegate(&adds))));
  ASSERT_TRUE(IsOk(instance.host().Apply(Delegate(&rest))));
  EXPECT_EQ(Call(instance, kInput), kOutput);
  EXPECT_EQ(Call(plain, kInput), kOutput);
  EXPECT_EQ(adds.calls["invoke"], 2);
  EXPECT_EQ(rest.calls["invoke"], 1);

  instance.host().RemoveDelegates();
  EXPECT_EQ(Call(instance, kInput), kOutput);
  EXPECT_EQ(adds.calls["invoke"], 2);
  EXPECT_EQ(adds.calls["free"], 2);
}

TEST(Delegate, IsAppliedAgainAfterAResizeUnlessItTakesDynamicShapes) {
  for (const bool dynamic : {false, true}) {
    Arithmetic delegate;
    delegate.flags = dynamic ? kTfLiteDelegateFlagsAllowDynamicTensors : 0;
    Instance instance = With(Square(), delegate);
    Instance sibling = ValueOrThrow(instance.CreateSibling());
    EXPECT_EQ(Call(sibling, {1, 2}), Vector({1, 4}));
    ASSERT_TRUE(IsOk(instance.Resize(0, {3})));
    EXPECT_EQ(Call(instance, {1, 2, 3}), Vector({1, 4, 9}));
    EXPECT_EQ(Call(sibling, {5, 6}), Vector({25, 36}));
    EXPECT_EQ(delegate.calls["Prepare"], dynamic ? 1 : 3);
    EXPECT_EQ(delegate.calls["prepare"], 3);
    EXPECT_EQ(delegate.calls["invoke"], 3);
  }
}

TEST(Delegate, OutlastsAResizeThatTheModelRefuses) {
  Arithmetic delegate;
  Instance instance = With(Chain(), delegate);
  ASSERT_TRUE(IsOk(instance.Resize(0, {3})));
  EXPECT_EQ(instance.Prepare().code(), StatusCode::kInvalidModel);
  ASSERT_TRUE(IsOk(instance.Resize(0, {2})));
  EXPECT_EQ(Call(instance, kInput), kOutput);
  EXPECT_EQ(delegate.calls["invoke"], 2);
}

TEST(Delegate, OneForStaticShapesIsRefusedWhereShapesDependOnData) {
  TestSubgraph g;
  const int x = g.Input(Floats({2}));
  const int shaped = g.Op(Builtin::RESHAPE, {x, g.Input(Ints({2}))}, Floats({1, 2}));
  g.outputs = {g.Op(Builtin::MUL, {shaped, shaped}, Floats({1, 2}))};
  Arithmetic delegate;
  Instance instance = MakeInstance({.subgraphs = {g}});
  const Status status = instance.host().Apply(Delegate(&delegate));
  EXPECT_EQ(status.code(), StatusCode::kUnsupported);
  EXPECT_TRUE(Mentions(status, "static shapes, but those of node 0 (RESHAPE"));

  delegate.flags = kTfLiteDelegateFlagsAllowDynamicTensors;
  ASSERT_TRUE(IsOk(instance.host().Apply(Delegate(&delegate))));
  for (const Shape& shape : {Shape{2, 1}, Shape{1, 2}, Shape{2, 1}}) {
    Set<int32_t>(instance, 1, shape);
    EXPECT_EQ(Call(instance, kInput), Vector({9, 16}));
    EXPECT_EQ(instance.output(0).info->shape, shape);
  }
  EXPECT_EQ(delegate.calls["invoke"], 3);
}

TEST(Delegate, RunsInsideALoop) {
  TestSubgraph main, condition, body;
  main.outputs = {
      main.Op(Builtin::WHILE, {main.Input(Floats({1}))}, Floats({1}), tflite::WhileOptions{1, 2})};
  const int limit = condition.Constant<float>(Floats({1}), {20});
  condition.outputs = {
      condition.Op(Builtin::LESS, {condition.Input(Floats({1})), limit}, {DataType::kBool, {1}})};
  const int x = body.Input(Floats({1}));
  body.outputs = {body.Op(Builtin::ADD, {x, x}, Floats({1}))};
  Arithmetic delegate;
  Instance instance = With({.subgraphs = {main, condition, body}}, delegate);
  EXPECT_EQ(Call(instance, {3}), Vector({24}));
  EXPECT_EQ(delegate.calls["Prepare"], 3);
  EXPECT_EQ(delegate.calls["invoke"], 3);
}

TEST(Delegate, AFailureAtAnyStageIsNamedAndLeavesTheCpu) {
  for (const std::string stage : {"Prepare", "init", "prepare", "invoke"}) {
    for (const bool throws : {false, true}) {
      SCOPED_TRACE(stage);
      const std::string reason = throws ? "on fire" : "told to fail in " + stage;
      Arithmetic delegate;
      delegate.fails = stage;
      delegate.throws = throws;
      Instance instance = MakeInstance(Chain());
      Set(instance, 0, kInput);
      Status status = instance.host().Apply(Delegate(&delegate));
      if (stage == "invoke") {
        ASSERT_TRUE(IsOk(status));
        status = instance.Run();
        std::string cause;
        EXPECT_TRUE(IsOk(instance.host().RunOrFallBack(cause)));
        EXPECT_EQ(cause, status.message());
      }
      EXPECT_EQ(status.code(), StatusCode::kRunFailed);
      EXPECT_TRUE(Mentions(status, "failed in " + stage));
      EXPECT_TRUE(Mentions(status, reason));
      EXPECT_TRUE(instance.host().Partitions().empty());
      EXPECT_EQ(Call(instance, kInput), kOutput);
      EXPECT_EQ(delegate.calls["free"], stage == "init" ? 0 : 2);
    }
  }
}

TEST(Delegate, WrongCallsOnTheContextAreErrors) {
  static TfLiteContext* kept = nullptr;
  TfLiteDelegate delegate = {.Prepare = [](TfLiteContext* context, TfLiteDelegate* self) {
    kept = context;
    test_delegates::Replace(context, {}, {99}, self);  // The status is ignored.
    return kTfLiteOk;
  }};
  Arithmetic partial;
  std::string warning;
  Instance instance = ValueOrThrow(Instance::Create(
      MakeModel(Chain()), {.host = {.warn = [&](std::string_view text) { warning = text; }}}));
  EXPECT_TRUE(Mentions(instance.host().Apply(Delegate(&delegate)), "there is no node 99"));
  TfLiteIntArray* plan = nullptr;
  EXPECT_EQ(kept->GetExecutionPlan(kept, &plan), kTfLiteError);
  EXPECT_EQ(warning, "GetExecutionPlan works only during a delegate's Prepare");

  delegate = {};
  EXPECT_TRUE(Mentions(instance.host().Apply(Delegate(&delegate)), "no Prepare function"));
  EXPECT_TRUE(Mentions(instance.host().Apply(Delegate(nullptr)), "null"));
  partial.flags = kTfLiteDelegateFlagsHintFullyDelegatedToSingleDelegate;
  EXPECT_EQ(instance.host().Apply(Delegate(&partial)).code(), StatusCode::kUnsupported);
  EXPECT_EQ(Call(instance, kInput), kOutput);
  EXPECT_EQ(partial.calls["invoke"], 0);
}

TEST(Delegate, CopiesFromBufferHandlesOnlyWhenItMust) {
  Arithmetic delegate;
  delegate.uses_handles = true;
  {
    Instance instance = With(Chain(), delegate);
    Host host = instance.host();
    EXPECT_EQ(Call(instance, kInput), kOutput);
    EXPECT_EQ(delegate.calls["CopyFromBufferHandle"], 2);
    EXPECT_EQ(*host.GetBufferHandle(5), std::pair(105, static_cast<TfLiteDelegate*>(&delegate)));

    host.AllowBufferHandleOutput(true);
    ASSERT_TRUE(IsOk(host.SetBufferHandle(5, 7, &delegate)));
    EXPECT_FALSE(delegate.buffers.contains(105));
    EXPECT_EQ(Call(instance, {1, 1}), kOutput);
    EXPECT_EQ(delegate.buffers[7], Vector({-1, -2}));
    ASSERT_TRUE(IsOk(host.EnsureReadable(5)));
    EXPECT_EQ(Values(instance.output(0)), Vector({-1, -2}));

    Arithmetic other;
    EXPECT_TRUE(Mentions(host.SetBufferHandle(5, 8, &other), "another delegate"));
    EXPECT_TRUE(Mentions(host.EnsureReadable(6), "no tensor 6"));
  }
  EXPECT_TRUE(delegate.buffers.empty());

  Instance instance = With(Square(), delegate);
  delegate.buffers[1] = {5, 6};
  ASSERT_TRUE(IsOk(instance.host().SetBufferHandle(0, 1, &delegate)));
  (*instance.host().context())->tensors[0].data_is_stale = true;
  EXPECT_EQ(Call(instance, {0, 0}), Vector({25, 36}));
}

TEST(Delegate, AnOpaqueOneCanTakeALoopWholeAndOfferAnAsyncKernel) {
  TestSubgraph main, condition, body;
  main.outputs = {
      main.Op(Builtin::WHILE, {main.Input(Floats({1}))}, Floats({1}), tflite::WhileOptions{1, 2})};
  condition.outputs = {
      condition.Custom("Unknown", {condition.Input(Floats({1}))}, {DataType::kBool, {1}})};
  body.name = "body";
  body.outputs = {body.Input(Floats({1}))};
  int prepares = 0;
  const TfLiteOpaqueDelegateBuilder builder = {
      .data = &prepares,
      .Prepare = [](TfLiteOpaqueContext* context, TfLiteOpaqueDelegate* self, void* data) {
        ++*static_cast<int*>(data);
        TfLiteOpaqueContext* callee = nullptr;
        EXPECT_EQ(TfLiteOpaqueContextAcquireSubgraphContext(context, 2, &callee), kTfLiteOk);
        EXPECT_STREQ(TfLiteOpaqueContextGetName(callee), "body");
        EXPECT_EQ(TfLiteOpaqueContextReleaseSubgraphContext(context, 2), kTfLiteOk);
        TfLiteOpaqueContextMarkSubgraphAsDelegationSkippable(context, 1);
        TfLiteOpaqueContextMarkSubgraphAsDelegationSkippable(context, 2);
        TfLiteOperator* op = TfLiteOperatorCreate(kTfLiteBuiltinDelegate, "Loop", 1, data);
        TfLiteOperatorSetAsyncKernelWithData(op, [](void* given, TfLiteOpaqueContext*,
                                                    TfLiteOpaqueNode* node) {
          const void* params = TfLiteOpaqueNodeGetBuiltinData(node);
          EXPECT_EQ(static_cast<const TfLiteOpaqueDelegateParams*>(params)->delegate_data, given);
          return static_cast<TfLiteAsyncKernel*>(given);
        });
        TfLiteIntArray* plan = nullptr;
        TfLiteOpaqueContextGetExecutionPlan(context, &plan);
        return TfLiteOpaqueContextReplaceNodeSubsetsWithDelegateKernels(context, op, plan, self);
      }};
  const std::shared_ptr<TfLiteDelegate> delegate(TfLiteOpaqueDelegateCreate(&builder),
                                                 TfLiteOpaqueDelegateDelete);
  Instance instance = With({.subgraphs = {main, condition, body}}, *delegate);
  EXPECT_EQ(prepares, 1);
  EXPECT_EQ(static_cast<void*>(ValueOrThrow(instance.host().AsyncKernel()).kernel), &prepares);
  EXPECT_TRUE(Mentions(instance.Run(), "no invoke function"));

  Arithmetic partial;
  EXPECT_EQ(With(Chain(), partial).host().AsyncKernel()->kernel, nullptr);
}

TEST(Delegate, LoadsExternalAndStablePlugins) {
  const HostOptions host = {
      .delegates = {ValueOrThrow(Plugin("stable")), ValueOrThrow(Plugin("arithmetic"))}};
  Instance instance = ValueOrThrow(Instance::Create(MakeModel(Chain()), {.host = host}));
  EXPECT_EQ(Call(instance, kInput), kOutput);
  const std::vector<DelegatedNodes> pieces = instance.host().Partitions();
  ASSERT_EQ(pieces.size(), 3);
  EXPECT_EQ(pieces[1].delegate, "libstable_delegate.so");
  EXPECT_EQ(pieces[1].kernel, "Negate");
}

TEST(Delegate, SaysWhyAPluginDoesNotLoad) {
  EXPECT_EQ(Plugin("absent").status().code(), StatusCode::kIoError);
  EXPECT_TRUE(Mentions(Delegate::Load("libm.so.6").status(), "is not a delegate"));
  EXPECT_TRUE(Mentions(Plugin("arithmetic", {{"x", "1"}}).status(), "unknown option x"));
  EXPECT_TRUE(Mentions(Plugin("coral", {{"device", "pci"}}).status(), "its device is there"));
  EXPECT_TRUE(Mentions(Plugin("future").status(), "version \"2.0.0\""));
  EXPECT_TRUE(Mentions(Plugin("stable", {{"x", "1"}}).status(), "only option is \"settings\""));
  EXPECT_TRUE(Mentions(Plugin("stable", {{"settings", TWITE_SOURCE_DIR "/Makefile"}}).status(),
                       "not a TFLiteSettings"));
}

TEST(Delegate, EachEdgeTpuNodeIsItsOwnPieceAndSignedInputsSurviveIt) {
  const TensorType bytes = {DataType::kInt8, {1, 2}, {{1}, {0}}};
  TestSubgraph g;
  const int x = g.Input(bytes);
  const int first = g.Custom("edgetpu-custom-op", {x}, bytes);
  const int state = g.Add({DataType::kUInt8, {1, 1}, {{1}, {0}}});
  g.tensors[state].is_variable = true;
  g.outputs = {first, g.Custom("edgetpu-custom-op", {state, first, x, x}, bytes)};
  for (tflite::Operator& op : g.operators) op.custom_options = tflite::BytesOf("DWN1");
  Instance instance = MakeInstance({.subgraphs = {g}});
  EXPECT_TRUE(Mentions(instance.Prepare(), "Coral Edge TPU"));
  ASSERT_TRUE(IsOk(instance.host().Apply(ValueOrThrow(Plugin("coral")))));
  ASSERT_EQ(instance.host().Partitions().size(), 2);
  EXPECT_EQ(instance.host().Partitions()[1].inputs, Indices({x, first, state}));

  using Codes = std::vector<int8_t>;
  Set<int8_t>(instance, 0, {1, 2});
  for (const int8_t total : Codes{10, 11}) {
    ASSERT_TRUE(IsOk(instance.Run()));
    EXPECT_EQ(Values<int8_t>(instance.input(0)), Codes({1, 2}));
    EXPECT_EQ(Values<int8_t>(instance.output(0)), Codes({3, 4}));
    EXPECT_EQ(Values<int8_t>(instance.output(1))[0], total);
  }
}

}  // namespace
}  // namespace twite
