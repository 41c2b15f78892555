// A folder of built programs. It is only ever a shortcut, so no failure of it is an error.
//
// Its entries are code that a driver will run. So it is used only if it belongs to this user and
// nobody else can write to it, an entry appears in one step, and one that is damaged, or is for
// another key, counts as missing.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace twite::opencl {

class DiskCache {
 public:
  // "opencl" under TWITE_CACHE_DIR, $XDG_CACHE_HOME/twite or ~/.cache/twite. Empty if
  // TWITE_CACHE_DIR is empty.
  static std::string DefaultFolder();

  // An empty `folder` turns it off. Trim holds it to `max_bytes`.
  explicit DiskCache(std::string folder, size_t max_bytes = size_t{256} << 20);

  bool usable() const;

  // Empty if there is no such entry.
  std::string Read(std::string_view key) const;
  void Write(std::string_view key, std::string_view value) const;

  // Removes the entries that were read least lately.
  void Trim() const;

 private:
  std::string PathOf(std::string_view key) const;

  std::string folder_;
  size_t max_bytes_;
};

}  // namespace twite::opencl
