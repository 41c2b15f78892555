#include "async/backends.h"

namespace twite {

void AsyncTest::SetUp() {
  // A device's driver opens descriptors of its own when it is first used.
  Result<Instance> instance = Instance::Create(MakeModel(Polynomial()), GetParam().options);
  if (instance.status().code() == StatusCode::kUnsupported) {
    GTEST_SKIP() << instance.status().message();
  }
  ASSERT_OK(instance.status());
  ASSERT_OK(instance->Run());
  descriptors_ = OpenDescriptors();
}

void AsyncTest::TearDown() {
  if (descriptors_ < 0) return;
  EXPECT_EQ(OpenDescriptors(), descriptors_);
}

AsyncOptions AsyncTest::Options(std::string signature) const {
  AsyncOptions options = {.instance = GetParam().options, .max_running = 3};
  options.instance.signature = std::move(signature);
  return options;
}

AsyncRunner AsyncTest::MakeRunner(const tflite::Model& file) const {
  return ValueOrThrow(AsyncRunner::Create(MakeModel(file), Options()));
}

Fence Gate(Task& task) {
  Fence gate = NewFence();
  ThrowIfFailed(task.AddInputFence(ValueOrThrow(gate.Duplicate())));
  return gate;
}

}  // namespace twite
