// A kernel that uses every service of the kit. For each element it gives
//   subgraph 1 of (x * gain + table[0]) + the runs since a reset + the sum of all earlier inputs.
#include "twite/kernel.h"

namespace {

using twite::kit::Context;
using twite::kit::Status;

struct Memory {
  float gain;
  float offset;
  float runs;
  int32_t scratch;
};

bool IsAligned(const void* memory) {
  return memory != nullptr && reinterpret_cast<uintptr_t>(memory) % twite::kit::kAlignment == 0;
}

Memory& MemoryOf(Context& context) { return *static_cast<Memory*>(context.user_data); }

Status Init(Context& context) {
  context.user_data = context.AllocatePersistent(sizeof(Memory));
  if (!IsAligned(context.user_data)) return Status::kError;
  MemoryOf(context).gain = static_cast<float>(context.Option("gain", 1));
  if (const void* extra = context.external_context()) {
    MemoryOf(context).gain += *static_cast<const float*>(extra);
  }
  return Status::kOk;
}

Status Prepare(Context& context) {
  auto* temporary = static_cast<float*>(context.AllocateTemporary(400));
  if (!IsAligned(temporary)) return Status::kError;
  temporary[99] = context.input(1)->as<float>()[0];
  MemoryOf(context).offset = temporary[99];
  context.ReleaseTemporary(temporary);
  const size_t bytes = static_cast<size_t>(context.input(0)->count()) * sizeof(float);
  MemoryOf(context).scratch = context.RequestScratch(bytes);
  context.RequestState(bytes);
  return context.RequestSubgraph(1);
}

Status Invoke(Context& context) {
  Memory& memory = MemoryOf(context);
  auto* earlier = static_cast<float*>(context.scratch(memory.scratch));
  auto* sums = static_cast<float*>(context.state());
  if (!IsAligned(earlier) || !IsAligned(sums)) return Status::kError;
  const int32_t count = context.input(0)->count();
  for (int32_t i = 0; i < count; ++i) {
    const float x = context.input(0)->as<float>()[i];
    earlier[i] = sums[i] + memory.runs;
    sums[i] += x;
    context.subgraph_input(1, 0)->as<float>()[i] = x * memory.gain + memory.offset;
  }
  memory.runs += 1;
  const Status status = context.InvokeSubgraph(1);
  for (int32_t i = 0; i < count; ++i) {
    context.output(0)->as<float>()[i] = context.subgraph_output(1, 0)->as<float>()[i] + earlier[i];
  }
  return status;
}

void Reset(Context& context) { MemoryOf(context).runs = 0; }

constexpr twite::kit::Kernel kCounting = {"Counting", Init, Prepare, Invoke, Reset};

}  // namespace

TWITE_KERNELS(kCounting)
