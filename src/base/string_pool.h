// Inside the engine a string tensor holds int32 handles, and equal strings have equal handles. So
// strings are moved and compared as numbers, and only a model's edge needs their text.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace twite {

class StringPool {
 public:
  // Holds the empty string, as handle 0.
  StringPool() { Add({}); }
  // Goes on from `base`, which must outlive it, not change, and have no base of its own.
  explicit StringPool(const StringPool* base) : base_(base), first_(base->texts_.size()) {}
  StringPool(StringPool&&) = default;

  int32_t Add(std::string_view text);

  // Nothing if no string has this handle. The text stays where it is until it is swept.
  std::optional<std::string_view> Text(int32_t handle) const;

  // Whether it has doubled since the last sweep, which keeps the cost of sweeping in proportion.
  bool WorthSweeping() const { return bytes_ > 2 * bytes_kept_ + kSlackBytes; }
  // Frees its own strings but those in use, and gives their handles out again.
  void Sweep(std::span<const std::span<const int32_t>> in_use);

 private:
  static constexpr size_t kSlackBytes = 1 << 16;

  const StringPool* base_ = nullptr;
  size_t first_ = 0;  // The handle of texts_[0].
  std::deque<std::optional<std::string>> texts_;
  std::unordered_map<std::string_view, int32_t> handles_;
  std::vector<size_t> free_;
  size_t bytes_ = 0;
  size_t bytes_kept_ = 0;
};

}  // namespace twite
