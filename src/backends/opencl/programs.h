// Built programs, remembered in memory and on disk by their source and the driver that built them.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "backends/opencl/device.h"
#include "backends/opencl/disk_cache.h"

namespace twite::opencl {

using Program = std::shared_ptr<std::remove_pointer_t<cl_program>>;

// Any thread may use it.
class Programs {
 public:
  explicit Programs(const Device& device) : device_(device) {}

  // `source` comes after the prelude. A failure is kUnsupported, with the compiler's words.
  Program Get(const std::string& source);

 private:
  Owned<cl_program> FromBinary(const std::string& binary) const;
  Owned<cl_program> FromSource(const std::string& text) const;
  cl_int Build(cl_program program) const;

  const Device& device_;
  DiskCache disk_{DiskCache::DefaultFolder()};

  std::mutex mutex_;
  std::unordered_map<std::string, Program> built_;
  size_t written_ = 0;
};

}  // namespace twite::opencl
