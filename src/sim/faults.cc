#include "sim/faults.h"

#include <algorithm>

#include "kernels/firmware/self_test.h"

namespace twite::sim {
namespace {

using codegen::Tensors;

// The host's bytes may be fewer, if the output is only bounded.
bool Agree(DataType type, const std::vector<std::byte>& host,
           const std::vector<std::byte>& device) {
  if (host.size() > device.size()) return false;
  if (type != DataType::kFloat32 && type != DataType::kComplex64) {
    return std::equal(host.begin(), host.end(), device.begin());
  }
  const std::span expected(reinterpret_cast<const float*>(host.data()), host.size() / 4);
  return firmware::IsNear(reinterpret_cast<const float*>(device.data()), 1, expected.data(),
                          expected.size(), codegen::Tolerance(expected));
}

}  // namespace

Tensors HostOutputs(const codegen::Firmware& firmware,
                    const std::function<TensorView(int)>& output) {
  Tensors outputs;
  for (int i = 0; i < std::ssize(firmware.outputs); ++i) {
    const int bounded = firmware.outputs[i].extent_of;
    const std::span<const std::byte> bytes =
        bounded < 0 ? output(i).bytes
                    : std::as_bytes(std::span(output(bounded).info->shape).first(1));
    outputs.emplace_back(bytes.begin(), bytes.end());
  }
  return outputs;
}

std::vector<std::string> FindFaults(const codegen::Firmware& firmware,
                                    const std::vector<Tensors>& expected,
                                    const Simulation& simulation) {
  std::vector<std::string> faults;
  const auto compare = [&](const Tensors& host, const DeviceRun& device, const std::string& when) {
    if (!faults.empty()) return;
    if (device.failed_layer != 0) {
      faults.push_back(Format("layer {} failed {}", device.failed_layer, when));
      return;
    }
    for (size_t i = 0; i < firmware.outputs.size(); ++i) {
      const codegen::Port& output = firmware.outputs[i];
      if (Agree(output.value.element, host[i], device.outputs[i])) continue;
      faults.push_back(Format("output \"{}\" differs from the host's {}", output.name, when));
    }
  };
  for (size_t run = 0; run < expected.size(); ++run) {
    compare(expected[run], simulation.runs[run], Format("in run {}", run + 1));
  }
  compare(expected[0], simulation.after_reset, "after a reset");
  if (!simulation.guards_intact) faults.emplace_back("it wrote outside its memory");
  if (!simulation.inputs_kept && !firmware.reuse_input)
    faults.emplace_back("it changed its inputs");
  if (simulation.self_test_failed) faults.emplace_back("the self-test failed");
  return faults;
}

}  // namespace twite::sim
