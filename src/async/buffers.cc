#include "async/buffers.h"

#include <algorithm>
#include <climits>

#include "base/addresses.h"
#include "base/error.h"
#include "tflite/printable.h"

namespace twite::async {
namespace {

constexpr StatusCode kBad = StatusCode::kInvalidArgument;

std::span<std::byte> Part(std::span<std::byte> whole, std::string_view name, size_t offset,
                          std::optional<size_t> size) {
  if (offset > whole.size() || size.value_or(0) > whole.size() - offset) {
    Fail(kBad, "{} bytes at offset {} lie outside the {}, which has {}",
         std::to_string(size.value_or(0)), std::to_string(offset), name, whole.size());
  }
  return whole.subspan(offset, size.value_or(whole.size() - offset));
}

}  // namespace

void RequireType(std::string_view kind, const std::string& type,
                 const std::vector<std::string>& types) {
  if (std::ranges::count(types, type) > 0) return;
  Unsupported("the back end takes no {} of type \"{}\"; it takes {}", kind, tflite::Printable(type),
              tflite::QuotedNames(types));
}

BufferTable::Use& BufferTable::Use::operator=(Use&& other) noexcept {
  Use replaced(std::move(other));
  entry_.swap(replaced.entry_);
  return *this;
}

BufferTable::Use::~Use() {
  if (entry_) entry_->uses.fetch_sub(1, std::memory_order_release);
}

const Region* BufferTable::Use::region() const { return entry_.get(); }

// Takes what is claimed, once it is seen to be true.
void BufferTable::Entry::Describe(const Attributes& claimed) {
  const Attributes facts = {.buffer_type = type, .offset = offset, .size = bytes.size()};
  const Reconciliation both = Merge(claimed, facts);
  if (!both.ok() || claimed.size.value_or(bytes.size()) != bytes.size()) {
    Fail(kBad, "the attributes {} conflict with the buffer's, {}", ToString(claimed),
         ToString(facts));
  }
  if (claimed.alignment == 0U || claimed.padding == 0U) {
    Fail(kBad, "the attributes are {}; alignment and padding must be at least 1",
         ToString(claimed));
  }
  if (!IsAligned(bytes.data(), claimed.alignment.value_or(1))) {
    Fail(kBad, "the buffer is not aligned to {} bytes, as its attributes say",
         std::to_string(*claimed.alignment));
  }
  attributes = both.merged;
}

// A task that has just completed may still point to the entry, so this cannot wait for its end.
void BufferTable::Entry::Drop() {
  import.reset();
  mapping.reset();
}

BufferTable::BufferTable(std::shared_ptr<backends::BufferImporter> importer)
    : importer_(std::move(importer)),
      needs_(importer_ ? importer_->needs() : backends::BufferNeeds()) {}

const std::shared_ptr<BufferTable::Entry>& BufferTable::Find(BufferHandle handle) const {
  const auto found = entries_.find(handle);
  if (found != entries_.end()) return found->second;
  const int number = static_cast<int>(handle);
  Fail(kBad, "buffer {} is unknown: {}", number,
       number >= 0 && number < next_handle_ ? "it has been unregistered"
                                            : "this runner has not registered it");
}

BufferHandle BufferTable::Add(std::shared_ptr<Entry> entry) {
  if (next_handle_ == INT_MAX) Unsupported("a runner can register at most {} buffers", INT_MAX);
  const auto handle = static_cast<BufferHandle>(next_handle_++);
  entries_.emplace(handle, std::move(entry));
  return handle;
}

BufferHandle BufferTable::Register(const Buffer& buffer, const Attributes& attributes) {
  RequireType("buffer", buffer.type, needs_.buffer_types);
  auto entry = std::make_shared<Entry>();
  std::span<std::byte> whole = buffer.memory;
  if (buffer.type != kHostMemory) {
    entry->mapping = ValueOrThrow(SharedMemory::Map(buffer.descriptor));
    entry->descriptor = entry->mapping->descriptor();
    entry->writable = entry->mapping->writable();
    whole = entry->mapping->bytes();
  } else if (whole.data() == nullptr) {
    Fail(kBad, "the host memory is a null pointer");
  }
  entry->type = buffer.type;
  entry->offset = attributes.offset.value_or(0);
  entry->bytes = Part(whole, "memory", entry->offset, attributes.size);
  entry->Describe(attributes);
  if (importer_) {
    entry->import = importer_->Import(
        {entry->type, entry->bytes, entry->writable, entry->descriptor, entry->offset, nullptr});
  }
  const std::lock_guard lock(mutex_);
  return Add(std::move(entry));
}

BufferHandle BufferTable::Slice(BufferHandle pool_handle, size_t offset, size_t size) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<Entry> pool = Find(pool_handle);
  if (pool->pool) {
    Fail(kBad, "buffer {} is itself a slice; take the slice from its pool",
         static_cast<int>(pool_handle));
  }
  auto entry = std::make_shared<Entry>();
  static_cast<Region&>(*entry) = *pool;
  entry->bytes = Part(pool->bytes, "pool", offset, size);
  entry->offset = offset;
  entry->pool = pool;
  entry->Describe({});
  if (importer_) {
    entry->import = importer_->Import(
        {entry->type, entry->bytes, entry->writable, entry->descriptor, offset, pool->import});
  }
  const BufferHandle handle = Add(std::move(entry));
  ++pool->slices;
  return handle;
}

void BufferTable::Unregister(BufferHandle handle) {
  const std::lock_guard lock(mutex_);
  Entry& entry = *Find(handle);
  if (entry.uses.load(std::memory_order_acquire) > 0) {
    Fail(kBad, "buffer {} is in use by a task in flight; wait for the task or cancel it first",
         static_cast<int>(handle));
  }
  if (entry.slices > 0) {
    Fail(kBad, "buffer {} still has slices, {} of them; unregister those first",
         static_cast<int>(handle), entry.slices);
  }
  if (entry.pool) --entry.pool->slices;
  entry.Drop();
  entries_.erase(handle);
}

void BufferTable::Clear() {
  const std::lock_guard lock(mutex_);
  for (const auto& [handle, entry] : entries_) {
    if (entry->pool) entry->Drop();
  }
  for (const auto& [handle, entry] : entries_) entry->Drop();
  entries_.clear();
}

BufferTable::Use BufferTable::Acquire(BufferHandle handle) const {
  const std::lock_guard lock(mutex_);
  Use use;
  use.entry_ = Find(handle);
  use.entry_->uses.fetch_add(1, std::memory_order_relaxed);
  return use;
}

void BufferTable::SetAttributes(BufferHandle handle, const Attributes& attributes) {
  const std::lock_guard lock(mutex_);
  Find(handle)->Describe(attributes);
}

Attributes BufferTable::GetAttributes(BufferHandle handle) const {
  const std::lock_guard lock(mutex_);
  return Find(handle)->attributes;
}

}  // namespace twite::async
