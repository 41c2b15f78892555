// The back ends, by name. Nothing else outside their own folders knows them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "twite/system.h"

namespace twite::backends {

struct Provider {
  std::string name;
  // Its devices, whose `backend` may be left empty. Fails, saying why, if there are none.
  std::vector<DeviceInfo> (*list)();
  // `index` is a position in that list. Equal indices give the same object.
  std::shared_ptr<Backend> (*open)(size_t index);
};

// Adds a back end, in place of any with its name.
void Register(Provider provider);

// `name` is as in InstanceOptions::backend. Null is the CPU.
std::shared_ptr<Backend> Open(std::string name);

// All but the CPU.
std::vector<DeviceInfo> ListDevices();

}  // namespace twite::backends
