// Blocks of memory: shared and constant, or owned and writable.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>

namespace twite {

// Enough for any vector load, and a cache line.
inline constexpr size_t kAlignment = 64;

// Constant bytes together with whatever keeps them alive. They may have any alignment.
class SharedBytes {
 public:
  SharedBytes() = default;
  SharedBytes(std::span<const std::byte> bytes, std::shared_ptr<const void> owner)
      : bytes_(bytes), owner_(std::move(owner)) {}

  // An aligned copy.
  static SharedBytes Copy(std::span<const std::byte> bytes);

  const std::byte* data() const { return bytes_.data(); }
  size_t size() const { return bytes_.size(); }
  bool empty() const { return bytes_.empty(); }
  std::span<const std::byte> span() const { return bytes_; }

  // `part` must lie within these bytes.
  SharedBytes Part(std::span<const std::byte> part) const { return {part, owner_}; }

 private:
  std::span<const std::byte> bytes_;
  std::shared_ptr<const void> owner_;
};

// Zeroed memory, aligned to kAlignment, with kAlignment spare bytes at the end so that a vector
// load which starts inside it is safe.
class AlignedBytes {
 public:
  AlignedBytes() = default;
  explicit AlignedBytes(size_t size);

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }
  std::span<std::byte> span() const { return {data_, size_}; }

  template <typename T>
  T* as() const {
    return reinterpret_cast<T*>(data_);
  }

  // Gives up the right to write.
  SharedBytes Freeze() &&;

 private:
  struct Free {
    void operator()(void* block) const;
  };
  std::unique_ptr<void, Free> block_;
  std::byte* data_ = nullptr;
  size_t size_ = 0;
};

// A whole file: mapped if it is a regular one, read if it is a pipe. Fails with kIoError, or
// as CheckLimit does if it has more than `limit` bytes.
SharedBytes MapFile(const std::string& path, uint64_t limit = UINT64_MAX);

}  // namespace twite
