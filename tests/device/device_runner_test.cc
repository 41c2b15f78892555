#include "twite/device_runner.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>

namespace twite {
namespace {

using Role = KernelOperand::Role;

KernelCase FloatSinh(const kit::Kernel& kernel) {
  const TensorType type = {DataType::kFloat32, {3}};
  return {.kernel = {&kernel}, .inputs = {Operand<float>(type, {0, 1, -2})}, .outputs = {type}};
}

TEST(DeviceRunner, RunsAKernelWrittenWithTheKit) {
  for (const char* target : {"cortex-m4", "riscv32"}) {
    const auto result = RunOnDevice(FloatSinh(twite_kernels()->kernels[0]),
                                    {target, {TWITE_SINH_SOURCE}, /*invokes=*/2});
    ASSERT_TRUE(result.ok()) << result.status().message();
    float values[3];
    std::memcpy(values, result->outputs[0].data(), sizeof(values));
    EXPECT_FLOAT_EQ(values[2], std::sinh(-2.0F));
    EXPECT_GT(result->instructions, 100);
  }
}

TEST(DeviceRunner, RunsABuiltInKernel) {
  const TensorType input = {DataType::kInt8, {1, 4}, {{0.5F}, {1}}};
  const TensorType weights = {DataType::kInt8, {2, 4}, {{1.0F}, {0}}};
  const KernelCase test = {
      .name = "FULLY_CONNECTED",
      .inputs = {Operand<int8_t>(input, {3, 5, 7, 9}),
                 Operand<int8_t>(weights, {1, 1, 1, 1, 0, -1, 0, -2}, Role::kConstant)},
      .outputs = {{DataType::kInt8, {1, 2}, {{1.0F}, {0}}}}};
  const auto result = RunOnDevice(test, {"cortex-m55"});
  ASSERT_TRUE(result.ok()) << result.status().message();
  EXPECT_EQ(result->outputs[0], (std::vector{std::byte{10}, static_cast<std::byte>(-10)}));
}

TEST(DeviceRunner, NoticesThatTheDeviceDisagrees) {
  kit::Kernel impostor = twite_kernels()->kernels[0];
  impostor.invoke = [](kit::Context& context) {
    std::memset(context.output(0)->data, 0, 3 * sizeof(float));
    return kit::Status::kOk;
  };
  const auto result = RunOnDevice(FloatSinh(impostor), {"cortex-m4", {TWITE_SINH_SOURCE}});
  EXPECT_NE(result.status().message().find("differs from the host's"), std::string::npos)
      << result.status().message();
}

}  // namespace
}  // namespace twite
