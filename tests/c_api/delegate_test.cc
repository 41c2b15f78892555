// Delegates through the C API.
#include "../delegates/arithmetic.h"
#include "support/models.h"
#include "tensorflow/lite/c/c_api_experimental.h"
#include "tensorflow/lite/delegates/external/external_delegate.h"

namespace twite {
namespace {

using Vector = std::vector<float>;

// y = -(x + x), with its reports.
class Doubling {
 public:
  explicit Doubling(TfLiteDelegate* delegate, bool fallback = false) {
    TestSubgraph g;
    const int x = g.Input(Floats({2}));
    g.outputs = {g.Op(Builtin::NEG, {g.Op(Builtin::ADD, {x, x}, Floats({2}))}, Floats({2}))};
    file_ = tflite::Write({.subgraphs = {g}});
    TfLiteModel* model = TfLiteModelCreate(file_.data(), file_.size());
    TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
    if (delegate != nullptr) TfLiteInterpreterOptionsAddDelegate(options, delegate);
    TfLiteInterpreterOptionsSetEnableDelegateFallback(options, fallback);
    const auto report = [](void* text, const char* format, va_list arguments) {
      char line[1024];
      std::vsnprintf(line, sizeof(line), format, arguments);
      *static_cast<std::string*>(text) += line;
    };
    TfLiteInterpreterOptionsSetErrorReporter(options, report, &reports_);
    interpreter_.reset(TfLiteInterpreterCreate(model, options));
    TfLiteInterpreterOptionsDelete(options);
    TfLiteModelDelete(model);
  }

  TfLiteInterpreter* get() const { return interpreter_.get(); }
  bool Reported(const char* text) const { return reports_.find(text) != std::string::npos; }

  Vector Run(Vector values, TfLiteStatus expected = kTfLiteOk) const {
    const int count = static_cast<int>(values.size());
    const size_t bytes = count * sizeof(float);
    TfLiteInterpreterResizeInputTensor(get(), 0, &count, 1);
    EXPECT_EQ(TfLiteInterpreterAllocateTensors(get()), kTfLiteOk) << reports_;
    TfLiteTensorCopyFromBuffer(TfLiteInterpreterGetInputTensor(get(), 0), values.data(), bytes);
    EXPECT_EQ(TfLiteInterpreterInvoke(get()), expected) << reports_;
    TfLiteTensorCopyToBuffer(TfLiteInterpreterGetOutputTensor(get(), 0), values.data(), bytes);
    return values;
  }

 private:
  SharedBytes file_;
  std::string reports_;
  std::unique_ptr<TfLiteInterpreter, decltype(&TfLiteInterpreterDelete)> interpreter_{
      nullptr, TfLiteInterpreterDelete};
};

TEST(CDelegate, LoadsPluginsAndPassesTheirOptions) {
  auto options = TfLiteExternalDelegateOptionsDefault(TWITE_DELEGATES_DIR "/libstable_delegate.so");
  TfLiteDelegate* stable = TfLiteExternalDelegateCreate(&options);
  ASSERT_NE(stable, nullptr);
  EXPECT_EQ(Doubling(stable).Run({1, 2, 3}), Vector({-2, -4, -6}));
  TfLiteExternalDelegateDelete(stable);

  options = TfLiteExternalDelegateOptionsDefault(TWITE_DELEGATES_DIR "/libarithmetic_delegate.so");
  ASSERT_EQ(options.insert(&options, "fail", "prepare"), kTfLiteOk);
  TfLiteDelegate* failing = TfLiteExternalDelegateCreate(&options);
  ASSERT_NE(failing, nullptr);
  const Doubling refused(failing);
  EXPECT_EQ(refused.get(), nullptr);
  EXPECT_TRUE(refused.Reported("told to fail in prepare"));
  TfLiteExternalDelegateDelete(failing);

  while (options.count < kExternalDelegateMaxOptions) options.insert(&options, "x", "y");
  EXPECT_EQ(TfLiteExternalDelegateOptionsInsert(&options, "x", "y"), kTfLiteError);
  EXPECT_EQ(TfLiteExternalDelegateCreate(&options), nullptr);
}

TEST(CDelegate, FallsBackToTheCpu) {
  test_delegates::Arithmetic delegate;
  delegate.fails = "Prepare";
  const Doubling model(nullptr, /*fallback=*/true);
  EXPECT_EQ(TfLiteInterpreterModifyGraphWithDelegate(model.get(), &delegate), kTfLiteDelegateError);
  EXPECT_EQ(model.Run({1, 2}), Vector({-2, -4}));

  delegate.fails = "invoke";
  EXPECT_EQ(TfLiteInterpreterModifyGraphWithDelegate(model.get(), &delegate), kTfLiteOk);
  EXPECT_EQ(model.Run({3, 4}, kTfLiteDelegateError), Vector({-6, -8}));
  EXPECT_TRUE(model.Reported("told to fail in invoke"));
  EXPECT_EQ(model.Run({5, 6}), Vector({-10, -12}));
  EXPECT_EQ(delegate.calls["invoke"], 1);
}

}  // namespace
}  // namespace twite
