// Mapped files, whose pages a process can give back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "base/bytes.h"

namespace twite {

struct FileBytes {
  SharedBytes bytes;
  bool mapped = false;  // By OpenFile; if not, they may be anybody's memory.

  // Whether the file is mapped, and `part` lies in it.
  bool Holds(std::span<const std::byte> part) const;
  // Takes the pages in and around such a part out of this process's memory. They come back if they
  // are read again.
  void Release(std::span<const std::byte> part) const;
};

// As MapFile.
FileBytes OpenFile(const std::string& path, uint64_t limit);

}  // namespace twite
