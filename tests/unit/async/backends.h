// What the tests of asynchronous execution share. Each runs on every back end in this list.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "async/models.h"
#include "twite/async.h"

namespace twite {

struct TestBackend {
  std::string name;
  InstanceOptions options;
};

inline std::vector<TestBackend> TestBackends() {
  return {{"Cpu", {}}, {"CpuTwoThreads", {.num_threads = 2}}, {"OpenCl", {.backend = "opencl"}}};
}

inline void PrintTo(const TestBackend& backend, std::ostream* out) { *out << backend.name; }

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

inline Task NewTask(AsyncRunner& runner) { return ValueOrThrow(runner.CreateTask()); }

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
