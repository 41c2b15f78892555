// What the tests of asynchronous execution share. Each runs on every back end in this list.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "support/models.h"
#include "twite/async.h"

namespace twite {

struct TestBackend {
  std::string name;
  InstanceOptions options;
};

inline std::vector<TestBackend> TestBackends() {
  return {{"Cpu", {}}, {"CpuTwoThreads", {.num_threads = 2}}};
}

inline void PrintTo(const TestBackend& backend, std::ostream* out) { *out << backend.name; }

int OpenDescriptors();

// Each test also checks that it leaves no descriptor open.
class AsyncTest : public testing::TestWithParam<TestBackend> {
 protected:
  void SetUp() override;
  void TearDown() override;

  AsyncOptions Options(std::string signature = {}) const;
  AsyncRunner MakeRunner(const tflite::Model& file) const;

 private:
  int descriptors_ = -1;
};

#define TWITE_ON_EACH_BACKEND(Suite)                                        \
  using Suite = AsyncTest;                                                  \
  INSTANTIATE_TEST_SUITE_P(Async, Suite, testing::ValuesIn(TestBackends()), \
                           testing::PrintToStringParamName())

#define ASSERT_OK(status) ASSERT_TRUE(IsOk(status))

// y = x * x + x, on float32[size].
tflite::Model Polynomial(int32_t size = 4);
// Gives its int32 input if that is 0, and otherwise never ends.
tflite::Model EndlessUnlessZero();
// "step" makes the variable 2 * variable + x, and gives it; "get" gives it. It starts as 0.
tflite::Model Doubler();

inline Task NewTask(AsyncRunner& runner) { return ValueOrThrow(runner.CreateTask()); }
inline Fence NewFence() { return ValueOrThrow(Fence::Create()); }
inline bool IsSignalled(const Fence& fence) { return ValueOrThrow(fence.WaitFor({})); }

// A task that has this input.
template <typename T = float>
Task NewTask(AsyncRunner& runner, const std::vector<T>& input) {
  Task task = NewTask(runner);
  ThrowIfFailed(task.SetInput(0, std::as_bytes(std::span(input))));
  return task;
}

// Makes the task's next submission wait for the result.
Fence Gate(Task& task);

}  // namespace twite
