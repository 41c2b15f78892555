#include "backends/registry.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <mutex>

#include "backends/opencl/provider.h"
#include "base/error.h"
#include "tflite/printable.h"

namespace twite::backends {
namespace {

struct Registry {
  std::mutex mutex;
  std::vector<Provider> providers = {opencl::MakeProvider()};
};

Registry& TheRegistry() {
  static Registry registry;
  return registry;
}

std::vector<Provider> Providers() {
  const std::scoped_lock lock(TheRegistry().mutex);
  return TheRegistry().providers;
}

// With no index, the first GPU, or else the first device.
size_t ChooseDevice(const Provider& provider, std::string_view suffix) {
  const std::vector<DeviceInfo> devices = provider.list();
  if (suffix.empty()) {
    const auto gpu = std::ranges::find(devices, "GPU", &DeviceInfo::kind);
    return gpu == devices.end() ? 0 : gpu - devices.begin();
  }
  size_t index = 0;
  const char* end = suffix.data() + suffix.size();
  const auto [stop, error] = std::from_chars(suffix.data() + 1, end, index);
  if (error != std::errc() || stop != end || index >= devices.size()) {
    Fail(StatusCode::kInvalidArgument, "there is no such device; the last is {}:{}", provider.name,
         devices.size() - 1);
  }
  return index;
}

}  // namespace

void Register(Provider provider) {
  const std::scoped_lock lock(TheRegistry().mutex);
  std::vector<Provider>& providers = TheRegistry().providers;
  std::erase_if(providers, [&](const Provider& other) { return other.name == provider.name; });
  providers.push_back(std::move(provider));
}

std::shared_ptr<Backend> Open(std::string name) {
  const char* from_environment = name.empty() ? std::getenv("TWITE_BACKEND") : nullptr;
  if (from_environment != nullptr) name = from_environment;
  if (name.empty() || name == "cpu") return nullptr;

  const std::string place =
      Format("{} \"{}\"", from_environment ? "TWITE_BACKEND" : "back end", tflite::Printable(name));
  const std::string family = name.substr(0, name.find(':'));
  std::string known = "cpu";
  for (const Provider& provider : Providers()) {
    known += ", " + provider.name;
    if (provider.name != family) continue;
    try {
      return provider.open(ChooseDevice(provider, std::string_view(name).substr(family.size())));
    } catch (const Error& error) {
      throw error.At(place);
    }
  }
  Fail(StatusCode::kInvalidArgument, "{} is unknown; choose from {}", place, known);
}

std::vector<DeviceInfo> ListDevices() {
  std::vector<DeviceInfo> all;
  for (const Provider& provider : Providers()) {
    Result<std::vector<DeviceInfo>> devices = Catch(provider.list);
    if (!devices.ok()) {
      all.push_back({.backend = provider.name, .problem = devices.status().message()});
      continue;
    }
    for (size_t index = 0; index < devices->size(); ++index) {
      all.push_back(std::move((*devices)[index]));
      all.back().backend = Format("{}:{}", provider.name, index);
    }
  }
  return all;
}

}  // namespace twite::backends
