#include "twite/system.h"

#include <algorithm>
#include <chrono>

#include "backends/registry.h"
#include "base/error.h"
#include "kernels/simd/dot/peak.h"
#include "kernels/simd/isa.h"

namespace twite {
namespace {

// The best of many short tries, so that an interrupt or a slow clock at the start does not count.
double BestRate(int64_t (*multiply)(int32_t rounds)) {
  double best = 0;
  for (int attempt = 0; attempt < 50; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    const auto done = static_cast<double>(multiply(50'000));
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    best = std::max(best, done / elapsed.count());
  }
  return best;
}

}  // namespace

std::string_view Version() { return TWITE_VERSION; }

Result<std::string> InstructionSet() {
  return Catch([] { return std::string(simd::Name(simd::ChooseIsa())); });
}

Result<MultiplyPeak> MeasureMultiplyPeak() {
  return Catch([] {
    const simd::Isa isa = simd::ChooseIsa();
    if (isa == simd::Isa::kScalar) return MultiplyPeak();
    const auto& kernels = simd::KernelsFor<simd::PeakKernels>(isa);
    return MultiplyPeak{BestRate(kernels.int8), BestRate(kernels.float32)};
  });
}

std::vector<DeviceInfo> Devices() {
  const Result<std::string> isa = InstructionSet();
  std::vector<DeviceInfo> devices = backends::ListDevices();
  devices.insert(devices.begin(), {.backend = "cpu",
                                   .kind = "CPU",
                                   .name = isa.ok() ? *isa : "",
                                   .driver = Format("Twite {}", Version()),
                                   .shares_memory = true,
                                   .problem = isa.status().message()});
  return devices;
}

}  // namespace twite
