// A runner's registered buffers.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "backends/buffer_importer.h"
#include "twite/async.h"

namespace twite::async {

// A registered buffer or slice. These fields never change.
struct Region {
  std::string type;
  std::span<std::byte> bytes;
  size_t offset = 0;  // In its pool if it is a slice, else in the memory that was registered.
  bool writable = true;
  int descriptor = -1;
};

// Any thread may call it.
class BufferTable {
  struct Entry;

 public:
  // Keeps a buffer from being unregistered.
  class Use {
   public:
    Use() = default;
    Use(Use&&) = default;
    Use& operator=(Use&& other) noexcept;
    ~Use();

    // Null if nothing is held.
    const Region* region() const;

   private:
    friend class BufferTable;
    std::shared_ptr<Entry> entry_;
  };

  // `importer` may be null.
  explicit BufferTable(std::shared_ptr<backends::BufferImporter> importer);

  const backends::BufferNeeds& needs() const { return needs_; }

  BufferHandle Register(const Buffer& buffer, const Attributes& attributes);
  BufferHandle Slice(BufferHandle pool, size_t offset, size_t size);
  void Unregister(BufferHandle handle);
  // Unregisters them all. No task may be in flight.
  void Clear();

  Use Acquire(BufferHandle handle) const;

  void SetAttributes(BufferHandle handle, const Attributes& attributes);
  Attributes GetAttributes(BufferHandle handle) const;

 private:
  struct Entry : Region {
    Attributes attributes;
    std::shared_ptr<Entry> pool;
    int slices = 0;
    std::atomic<int> uses = 0;
    std::optional<SharedMemory> mapping;
    std::shared_ptr<void> import;

    void Describe(const Attributes& claimed);
    void Drop();
  };

  const std::shared_ptr<Entry>& Find(BufferHandle handle) const;
  BufferHandle Add(std::shared_ptr<Entry> entry);

  std::shared_ptr<backends::BufferImporter> importer_;
  backends::BufferNeeds needs_;
  mutable std::mutex mutex_;
  std::unordered_map<BufferHandle, std::shared_ptr<Entry>> entries_;
  int next_handle_ = 0;
};

// Fails unless `type` is one of `types`. `kind` is "buffer" or "fence".
void RequireType(std::string_view kind, const std::string& type,
                 const std::vector<std::string>& types);

}  // namespace twite::async
