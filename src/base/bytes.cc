#include "base/bytes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <vector>

#include "base/error.h"
#include "base/limits.h"
#include "base/math.h"
#include "base/memory_budget.h"
#include "base/os.h"
#include "base/pages.h"

namespace twite {
namespace {

[[noreturn]] void FailToRead(const std::string& path) {
  Fail(StatusCode::kIoError, "cannot read '{}': {}", path, std::generic_category().message(errno));
}

SharedBytes ReadStream(int descriptor, const std::string& path, uint64_t limit) {
  std::vector<std::byte> bytes;
  std::array<std::byte, 65536> chunk;
  while (const ssize_t count = read(descriptor, chunk.data(), chunk.size())) {
    if (count < 0 && errno != EINTR) FailToRead(path);
    if (count > 0) bytes.insert(bytes.end(), chunk.begin(), chunk.begin() + count);
    CheckLimit("bytes or more", bytes.size(), "file_bytes", limit);
    MemoryBudget::RequireRoom(2 * bytes.size());
  }
  return SharedBytes::Copy(bytes);
}

}  // namespace

SharedBytes SharedBytes::Copy(std::span<const std::byte> bytes) {
  AlignedBytes copy(bytes.size());
  std::copy_n(bytes.data(), bytes.size(), copy.data());
  return std::move(copy).Freeze();
}

// calloc, since it leaves fresh pages untouched until they are used. The block starts with its
// charge to the budget.
AlignedBytes::AlignedBytes(size_t size) : size_(size) {
  using Charge = MemoryBudget::Charge;
  Charge charge(size);
  size_t space = size + 2 * kAlignment;
  void* block = size < SIZE_MAX / 2 ? std::calloc(sizeof(Charge) + space, 1) : nullptr;
  if (!block) Fail(StatusCode::kOutOfMemory, "out of memory: cannot allocate {} bytes", size);
  void* start = std::construct_at(static_cast<Charge*>(block), std::move(charge)) + 1;
  block_.reset(block);
  data_ = static_cast<std::byte*>(std::align(kAlignment, size + kAlignment, start, space));
}

void AlignedBytes::Free::operator()(void* block) const {
  std::destroy_at(static_cast<MemoryBudget::Charge*>(block));
  std::free(block);
}

SharedBytes AlignedBytes::Freeze() && { return {span(), std::move(block_)}; }

SharedBytes MapFile(const std::string& path, uint64_t limit) { return OpenFile(path, limit).bytes; }

FileBytes OpenFile(const std::string& path, uint64_t limit) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) FailToRead(path);
  const std::unique_ptr<const int, void (*)(const int*)> closer(&descriptor,
                                                                [](const int* d) { close(*d); });
  struct stat status {};
  if (fstat(descriptor, &status) != 0) FailToRead(path);
  if (!S_ISREG(status.st_mode) || status.st_size == 0) return {ReadStream(descriptor, path, limit)};

  const auto size = static_cast<size_t>(status.st_size);
  CheckLimit("bytes", size, "file_bytes", limit);
  void* mapping = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (mapping == MAP_FAILED) FailToRead(path);
  return {{{static_cast<const std::byte*>(mapping), size},
           std::shared_ptr<void>(mapping, [size](void* start) { munmap(start, size); })},
          true};
}

bool FileBytes::Holds(std::span<const std::byte> part) const {
  const uintptr_t offset =
      reinterpret_cast<uintptr_t>(part.data()) - reinterpret_cast<uintptr_t>(bytes.data());
  return mapped && offset < bytes.size() && part.size() <= bytes.size() - offset;
}

// Reading one page maps its neighbours too.
void FileBytes::Release(std::span<const std::byte> part) const {
  constexpr size_t kNeighbourhood = 64 << 10;
  const auto offset = static_cast<size_t>(part.data() - bytes.data());
  const size_t first = offset / kNeighbourhood * kNeighbourhood;
  const size_t end = std::min(RoundUp(offset + part.size(), kNeighbourhood), bytes.size());
  DropPages(bytes.span().subspan(first, end - first));
}

}  // namespace twite
