// Results are checked by tests/python/backends. These are what only the C++ API shows.
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <future>
#include <thread>

#include "async/backends.h"
#include "backends/opencl/disk_cache.h"
#include "backends/opencl/translate.h"
#include "backends/registry.h"
#include "ops/lowering.h"
#include "runtime/compiled_model.h"
#include "twite/context.h"

namespace twite {
namespace {

using Vector = std::vector<float>;
constexpr size_t kPage = 4096;
constexpr int32_t kUnits = 32;
constexpr size_t kLayerBytes = sizeof(float) * kUnits * kUnits;

// Dense layers, each of whose weights all have one value.
tflite::Model Layers(const Vector& values) {
  TestSubgraph graph;
  int x = graph.Input(Floats({1, kUnits}));
  for (const float value : values) {
    const int weights =
        graph.Constant(Floats({kUnits, kUnits}), Vector(size_t{kUnits} * kUnits, value));
    x = graph.Op(Builtin::FULLY_CONNECTED, {x, weights}, Floats({1, kUnits}));
  }
  graph.outputs = {x};
  return {.subgraphs = {graph}};
}

graph::Graph Lowered(const Model& model, const Shape& shape) {
  return ops::Lower(CompiledOf(model)->file(), {.input_shapes = {shape}});
}

TEST(OpenClSource, FusesWhatOnlyTheNextNodeReads) {
  const Model model = MakeModel(Polynomial());
  graph::Graph fused = Lowered(model, {4});
  EXPECT_EQ(opencl::Translate(fused, {}).size(), 1);

  TestSubgraph twice;
  const int x = twice.Input(Floats({4}));
  const int square = twice.Op(Builtin::MUL, {x, x}, Floats({4}));
  twice.outputs = {square, twice.Op(Builtin::ADD, {square, x}, Floats({4}))};
  graph::Graph apart = Lowered(MakeModel({.subgraphs = {twice}}), {4});
  EXPECT_EQ(opencl::Translate(apart, {}).size(), 2);

  graph::Graph cramped = Lowered(model, {4});
  EXPECT_EQ(opencl::Translate(cramped, {.argument_bytes = 128}).size(), 2);
}

TEST(OpenClSource, IsSharedByLayersOfOneShapeAndFitsTheDevice) {
  const Model model = MakeModel(Layers({1, 2}));
  graph::Graph graph = Lowered(model, {1, kUnits});
  EXPECT_TRUE(Mentions(
      {StatusCode::kUnsupported, opencl::Objection(graph, graph.nodes[0], {.buffer_bytes = 1024})},
      "a tensor of more than"));
  const std::vector<opencl::Launch> launches = opencl::Translate(graph, {.group_size = 8});
  ASSERT_EQ(launches.size(), 2);
  EXPECT_EQ(launches[0].source, launches[1].source);
  EXPECT_EQ(launches[0].group_size, 8);
}

TEST(OpenClDiskCache, KeepsWhatWasReadLast) {
  const std::string folder = Format("{}/twite-cache-{}", testing::TempDir(), getpid());
  const opencl::DiskCache cache(folder, 2500);
  const std::string value(1000, 'v');
  for (const char* key : {"a", "b", "c"}) cache.Write(key, value);
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    std::filesystem::last_write_time(entry, entry.last_write_time() - std::chrono::hours(1));
  }
  EXPECT_EQ(cache.Read("a") + cache.Read("c") + cache.Read("d"), value + value);
  cache.Trim();
  EXPECT_EQ(cache.Read("a") + cache.Read("c"), value + value);
  EXPECT_EQ(cache.Read("b"), "");
  std::filesystem::remove_all(folder);
}

// A back end that takes everything, and fails when it is told to.
struct Faulty final : backends::Backend, backends::Executable, backends::Runner {
  static inline std::string fails_at;
  static void Reach(const std::string& stage) {
    if (stage == fails_at) Unsupported("broken {}", stage);
  }
  static std::vector<DeviceInfo> List() { return {{.kind = "GPU"}}; }
  static std::shared_ptr<Backend> Open(size_t /*index*/) {
    Reach("open");
    return std::make_shared<Faulty>();
  }

  std::string name() const override { return "faulty:0"; }
  std::string Decline(const graph::Graph&, const graph::Node&) const override { return {}; }
  std::unique_ptr<Executable> Compile(backends::Piece /*piece*/) override {
    Reach("compile");
    return std::make_unique<Faulty>();
  }
  std::unique_ptr<Runner> MakeRunner() const override {
    Reach("memory");
    return std::make_unique<Faulty>();
  }
  size_t weight_bytes() const override { return 0; }
  size_t arena_bytes() const override { return 0; }
  void Run(std::span<void* const> /*edges*/) override { Reach("run"); }
};

TEST(Backends, FailWithTheirCauseAndLeaveTheModelUsable) {
  backends::Register({"faulty", Faulty::List, Faulty::Open});
  const Model model = MakeModel(Polynomial());
  for (const char* stage : {"open", "compile", "memory", "run"}) {
    Faulty::fails_at = stage;
    Result<Instance> instance = Instance::Create(model, {.backend = "faulty"});
    const Status status = instance.ok() ? instance->Run() : instance.status();
    EXPECT_TRUE(Mentions(status, Format("broken {}", stage)));
    EXPECT_TRUE(Mentions(status, "faulty"));
    Instance cpu = ValueOrThrow(Instance::Create(model, {.backend = "cpu"}));
    EXPECT_EQ(Call(cpu, {1, 2, 3, 4}), Vector({2, 6, 12, 20}));
    Faulty::fails_at.clear();
    if (instance.ok()) {
      EXPECT_TRUE(IsOk(instance->Run())) << stage;
    }
  }
}

class OpenCl : public testing::Test {
 protected:
  void SetUp() override {
    const Result<Instance> probe = Instance::Create(MakeModel(Polynomial()), kOptions);
    if (probe.status().code() == StatusCode::kUnsupported) GTEST_SKIP() << probe.status().message();
  }

  static inline const InstanceOptions kOptions = {.backend = "opencl"};
};

TEST_F(OpenCl, ModelsOfOneContextUploadEqualWeightsOnce) {
  const Context context;
  const auto open = [&](const Vector& values) {
    return ValueOrThrow(
        Instance::Create(MakeModel(Layers(values), {.context = context}), kOptions));
  };
  const Vector input(kUnits, 1);
  {
    Instance day = open({1, 2});
    Instance night = open({1, 3});
    ASSERT_OK(day.Prepare());
    ASSERT_OK(night.Prepare());
    // Three of the four layers differ, and one vector of zeros is the bias of all.
    const CacheStatistics prepared = context.statistics();
    EXPECT_EQ(prepared.bytes, 3 * kLayerBytes + sizeof(float) * kUnits);
    EXPECT_EQ(prepared.misses, 4);
    for (int turn = 0; turn < 3; ++turn) {
      EXPECT_EQ(Call(day, input), Vector(kUnits, 2 * kUnits * kUnits));
      EXPECT_EQ(Call(night, input), Vector(kUnits, 3 * kUnits * kUnits));
    }
    EXPECT_EQ(context.statistics().misses, prepared.misses);
    EXPECT_EQ(ValueOrThrow(day.Describe()).weight_bytes, 0);
  }
  EXPECT_EQ(context.statistics().bytes, 0);
}

// A task on two slices of one pool, for a device that works in the host's memory.
class OpenClInPlace : public OpenCl {
 protected:
  void SetUp() override {
    OpenCl::SetUp();
    if (IsSkipped()) return;
    runner_ = ValueOrThrow(AsyncRunner::Create(MakeModel(Polynomial()), {kOptions, 1}));
    const Attributes needs = ValueOrThrow(runner_->Reconcile(Direction::kInput, 0, {})).merged;
    if (!needs.padding) GTEST_SKIP() << "the device has memory of its own";
    EXPECT_GE(needs.alignment, 64);
    EXPECT_EQ(needs.size, needs.padding);
    const BufferHandle pool = ValueOrThrow(runner_->RegisterBuffer(Buffer::Host(memory_.bytes())));
    task_ = NewTask(*runner_);
    ASSERT_OK(task_->BindInput(0, ValueOrThrow(runner_->RegisterSlice(pool, 0, kPage))));
    ASSERT_OK(task_->BindOutput(0, ValueOrThrow(runner_->RegisterSlice(pool, kPage, kPage))));
  }

  volatile float& x() const { return *reinterpret_cast<float*>(memory_.bytes().data()); }
  volatile float& y() const { return *reinterpret_cast<float*>(memory_.bytes().data() + kPage); }

  SharedMemory memory_ = ValueOrThrow(SharedMemory::Create(2 * kPage));
  std::optional<AsyncRunner> runner_;
  std::optional<Task> task_;
};

// The only worker is held, so nothing can queue a kernel or copy a result.
TEST_F(OpenClInPlace, AFenceStartsTheDeviceWithNoWorker) {
  std::promise<void> held;
  std::promise<void> freed;
  Task blocker = NewTask(*runner_, Vector(4));
  ASSERT_OK(blocker.SetCallback([&](const Status&) {
    held.set_value();
    freed.get_future().wait();
  }));
  ASSERT_OK(blocker.Submit());
  held.get_future().wait();

  const Fence gate = Gate(*task_);
  const Fence done = ValueOrThrow(task_->CreateOutputFence());
  EXPECT_TRUE(IsOk(task_->Submit()));
  x() = 3;
  EXPECT_TRUE(IsOk(gate.Signal()));
  for (int waits = 0; y() == 0 && waits < 60'000; ++waits) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  EXPECT_EQ(float{y()}, 12);
  freed.set_value();
  ASSERT_OK(task_->Wait());
  EXPECT_TRUE(IsSignalled(done));
  EXPECT_EQ(Values(task_->output(0))[0], 12);
}

TEST_F(OpenClInPlace, ACancelledRunWritesNothingAndHoldsUpNoOther) {
  x() = 3;
  const Fence never = Gate(*task_);
  ASSERT_OK(task_->Submit());
  Task other = NewTask(*runner_, Vector(4, 2));
  ASSERT_OK(other.Run());
  task_->Cancel();
  EXPECT_EQ(task_->Wait().code(), StatusCode::kCancelled);
  EXPECT_EQ(float{y()}, 0);

  const Fence gate = Gate(*task_);
  ASSERT_OK(task_->Submit());
  ASSERT_OK(gate.Signal());
  ASSERT_OK(task_->Wait());
  EXPECT_EQ(float{y()}, 12);
}

// The consumer waits in the device's queue while the producer writes its input.
TEST_F(OpenClInPlace, TasksChainThroughABufferAndAFence) {
  const SharedMemory source = ValueOrThrow(SharedMemory::Create(kPage));
  reinterpret_cast<float*>(source.bytes().data())[0] = 2;
  Task producer = NewTask(*runner_);
  ASSERT_OK(
      producer.BindInput(0, ValueOrThrow(runner_->RegisterBuffer(Buffer::Host(source.bytes())))));
  ASSERT_OK(producer.BindOutput(
      0, ValueOrThrow(runner_->RegisterBuffer(Buffer::Host(memory_.bytes().first(kPage))))));
  ASSERT_OK(task_->AddInputFence(ValueOrThrow(producer.CreateOutputFence())));
  ASSERT_OK(task_->Submit());
  ASSERT_OK(producer.Submit());
  ASSERT_OK(task_->Wait());
  EXPECT_EQ(float{y()}, 42);
}

}  // namespace
}  // namespace twite
