#include "async/os.h"

#include <fcntl.h>
#include <linux/dma-buf.h>
#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <system_error>

#include "async/deadline.h"
#include "base/error.h"

namespace twite::async::os {
namespace {

// `action` completes "cannot ...".
template <typename... Arguments>
[[noreturn]] void FailTo(std::string_view action, const Arguments&... arguments) {
  const int error = errno;
  const StatusCode code = error == ENOMEM  ? StatusCode::kOutOfMemory
                          : error == EBADF ? StatusCode::kInvalidArgument
                                           : StatusCode::kIoError;
  Fail(code, "cannot {}: {}", Format(action, arguments...), std::generic_category().message(error));
}

bool Synchronize(int descriptor, uint64_t when, bool writing) {
  dma_buf_sync request = {when | (writing ? DMA_BUF_SYNC_RW : DMA_BUF_SYNC_READ)};
  while (ioctl(descriptor, DMA_BUF_IOCTL_SYNC, &request) != 0) {
    // A plain file needs no syncing. QEMU reports that as ENOSYS.
    if (errno != EINTR && errno != EAGAIN) return errno == ENOTTY || errno == ENOSYS;
  }
  return true;
}

}  // namespace

int Duplicate(int descriptor) {
  const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) FailTo("duplicate descriptor {}", descriptor);
  return copy;
}

int CurrentCore() { return sched_getcpu(); }

void LeaveCore(int core) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (sched_setaffinity(0, sizeof(others), &others) == 0) {
    sched_setaffinity(0, sizeof(allowed), &allowed);
  }
}

void Close(int descriptor) { close(descriptor); }

int CreateEvent() {
  const int descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (descriptor < 0) FailTo("create a fence");
  return descriptor;
}

void SignalEvent(int descriptor) {
  // A counter that is too full to add to is signalled already.
  while (eventfd_write(descriptor, 1) != 0 && errno != EAGAIN) {
    if (errno != EINTR) FailTo("signal the fence with descriptor {}", descriptor);
  }
}

bool AwaitReadable(int descriptor, std::optional<std::chrono::nanoseconds> timeout) {
  const Deadline deadline = After(timeout.value_or(std::chrono::nanoseconds::max()));
  pollfd entry = {descriptor, POLLIN, 0};
  for (;;) {
    const int64_t left = std::max<int64_t>((deadline - Deadline::clock::now()).count(), 0);
    const timespec span = {static_cast<time_t>(left / std::nano::den),
                           static_cast<long>(left % std::nano::den)};
    const int count = ppoll(&entry, 1, timeout ? &span : nullptr, nullptr);
    if (count == 0) return false;
    if (count > 0) break;
    if (errno != EINTR) FailTo("wait for the fence with descriptor {}", descriptor);
  }
  if ((entry.revents & POLLIN) != 0) return true;
  if ((entry.revents & POLLNVAL) != 0) {
    Fail(StatusCode::kInvalidArgument, "the fence's descriptor {} is not open", descriptor);
  }
  Fail(StatusCode::kIoError, "the fence with descriptor {} was closed without being signalled",
       descriptor);
}

int CreateMemory(size_t size) {
  if (size == 0 || size > static_cast<size_t>(std::numeric_limits<off_t>::max())) {
    Fail(StatusCode::kInvalidArgument, "shared memory cannot have {} bytes", std::to_string(size));
  }
  Fence memory(memfd_create("twite", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (memory.descriptor() < 0 || ftruncate(memory.descriptor(), static_cast<off_t>(size)) != 0 ||
      fcntl(memory.descriptor(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0) {
    FailTo("create {} bytes of shared memory", size);
  }
  return memory.Release();
}

Mapped Map(int descriptor) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0) FailTo("map the memory");
  // Kernels before 5.3 tell a dma-buf's size only to lseek.
  const off_t size = status.st_size > 0 ? status.st_size : lseek(descriptor, 0, SEEK_END);
  if (size <= 0) {
    Fail(StatusCode::kInvalidArgument,
         "the descriptor has no memory to map; it must be a memfd, dma-buf or file with a size");
  }
  for (const bool writable : {true, false}) {
    void* start =
        mmap(nullptr, size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, descriptor, 0);
    if (start != MAP_FAILED) {
      return {{static_cast<std::byte*>(start), static_cast<size_t>(size)}, writable};
    }
    if (errno != EACCES && errno != EPERM) break;
  }
  FailTo("map {} bytes", size);
}

void Unmap(std::span<std::byte> bytes) { munmap(bytes.data(), bytes.size()); }

void BeginAccess(int descriptor, bool writing) {
  if (!Synchronize(descriptor, DMA_BUF_SYNC_START, writing)) FailTo("begin access to a dma-buf");
}

void EndAccess(int descriptor, bool writing) noexcept {
  Synchronize(descriptor, DMA_BUF_SYNC_END, writing);
}

Poller::Poller() : set_(epoll_create1(EPOLL_CLOEXEC)) {
  if (set_.descriptor() < 0) FailTo("watch fences");
  interrupted_ = Fence(CreateEvent());
  Add(interrupted_.descriptor());
}

void Poller::Add(int descriptor) {
  epoll_event event = {EPOLLIN, {.fd = descriptor}};
  if (epoll_ctl(set_.descriptor(), EPOLL_CTL_ADD, descriptor, &event) != 0) {
    FailTo("watch the fence with descriptor {}", descriptor);
  }
}

void Poller::Remove(int descriptor) {
  epoll_ctl(set_.descriptor(), EPOLL_CTL_DEL, descriptor, nullptr);
}

void Poller::Interrupt() { SignalEvent(interrupted_.descriptor()); }

std::vector<int> Poller::Wait() {
  epoll_event events[32];
  const int count = epoll_wait(set_.descriptor(), events, std::size(events), -1);
  std::vector<int> descriptors;
  for (int i = 0; i < count; ++i) descriptors.push_back(int{events[i].data.fd});
  return descriptors;
}

}  // namespace twite::async::os
