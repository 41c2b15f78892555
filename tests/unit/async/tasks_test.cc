#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <random>
#include <thread>

#include "async/backends.h"
#include "support/shared_files.h"
#include "tflite/strings.h"

namespace twite {
namespace {

using namespace std::chrono_literals;
using Vector = std::vector<float>;
using IntVector = std::vector<int32_t>;

TWITE_ON_EACH_BACKEND(Tasks);

TEST_P(Tasks, EqualSynchronousRunsOnRealModels) {
  for (const char* name : {"kws_ds_cnn_int8", "ic_resnet8_fp32", "mnist_lstm_fp32"}) {
    const std::string path = std::string("models/") + name + ".tflite";
    TWITE_NEED_SHARED(path);
    const Model model = ValueOrThrow(Model::Load(SharedPath(path)));
    Instance instance = ValueOrThrow(Instance::Create(model, GetParam().options));
    AsyncRunner runner = ValueOrThrow(AsyncRunner::Create(model, Options()));
    std::mt19937 random(1);
    std::vector<Task> tasks;
    std::vector<std::vector<uint8_t>> expected;
    for (int i = 0; i < 6; ++i) {
      const TensorView input = instance.input(0);
      if (input.info->element == DataType::kFloat32) {
        for (float& value : input.as<float>()) value = static_cast<float>(random() % 256) / 64;
      } else {
        for (std::byte& value : input.bytes) value = static_cast<std::byte>(random());
      }
      ASSERT_OK(instance.Run());
      expected.push_back(Values<uint8_t>(instance.output(0)));
      ASSERT_OK(tasks.emplace_back(NewTask(runner)).SetInput(0, input.bytes));
    }
    for (Task& task : tasks) ASSERT_OK(task.Submit());
    for (size_t i = 0; i < tasks.size(); ++i) {
      ASSERT_OK(tasks[i].Wait());
      EXPECT_EQ(Values<uint8_t>(tasks[i].output(0)), expected[i]) << name << " " << i;
    }
  }
}

TEST_P(Tasks, HaveShapesOfTheirOwn) {
  AsyncRunner runner = MakeRunner(Polynomial());
  Task four = NewTask(runner, Vector{1, 2, 3, 4});
  ASSERT_OK(runner.Resize(0, {2}));
  Task two = NewTask(runner, Vector{5, 6});
  EXPECT_EQ(ToString(ValueOrThrow(runner.Describe(Direction::kOutput, 0))), "float32[2]");
  Task none = NewTask(runner);
  ASSERT_OK(none.Resize(0, {3, 0}));
  EXPECT_TRUE(Mentions(none.Resize(0, {-1}), "input \"x\""));
  for (int round = 0; round < 2; ++round) {
    for (Task* task : {&four, &two, &none}) ASSERT_OK(task->Submit());
    for (Task* task : {&four, &two, &none}) ASSERT_OK(task->Wait());
    EXPECT_EQ(Values(four.output(0)), (Vector{2, 6, 12, 20}));
    EXPECT_EQ(Values(two.output(0)), (Vector{30, 42}));
    EXPECT_EQ(none.output(0).info->shape, (Shape{3, 0}));
  }
}

TEST_P(Tasks, GiveOutputsWhoseShapeDependsOnTheData) {
  TestSubgraph graph;
  const int x = graph.Input(Ints({1}));
  graph.outputs = {graph.Op(Builtin::FILL, {x, graph.Constant<float>(Floats({}), {7})}, Floats({})),
                   graph.Op(Builtin::WHERE, {x}, {DataType::kInt64, {1, 1}})};
  AsyncRunner runner = MakeRunner({.subgraphs = {graph}});
  EXPECT_FALSE(ValueOrThrow(runner.IsOrdered()));
  Task task = NewTask(runner, IntVector{3});
  ASSERT_OK(task.Run());
  EXPECT_EQ(Values(task.output(0)), (Vector{7, 7, 7}));
  EXPECT_EQ(task.output(1).info->shape, (Shape{1, 1}));

  Vector room(2);
  ASSERT_OK(task.BindOutput(0, std::as_writable_bytes(std::span(room))));
  EXPECT_TRUE(Mentions(task.Run(), "float32[3], which needs 12 bytes, but its memory has 8"));
  EXPECT_TRUE(task.output(0).bytes.empty());
  for (const int32_t count : {0, 1}) {
    ASSERT_OK(task.SetInput(0, std::as_bytes(std::span(&count, 1))));
    ASSERT_OK(task.Run());
    EXPECT_EQ(room, (Vector{7.f * count, 0}));
    EXPECT_EQ(task.output(1).info->shape, (Shape{count, 1}));
  }
}

TEST_P(Tasks, TakeAndGiveStrings) {
  TestSubgraph graph;
  const int words = graph.Input({DataType::kString, {2}});
  graph.outputs = {graph.Op(Builtin::GATHER, {words, graph.Constant<int32_t>(Ints({3}), {1, 0, 1})},
                            {DataType::kString, {3}})};
  AsyncRunner runner = MakeRunner({.subgraphs = {graph}});
  using Words = std::vector<std::string_view>;
  Task task = NewTask(runner);
  EXPECT_TRUE(Mentions(task.SetStrings(0, Words{"a"}), "but got 1 strings"));
  ASSERT_OK(task.SetStrings(0, Words{"twite", "linnet"}));
  ASSERT_OK(task.Run());
  EXPECT_EQ(ValueOrThrow(task.Strings(0)), (Words{"linnet", "twite", "linnet"}));

  const SharedBytes packed = tflite::EncodeStrings(Words{"", "b"});
  std::vector<std::byte> room(64);
  ASSERT_OK(task.BindInput(0, packed.span()));
  ASSERT_OK(task.BindOutput(0, room));
  ASSERT_OK(task.Run());
  EXPECT_EQ(tflite::DecodeStrings(room), (Words{"b", "", "b"}));
  ASSERT_OK(task.BindInput(0, packed.span().first(9)));
  EXPECT_TRUE(Mentions(task.Run(), "too short for its 2 strings"));
}

TEST_P(Tasks, WithStateRunInOrderAcrossSignatures) {
  const Model model = MakeModel(Doubler());
  Instance instance = ValueOrThrow(Instance::Create(model, Options("step").instance));
  Call(instance, {1});
  AsyncOptions options = Options("step");
  options.share_state_with = &instance;
  AsyncRunner step = ValueOrThrow(AsyncRunner::Create(model, options));
  AsyncRunner get = ValueOrThrow(step.CreateSibling(Options("get")));
  EXPECT_TRUE(ValueOrThrow(get.IsOrdered()));

  std::vector<Task> tasks;
  for (const float x : {0, 100, 1}) tasks.push_back(NewTask(step, Vector{x}));
  tasks.insert(tasks.begin() + 2, NewTask(get));
  const Fence gate = Gate(tasks[0]);
  for (Task& task : tasks) ASSERT_OK(task.Submit());
  EXPECT_FALSE(tasks[3].WaitFor(2ms));
  tasks[1].Cancel();
  ASSERT_OK(gate.Signal());
  ASSERT_OK(tasks[3].Wait());
  ASSERT_OK(tasks[2].Wait());
  EXPECT_EQ(Values(tasks[2].output(0)), Vector{2});
  EXPECT_EQ(Values(tasks[3].output(0)), Vector{5});
  EXPECT_EQ(Call(instance, {0}), Vector{10});

  ASSERT_OK(get.ResetState());
  get = MakeRunner(Polynomial());  // The other sibling goes on.
  ASSERT_OK(tasks[3].Run());
  EXPECT_EQ(Values(tasks[3].output(0)), Vector{1});
  EXPECT_TRUE(
      Mentions(AsyncRunner::Create(MakeModel(Doubler()), options).status(), "another model"));
}

TEST_P(Tasks, WaitForFencesWithoutHoldingAWorker) {
  AsyncOptions options = Options();
  options.max_running = 1;
  AsyncRunner runner = ValueOrThrow(AsyncRunner::Create(MakeModel(Polynomial(1)), options));
  Vector middle(1);
  Task first = NewTask(runner, Vector{1});
  Task second = NewTask(runner);
  ASSERT_OK(first.BindOutput(0, std::as_writable_bytes(std::span(middle))));
  ASSERT_OK(second.BindInput(0, std::as_bytes(std::span(middle))));
  const Fence gates[] = {Gate(first), Gate(first)};
  ASSERT_OK(second.AddInputFence(ValueOrThrow(first.CreateOutputFence())));
  const Fence done = ValueOrThrow(second.CreateOutputFence());
  ASSERT_OK(second.Submit());
  ASSERT_OK(first.Submit());

  Task unrelated = NewTask(runner, Vector{3});
  ASSERT_OK(unrelated.Submit());
  ASSERT_OK(unrelated.WaitFor(std::chrono::nanoseconds::max()).value());
  ASSERT_OK(gates[1].Signal());
  EXPECT_FALSE(first.WaitFor(2ms));
  EXPECT_FALSE(IsSignalled(done));
  ASSERT_OK(gates[0].Signal());
  ASSERT_OK(done.Wait());
  ASSERT_OK(second.Wait());
  EXPECT_EQ(Values(second.output(0)), Vector{6});
}

TEST_P(Tasks, SignalTheirFencesHoweverTheyEnd) {
  TestSubgraph graph;
  graph.outputs = {graph.Op(Builtin::GATHER,
                            {graph.Constant<float>(Floats({2}), {1, 2}), graph.Input(Ints({1}))},
                            Floats({1}))};
  AsyncRunner runner = MakeRunner({.subgraphs = {graph}});

  Task task = NewTask(runner);
  Fence done = ValueOrThrow(task.CreateOutputFence());
  EXPECT_TRUE(Mentions(task.Submit(), "nothing is bound"));
  EXPECT_TRUE(IsSignalled(done));
  EXPECT_TRUE(Mentions(task.Wait(), "nothing is bound"));

  task = NewTask(runner, IntVector{9});
  done = ValueOrThrow(task.CreateOutputFence());
  EXPECT_EQ(task.Run().code(), StatusCode::kRunFailed);
  EXPECT_TRUE(IsSignalled(done));

  task = NewTask(runner, IntVector{1});
  const Fence gate = Gate(task);
  done = ValueOrThrow(task.CreateOutputFence());
  ASSERT_OK(task.Submit());
  task.Cancel();
  EXPECT_TRUE(IsSignalled(done));
  EXPECT_EQ(task.Wait().code(), StatusCode::kCancelled);

  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  ASSERT_OK(task.AddInputFence(Fence(ends[0])));
  done = ValueOrThrow(task.CreateOutputFence());
  ASSERT_OK(task.Submit());
  close(ends[1]);
  EXPECT_TRUE(Mentions(task.Wait(), "closed without being signalled"));
  EXPECT_TRUE(IsSignalled(done));

  ASSERT_OK(task.Run());
  EXPECT_EQ(Values(task.output(0)), Vector{2});
  done = ValueOrThrow(task.CreateOutputFence());
  ASSERT_OK(task.Finish());
  EXPECT_TRUE(IsSignalled(done));
  EXPECT_TRUE(Mentions(task.Submit(), "finished"));
}

TEST_P(Tasks, InFlightRefuseChangesAndASecondSubmission) {
  AsyncRunner runner = MakeRunner(Polynomial(1));
  Task task = NewTask(runner, Vector{2});
  const Fence gate = Gate(task);
  const Fence done = ValueOrThrow(task.CreateOutputFence());
  ASSERT_OK(task.Submit());
  for (const Status& status :
       {task.Submit(), task.Run(), task.Resize(0, {2}), task.BindInput(0, BufferHandle::kNone),
        task.SetCallback({}), task.AddInputFence(NewFence()), task.CreateOutputFence().status()}) {
    EXPECT_TRUE(Mentions(status, "in flight"));
  }
  EXPECT_FALSE(IsSignalled(done));
  ASSERT_OK(gate.Signal());
  ASSERT_OK(task.Wait());
  EXPECT_EQ(Values(task.output(0)), Vector{6});
}

TEST_P(Tasks, RunAtOnceAndCanBeCancelledInALoop) {
  AsyncRunner runner = MakeRunner(EndlessUnlessZero());
  Task endless = NewTask(runner, IntVector{1});
  Task quick = NewTask(runner, IntVector{0});
  for (int round = 0; round < 20; ++round) {
    ASSERT_OK(endless.Submit());
    if (round % 10 == 0) {
      ASSERT_OK(quick.Run());
      EXPECT_FALSE(endless.WaitFor(1ms));
    }
    endless.Cancel();
    EXPECT_EQ(endless.Wait().code(), StatusCode::kCancelled);
  }
}

TEST_P(Tasks, OutliveARunnerThatIsDestroyedWhileTheyAreInFlight) {
  std::optional<AsyncRunner> runner = MakeRunner(EndlessUnlessZero());
  Task done = NewTask(*runner, IntVector{0});
  ASSERT_OK(done.Run());
  std::vector<Task> tasks;
  std::vector<Fence> fences;
  std::atomic<int> callbacks = 0;
  for (int i = 0; i < 6; ++i) {
    Task& task = tasks.emplace_back(NewTask(*runner, IntVector{1}));
    if (i == 0) Gate(task);
    fences.push_back(ValueOrThrow(task.CreateOutputFence()));
    ASSERT_OK(task.SetCallback([&](const Status&) { ++callbacks; }));
    ASSERT_OK(task.Submit());
  }
  EXPECT_FALSE(tasks[1].WaitFor(1ms));
  runner.reset();
  EXPECT_EQ(callbacks, 6);
  for (const Fence& fence : fences) EXPECT_TRUE(IsSignalled(fence));
  for (Task& task : tasks) EXPECT_EQ(task.Wait().code(), StatusCode::kCancelled);
  EXPECT_EQ(Values<int32_t>(done.output(0)), IntVector{0});
  EXPECT_TRUE(Mentions(done.Submit(), "runner has been destroyed"));
}

TEST_P(Tasks, StartWithoutAWaitAfterManyThatHadOneAtOnce) {
  AsyncRunner runner = MakeRunner(Polynomial(1));
  Task task = NewTask(runner, Vector{1});
  for (int round = 0; round < 5; ++round) {
    for (int i = 0; i < 200; ++i) {
      const Status submitted = task.Submit();
      const Status waited = task.Wait();
      ASSERT_TRUE(submitted.ok() && waited.ok());
    }
    ASSERT_OK(task.Submit());
    while (!task.SetCallback({}).ok()) std::this_thread::sleep_for(100us);  // Fails in flight.
    EXPECT_EQ(Values(task.output(0)), Vector{2});
  }
}

TEST_P(Tasks, MayBeSubmittedAgainByTheirCallback) {
  AsyncRunner runner = MakeRunner(Polynomial(1));
  Task task = NewTask(runner, Vector{1});
  Vector seen;
  ASSERT_OK(task.SetCallback([&](const Status&) {
    seen.push_back(Values(task.output(0)).at(0));
    if (seen.size() == 4) return;
    ASSERT_OK(task.SetInput(0, task.output(0).bytes));
    ASSERT_OK(task.Submit());
  }));
  ASSERT_OK(task.Run());
  EXPECT_EQ(seen, (Vector{2, 6, 42, 1806}));
}

TEST_P(Tasks, MayBeDestroyedWithTheirRunnerByTheirCallback) {
  std::optional<AsyncRunner> runner = MakeRunner(Polynomial(1));
  std::optional<Task> task = NewTask(*runner, Vector{1});
  std::atomic<bool> submitted = false;
  std::atomic<bool> destroyed = false;
  const Fence gate = Gate(*task);
  ASSERT_OK(task->SetCallback([&](const Status&) {
    while (!submitted) std::this_thread::yield();
    task.reset();
    runner.reset();
    destroyed = true;
  }));
  ASSERT_OK(task->Submit());
  submitted = true;
  ASSERT_OK(gate.Signal());
  while (!destroyed) std::this_thread::sleep_for(1ms);
}

TEST_P(Tasks, FailClearlyInAForkedChild) {
  std::optional<AsyncRunner> runner = MakeRunner(Polynomial(1));
  std::optional<Task> task = NewTask(*runner, Vector{1});
  ASSERT_OK(task->Run());
  const pid_t child = fork();
  if (child == 0) {
    const bool clear = Mentions(task->Submit(), "before a fork") &&
                       Mentions(runner->CreateTask().status(), "before a fork");
    task.reset();
    runner.reset();
    _exit(clear ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  ASSERT_OK(task->Run());
}

// One thread's share: it waits in every way, gates and cancels at random, and checks each result.
void Hammer(AsyncRunner& runner, int seed, int count) {
  constexpr int kSlots = 4;
  constexpr size_t kStride = 4096;
  std::mt19937 random(seed);
  const SharedMemory memory = ValueOrThrow(SharedMemory::Create(kSlots * kStride));
  const BufferHandle pool = ValueOrThrow(runner.RegisterBuffer(Buffer::Memfd(memory.descriptor())));
  std::atomic<int> callbacks = 0;
  for (int first = 0; first < count; first += kSlots) {
    struct {
      std::optional<Task> task;
      BufferHandle slice;
      float x;
      Fence gate, done;
      bool cancelled;
    } slots[kSlots];
    for (int i = 0; i < kSlots; ++i) {
      auto& slot = slots[i];
      slot.x = static_cast<float>(random() % 1000);
      slot.slice = ValueOrThrow(runner.RegisterSlice(pool, i * kStride, kStride));
      Task& task = slot.task.emplace(NewTask(runner, Vector(4, slot.x)));
      ASSERT_OK(task.BindOutput(0, slot.slice));
      ASSERT_OK(task.SetCallback([&](const Status&) { ++callbacks; }));
      if (random() % 3 == 0) slot.gate = Gate(task);
      if (random() % 3 == 0) slot.done = ValueOrThrow(task.CreateOutputFence());
      ASSERT_OK(task.Submit());
    }
    for (auto& slot : slots) {
      slot.cancelled = random() % 4 == 0;
      if (random() % 4 == 0) slot.task->WaitFor(std::chrono::microseconds(random() % 20));
      if (!slot.cancelled || random() % 2 == 0) {
        ASSERT_OK(slot.gate.Signal());
      }
      if (slot.cancelled) slot.task->Cancel();
    }
    for (auto& slot : slots) {
      if (random() % 2 == 0) {
        ASSERT_OK(slot.done.Wait());
      }
      const Status status = random() % 2 == 0 ? slot.task->Wait() : slot.task->WaitFor(1h).value();
      if (!slot.cancelled || status.code() != StatusCode::kCancelled) {
        ASSERT_OK(status);
        ASSERT_EQ(Values(slot.task->output(0)), Vector(4, slot.x * slot.x + slot.x));
      }
      ASSERT_TRUE(IsSignalled(slot.done));
      ASSERT_OK(runner.UnregisterBuffer(slot.slice));
    }
    ASSERT_EQ(callbacks, first + kSlots);
  }
  ASSERT_OK(runner.UnregisterBuffer(pool));
}

// `make verify` sets TWITE_STRESS_TASKS, and runs this under ThreadSanitizer.
TEST_P(Tasks, FromFourThreadsSurviveRandomWaitsAndCancellations) {
  const char* setting = std::getenv("TWITE_STRESS_TASKS");
  const int count = setting != nullptr ? std::atoi(setting) : 2000;
  AsyncRunner runner = MakeRunner(Polynomial());
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int seed = 0; seed < 4; ++seed) {
    threads.emplace_back([&runner, seed, count] { Hammer(runner, seed, count / 4); });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace
}  // namespace twite
