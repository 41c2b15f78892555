#include "cli/firmware/options.h"

#include <algorithm>

#include "cli/console.h"
#include "cli/failure.h"
#include "cli/numbers.h"
#include "codegen/spelling.h"
#include "runtime/compiled_model.h"
#include "sim/faults.h"

namespace twite::cli {
namespace {

size_t ParseBytes(std::string_view text, std::string_view flag) {
  const uint64_t bytes = ParseAmount(text, flag);
  if (bytes > UINT32_MAX) BadArgument("{}: '{}' is more than a 32-bit device has", flag, text);
  return bytes;
}

std::vector<codegen::Area> ParseRegions(const std::vector<std::string>& texts) {
  // The other things that the generated header names NAME_something.
  static constexpr std::string_view kTaken[] = {"instance", "init",   "invoke", "reset",   "ram",
                                                "input",    "inputs", "output", "outputs", "free"};
  std::vector<codegen::Area> regions;
  for (const std::string& text : texts) {
    const size_t equals = text.find('=');
    const std::string name = text.substr(0, equals);
    const bool plain = !name.empty() && name == codegen::Identifier(name) && name[0] >= 'a' &&
                       name.find('_') == std::string::npos;
    if (equals == std::string::npos || !plain) {
      BadArgument(
          "--region takes NAME=BYTES, with a name of lower-case letters and digits, such as "
          "dtcm=64K, but got '{}'",
          text);
    }
    if (std::ranges::count(kTaken, name) +
        std::ranges::count(regions, name, &codegen::Area::name)) {
      BadArgument("the name '{}' is taken; give the region another", name);
    }
    regions.push_back({name, ParseBytes(text.substr(equals + 1), "--region")});
    if (regions.back().bytes < memory::kDeviceAlignment) {
      BadArgument("region '{}' must have at least {} bytes", name, memory::kDeviceAlignment);
    }
  }
  return regions;
}

}  // namespace

void AddFirmwareFlags(Flags& flags, FirmwareFlags& options) {
  std::vector<std::string> targets;
  for (const codegen::Target& target : codegen::Targets()) targets.emplace_back(target.name);
  flags.Group("Firmware");
  flags.Text("--target NAME", options.target, "The processor: " + Join(targets));
  flags.Switch("--reuse-input", options.reuse_input, "Let a run overwrite its inputs, to save RAM");
  flags.Text("--max-ram BYTES", options.max_ram,
             "Take the fastest plan that fits, the stack included; as in 36000 or 64K");
  flags.Repeated("--region NAME=BYTES", options.regions,
                 "A region of RAM to plan over; repeat it for each, the fastest first");
}

codegen::FirmwareOptions ParseFirmwareFlags(const FirmwareFlags& options) {
  if (!options.max_ram.empty() && !options.regions.empty()) {
    BadArgument("choose one of --max-ram and --region; the regions' sizes are a limit already");
  }
  codegen::FirmwareOptions firmware = {.target = codegen::FindTarget(options.target),
                                       .reuse_input = options.reuse_input,
                                       .regions = ParseRegions(options.regions)};
  if (!options.max_ram.empty()) firmware.max_ram = ParseBytes(options.max_ram, "--max-ram");
  return firmware;
}

codegen::Firmware CompileFirmware(Session& session, const SessionOptions& session_options,
                                  const FirmwareFlags& options) {
  codegen::FirmwareOptions firmware = ParseFirmwareFlags(options);
  firmware.kit_kernels = CompiledOf(session.model)->kernels();
  firmware.request.subgraph = SubgraphOf(session.model, session_options.instance.signature);
  for (int i = 0; i < session.instance.input_count(); ++i) {
    firmware.request.input_shapes.push_back(session.instance.input(i).info->shape);
    firmware.input_names.push_back(session.instance.input_name(i));
  }
  for (int i = 0; i < session.instance.output_count(); ++i) {
    firmware.output_names.push_back(session.instance.output_name(i));
  }
  CompiledOf(session.model)->Source();  // Checks a package's weights.
  return codegen::CompileFirmware(CompiledOf(session.model)->file(), firmware);
}

codegen::Tensors RunOnHost(Session& session, const codegen::Firmware& firmware,
                           const codegen::Tensors& inputs) {
  for (int i = 0; i < std::ssize(inputs); ++i) {
    ThrowIfFailed(session.instance.SetInput(i, inputs[i]));
  }
  ThrowIfFailed(session.instance.Run());
  return sim::HostOutputs(firmware,
                          [&](int position) { return session.instance.output(position); });
}

codegen::Tensors SelfTestOutputs(const Session& session, const SessionOptions& options,
                                 const codegen::Firmware& firmware) {
  Session fresh(session.model, session.metadata, options);
  for (int i = 0; i < std::ssize(firmware.inputs); ++i) {
    ThrowIfFailed(fresh.instance.Resize(i, firmware.inputs[i].value.shape));
  }
  return At("the self-test's inputs",
            [&] { return RunOnHost(fresh, firmware, codegen::NoiseInputs(firmware, 1)[0]); });
}

}  // namespace twite::cli
