// The asynchronous C API, through the shared library.

#include <unistd.h>

#include <cstdio>
#include <thread>

#include "async/models.h"
#include "tensorflow/lite/async/backend_async_kernel_interface.h"
#include "tensorflow/lite/async/c/async_signature_runner.h"
#include "tensorflow/lite/async/c/task.h"
#include "tensorflow/lite/async/interop/c/constants.h"

namespace twite {
namespace {

using Vector = std::vector<float>;
using Map = std::shared_ptr<TfLiteAttributeMap>;
using Sync = std::shared_ptr<TfLiteSynchronization>;
constexpr TfLiteIoType kIn = kTfLiteIoTypeInput;
constexpr TfLiteIoType kOut = kTfLiteIoTypeOutput;

Map NewMap(TfLiteAttrMapType type = kTfLiteAttrMapTypeBuffer, const char* name = nullptr) {
  Map map(TfLiteAttributeMapCreate(type), TfLiteAttributeMapDelete);
  if (name != nullptr) TfLiteAttributeMapSetStringAttr(map.get(), 1, name);
  return map;
}

Map BufferMap(const char* type, std::optional<size_t> size, size_t offset = 0) {
  Map map = NewMap(kTfLiteAttrMapTypeBuffer, type);
  if (size) TfLiteAttributeMapSetSizeTBufferAttr(map.get(), kTfLiteBufferAttrKeySize, *size);
  TfLiteAttributeMapSetSizeTBufferAttr(map.get(), kTfLiteBufferAttrKeyOffset, offset);
  return map;
}

size_t SizeAt(const Map& map, TfLiteBufferAttrKey key) {
  size_t value = 0;
  EXPECT_TRUE(TfLiteAttributeMapGetSizeTBufferAttr(map.get(), key, &value)) << key;
  return value;
}

std::string TypeOf(const Map& map) {
  const char* name = "none";
  TfLiteAttributeMapGetStringAttr(map.get(), 1, &name);
  return name;
}

Sync NewSync(int* descriptor = nullptr) {
  Sync sync(TfLiteSynchronizationCreate(), TfLiteSynchronizationDelete);
  TfLiteSynchronizationSetPtr(sync.get(), descriptor);
  return sync;
}

Fence TakeFence(const Sync& sync) {
  return Fence(*static_cast<int*>(TfLiteSynchronizationGetPtr(sync.get())));
}

class CAsync : public testing::Test {
 protected:
  void Open(const tflite::Model& file, const char* key = nullptr,
            TfLiteDelegate* delegate = nullptr) {
    bytes_ = tflite::Write(file);
    TfLiteModel* model = TfLiteModelCreate(bytes_.data(), bytes_.size());
    TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
    TfLiteInterpreterOptionsSetErrorReporter(
        options,
        [](void* log, const char* format, va_list arguments) {
          char text[512];
          std::vsnprintf(text, sizeof(text), format, arguments);
          *static_cast<std::string*>(log) += text;
        },
        &log_);
    if (delegate != nullptr) TfLiteInterpreterOptionsAddDelegate(options, delegate);
    interpreter_ = TfLiteInterpreterCreate(model, options);
    TfLiteInterpreterOptionsDelete(options);
    TfLiteModelDelete(model);
    runner_ = TfLiteInterpreterGetAsyncSignatureRunner(interpreter_, key);
    ASSERT_NE(runner_, nullptr) << log_;
  }

  void Close() {
    TfLiteAsyncSignatureRunnerDelete(std::exchange(runner_, nullptr));
    TfLiteInterpreterDelete(std::exchange(interpreter_, nullptr));
  }

  void TearDown() override {
    Close();
    EXPECT_EQ(OpenDescriptors(), descriptors_);
  }

  TfLiteStatus Register(void* pointer, const Map& map, TfLiteBufferHandle& handle) {
    TfLiteBackendBuffer* buffer = TfLiteBackendBufferCreate();
    TfLiteBackendBufferSetPtr(buffer, pointer);
    const TfLiteStatus status =
        TfLiteAsyncSignatureRunnerRegisterBuffer(runner_, kIn, buffer, map.get(), &handle);
    TfLiteBackendBufferDelete(buffer);
    return status;
  }

  template <typename T>
  TfLiteBufferHandle Share(std::vector<T>& values) {
    TfLiteBufferHandle handle = -1;
    EXPECT_EQ(Register(values.data(), BufferMap("host_memory", values.size() * sizeof(T)), handle),
              kTfLiteOk);
    return handle;
  }

  // A task with a buffer for the first input and the first output.
  TfLiteExecutionTask* NewTask(TfLiteBufferHandle input, TfLiteBufferHandle output) {
    TfLiteExecutionTask* task = TfLiteAsyncSignatureRunnerCreateTask(runner_);
    TfLiteExecutionTaskSetBufferByIndex(
        task, TfLiteAsyncSignatureRunnerInputTensorIndices(runner_)[0], input);
    TfLiteExecutionTaskSetBufferByIndex(
        task, TfLiteAsyncSignatureRunnerOutputTensorIndices(runner_)[0], output);
    return task;
  }

  TfLiteStatus Invoke(TfLiteExecutionTask* task) {
    return TfLiteAsyncSignatureRunnerInvokeAsync(runner_, task);
  }
  TfLiteStatus Wait(TfLiteExecutionTask* task) {
    return TfLiteAsyncSignatureRunnerWait(runner_, task);
  }
  TfLiteStatus Finish(TfLiteExecutionTask* task) {
    return TfLiteAsyncSignatureRunnerFinish(runner_, task);
  }

  testing::AssertionResult Refused(TfLiteStatus status, std::string_view reason) {
    const std::string log = std::exchange(log_, {});
    if (status == kTfLiteError && log.find(reason) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "status " << status << ", log: " << log;
  }

  const int descriptors_ = OpenDescriptors();
  SharedBytes bytes_;
  std::string log_;
  TfLiteInterpreter* interpreter_ = nullptr;
  TfLiteAsyncSignatureRunner* runner_ = nullptr;
};

TEST(CAttributeMap, KeepsEachValueWithItsType) {
  const Map map = NewMap();
  const Map copy = NewMap(kTfLiteAttrMapTypeSync);
  EXPECT_TRUE(TfLiteAttributeMapSetBoolBufferAttr(map.get(),
                                                  kTfLiteBufferAttrKeyCurrentHostCacheState, true));
  TfLiteAttributeMapSetCustomIntAttr(map.get(), std::string("vendor").c_str(), 7);
  EXPECT_FALSE(TfLiteAttributeMapSetSizeTBufferAttr(copy.get(), kTfLiteBufferAttrKeySize, 1));
  TfLiteAttributeMapCopy(map.get(), copy.get());
  EXPECT_TRUE(TfLiteAttributeMapIsBufferAttributeMap(copy.get()));
  bool flag = false;
  int number = 0;
  EXPECT_TRUE(TfLiteAttributeMapGetBoolAttr(copy.get(), 8, &flag) && flag);
  EXPECT_FALSE(TfLiteAttributeMapGetIntAttr(copy.get(), 8, &number));
  EXPECT_TRUE(TfLiteAttributeMapGetCustomIntAttr(copy.get(), "vendor", &number) && number == 7);
  EXPECT_FALSE(TfLiteAttributeMapGetCustomIntAttr(nullptr, "vendor", &number));
}

TEST_F(CAsync, DescribesItsSignature) {
  tflite::Model file = Polynomial();
  file.signatures = {{"serve", 0, {{"in", 0}}, {{"out", 2}}}};
  Open(file, "serve");
  EXPECT_EQ(TfLiteInterpreterGetAsyncSignatureRunner(interpreter_, "other"), nullptr);
  ASSERT_EQ(TfLiteAsyncSignatureRunnerGetInputCount(runner_), 1);
  ASSERT_EQ(TfLiteAsyncSignatureRunnerGetOutputCount(runner_), 1);
  EXPECT_STREQ(TfLiteAsyncSignatureRunnerGetInputName(runner_, 0), "in");
  EXPECT_STREQ(TfLiteAsyncSignatureRunnerGetOutputName(runner_, 0), "out");
  EXPECT_EQ(TfLiteAsyncSignatureRunnerGetOutputName(runner_, 1), nullptr);
  EXPECT_EQ(static_cast<const void*>(TfLiteAsyncSignatureRunnerGetInputTensor(runner_, "in")),
            TfLiteInterpreterGetInputTensor(interpreter_, 0));
  EXPECT_EQ(TfLiteAsyncSignatureRunnerGetOutputTensor(runner_, "out"),
            TfLiteAsyncSignatureRunnerGetTensor(runner_, 2));
  EXPECT_EQ(TfLiteAsyncSignatureRunnerGetOutputTensor(runner_, "in"), nullptr);
  EXPECT_EQ(TfLiteAsyncSignatureRunnerGetTensor(runner_, 42), nullptr);

  const char* const* types = nullptr;
  size_t count = 0;
  ASSERT_EQ(TfLiteAsyncSignatureRunnerGetSupportedBufferTypes(runner_, kIn, &types, &count),
            kTfLiteOk);
  EXPECT_EQ(std::vector<std::string>(types, types + count),
            (std::vector<std::string>{"host_memory", "memfd", "dma_buf"}));
  ASSERT_EQ(
      TfLiteAsyncSignatureRunnerGetSupportedSynchronizationTypes(runner_, kOut, &types, &count),
      kTfLiteOk);
  EXPECT_EQ(std::vector<std::string>(types, types + count),
            (std::vector<std::string>{kTfLiteSyncTypeNoSyncObj, "sync_fence_fd"}));
}

TEST_F(CAsync, ReconcilesAndSetsAttributes) {
  Open(Polynomial());
  const Map wanted = NewMap(kTfLiteAttrMapTypeBuffer, "memfd");
  TfLiteAttributeMapSetSizeTBufferAttr(wanted.get(), kTfLiteBufferAttrKeyAlignment, 6);
  TfLiteAttributeMapSetSizeTBufferAttr(wanted.get(), kTfLiteBufferAttrKeyPadding, 128);
  TfLiteAttributeMapSetIntAttr(wanted.get(), 99, 5);
  EXPECT_TRUE(Refused(TfLiteAsyncSignatureRunnerSetAttributes(runner_, kOut, "y", wanted.get()),
                      "do not cover"));
  const Map merged = NewMap();
  ASSERT_TRUE(TfLiteAsyncSignatureRunnerReconcileRestrictions(runner_, kOut, "y", wanted.get(),
                                                              merged.get(), nullptr));
  EXPECT_EQ(TypeOf(merged), "memfd");
  EXPECT_EQ(SizeAt(merged, kTfLiteBufferAttrKeyAlignment), 12);
  EXPECT_EQ(SizeAt(merged, kTfLiteBufferAttrKeySize), 128);
  int passed = 0;
  EXPECT_TRUE(TfLiteAttributeMapGetIntAttr(merged.get(), 99, &passed) && passed == 5);

  Vector x(4), y(4);
  TfLiteExecutionTask* task = NewTask(Share(x), Share(y));
  ASSERT_EQ(Invoke(task), kTfLiteOk);
  ASSERT_EQ(Wait(task), kTfLiteOk);
  ASSERT_EQ(TfLiteAsyncSignatureRunnerSetAttributes(runner_, kOut, "y", merged.get()), kTfLiteOk);
  const Map fenced = NewMap(kTfLiteAttrMapTypeSync, "sync_fence_fd");
  ASSERT_EQ(TfLiteAsyncSignatureRunnerSetAttributes(runner_, kOut, "y", fenced.get()), kTfLiteOk);
  EXPECT_TRUE(Refused(Invoke(task), "its attributes ask for {buffer_type: \"memfd\""));

  const Map foreign = NewMap(kTfLiteAttrMapTypeBuffer, "ahardware_buffer_blob");
  const Map conflict = NewMap();
  EXPECT_FALSE(TfLiteAsyncSignatureRunnerReconcileRestrictionsByIndex(
      runner_, 0, foreign.get(), merged.get(), conflict.get()));
  EXPECT_EQ(TypeOf(conflict), "host_memory");
  EXPECT_EQ(TypeOf(merged), "none");
  EXPECT_TRUE(Refused(TfLiteAsyncSignatureRunnerSetAttributesByIndex(runner_, 1, fenced.get()),
                      "neither an input nor an output"));
  EXPECT_TRUE(Refused(TfLiteAsyncSignatureRunnerSetAttributes(runner_, kIn, "z", fenced.get()),
                      "no input \"z\"; the signature has \"x\""));
  EXPECT_TRUE(Refused(TfLiteAsyncSignatureRunnerSetAttributesByIndex(
                          runner_, 0, NewMap(kTfLiteAttrMapTypeUnknown).get()),
                      "neither a buffer map"));
}

TEST_F(CAsync, RunsOnSlicesOfAMemfdBetweenFences) {
  Open(Polynomial());
  const SharedMemory memory = ValueOrThrow(SharedMemory::Create(32));
  float* const values = reinterpret_cast<float*>(memory.bytes().data());
  int descriptor = memory.descriptor();
  TfLiteBufferHandle pool, x, y, refused;
  ASSERT_EQ(Register(&descriptor, BufferMap("memfd", {}), pool), kTfLiteOk);
  const auto slice = [&](size_t offset, TfLiteBufferHandle& handle) {
    return TfLiteAsyncSignatureRunnerRegisterBufferSlice(
        runner_, pool, BufferMap(nullptr, 16, offset).get(), &handle);
  };
  ASSERT_EQ(slice(0, x), kTfLiteOk);
  EXPECT_TRUE(Refused(slice(17, refused), "outside the pool"));
  ASSERT_EQ(slice(16, y), kTfLiteOk);
  EXPECT_EQ((std::vector{pool, x, refused, y}), (std::vector{0, 1, 2, 3}));
  EXPECT_TRUE(
      Refused(Register(values, BufferMap("host_memory", {}), refused), "must give its size"));
  EXPECT_TRUE(Refused(Register(values, BufferMap(nullptr, 4), refused), "must name its type"));
  ASSERT_EQ(TfLiteAsyncSignatureRunnerPrepareBackends(runner_), kTfLiteOk);

  TfLiteExecutionTask* task = TfLiteAsyncSignatureRunnerCreateTask(runner_);
  int input_fence = -1;
  const Sync before = NewSync(&input_fence), after = NewSync();
  TfLiteExecutionTaskSetBuffer(task, kIn, "x", x);
  TfLiteExecutionTaskSetBuffer(task, kOut, "y", y);
  TfLiteExecutionTaskSetSync(task, kIn, "x", before.get());
  TfLiteExecutionTaskSetSync(task, kOut, "y", after.get());
  EXPECT_EQ(TfLiteExecutionTaskSetBuffer(task, kIn, "y", x), kTfLiteError);
  EXPECT_EQ(TfLiteExecutionTaskGetBufferByName(task, kOut, "y"), y);
  EXPECT_EQ(TfLiteExecutionTaskGetSyncByName(task, kIn, "x"), before.get());
  for (const float value : {2, 3}) {
    const Fence gate = NewFence();
    input_fence = dup(gate.descriptor());
    ASSERT_EQ(Invoke(task), kTfLiteOk);
    const Fence done = TakeFence(after);
    EXPECT_EQ(input_fence, -1);
    EXPECT_FALSE(IsSignalled(done));
    EXPECT_TRUE(Refused(Invoke(task), "invoked already"));
    EXPECT_TRUE(Refused(TfLiteAsyncSignatureRunnerUnregisterBuffer(runner_, x), "in use"));
    values[3] = value;
    ASSERT_OK(gate.Signal());
    ASSERT_OK(done.Wait());
    EXPECT_EQ(values[7], value * value + value);
    std::thread other([&] { EXPECT_EQ(Wait(task), kTfLiteOk); });
    EXPECT_EQ(Wait(task), kTfLiteOk);
    other.join();
  }

  // A refusal still closes the input fence and signals the output's, and needs its Wait.
  ASSERT_EQ(TfLiteAsyncSignatureRunnerUnregisterBuffer(runner_, x), kTfLiteOk);
  input_fence = NewFence().Release();
  EXPECT_TRUE(Refused(Invoke(task), "buffer 1 is unknown"));
  EXPECT_TRUE(IsSignalled(TakeFence(after)));
  EXPECT_TRUE(Refused(Invoke(task), "invoked already"));
  EXPECT_EQ(Wait(task), kTfLiteError);
  EXPECT_EQ(TfLiteExecutionTaskGetStatus(task), kTfLiteError);
  EXPECT_EQ(Finish(task), kTfLiteOk);
  EXPECT_TRUE(Refused(Finish(task), "finished"));
  EXPECT_EQ(TfLiteAsyncSignatureRunnerInvokeAsync(nullptr, nullptr), kTfLiteError);
}

TEST_F(CAsync, FollowsResizesAndTellsShapesThatDependOnTheData) {
  TestSubgraph graph;
  graph.outputs = {
      graph.Op(Builtin::WHERE, {graph.Input(Floats({1}))}, {DataType::kInt64, {1, 1}})};
  graph.tensors[graph.outputs[0]].name = "places";
  Open({.subgraphs = {graph}});
  const int count = 4;
  ASSERT_EQ(TfLiteInterpreterResizeInputTensor(interpreter_, 0, &count, 1), kTfLiteOk);
  const Map map = NewMap();
  ASSERT_TRUE(TfLiteAsyncSignatureRunnerReconcileRestrictions(runner_, kOut, "places", map.get(),
                                                              map.get(), nullptr));
  EXPECT_EQ(SizeAt(map, kTfLiteBufferAttrKeySize), 32);
  Vector x = {0, 1, 0, 1};
  std::vector<int64_t> places(4);
  TfLiteExecutionTask* task = NewTask(Share(x), Share(places));
  const int32_t* dims = nullptr;
  EXPECT_EQ(TfLiteTwiteExecutionTaskGetOutputShape(task, "places", &dims), -1);
  ASSERT_EQ(Invoke(task), kTfLiteOk);
  ASSERT_EQ(Wait(task), kTfLiteOk);
  ASSERT_EQ(TfLiteTwiteExecutionTaskGetOutputShape(task, "places", &dims), 2);
  EXPECT_EQ(Shape(dims, dims + 2), (Shape{2, 1}));
  EXPECT_EQ(places, (std::vector<int64_t>{1, 3, 0, 0}));
}

TEST_F(CAsync, SharesStateWithTheInterpreterAndOtherSignatures) {
  Open(Doubler(), "step");
  Vector x = {1}, y = {0};
  ASSERT_EQ(TfLiteInterpreterAllocateTensors(interpreter_), kTfLiteOk);
  TfLiteTensorCopyFromBuffer(TfLiteInterpreterGetInputTensor(interpreter_, 0), x.data(), 4);
  ASSERT_EQ(TfLiteInterpreterInvoke(interpreter_), kTfLiteOk);
  TfLiteExecutionTask* step = NewTask(Share(x), -1);
  const Fence gate = NewFence();
  int descriptor = dup(gate.descriptor());
  const Sync before = NewSync(&descriptor);
  TfLiteExecutionTaskSetSyncByIndex(step, 0, before.get());
  ASSERT_EQ(Invoke(step), kTfLiteOk);

  TfLiteAsyncSignatureRunnerDelete(runner_);  // Only a handle: the task stays in flight.
  runner_ = TfLiteInterpreterGetAsyncSignatureRunner(interpreter_, "get");
  EXPECT_TRUE(Refused(Wait(step), "another signature's"));
  TfLiteExecutionTask* get = TfLiteAsyncSignatureRunnerCreateTask(runner_);
  TfLiteExecutionTaskSetBufferByIndex(
      get, TfLiteAsyncSignatureRunnerOutputTensorIndices(runner_)[0], Share(y));
  ASSERT_EQ(Invoke(get), kTfLiteOk);
  ASSERT_OK(gate.Signal());
  ASSERT_EQ(Finish(get), kTfLiteOk);
  EXPECT_EQ(y, Vector{3});
}

TEST_F(CAsync, CancelsItsTasksWhenTheInterpreterIsDeleted) {
  Open(EndlessUnlessZero());
  std::vector<int32_t> x = {1};
  TfLiteExecutionTask* task = NewTask(Share(x), -1);
  const Sync after = NewSync();
  TfLiteExecutionTaskSetSyncByIndex(task, 1, after.get());
  ASSERT_EQ(Invoke(task), kTfLiteOk);
  const Fence done = TakeFence(after);
  EXPECT_FALSE(ValueOrThrow(done.WaitFor(std::chrono::milliseconds(2))));
  Close();
  EXPECT_TRUE(IsSignalled(done));
}

// A delegate that takes the first `nodes` nodes of Polynomial. Its asynchronous kernel takes a type
// that Twite does not know, negates where the model would do otherwise, and notes its calls.
class Vendor : public ::tflite::delegates::BackendAsyncKernelInterface {
 public:
  explicit Vendor(int nodes) : nodes_(nodes) {
    delegate.data_ = this;
    delegate.Prepare = [](TfLiteContext* context, TfLiteDelegate* self) {
      TfLiteRegistration kernel = {};
      kernel.invoke = [](TfLiteContext* graph, TfLiteNode* node) {
        const float* x = graph->tensors[node->inputs->data[0]].data.f;
        for (int i = 0; i < 4; ++i) graph->tensors[node->outputs->data[0]].data.f[i] = x[i] * x[i];
        return kTfLiteOk;
      };
      kernel.async_kernel = [](TfLiteContext*, TfLiteNode* node) {
        return static_cast<Vendor*>(node->delegate->data_)->kernel();
      };
      TfLiteIntArray* taken = TfLiteIntArrayCreate(static_cast<Vendor*>(self->data_)->nodes_);
      for (int i = 0; i < taken->size; ++i) taken->data[i] = i;
      const TfLiteStatus status =
          context->ReplaceNodeSubsetsWithDelegateKernels(context, kernel, taken, self);
      TfLiteIntArrayFree(taken);
      return status;
    };
  }

  TfLiteStatus RegisterBuffer(TfLiteOpaqueContext*, TfLiteIoType, const TfLiteBackendBuffer* buffer,
                              const TfLiteAttributeMap*, TfLiteBufferHandle handle) override {
    blobs_[handle] = static_cast<float*>(TfLiteBackendBufferGetPtr(buffer));
    return Note("register");
  }
  TfLiteStatus RegisterBufferSlice(TfLiteOpaqueContext*, TfLiteBufferHandle,
                                   const TfLiteAttributeMap*, TfLiteBufferHandle) override {
    return kTfLiteDelegateError;
  }
  TfLiteStatus UnregisterBuffer(TfLiteOpaqueContext*, TfLiteBufferHandle) override {
    return Note("unregister");
  }
  const std::vector<const char*>& SupportedBufferTypes(TfLiteIoType) const override {
    return buffer_types_;
  }
  const std::vector<const char*>& SupportedSynchronizations(TfLiteIoType) const override {
    return sync_types_;
  }
  bool ReconcileRestrictions(const TfLiteOpaqueContext* context, const TfLiteOpaqueNode*,
                             int tensor, const TfLiteAttributeMap*, TfLiteAttributeMap* merged,
                             TfLiteAttributeMap*) const override {
    const size_t bytes = reinterpret_cast<const TfLiteContext*>(context)->tensors[tensor].bytes;
    return TfLiteAttributeMapSetSizeTBufferAttr(merged, kTfLiteBufferAttrKeySize, bytes + 100);
  }
  TfLiteStatus SetAttributes(TfLiteOpaqueContext*, TfLiteOpaqueNode*, int,
                             const TfLiteAttributeMap*) override {
    return Note("set");
  }
  TfLiteStatus SetBufferAttributes(const TfLiteBackendBuffer*, const TfLiteAttributeMap*) override {
    return kTfLiteDelegateError;
  }
  TfLiteStatus GetBufferAttributes(const TfLiteBackendBuffer*, TfLiteAttributeMap*) override {
    return kTfLiteDelegateError;
  }
  TfLiteStatus Prepare(TfLiteOpaqueContext*, TfLiteOpaqueNode*) override { return Note("prepare"); }
  TfLiteStatus Eval(TfLiteOpaqueContext*, TfLiteOpaqueNode* opaque,
                    TfLiteExecutionTask* task) override {
    const auto* node = reinterpret_cast<const TfLiteNode*>(opaque);
    const float* x = blobs_[TfLiteExecutionTaskGetBufferByIndex(task, node->inputs->data[0])];
    *blobs_[TfLiteExecutionTaskGetBufferByIndex(task, node->outputs->data[0])] = -*x;
    TfLiteExecutionTaskSetDelegateExecutionData(task, kernel(), this);
    return Note("eval");
  }
  TfLiteStatus Wait(TfLiteOpaqueContext*, TfLiteExecutionTask* task) override {
    EXPECT_EQ(TfLiteExecutionTaskGetDelegateExecutionData(task, kernel()), this);
    return Note("wait");
  }
  TfLiteStatus Finish(TfLiteOpaqueContext*, TfLiteExecutionTask*) override {
    return Note("finish");
  }

  TfLiteDelegate delegate = {};
  std::string calls;

 private:
  TfLiteStatus Note(const std::string& call) {
    calls += call + " ";
    return kTfLiteOk;
  }

  int nodes_;
  std::vector<const char*> buffer_types_ = {"ahardware_buffer_blob"};
  std::vector<const char*> sync_types_ = {kTfLiteSyncTypeNoSyncObj};
  std::map<TfLiteBufferHandle, float*> blobs_;
};

TEST_F(CAsync, PassesEveryCallToADelegateThatTakesTheWholeGraph) {
  Vendor vendor(2);
  Open(Polynomial(), nullptr, &vendor.delegate);
  const char* const* types = nullptr;
  size_t count = 0;
  ASSERT_EQ(TfLiteAsyncSignatureRunnerGetSupportedBufferTypes(runner_, kIn, &types, &count),
            kTfLiteOk);
  ASSERT_EQ(count, 1);
  EXPECT_STREQ(types[0], "ahardware_buffer_blob");
  const Map map = BufferMap(types[0], {});
  ASSERT_TRUE(TfLiteAsyncSignatureRunnerReconcileRestrictions(runner_, kIn, "x", map.get(),
                                                              map.get(), nullptr));
  EXPECT_EQ(SizeAt(map, kTfLiteBufferAttrKeySize), 116);
  ASSERT_EQ(TfLiteAsyncSignatureRunnerSetAttributes(runner_, kIn, "x", map.get()), kTfLiteOk);
  ASSERT_EQ(TfLiteAsyncSignatureRunnerPrepareBackends(runner_), kTfLiteOk);
  float x = 5, y = 0;
  TfLiteBufferHandle input, output, slice;
  ASSERT_EQ(Register(&x, map, input), kTfLiteOk);
  ASSERT_EQ(Register(&y, map, output), kTfLiteOk);
  EXPECT_EQ(TfLiteAsyncSignatureRunnerRegisterBufferSlice(runner_, input, map.get(), &slice),
            kTfLiteDelegateError);
  TfLiteExecutionTask* task = NewTask(input, output);
  ASSERT_EQ(Invoke(task), kTfLiteOk);
  EXPECT_TRUE(Refused(Invoke(task), "invoked already"));
  ASSERT_EQ(Wait(task), kTfLiteOk);
  ASSERT_EQ(Wait(task), kTfLiteOk);
  EXPECT_EQ(y, -5);
  ASSERT_EQ(Finish(task), kTfLiteOk);
  ASSERT_EQ(TfLiteAsyncSignatureRunnerUnregisterBuffer(runner_, input), kTfLiteOk);

  TfLiteAsyncKernelSetUnregisterBuffer(vendor.kernel(), nullptr);
  EXPECT_TRUE(Refused(TfLiteAsyncSignatureRunnerUnregisterBuffer(runner_, output), "no callback"));
  NewTask(input, output);  // Left for the interpreter to finish.
  Close();
  EXPECT_EQ(vendor.calls, "set prepare register register eval wait finish unregister finish ");
}

TEST_F(CAsync, RunsADelegateThatTakesAPartInsideItsOwnTasks) {
  Vendor vendor(1);
  Open(Polynomial(), nullptr, &vendor.delegate);
  Vector x = {1, 2, 3, 4}, y(4);
  TfLiteExecutionTask* task = NewTask(Share(x), Share(y));
  ASSERT_EQ(Invoke(task), kTfLiteOk) << log_;
  ASSERT_EQ(Finish(task), kTfLiteOk) << log_;
  EXPECT_EQ(y, (Vector{2, 6, 12, 20}));
  EXPECT_EQ(vendor.calls, "");
  Close();
}

}  // namespace
}  // namespace twite
