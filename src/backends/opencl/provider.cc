#include "backends/opencl/provider.h"

#include <map>

#include "backends/opencl/executable.h"
#include "backends/opencl/fork.h"
#include "backends/opencl/translate.h"
#include "base/error.h"

namespace twite::opencl {
namespace {

class Backend final : public backends::Backend {
 public:
  Backend(size_t index, DeviceFacts facts) : index_(index), device_(std::move(facts)) {}

  std::string name() const override { return Format("opencl:{}", index_); }

  std::string Decline(const graph::Graph& graph, const graph::Node& node) const override {
    return Objection(graph, node, device_.facts().traits);
  }

  std::unique_ptr<backends::Executable> Compile(backends::Piece piece) override {
    RequireNotForked();
    return std::make_unique<Executable>(Resources{device_, programs_, imports_}, std::move(piece));
  }

  // Padding keeps the host's own data out of the cache lines that the device writes. A device with
  // memory of its own copies, and asks for nothing.
  backends::BufferNeeds needs() const override {
    const DeviceFacts& facts = device_.facts();
    if (!facts.info.shares_memory) return {};
    return {.alignment = facts.base_alignment, .padding = facts.cache_line};
  }

  std::shared_ptr<void> Import(const backends::RegisteredMemory& memory) override {
    return imports_.Add(memory);
  }

 private:
  size_t index_;
  Device device_;
  Programs programs_{device_};
  Imports imports_{device_};
};

// It is never destroyed, since at exit a driver may already have shut down.
struct Machine {
  const std::vector<DeviceFacts> devices = FindDevices();
  std::mutex mutex;
  std::map<size_t, std::shared_ptr<Backend>> opened;
};

Machine& TheMachine() {
  static Machine& machine = *new Machine;
  RequireNotForked();
  return machine;
}

std::vector<DeviceInfo> List() {
  std::vector<DeviceInfo> list;
  for (const DeviceFacts& device : TheMachine().devices) list.push_back(device.info);
  return list;
}

std::shared_ptr<backends::Backend> Open(size_t index) {
  Machine& machine = TheMachine();
  const std::scoped_lock lock(machine.mutex);
  std::shared_ptr<Backend>& backend = machine.opened[index];
  if (!backend) backend = std::make_shared<Backend>(index, machine.devices[index]);
  return backend;
}

}  // namespace

backends::Provider MakeProvider() { return {"opencl", List, Open}; }

}  // namespace twite::opencl
