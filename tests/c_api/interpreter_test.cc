// The C API, and the C++ classes over it.
#include "tensorflow/lite/interpreter.h"

#include <atomic>
#include <thread>

#include "support/models.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"
#include "tensorflow/lite/kernels/kernel_util.h"
#include "tensorflow/lite/optional_debug_tools.h"
#include "tensorflow/lite/profiling/telemetry/c/profiler.h"
#include "tflite/core/kernels/register.h"
#include "tflite/string_util.h"

namespace twite {
namespace {

namespace lite = ::tflite;
using Numbers = std::vector<float>;

struct Log : lite::ErrorReporter {
  std::string text;

  int Report(const char* format, va_list args) override {
    char line[1024];
    const int length = std::vsnprintf(line, sizeof line, format, args);
    text += line;
    return length;
  }

  // And forgets it.
  testing::AssertionResult Has(std::string_view part) {
    return Mentions(Status(StatusCode::kInternal, std::exchange(text, "")), part);
  }
};

// y = -(x + x), of [?,2]. The tensors are x, the sum and y.
TestSubgraph Doubling() {
  TestSubgraph graph;
  const int x = graph.Input(Floats({1, 2}));
  graph.tensors[x].name = "x 100%s";
  graph.tensors[x].shape_signature = {-1, 2};
  const int sum = graph.Op(Builtin::ADD, {x, x}, Floats({1, 2}), tflite::AddOptions{});
  graph.outputs = {graph.Op(Builtin::NEG, {sum}, Floats({1, 2}))};
  return graph;
}

TestSubgraph Unary(Builtin code, const TensorType& input, const TensorType& output) {
  TestSubgraph graph;
  graph.outputs = {graph.Op(code, {graph.Input(input)}, output)};
  return graph;
}

template <typename T = float>
std::vector<T> Read(const TfLiteTensor* tensor) {
  std::vector<T> values(tensor->bytes / sizeof(T));
  EXPECT_EQ(TfLiteTensorCopyToBuffer(tensor, values.data(), tensor->bytes), kTfLiteOk);
  return values;
}

TfLiteStatus Write(TfLiteTensor* tensor, const Numbers& values) {
  return TfLiteTensorCopyFromBuffer(tensor, values.data(), values.size() * sizeof(float));
}

Shape Dims(const TfLiteTensor* tensor) {
  return {tensor->dims->data, tensor->dims->data + tensor->dims->size};
}

// A kernel that adds 100.
constexpr TfLiteRegistration kHundred = {
    .prepare =
        [](TfLiteContext* context, TfLiteNode* node) {
          const TfLiteTensor* input = lite::GetInput(context, node, 0);
          TF_LITE_ENSURE_TYPES_EQ(context, input->type, kTfLiteFloat32);
          return context->ResizeTensor(context, lite::GetOutput(context, node, 0),
                                       TfLiteIntArrayCopy(input->dims));
        },
    .invoke =
        [](TfLiteContext* context, TfLiteNode* node) {
          const TfLiteTensor* input = lite::GetInput(context, node, 0);
          auto* output = lite::GetTensorData<float>(lite::GetOutput(context, node, 0));
          for (int i = 0; i < lite::NumElements(input); ++i) output[i] = input->data.f[i] + 100;
          return kTfLiteOk;
        }};

class DropIn : public testing::Test {
 protected:
  void Load(const tflite::Model& file) {
    bytes_ = tflite::Write(file);
    model_ = lite::FlatBufferModel::BuildFromBuffer(reinterpret_cast<const char*>(bytes_.data()),
                                                    bytes_.size(), &log_);
    ASSERT_NE(model_, nullptr) << log_.text;
  }

  lite::Interpreter& Build(const tflite::Model& file,
                           const lite::InterpreterOptions* options = nullptr) {
    interpreter_.reset();
    Load(file);
    if (lite::InterpreterBuilder(*model_, resolver_, options)(&interpreter_) != kTfLiteOk)
      throw std::runtime_error(log_.text);
    return *interpreter_;
  }

  lite::Interpreter& Ready(const TestSubgraph& graph) {
    if (Build({.subgraphs = {graph}}).AllocateTensors() != kTfLiteOk)
      throw std::runtime_error(log_.text);
    return *interpreter_;
  }

  Numbers Call(const Numbers& input) {
    EXPECT_EQ(Write(interpreter_->input_tensor(0), input), kTfLiteOk) << log_.text;
    EXPECT_EQ(interpreter_->Invoke(), kTfLiteOk) << log_.text;
    return Read(interpreter_->output_tensor(0));
  }

  Log log_;
  SharedBytes bytes_;
  lite::ops::builtin::BuiltinOpResolver resolver_;
  std::unique_ptr<lite::FlatBufferModel> model_;
  std::unique_ptr<lite::Interpreter> interpreter_;
};

TEST_F(DropIn, ReportsWhyAModelDoesNotLoad) {
  EXPECT_EQ(lite::FlatBufferModel::BuildFromFile("/no/such/model.tflite", &log_), nullptr);
  EXPECT_TRUE(log_.Has("/no/such/model.tflite"));
  EXPECT_EQ(lite::FlatBufferModel::BuildFromBuffer(nullptr, 8, &log_), nullptr);
  EXPECT_TRUE(log_.Has("null"));
  EXPECT_EQ(lite::FlatBufferModel::BuildFromBuffer("not a model at all", 18, &log_), nullptr);
  EXPECT_NE(log_.text, "");
}

TEST_F(DropIn, NeedsAllocationFirstAndAfterEachResize) {
  lite::Interpreter& interpreter = Build({.subgraphs = {Doubling()}});
  TfLiteTensor* x = interpreter.input_tensor(0);
  EXPECT_EQ(Dims(x), (Shape{1, 2}));
  EXPECT_EQ(Write(x, {1, 2}), kTfLiteError);
  EXPECT_TRUE(log_.Has("\"x 100%s\" has no memory yet"));
  EXPECT_EQ(interpreter.Invoke(), kTfLiteError);
  ASSERT_EQ(interpreter.AllocateTensors(), kTfLiteOk);
  EXPECT_EQ(Write(x, {1}), kTfLiteError);
  EXPECT_TRUE(log_.Has("has 8 bytes, but the buffer has 4"));
  EXPECT_EQ(interpreter.ResizeInputTensor(0, {1, 2}), kTfLiteOk);
  EXPECT_EQ(Call({1, 2}), (Numbers{-2, -4}));

  EXPECT_EQ(interpreter.ResizeInputTensorStrict(0, {1, 3}), kTfLiteError);
  EXPECT_TRUE(log_.Has("takes the shape [?,2], but got [1,3]"));
  EXPECT_EQ(interpreter.ResizeInputTensor(0, {-4}), kTfLiteError);
  EXPECT_EQ(interpreter.ResizeInputTensor(1, {4}), kTfLiteError);
  EXPECT_TRUE(log_.Has("not an input"));
  EXPECT_EQ(Call({2, 3}), (Numbers{-4, -6}));

  ASSERT_EQ(interpreter.ResizeInputTensor(0, {3}), kTfLiteOk);
  EXPECT_EQ(interpreter.Invoke(), kTfLiteError);
  ASSERT_EQ(interpreter.AllocateTensors(), kTfLiteOk);
  EXPECT_EQ(interpreter.input_tensor(0), x);
  EXPECT_EQ(Dims(interpreter.tensor(1)), Shape{3});
  EXPECT_EQ(Call({1, 2, 3}), (Numbers{-2, -4, -6}));
  EXPECT_EQ(interpreter.typed_output_tensor<int32_t>(0), nullptr);
  EXPECT_EQ(interpreter.tensor(3), nullptr);
}

TEST_F(DropIn, KeepsPointersAcrossAChangeOfThreads) {
  lite::Interpreter& interpreter = Ready(Doubling());
  auto* x = interpreter.typed_input_tensor<float>(0);
  const auto* y = interpreter.typed_output_tensor<float>(0);
  x[1] = 4;
  TfLiteXNNPackDelegateOptions options = TfLiteXNNPackDelegateOptionsDefault();
  options.num_threads = 2;
  ASSERT_EQ(interpreter.ModifyGraphWithDelegate(lite::Interpreter::TfLiteDelegatePtr(
                TfLiteXNNPackDelegateCreate(&options), TfLiteXNNPackDelegateDelete)),
            kTfLiteOk);
  ASSERT_EQ(interpreter.SetNumThreads(-1), kTfLiteOk);
  EXPECT_EQ(interpreter.SetNumThreads(-2), kTfLiteError);
  ASSERT_EQ(interpreter.Invoke(), kTfLiteOk);
  EXPECT_EQ(y[1], -8);
}

TEST_F(DropIn, RunsOnMemoryAtEveryAlignment) {
  lite::Interpreter& interpreter = Ready(Doubling());
  TfLiteTensor* x = interpreter.input_tensor(0);
  TfLiteTensor* y = interpreter.output_tensor(0);
  const TfLitePtrUnion own[] = {x->data, y->data};
  for (int offset = 0; offset < 25; ++offset) {
    std::vector<char> in(offset % 5 + 8);
    std::vector<char> out(offset / 5 + 8);
    x->data.raw = &in[offset % 5];
    y->data.raw = &out[offset / 5];
    EXPECT_EQ(Call({1, offset + 0.F}), (Numbers{-2, -2.F * offset}));
    EXPECT_EQ(y->data.raw, &out[offset / 5]);
  }
  x->data.raw = nullptr;
  y->data = own[1];
  EXPECT_EQ(interpreter.Invoke(), kTfLiteError);
  EXPECT_TRUE(log_.Has("has no memory"));
  x->data = own[0];
  EXPECT_EQ(Call({5, 6}), (Numbers{-10, -12}));
}

TEST_F(DropIn, ReadsAnInputThatOverlapsAnOutput) {
  TestSubgraph graph;
  const int x = graph.Input(Floats({64}));
  graph.outputs = {
      graph.Op(Builtin::REVERSE_V2, {x, graph.Constant<int32_t>(Ints({1}), {0})}, Floats({64}))};
  lite::Interpreter& interpreter = Ready(graph);
  interpreter.input_tensor(0)->data = interpreter.output_tensor(0)->data;
  Numbers values(64);
  std::iota(values.begin(), values.end(), 0);
  EXPECT_EQ(Call(values), Numbers(values.rbegin(), values.rend()));
  ASSERT_EQ(interpreter.Invoke(), kTfLiteOk);
  EXPECT_EQ(Read(interpreter.output_tensor(0)), values);
}

TEST_F(DropIn, ChecksCustomAllocations) {
  lite::Interpreter& interpreter = Ready(Doubling());
  alignas(64) float memory[48] = {1, 2};
  EXPECT_EQ(interpreter.SetCustomAllocationForTensor(0, {memory + 1, 8}), kTfLiteError);
  EXPECT_TRUE(log_.Has("aligned to 64"));
  ASSERT_EQ(interpreter.SetCustomAllocationForTensor(0, {memory, 8}), kTfLiteOk);
  ASSERT_EQ(interpreter.SetCustomAllocationForTensor(1, {memory + 16, 8}), kTfLiteOk);
  ASSERT_EQ(interpreter.SetCustomAllocationForTensor(2, {memory + 33, 8},
                                                     kTfLiteCustomAllocationFlagsSkipAlignCheck),
            kTfLiteOk);
  ASSERT_EQ(interpreter.AllocateTensors(), kTfLiteOk);
  ASSERT_EQ(interpreter.Invoke(), kTfLiteOk);
  EXPECT_EQ(memory[17], 4);
  EXPECT_EQ(memory[34], -4);
  ASSERT_EQ(interpreter.ResizeInputTensor(0, {2, 2}), kTfLiteOk);
  EXPECT_EQ(interpreter.AllocateTensors(), kTfLiteError);
  EXPECT_TRUE(log_.Has("takes 16 bytes, but the memory given for it has 8"));
  EXPECT_EQ(interpreter.Invoke(), kTfLiteError);
}

TEST_F(DropIn, GivesInnerTensorsOnDemandOrAll) {
  lite::Interpreter& interpreter = Ready(Doubling());
  Call({1, 2});
  EXPECT_EQ(interpreter.tensor(1)->data.raw, nullptr);
  EXPECT_EQ(Read(interpreter.tensor(1)), (Numbers{2, 4}));
  EXPECT_EQ(Call({3, 4}), (Numbers{-6, -8}));
  EXPECT_EQ(interpreter.tensor(1)->data.f[1], 8);

  lite::InterpreterOptions options;
  options.SetPreserveAllTensors();
  ASSERT_EQ(Build({.subgraphs = {Doubling()}}, &options).AllocateTensors(), kTfLiteOk);
  Call({5, 6});
  EXPECT_EQ(interpreter_->tensor(1)->data.f[1], 12);
}

TEST_F(DropIn, ShowsAnOutputThatIsAnInputOrAConstant) {
  TestSubgraph graph = Doubling();
  graph.outputs = {2, 0, graph.Constant<float>(Floats({1}), {7}), 2};
  lite::Interpreter& interpreter = Ready(graph);
  EXPECT_EQ(Call({1, 2}), (Numbers{-2, -4}));
  EXPECT_EQ(Read(interpreter.output_tensor(1)), (Numbers{1, 2}));
  EXPECT_EQ(Read(interpreter.output_tensor(2)), Numbers{7});
  EXPECT_EQ(Read(interpreter.output_tensor(3)), (Numbers{-2, -4}));
}

TEST_F(DropIn, FollowsAShapeThatDependsOnTheData) {
  lite::Interpreter& interpreter =
      Ready(Unary(Builtin::WHERE, Floats({3}), {DataType::kInt64, {1, 1}}));
  TfLiteTensor* found = interpreter.output_tensor(0);
  Call({0, 1, 0});
  EXPECT_EQ(Dims(found), (Shape{1, 1}));
  int64_t one = -1;
  void* const own = std::exchange(found->data.data, &one);
  Call({0, 0, 1});
  EXPECT_EQ(one, 2);
  Write(interpreter.input_tensor(0), {1, 1, 0});
  EXPECT_EQ(interpreter.Invoke(), kTfLiteError);
  EXPECT_TRUE(log_.Has("takes 16 bytes, but the memory given for it has 8"));
  found->data.data = own;
  Call({1, 0, 1});
  EXPECT_EQ(Read<int64_t>(found), (std::vector<int64_t>{0, 2}));
}

TEST_F(DropIn, TakesAndGivesStrings) {
  TestSubgraph graph;
  const TensorType text = {DataType::kString, {2}};
  const int words = graph.Input(text);
  graph.outputs = {graph.Op(Builtin::GATHER, {words, graph.Constant<int32_t>(Ints({2}), {1, 0})},
                            text, tflite::GatherOptions{})};
  lite::Interpreter& interpreter = Ready(graph);
  EXPECT_EQ(interpreter.Invoke(), kTfLiteError);
  EXPECT_TRUE(log_.Has("no strings yet"));
  lite::DynamicBuffer buffer;
  buffer.AddString("", 0);
  buffer.AddJoinedString({{"a", 1}, {"bc", 2}}, '-');
  buffer.AddString("unused", 6);
  buffer.WriteToTensorAsVector(interpreter.input_tensor(0));
  ASSERT_EQ(interpreter.Invoke(), kTfLiteOk) << log_.text;
  ASSERT_EQ(lite::GetStringCount(interpreter.output_tensor(0)), 2);
  const lite::StringRef first = lite::GetString(interpreter.output_tensor(0), 0);
  EXPECT_EQ(std::string_view(first.str, first.len), "a-bc");
  EXPECT_EQ(lite::GetString(interpreter.output_tensor(0), 1).len, 0);
}

TEST_F(DropIn, ShowsAndResetsVariables) {
  TestSubgraph graph;
  const int x = graph.Input(Floats({1, 1}));
  const int one = graph.Constant<float>(Floats({1, 1}), {1});
  const int state = graph.Add(Floats({1, 1}), "sum");
  graph.tensors[state].is_variable = true;
  graph.outputs = {graph.Op(Builtin::RNN,
                            {x, one, one, graph.Constant<float>(Floats({1}), {0}), state},
                            Floats({1, 1}), tflite::RNNOptions{})};
  lite::Interpreter& interpreter = Ready(graph);
  EXPECT_EQ(interpreter.variables(), std::vector<int>{state});
  Call({2});
  EXPECT_EQ(Call({3}), Numbers{5});
  TfLiteInterpreterGetVariableTensor(interpreter.c_interpreter(), 0)->data.f[0] += 10;
  EXPECT_EQ(Call({1}), Numbers{16});
  float outside = 50;
  interpreter.tensor(state)->data.f = &outside;
  EXPECT_EQ(Call({1}), Numbers{51});
  EXPECT_EQ(outside, 51);
  ASSERT_EQ(interpreter.ResetVariableTensors(), kTfLiteOk);
  EXPECT_EQ(Call({1}), Numbers{1});
}

TEST_F(DropIn, RunsEachSignatureOnItsOwnSubgraph) {
  lite::Interpreter& interpreter =
      Build({.subgraphs = {Doubling(), Unary(Builtin::ABS, Floats({1}), Floats({1}))},
             .signatures = {{"double", 0, {{"x", 0}}, {{"y", 2}}},
                            {"abs", 1, {{"in", 0}}, {{"out", 1}}}}});
  EXPECT_EQ(*interpreter.signature_keys()[1], "abs");
  EXPECT_EQ(interpreter.signature_outputs("double").at("y"), 2);
  EXPECT_EQ(interpreter.input_tensor_by_signature("x", "double"), interpreter.input_tensor(0));
  EXPECT_EQ(interpreter.GetSignatureRunner("other"), nullptr);
  EXPECT_TRUE(log_.Has("the model has \"double\", \"abs\""));
  lite::SignatureRunner& runner = *interpreter.GetSignatureRunner("abs");
  EXPECT_EQ(runner.input_tensor("x"), nullptr);
  EXPECT_TRUE(log_.Has("the signature has \"in\""));
  EXPECT_EQ(runner.ResizeInputTensorStrict("in", {2}), kTfLiteError);
  ASSERT_EQ(runner.ResizeInputTensor("in", {2}), kTfLiteOk);
  ASSERT_EQ(runner.AllocateTensors(), kTfLiteOk);
  Write(runner.input_tensor("in"), {-1, 2});
  ASSERT_EQ(runner.Invoke(), kTfLiteOk);
  EXPECT_EQ(Read(runner.output_tensor("out")), (Numbers{1, 2}));
}

TEST_F(DropIn, ResolvesKernelsAsTheResolverSays) {
  TestSubgraph graph = Doubling();
  graph.outputs = {graph.Custom("Hundred", {2}, Floats({1, 2}))};
  EXPECT_EQ(Build({.subgraphs = {graph}}).AllocateTensors(), kTfLiteUnresolvedOps);
  EXPECT_TRUE(log_.Has("Hundred"));
  resolver_.AddCustom("Hundred", &kHundred);
  Ready(graph);
  EXPECT_EQ(Call({1, 2}), (Numbers{98, 96}));
  resolver_.AddBuiltin(lite::BuiltinOperator_NEG, &kHundred);
  Ready(graph);
  EXPECT_EQ(Call({1, 2}), (Numbers{202, 204}));

  lite::MutableOpResolver few;
  few.AddBuiltin(lite::BuiltinOperator_ADD, lite::ops::builtin::Register_ADD());
  EXPECT_EQ(lite::InterpreterBuilder(*model_, few)(&interpreter_), kTfLiteError);
  EXPECT_TRUE(log_.Has("version 1 of NEG"));
}

// Takes the first node, and fails at the stage that `data_` names.
TfLiteStatus PrepareFailing(TfLiteContext* context, TfLiteDelegate* delegate) {
  if (std::string_view(static_cast<const char*>(delegate->data_)) == "prepare") return kTfLiteError;
  TfLiteRegistration kernel = kHundred;
  kernel.invoke = [](TfLiteContext*, TfLiteNode*) { return kTfLiteError; };
  TfLiteIntArray* nodes = TfLiteIntArrayCreate(1);
  nodes->data[0] = 0;
  const TfLiteStatus status =
      context->ReplaceNodeSubsetsWithDelegateKernels(context, kernel, nodes, delegate);
  TfLiteIntArrayFree(nodes);
  return status;
}

TEST_F(DropIn, FallsBackFromAFailingDelegateAndSaysSo) {
  char stages[][8] = {"prepare", "invoke"};
  TfLiteDelegate early = {stages[0], PrepareFailing};
  EXPECT_EQ(Ready(Doubling()).ModifyGraphWithDelegate(&early), kTfLiteDelegateError);
  EXPECT_EQ(Call({1, 2}), (Numbers{-2, -4}));

  std::vector<uint32_t> events;
  TfLiteTelemetryProfilerStruct telemetry = {
      &events, [](TfLiteTelemetryProfilerStruct* self, const char*, uint64_t status) {
        static_cast<std::vector<uint32_t>*>(self->data)->push_back(static_cast<uint32_t>(status));
      }};
  TfLiteDelegate late = {stages[1], PrepareFailing};
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetErrorReporter(options, lite::ErrorReporter::Callback, &log_);
  TfLiteInterpreterOptionsSetTelemetryProfiler(options, &telemetry);
  TfLiteInterpreterOptionsSetEnableDelegateFallback(options, true);
  TfLiteInterpreterOptionsAddDelegate(options, &late);
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model_->c_model(), options);
  TfLiteInterpreterOptionsDelete(options);
  ASSERT_EQ(TfLiteInterpreterAllocateTensors(interpreter), kTfLiteOk) << log_.text;
  EXPECT_EQ(TfLiteInterpreterCancel(interpreter), kTfLiteError);
  Write(TfLiteInterpreterGetInputTensor(interpreter, 0), {3, 4});
  EXPECT_EQ(TfLiteInterpreterInvoke(interpreter), kTfLiteDelegateError);
  EXPECT_TRUE(log_.Has("the CPU ran the model"));
  EXPECT_EQ(Read(TfLiteInterpreterGetOutputTensor(interpreter, 0)), (Numbers{-6, -8}));
  EXPECT_EQ(TfLiteInterpreterInvoke(interpreter), kTfLiteOk);
  EXPECT_EQ(events, (std::vector<uint32_t>{kTfLiteDelegateError, kTfLiteOk}));
  TfLiteInterpreterDelete(interpreter);
}

TEST_F(DropIn, AllocatesForAStaticDelegateAndSharesItsHandles) {
  static TfLiteDelegate delegate = {
      .Prepare =
          [](TfLiteContext* context, TfLiteDelegate* self) {
            TfLiteIntArray* plan = nullptr;
            TF_LITE_ENSURE_STATUS(context->GetExecutionPlan(context, &plan));
            return context->ReplaceNodeSubsetsWithDelegateKernels(context, kHundred, plan, self);
          },
      .CopyFromBufferHandle =
          [](TfLiteContext*, TfLiteDelegate*, int handle, TfLiteTensor* to) {
            to->data.f[0] = static_cast<float>(handle);
            return kTfLiteOk;
          }};
  lite::Interpreter& interpreter = Build({.subgraphs = {Doubling()}});
  ASSERT_EQ(interpreter.ModifyGraphWithDelegate(&delegate), kTfLiteOk);
  EXPECT_EQ(Call({1, 2}), (Numbers{101, 102}));
  TfLiteTensor* y = interpreter.output_tensor(0);
  EXPECT_EQ(y->delegate, &delegate);
  ASSERT_EQ(interpreter.SetBufferHandle(y, 7, &delegate), kTfLiteOk);
  y->data_is_stale = true;
  EXPECT_EQ(Call({1, 2}), (Numbers{7, 102}));
  EXPECT_FALSE(y->data_is_stale);
  interpreter.SetAllowBufferHandleOutput(true);
  y->data_is_stale = true;
  EXPECT_EQ(Call({1, 2}), (Numbers{101, 102}));
  ASSERT_EQ(interpreter.EnsureTensorDataIsReadable(2), kTfLiteOk);
  EXPECT_EQ(Read(y), (Numbers{7, 102}));
}

TEST_F(DropIn, CancelsAnEndlessLoop) {
  TestSubgraph main;
  main.outputs = {
      main.Op(Builtin::WHILE, {main.Input(Floats({1}))}, Floats({1}), tflite::WhileOptions{1, 2})};
  TestSubgraph nonzero;
  const int x = nonzero.Input(Floats({1}));
  nonzero.outputs = {nonzero.Op(Builtin::NOT_EQUAL, {x, nonzero.Constant<float>(Floats({1}), {0})},
                                {DataType::kBool, {1}})};
  lite::Interpreter& interpreter =
      Build({.subgraphs = {main, nonzero, Unary(Builtin::NEG, Floats({1}), Floats({1}))}});
  ASSERT_EQ(interpreter.AllocateTensors(), kTfLiteOk) << log_.text;
  Write(interpreter.input_tensor(0), {1});
  std::atomic<bool> ended = false;
  std::thread canceller([&] {
    for (; !ended; std::this_thread::yield()) interpreter.Cancel();
  });
  EXPECT_EQ(interpreter.Invoke(), kTfLiteCancelled);
  ended = true;
  canceller.join();
  EXPECT_EQ(Call({0}), Numbers{0});
}

TEST_F(DropIn, DescribesTheFile) {
  lite::Interpreter& interpreter = Build(
      {.subgraphs = {Doubling()},
       .metadata = {{"min_runtime_version", tflite::BytesOf(std::string_view("1.5.0\0\0", 7))}}});
  EXPECT_EQ(model_->GetMinimumRuntime(), "1.5.0");
  EXPECT_EQ(model_->allocation()->bytes(), bytes_.size());
  const void* options = interpreter.node_and_registration(0)->first.builtin_data;
  EXPECT_TRUE(static_cast<const TfLiteAddParams*>(options)->pot_scale_int16);
  EXPECT_EQ(interpreter.node_and_registration(2), nullptr);
  testing::internal::CaptureStdout();
  lite::PrintInterpreterState(&interpreter);
  EXPECT_NE(testing::internal::GetCapturedStdout().find("NEG [1] -> [2]"), std::string::npos);
}

}  // namespace
}  // namespace twite
