#include "twite/device_runner.h"

#include "kit/case_model.h"
#include "sim/faults.h"

namespace twite {
namespace {

codegen::Firmware CompileCase(const kit::CaseModel& test, const std::string& target) {
  const tflite::Subgraph& subgraph = test.model().subgraphs[0];
  codegen::FirmwareOptions options = {.target = codegen::FindTarget(target),
                                      .kit_kernels = test.kernels()};
  for (const int input : subgraph.inputs) {
    options.request.input_shapes.push_back(subgraph.tensors[input].shape);
    options.input_names.push_back(subgraph.tensors[input].name);
  }
  for (const int output : subgraph.outputs) {
    options.output_names.push_back(subgraph.tensors[output].name);
  }
  return codegen::CompileFirmware(test.model(), options);
}

DeviceResult Run(const KernelCase& test, const DeviceOptions& options) {
  if (!test.subgraphs.empty() || test.kernel.external_context != nullptr) {
    Unsupported("an external context and mock subgraphs cannot run on a device");
  }
  if (options.invokes < 1) Fail(StatusCode::kInvalidArgument, "invoke at least once");
  KernelRunner host = ValueOrThrow(KernelRunner::Create(test));
  const kit::CaseModel model(test);
  const codegen::Firmware firmware = CompileCase(model, options.target);

  codegen::Tensors inputs;
  for (const int position : model.model().subgraphs[0].inputs) {
    const std::span<const std::byte> bytes = host.input(position).bytes;
    inputs.emplace_back(bytes.begin(), bytes.end());
  }
  std::vector<codegen::Tensors> expected;
  for (int i = 0; i < options.invokes; ++i) {
    ThrowIfFailed(host.Invoke());
    expected.push_back(sim::HostOutputs(firmware, [&](int at) { return host.output(at); }));
  }
  ThrowIfFailed(host.Free());

  const sim::Simulation simulation = sim::Simulate(firmware, std::vector(expected.size(), inputs),
                                                   {}, {.sources = options.kernel_sources});
  const std::vector<std::string> faults = sim::FindFaults(firmware, expected, simulation);
  if (!faults.empty()) Fail(StatusCode::kRunFailed, "on {}, {}", options.target, faults[0]);
  DeviceResult result = {simulation.runs.back().outputs,
                         simulation.counts ? simulation.counts->instructions : 0};
  result.outputs.resize(test.outputs.size());
  for (const graph::Node& node : firmware.graph.nodes) {
    if (node.op) result.steps.push_back(node.op->name());
  }
  return result;
}

}  // namespace

Result<DeviceResult> RunOnDevice(const KernelCase& test, const DeviceOptions& options) {
  return Catch([&] { return Run(test, options); });
}

}  // namespace twite
