// Kernels given as a TfLiteRegistration or a TfLiteOperator.
#include <cstring>

#include "abi/arrays.h"
#include "support/models.h"
#include "tensorflow/lite/c/builtin_op_data.h"
#include "tensorflow/lite/c/c_api_opaque.h"
#include "twite/kernel_runner.h"

namespace twite {
namespace {

using Vector = std::vector<float>;

TfLiteTensor& Input(TfLiteContext* context, const TfLiteNode* node) {
  return context->tensors[node->inputs->data[0]];
}

TfLiteTensor& Output(TfLiteContext* context, const TfLiteNode* node) {
  return context->tensors[node->outputs->data[0]];
}

// Multiplies by its one byte of options, by way of a temporary. Some factors make it misbehave.
struct Scale {
  enum Flaw { kRefuses = 100, kOverruns, kLeaks, kResizesLate };
  static inline Scale* leaked = nullptr;

  int factor = 0;
  int temporary = -1;

  static void* Init(TfLiteContext* context, const char* options, size_t length) {
    auto* scale = new Scale{length == 1 ? options[0] : 0};
    context->AddTensors(context, 1, &scale->temporary);
    return scale;
  }

  static void Free(TfLiteContext* /*context*/, void* data) {
    leaked = static_cast<Scale*>(data);
    if (leaked->factor != kLeaks) delete std::exchange(leaked, nullptr);
  }

  static TfLiteStatus Prepare(TfLiteContext* context, TfLiteNode* node) {
    const auto& scale = *static_cast<Scale*>(node->user_data);
    TF_LITE_ENSURE(context, scale.factor != kRefuses);
    TfLiteIntArrayFree(node->temporaries);
    node->temporaries = abi::MakeIntArray({&scale.temporary, 1}).release();
    TfLiteTensor& temporary = context->tensors[scale.temporary];
    temporary.type = kTfLiteFloat32;
    temporary.allocation_type = kTfLiteArenaRw;
    const TfLiteIntArray* dims = Input(context, node).dims;
    TF_LITE_ENSURE_STATUS(context->ResizeTensor(context, &temporary, TfLiteIntArrayCopy(dims)));
    return context->ResizeTensor(context, &Output(context, node), TfLiteIntArrayCopy(dims));
  }

  static TfLiteStatus Invoke(TfLiteContext* context, TfLiteNode* node) {
    const auto& scale = *static_cast<Scale*>(node->user_data);
    TfLiteTensor& output = Output(context, node);
    if (scale.factor == kResizesLate) {
      return context->ResizeTensor(context, &output, abi::MakeIntArray(Shape{9}).release());
    }
    const TfLiteTensor& temporary = context->tensors[scale.temporary];
    for (size_t i = 0; i < temporary.bytes / sizeof(float); ++i) {
      temporary.data.f[i] = Input(context, node).data.f[i] * static_cast<float>(scale.factor);
    }
    std::memcpy(output.data.raw, temporary.data.raw, output.bytes + (scale.factor == kOverruns));
    return kTfLiteOk;
  }

  // In the oldest form.
  static HostedKernel Kernel() {
    const TfLiteRegistration_V1 registration = {Init, Free, Prepare, Invoke, nullptr, 0, "Scale"};
    return HostedKernel::FromRegistration(&registration, sizeof(registration));
  }
};

tflite::Model OneNode(const char* name, const TensorType& type, char option = 0) {
  TestSubgraph g;
  g.outputs = {g.Custom(name, {g.Input(type)}, type)};
  g.operators[0].custom_options = tflite::BytesOf(std::string_view(&option, 1));
  return {.subgraphs = {g}};
}

Instance With(const tflite::Model& file, const HostedKernel& kernel) {
  return ValueOrThrow(Instance::Create(MakeModel(file), {.host = {.kernels = {kernel}}}));
}

using Operator = std::unique_ptr<TfLiteOperator, decltype(&TfLiteOperatorDelete)>;

Operator MakeOperator(TfLiteBuiltinOperator code, const char* name, void* data = nullptr) {
  return {TfLiteOperatorCreate(code, name, 1, data), TfLiteOperatorDelete};
}

TEST(HostedKernel, RunsACustomOperatorAtEachShape) {
  Instance instance = With(OneNode("Scale", Floats({2}), 3), Scale::Kernel());
  for (const Vector& input : {Vector{1, 2}, Vector{1, 2, 3, 4}, Vector{5, 6}, Vector{}}) {
    ASSERT_TRUE(IsOk(instance.Resize(0, {static_cast<int32_t>(input.size())})));
    Vector expected = input;
    for (float& value : expected) value *= 3;
    EXPECT_EQ(Call(instance, input), expected);
  }
}

TEST(HostedKernel, ItsFailuresNameTheNode) {
  const auto run = [](char flaw) {
    return With(OneNode("Scale", Floats({2}), flaw), Scale::Kernel()).Run();
  };
  EXPECT_TRUE(Mentions(run(Scale::kRefuses), "node 0 (Scale"));
  EXPECT_TRUE(Mentions(run(Scale::kRefuses), "scale.factor != kRefuses"));
  EXPECT_TRUE(Mentions(run(Scale::kResizesLate), "make it dynamic in prepare"));

  HostedKernel newer = Scale::Kernel();
  newer.min_version = 2;
  EXPECT_TRUE(Mentions(With(OneNode("Scale", Floats({2})), newer).Run(), "not implemented"));
}

TEST(HostedKernel, ReplacesABuiltInOperatorAndSeesTheFilesTypes) {
  const TensorType codes = {DataType::kUInt8, {2}, {{0.5}, {7}}};
  TestSubgraph g;
  g.outputs = {g.Op(Builtin::ADD, {g.Input(codes), g.Constant<uint8_t>(codes, {200, 1})}, codes,
                    tflite::AddOptions{tflite::Activation::kRelu6})};
  const Operator op = MakeOperator(kTfLiteBuiltinAdd, nullptr);
  TfLiteOperatorSetInvoke(op.get(), [](TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
    const auto* options = static_cast<TfLiteAddParams*>(TfLiteOpaqueNodeGetBuiltinData(node));
    EXPECT_EQ(options->activation, kTfLiteActRelu6);
    const TfLiteOpaqueTensor* constant = TfLiteOpaqueNodeGetInput(context, node, 1);
    EXPECT_EQ(TfLiteOpaqueTensorGetAllocationType(constant), kTfLiteMmapRo);
    EXPECT_EQ(TfLiteOpaqueTensorGetQuantizationParams(constant).zero_point, 7);
    EXPECT_EQ(TfLiteOpaqueNodeGetInput(context, node, 2), nullptr);
    uint8_t a[2];
    uint8_t b[2];
    TfLiteOpaqueTensorCopyToBuffer(TfLiteOpaqueNodeGetInput(context, node, 0), a, 2);
    TfLiteOpaqueTensorCopyToBuffer(constant, b, 2);
    const uint8_t larger[2] = {std::max(a[0], b[0]), std::max(a[1], b[1])};
    return TfLiteOpaqueTensorCopyFromBuffer(TfLiteOpaqueNodeGetOutput(context, node, 0), larger, 2);
  });
  Instance instance = With({.subgraphs = {g}}, HostedKernel::FromOperator(op.get()));
  Set<uint8_t>(instance, 0, {100, 130});
  ASSERT_TRUE(IsOk(instance.Run()));
  EXPECT_EQ(Values<uint8_t>(instance.output(0)), std::vector<uint8_t>({200, 130}));
}

TEST(HostedKernel, ADynamicOutputFeedsTheRestOfTheModel) {
  const TfLiteRegistration positives = {
      .prepare =
          [](TfLiteContext* context, TfLiteNode* node) {
            Output(context, node).allocation_type = kTfLiteDynamic;
            return kTfLiteOk;
          },
      .invoke =
          [](TfLiteContext* context, TfLiteNode* node) {
            Vector kept(Input(context, node).data.f, Input(context, node).data.f + 3);
            std::erase_if(kept, [](float value) { return value <= 0; });
            const int count = static_cast<int>(kept.size());
            TF_LITE_ENSURE_STATUS(
                context->ResizeTensorExplicit(context, &Output(context, node), 1, &count));
            std::ranges::copy(kept, Output(context, node).data.f);
            return kTfLiteOk;
          },
      .custom_name = "Positives"};
  TestSubgraph g;
  const int kept = g.Custom("Positives", {g.Input(Floats({3}))}, Floats({3}));
  g.outputs = {g.Op(Builtin::NEG, {kept}, Floats({3}))};
  Instance instance =
      With({.subgraphs = {g}}, HostedKernel::FromRegistration(&positives, sizeof(positives)));
  EXPECT_EQ(Call(instance, {1, -2, 3}), Vector({-1, -3}));
  EXPECT_EQ(Call(instance, {0, 0, 0}), Vector());
  EXPECT_EQ(Call(instance, {4, 5, 6}), Vector({-4, -5, -6}));
}

TEST(HostedKernel, ReadsAndWritesStrings) {
  const Operator op = MakeOperator(kTfLiteBuiltinCustom, "Halve");
  TfLiteOperatorSetInvoke(op.get(), [](TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
    const TfLiteOpaqueTensor* input = TfLiteOpaqueNodeGetInput(context, node, 0);
    const char* text = nullptr;
    int length = 0;
    EXPECT_EQ(TfLiteOpaqueTensorGetString(input, 1, &text, &length), kTfLiteError);
    TF_LITE_ENSURE_STATUS(TfLiteOpaqueTensorGetString(input, 0, &text, &length));
    const char* halves[] = {text, text + length / 2};
    const int lengths[] = {length / 2, length - length / 2};
    return TfLiteOpaqueTensorWriteStrings(TfLiteOpaqueNodeGetOutput(context, node, 0), halves, 2,
                                          lengths);
  });
  Instance instance =
      With(OneNode("Halve", {DataType::kString, {1}}), HostedKernel::FromOperator(op.get()));
  const std::string_view text = "twite";
  ASSERT_TRUE(IsOk(instance.SetStrings(0, {&text, 1})));
  ASSERT_TRUE(IsOk(instance.Run()));
  EXPECT_EQ(*instance.Strings(instance.output(0)), std::vector<std::string_view>({"tw", "ite"}));
}

TEST(HostedKernel, RunsInKernelRunnerWhichChecksItsConduct) {
  const auto create = [](int factor) {
    return ValueOrThrow(KernelRunner::Create({.hosted = Scale::Kernel(),
                                              .inputs = {Operand<float>(Floats({2}), {1, 2})},
                                              .outputs = {Floats({})},
                                              .custom_options = {static_cast<std::byte>(factor)}}));
  };
  KernelRunner runner = create(2);
  ASSERT_TRUE(IsOk(runner.Invoke()));
  EXPECT_EQ(Values(runner.output(0)), Vector({2, 4}));
  EXPECT_TRUE(IsOk(runner.Free()));

  EXPECT_TRUE(Mentions(create(Scale::kOverruns).Invoke(), "wrote outside"));
  EXPECT_TRUE(Mentions(create(Scale::kLeaks).Free(), "leaked 1 blocks"));
  delete Scale::leaked;
}

}  // namespace
}  // namespace twite
