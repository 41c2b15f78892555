// The custom operator "Sinh", for float32 and int8. Build it as a shared library for the command
// line or Python, or compile it into an application or a firmware:
//
//   c++ -O2 -shared -fPIC -I include examples/custom_operator/sinh.cc -o libsinh.so
#include <math.h>

#include "twite/kernel.h"

namespace {

using twite::DataType;
using twite::kit::Context;
using twite::kit::Status;
using twite::kit::Tensor;

// Any function of an 8-bit value is a table, which prepare can work out once.
void FillTable(const Tensor& input, const Tensor& output, int8_t* table) {
  for (int32_t code = -128; code <= 127; ++code) {
    const float real = sinhf(input.scale() * static_cast<float>(code - input.zero_point()));
    const float result = roundf(real / output.scale()) + static_cast<float>(output.zero_point());
    table[code + 128] = static_cast<int8_t>(fminf(fmaxf(result, -128), 127));
  }
}

Status Prepare(Context& context) {
  if (context.input(0) == nullptr || context.output_count() != 1) {
    return context.Fail("Sinh takes one input and gives one output");
  }
  const Tensor& input = *context.input(0);
  const Tensor& output = *context.output(0);
  if (input.type != output.type) return context.Fail("the input and output differ in type");

  if (input.type == DataType::kInt8 && input.scale() > 0 && output.scale() > 0) {
    context.user_data = context.AllocatePersistent(256);
    if (context.user_data == nullptr) return Status::kError;
    FillTable(input, output, static_cast<int8_t*>(context.user_data));
  } else if (input.type != DataType::kFloat32) {
    return context.Fail("Sinh takes float32 or quantised int8");
  }
  return context.SetOutputShape(0, input.rank, input.dims);
}

Status Invoke(Context& context) {
  const Tensor& input = *context.input(0);
  const Tensor& output = *context.output(0);
  const int32_t count = input.count();
  if (input.type == DataType::kInt8) {
    const int8_t* table = static_cast<const int8_t*>(context.user_data);
    for (int32_t i = 0; i < count; ++i) output.as<int8_t>()[i] = table[input.as<int8_t>()[i] + 128];
  } else {
    for (int32_t i = 0; i < count; ++i) output.as<float>()[i] = sinhf(input.as<float>()[i]);
  }
  return Status::kOk;
}

constexpr twite::kit::Kernel kSinh = {"Sinh", /*init=*/nullptr, Prepare, Invoke};

}  // namespace

TWITE_KERNELS(kSinh)
