#include "base/string_pool.h"

#include "base/limits.h"

namespace twite {
namespace {

size_t Cost(std::string_view text) { return text.size() + 2 * sizeof(std::string); }

}  // namespace

int32_t StringPool::Add(std::string_view text) {
  for (const StringPool* pool = this; pool != nullptr; pool = pool->base_) {
    if (const auto found = pool->handles_.find(text); found != pool->handles_.end()) {
      return found->second;
    }
  }
  if (free_.empty()) {
    texts_.emplace_back();
    free_.push_back(texts_.size() - 1);
  }
  const int32_t handle = CheckedExtent(static_cast<int64_t>(first_ + free_.back()));
  handles_.emplace(texts_[free_.back()].emplace(text), handle);
  free_.pop_back();
  bytes_ += Cost(text);
  return handle;
}

std::optional<std::string_view> StringPool::Text(int32_t handle) const {
  const auto index = static_cast<size_t>(handle);
  if (index < first_) return base_->Text(handle);
  if (index - first_ >= texts_.size()) return std::nullopt;
  return texts_[index - first_];
}

void StringPool::Sweep(std::span<const std::span<const int32_t>> in_use) {
  std::vector<bool> used(texts_.size());
  for (const std::span<const int32_t> handles : in_use) {
    for (const int32_t handle : handles) {
      if (const size_t slot = handle - first_; slot < used.size()) used[slot] = true;
    }
  }
  for (size_t slot = 0; slot < texts_.size(); ++slot) {
    if (used[slot] || !texts_[slot]) continue;
    free_.push_back(slot);
    bytes_ -= Cost(*texts_[slot]);
    handles_.erase(*texts_[slot]);
    texts_[slot].reset();
  }
  bytes_kept_ = bytes_;
}

}  // namespace twite
