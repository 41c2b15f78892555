#include <fcntl.h>
#include <unistd.h>

#include "async/backends.h"
#include "async/buffers.h"
#include "twite/kernel.h"

namespace twite {
namespace {

using Vector = std::vector<float>;
constexpr size_t kPage = 4096;  // Aligned and padded enough for any back end.

TEST(Attributes, MergeByTheRuleOfEachField) {
  const Reconciliation result =
      Merge({.buffer_type = "a", .alignment = 4, .padding = 6, .offset = 1, .size = 9},
            {.buffer_type = "b", .alignment = 6, .padding = 4, .size = 5, .host_cached = true});
  EXPECT_EQ(ToString(result.merged),
            "{alignment: 12, padding: 12, offset: 1, size: 9, host_cached: true}");
  EXPECT_EQ(ToString(result.conflict), "{buffer_type: \"b\"}");
  EXPECT_FALSE(result.ok());
  EXPECT_TRUE(Merge({.offset = 2}, {.offset = 2}).ok());
  EXPECT_FALSE(Merge({.offset = 2}, {.offset = 3}).ok());
  EXPECT_FALSE(Merge({.host_coherent = true}, {.host_coherent = false}).ok());
  EXPECT_FALSE(Merge({.alignment = 0}, {.alignment = 4}).ok());
  EXPECT_FALSE(Merge({.alignment = SIZE_MAX}, {.alignment = 2}).ok());
}

TEST(Attributes, CoverByTheRuleOfEachField) {
  EXPECT_TRUE(Covers({.alignment = 16, .padding = 9, .offset = 3, .size = 8},
                     {.alignment = 8, .padding = 8, .size = 8}));
  EXPECT_EQ(ToString(Uncovered({.alignment = 12, .padding = 4, .size = 7},
                               {.fence_type = "f", .alignment = 8, .padding = 8, .size = 8})),
            "{fence_type: \"f\", alignment: 8, padding: 8, size: 8}");
  EXPECT_FALSE(Covers({.alignment = 8}, {.alignment = 0}));
}

TEST(BufferImports, LastExactlyAsLongAsTheRegistration) {
  struct Device : backends::BufferImporter {
    backends::BufferNeeds needs() const override { return {.buffer_types = {kHostMemory}}; }
    std::shared_ptr<void> Import(const backends::RegisteredMemory& memory) override {
      if (memory.offset == 1) Unsupported("odd offset");
      const std::string name = Format("{}+{}", memory.pool ? "slice" : "pool", memory.offset);
      return {this, [this, name](void*) { dropped += name + " "; }};
    }
    std::string dropped;
  };
  const auto device = std::make_shared<Device>();
  async::BufferTable table(device);
  std::byte memory[16];
  EXPECT_TRUE(
      Mentions(Catch([&] { table.Register(Buffer::Memfd(0), {}); }), "takes \"host_memory\""));
  const BufferHandle pool = table.Register(Buffer::Host(memory), {});
  EXPECT_TRUE(Mentions(Catch([&] { table.Slice(pool, 1, 4); }), "odd offset"));
  table.Unregister(table.Slice(pool, 4, 4));
  EXPECT_EQ(device->dropped, "slice+4 ");
  table.Slice(pool, 8, 4);
  table.Clear();
  EXPECT_EQ(device->dropped, "slice+4 slice+8 pool+0 ");
}

TWITE_ON_EACH_BACKEND(Buffers);

std::span<float> FloatsAt(const SharedMemory& memory, size_t offset) {
  return {reinterpret_cast<float*>(memory.bytes().data() + offset), 4};
}

TEST_P(Buffers, OfEveryTypeAreUsedInPlace) {
  AsyncRunner runner = MakeRunner(Polynomial());
  for (const std::string& type : runner.buffer_types()) {
    // A memfd stands in for a dma-buf, which needs a device.
    const SharedMemory memory = ValueOrThrow(SharedMemory::Create(3 * kPage));
    const BufferHandle pool = ValueOrThrow(
        runner.RegisterBuffer({type, memory.bytes(), memory.descriptor()}, {.offset = kPage}));
    const BufferHandle x = ValueOrThrow(runner.RegisterSlice(pool, 0, kPage));
    const BufferHandle y = ValueOrThrow(runner.RegisterSlice(pool, kPage, kPage));
    Task task = NewTask(runner);
    ASSERT_OK(task.BindInput(0, x));
    ASSERT_OK(task.BindOutput(0, y));
    const Fence gate = Gate(task);
    ASSERT_OK(task.Submit());
    std::ranges::copy(Vector{1, 2, 3, 4}, FloatsAt(memory, kPage).begin());  // After Submit.
    EXPECT_TRUE(Mentions(runner.UnregisterBuffer(x), "in use by a task in flight"));
    ASSERT_OK(gate.Signal());
    ASSERT_OK(task.Wait());
    EXPECT_TRUE(std::ranges::equal(FloatsAt(memory, 2 * kPage), Vector{2, 6, 12, 20})) << type;
    EXPECT_EQ(FloatsAt(memory, 2 * kPage + 16)[0], 0);

    EXPECT_TRUE(Mentions(runner.UnregisterBuffer(pool), "still has slices"));
    for (const BufferHandle handle : {x, y, pool}) ASSERT_OK(runner.UnregisterBuffer(handle));
    EXPECT_TRUE(Mentions(task.Submit(), "it has been unregistered"));
  }
}

TEST_P(Buffers, AreWhatTheKernelsSee) {
  static void* seen[2];
  static constexpr kit::Kernel kWitness = {"Witness", nullptr,
                                           [](kit::Context& context) {
                                             return context.SetOutputShape(
                                                 0, context.input(0)->rank, context.input(0)->dims);
                                           },
                                           [](kit::Context& context) {
                                             seen[0] = context.input(0)->data;
                                             seen[1] = context.output(0)->data;
                                             return kit::Status::kOk;
                                           }};
  TestSubgraph graph;
  graph.outputs = {graph.Custom("Witness", {graph.Input(Floats({4}))}, Floats({4}))};
  AsyncRunner runner = ValueOrThrow(AsyncRunner::Create(
      MakeModel({.subgraphs = {graph}}, {.kernels = {{&kWitness}}}), Options()));
  const SharedMemory memory = ValueOrThrow(SharedMemory::Create(2 * kPage));
  const BufferHandle pool = ValueOrThrow(runner.RegisterBuffer(Buffer::Host(memory.bytes())));
  Task task = NewTask(runner);
  ASSERT_OK(task.BindInput(0, ValueOrThrow(runner.RegisterSlice(pool, kPage, kPage))));
  ASSERT_OK(task.BindOutput(0, pool));
  ASSERT_OK(task.Run());
  EXPECT_EQ(seen[0], memory.bytes().data() + kPage);
  EXPECT_EQ(seen[1], memory.bytes().data());
}

TEST_P(Buffers, AreCheckedWhenRegistered) {
  AsyncRunner runner = MakeRunner(Polynomial());
  const SharedMemory memory = ValueOrThrow(SharedMemory::Create(kPage));
  const Buffer buffer = Buffer::Memfd(memory.descriptor());
  const auto refusal = [&](const Buffer& given, const Attributes& attributes = {}) {
    return runner.RegisterBuffer(given, attributes).status();
  };
  EXPECT_TRUE(Mentions(refusal({"ahardware_buffer_blob"}), "takes no buffer of type"));
  EXPECT_TRUE(Mentions(refusal(Buffer::Host({})), "null"));
  EXPECT_TRUE(Mentions(refusal(Buffer::Memfd(-1)), "descriptor -1"));
  EXPECT_TRUE(Mentions(refusal(Buffer::Memfd(NewFence().descriptor())), "no memory to map"));
  EXPECT_TRUE(Mentions(refusal(buffer, {.size = kPage + 1}), "outside the memory, which has 4096"));
  EXPECT_TRUE(Mentions(refusal(buffer, {.buffer_type = kDmaBuf}), "conflict"));
  EXPECT_TRUE(Mentions(refusal(buffer, {.alignment = 64, .offset = 4}), "not aligned to 64"));
  EXPECT_TRUE(Mentions(refusal(buffer, {.alignment = 0}), "at least 1"));

  const BufferHandle pool = ValueOrThrow(runner.RegisterBuffer(buffer, {.host_cached = true}));
  for (const auto& [offset, size] :
       {std::pair<size_t, size_t>{kPage, 1}, {1, kPage}, {SIZE_MAX, 2}, {2, SIZE_MAX}}) {
    EXPECT_TRUE(Mentions(runner.RegisterSlice(pool, offset, size).status(), "outside the pool"));
  }
  const BufferHandle slice = ValueOrThrow(runner.RegisterSlice(pool, 0, kPage));
  EXPECT_TRUE(Mentions(runner.RegisterSlice(slice, 0, 4).status(), "itself a slice"));

  EXPECT_EQ(ToString(ValueOrThrow(runner.GetBufferAttributes(pool))),
            "{buffer_type: \"memfd\", offset: 0, size: 4096, host_cached: true}");
  ASSERT_OK(runner.SetBufferAttributes(pool, {.host_coherent = false}));
  EXPECT_TRUE(Mentions(runner.SetBufferAttributes(pool, {.size = 8}), "conflict"));
  EXPECT_EQ(ToString(ValueOrThrow(runner.GetBufferAttributes(pool))),
            "{buffer_type: \"memfd\", offset: 0, size: 4096, host_coherent: false}");

  const auto unknown = static_cast<BufferHandle>(77);
  for (const Status& status :
       {runner.UnregisterBuffer(unknown), runner.RegisterSlice(unknown, 0, 4).status(),
        runner.GetBufferAttributes(unknown).status(), NewTask(runner).BindInput(0, unknown)}) {
    EXPECT_TRUE(Mentions(status, "buffer 77 is unknown"));
  }
}

TEST_P(Buffers, AreCheckedAgainstTheirTensors) {
  AsyncRunner runner = MakeRunner(Polynomial());
  const SharedMemory memory = ValueOrThrow(SharedMemory::Create(2 * kPage));
  const std::span<std::byte> bytes = memory.bytes();
  const BufferHandle pool = ValueOrThrow(runner.RegisterBuffer(Buffer::Host(bytes)));
  Task task = NewTask(runner);
  EXPECT_TRUE(Mentions(task.BindOutput(1, pool), "there is no output 1; the model has 1"));

  ASSERT_OK(task.BindInput(0, ValueOrThrow(runner.RegisterSlice(pool, 0, 12))));
  EXPECT_TRUE(Mentions(task.Submit(), "input \"x\": it is float32[4], which needs"));
  ASSERT_OK(task.BindInput(0, ValueOrThrow(runner.RegisterSlice(pool, 2, kPage))));
  EXPECT_TRUE(Mentions(task.Submit(), "must be aligned"));
  ASSERT_OK(task.BindInput(0, bytes.subspan(1)));
  EXPECT_TRUE(Mentions(task.Submit(), "must be aligned to 4 bytes"));

  ASSERT_OK(task.BindInput(0, bytes.subspan(16)));
  ASSERT_OK(task.BindOutput(0, bytes.first(15)));
  EXPECT_TRUE(Mentions(task.Submit(), "output \"y\": it is float32[4], which needs 16 bytes"));
  for (const size_t offset : {4, 16, 28}) {
    ASSERT_OK(task.BindOutput(0, bytes.subspan(offset)));
    EXPECT_TRUE(Mentions(task.Run(), "overlaps")) << offset;
  }
  for (const size_t offset : {0, 32}) {
    ASSERT_OK(task.BindOutput(0, bytes.subspan(offset)));
    ASSERT_OK(task.Run());
  }

  const Fence file(open(Format("/proc/self/fd/{}", memory.descriptor()).c_str(), O_RDONLY));
  const BufferHandle constant =
      ValueOrThrow(runner.RegisterBuffer(Buffer::Memfd(file.descriptor())));
  ASSERT_OK(task.BindInput(0, constant));
  ASSERT_OK(task.Run());
  ASSERT_OK(task.BindOutput(0, constant));
  EXPECT_TRUE(Mentions(task.Submit(), "read-only"));
}

TEST_P(Buffers, AreHeldToReconciledAttributes) {
  AsyncRunner runner = MakeRunner(Polynomial());
  const auto reconcile = [&](const Attributes& wanted) {
    return ValueOrThrow(runner.Reconcile(Direction::kOutput, 0, wanted));
  };
  const Reconciliation foreign = reconcile({.buffer_type = "gl_texture", .fence_type = "egl_sync"});
  EXPECT_EQ(foreign.conflict, (Attributes{.buffer_type = runner.buffer_types()[0],
                                          .fence_type = runner.fence_types()[0]}));
  EXPECT_FALSE(reconcile({.padding = 0}).ok());
  EXPECT_GE(reconcile({}).merged.size, 16);

  const Attributes wanted = {.buffer_type = kMemfd, .alignment = kPage, .padding = kPage};
  const Reconciliation agreed = reconcile(wanted);
  ASSERT_TRUE(agreed.ok());
  EXPECT_EQ(ToString(agreed.merged),
            "{buffer_type: \"memfd\", alignment: 4096, padding: 4096, size: 4096}");
  EXPECT_TRUE(Mentions(runner.SetAttributes(Direction::kOutput, 0, wanted), "needs, {size: 4096}"));
  EXPECT_TRUE(Mentions(runner.SetAttributes(Direction::kInput, 0, {.fence_type = "egl_sync"}),
                       "input \"x\": the back end takes no fence of type \"egl_sync\""));
  ASSERT_OK(runner.SetAttributes(Direction::kOutput, 0, agreed.merged));
  EXPECT_EQ(ValueOrThrow(runner.GetAttributes(Direction::kOutput, 0)), agreed.merged);

  const SharedMemory memory = ValueOrThrow(SharedMemory::Create(2 * kPage));
  Task task = NewTask(runner, Vector(4));
  const auto run = [&](const Buffer& buffer, const Attributes& part) {
    ThrowIfFailed(task.BindOutput(0, ValueOrThrow(runner.RegisterBuffer(buffer, part))));
    return task.Run();
  };
  const Buffer memfd = Buffer::Memfd(memory.descriptor());
  EXPECT_TRUE(Mentions(run(Buffer::Host(memory.bytes()), {}), "its attributes ask for"));
  EXPECT_TRUE(Mentions(run(memfd, {.size = 1024}), "its attributes ask for"));
  EXPECT_TRUE(Mentions(run(memfd, {.offset = 1024}), "aligned to 4096"));
  ASSERT_OK(run(memfd, {.offset = kPage}));
}

}  // namespace
}  // namespace twite
