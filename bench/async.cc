// What running a model as a task costs, and what two tasks in flight gain. Prints a Markdown table.
//
//   twite_async_bench [model.tflite ...]
//
// Two models are built in: a negation of 4 floats, which is all overhead, and one of 4 MiB, where
// a copy of the input or output would cost as much as the run. The ways of running take turns, and
// each figure is a median.

#include "twite/async.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <functional>
#include <future>
#include <vector>

#include "base/error.h"
#include "tflite/writer.h"

namespace twite {
namespace {

using Clock = std::chrono::steady_clock;
constexpr int kRounds = 9;
constexpr std::chrono::milliseconds kRoundTime{20};

Model Negation(int32_t count) {
  tflite::Subgraph graph;
  graph.tensors.resize(2);
  for (tflite::Tensor& tensor : graph.tensors) tensor.shape = {count};
  graph.operators = {{.code = tflite::Builtin::NEG, .inputs = {0}, .outputs = {1}}};
  graph.inputs = {0};
  graph.outputs = {1};
  const auto bytes = std::make_shared<SharedBytes>(tflite::Write({.subgraphs = {graph}}));
  return ValueOrThrow(Model::FromBytes(bytes->span(), bytes));
}

// A task whose inputs and outputs are registered memfds.
struct BoundTask {
  explicit BoundTask(AsyncRunner& runner) : task(ValueOrThrow(runner.CreateTask())) {
    const auto share = [&](Direction direction, int position) {
      const Attributes needs = ValueOrThrow(runner.Reconcile(direction, position, {})).merged;
      if (!needs.size) return BufferHandle::kNone;
      memory.push_back(ValueOrThrow(SharedMemory::Create(std::max<size_t>(*needs.size, 1))));
      return ValueOrThrow(runner.RegisterBuffer(Buffer::Memfd(memory.back().descriptor())));
    };
    for (int i = 0; i < runner.input_count(); ++i) {
      ThrowIfFailed(task.BindInput(i, share(Direction::kInput, i)));
    }
    for (int i = 0; i < runner.output_count(); ++i) {
      ThrowIfFailed(task.BindOutput(i, share(Direction::kOutput, i)));
    }
  }

  std::vector<SharedMemory> memory;
  Task task;
};

// Microseconds for each call.
double Time(const std::function<void()>& call) {
  call();
  int64_t calls = 0;
  const Clock::time_point start = Clock::now();
  for (int64_t batch = 1; Clock::now() - start < kRoundTime; batch += batch / 4 + 1) {
    for (int64_t i = 0; i < batch; ++i) call();
    calls += batch;
  }
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count() / calls;
}

// The most that two cores can give: calls each microsecond on two threads that share nothing.
double RateOfTwoThreads(Instance& first, Instance& second) {
  const auto rate = [](Instance& instance) {
    return 1 / Time([&] { ThrowIfFailed(instance.Run()); });
  };
  std::future<double> other = std::async(std::launch::async, rate, std::ref(second));
  const double own = rate(first);
  return own + other.get();
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// How many microseconds longer `call` takes than `base`. They alternate, so that both see the same
// clock speed and neighbours, and each runs once untimed to warm the caches.
double Excess(const std::function<void()>& call, const std::function<void()>& base) {
  const auto once = [](const std::function<void()>& body) {
    body();
    const Clock::time_point start = Clock::now();
    body();
    return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
  };
  std::vector<double> differences;
  const Clock::time_point start = Clock::now();
  do {
    const double before = once(base);
    differences.push_back(once(call) - before);
  } while (Clock::now() - start < kRounds * 2 * kRoundTime);
  return Median(std::move(differences));
}

void Measure(const std::string& name, const Model& model) {
  Instance instance = ValueOrThrow(Instance::Create(model));
  Instance other = ValueOrThrow(Instance::Create(model));
  AsyncRunner runner = ValueOrThrow(AsyncRunner::Create(model, {.max_running = 2}));
  BoundTask pair[] = {BoundTask(runner), BoundTask(runner)};
  Task& task = pair[0].task;
  // The direct call reads and writes the same pages.
  const bool all_bound = std::ssize(pair[0].memory) == runner.input_count() + runner.output_count();
  for (int i = 0; all_bound && i < std::ssize(pair[0].memory); ++i) {
    const std::span<std::byte> bytes = pair[0].memory[i].bytes();
    const int output = i - runner.input_count();
    ThrowIfFailed(output < 0 ? instance.BindInput(i, bytes) : instance.BindOutput(output, bytes));
  }

  const auto submit_and = [&](auto wait) {
    return [&task, wait] {
      ThrowIfFailed(task.Submit());
      ThrowIfFailed(wait());
    };
  };
  const auto copy = [&] {
    for (size_t i = 0; i < pair[0].memory.size(); ++i) {
      const std::span<std::byte> from = pair[0].memory[i].bytes();
      std::memcpy(pair[1].memory[i].bytes().data(), from.data(), from.size());
    }
  };
  const auto two_in_flight = [&] {
    for (BoundTask& each : pair) {
      ThrowIfFailed(each.task.Wait());
      ThrowIfFailed(each.task.Submit());
    }
  };

  const auto run = [&] { ThrowIfFailed(instance.Run()); };
  const double waited = Excess(submit_and([&] { return task.Wait(); }), run);
  const double handed_over =
      Excess(submit_and([&] { return *task.WaitFor(std::chrono::hours(1)); }), run);
  std::vector<double> direct, copied, gain, ceiling;
  for (int round = 0; round < kRounds; ++round) {
    const double base = direct.emplace_back(Time(run));
    gain.push_back(2 * base / Time(two_in_flight));
    for (BoundTask& each : pair) ThrowIfFailed(each.task.Wait());
    ceiling.push_back(base * RateOfTwoThreads(instance, other));
    copied.push_back(Time(copy));
  }
  std::printf("| %s | %.2f | %+.2f | %+.2f | %.2f | %.2fx | %.2fx |\n", name.c_str(),
              Median(direct), waited, handed_over, Median(copied), Median(gain), Median(ceiling));
}

}  // namespace
}  // namespace twite

int main(int argc, char** argv) {
  using namespace twite;
  std::puts(
      "| Model | Direct call, µs | Submit and Wait, µs more | Run by a worker, µs more "
      "| A copy of inputs and outputs would add, µs | Two in flight "
      "| Two plain threads |\n|---|--:|--:|--:|--:|--:|--:|");
  const Status status = Catch([&] {
    Measure("negation of 16 bytes", Negation(4));
    Measure("negation of 4 MiB", Negation(1 << 20));
    for (const std::string path : std::span(argv + 1, argc - 1)) {
      Measure(path.substr(path.rfind('/') + 1), ValueOrThrow(Model::Load(path)));
    }
  });
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.message().c_str());
  return status.ok() ? 0 : 1;
}
