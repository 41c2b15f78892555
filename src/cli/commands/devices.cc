// twite devices: what --backend can name on this machine.
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/json.h"
#include "twite/system.h"

namespace twite::cli {
namespace {

struct DevicesOptions {
  bool json = false;
};

Json DeviceToJson(const DeviceInfo& device) {
  Json json = Json::Object({{"backend", device.backend}, {"usable", device.problem.empty()}});
  if (!device.problem.empty()) json.Set("problem", device.problem);
  if (device.kind.empty()) return json;
  json.Set("kind", device.kind);
  json.Set("name", device.name);
  json.Set("driver", device.driver);
  json.Set("memory_bytes", device.memory_bytes > 0 ? Json(device.memory_bytes) : Json());
  json.Set("shares_memory", device.shares_memory);
  return json;
}

ExitCode ListDevices(const DevicesOptions& options) {
  const std::vector<DeviceInfo> devices = Devices();
  if (options.json) {
    Print(Json::Object({{"devices", Json::Array(devices, DeviceToJson)}}));
    return ExitCode::kSuccess;
  }
  Table table("lllll");
  table.Add({"--backend", "kind", "name", "driver", "memory"});
  for (const DeviceInfo& device : devices) {
    if (device.kind.empty()) continue;
    table.Add({device.backend, device.kind, device.name, device.driver,
               device.shares_memory ? "the host's" : HumanBytes(device.memory_bytes)});
  }
  table.Print();
  for (const DeviceInfo& device : devices) {
    if (device.problem.empty()) continue;
    PrintParagraph(Format("{} cannot be used: {}.", device.backend, device.problem), 0, 2);
  }
  return ExitCode::kSuccess;
}

}  // namespace

void AddDevicesCommand(CommandLine& line) {
  auto [options, flags] =
      line.Add(ListDevices, {.name = "devices",
                             .summary = "List the devices that --backend can name",
                             .examples = {"twite devices"}});
  flags.JsonSwitch(options.json);
}

}  // namespace twite::cli
