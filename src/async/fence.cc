#include "twite/fence.h"

#include "async/os.h"
#include "base/error.h"

namespace twite {

namespace os = async::os;

Result<Fence> Fence::Create() {
  return Catch([] { return Fence(os::CreateEvent()); });
}

Fence& Fence::operator=(Fence&& other) noexcept {
  const Fence replaced(std::exchange(descriptor_, other.Release()));
  return *this;
}

Fence::~Fence() {
  if (descriptor_ >= 0) os::Close(descriptor_);
}

Result<Fence> Fence::Duplicate() const {
  return Catch([&] { return Fence(descriptor_ < 0 ? -1 : os::Duplicate(descriptor_)); });
}

Status Fence::Signal() const {
  return Catch([&] {
    if (descriptor_ >= 0) os::SignalEvent(descriptor_);
  });
}

Status Fence::Wait() const {
  return Catch([&] {
    if (descriptor_ >= 0) os::AwaitReadable(descriptor_, std::nullopt);
  });
}

Result<bool> Fence::WaitFor(std::chrono::nanoseconds timeout) const {
  return Catch([&] { return descriptor_ < 0 || os::AwaitReadable(descriptor_, timeout); });
}

struct SharedMemory::Mapping {
  explicit Mapping(Fence owned) : file(std::move(owned)), mapped(os::Map(file.descriptor())) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { os::Unmap(mapped.bytes); }

  Fence file;  // Only for its ownership of a descriptor.
  os::Mapped mapped;
};

Result<SharedMemory> SharedMemory::Create(size_t size) {
  return Catch(
      [&] { return SharedMemory(std::make_shared<Mapping>(Fence(os::CreateMemory(size)))); });
}

Result<SharedMemory> SharedMemory::Map(int descriptor) {
  return Catch(
      [&] { return SharedMemory(std::make_shared<Mapping>(Fence(os::Duplicate(descriptor)))); });
}

int SharedMemory::descriptor() const { return mapping_->file.descriptor(); }
std::span<std::byte> SharedMemory::bytes() const { return mapping_->mapped.bytes; }
bool SharedMemory::writable() const { return mapping_->mapped.writable; }

}  // namespace twite
