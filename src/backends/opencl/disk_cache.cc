#include "backends/opencl/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "base/digest.h"
#include "base/format.h"
#include "base/os.h"

namespace twite::opencl {
namespace {

constexpr size_t kSealSize = 32;
constexpr std::string_view kSuffix = ".program";

std::string HexDigest(std::string_view text) {
  const Digest digest = DigestOf(std::as_bytes(std::span(text)));
  return Format("{:08x}{:08x}{:08x}{:08x}", digest.high >> 32, digest.high & UINT32_MAX,
                digest.low >> 32, digest.low & UINT32_MAX);
}

// An entry is this, then the value.
std::string Seal(std::string_view key, std::string_view value) {
  return HexDigest(HexDigest(key) + HexDigest(value));
}

bool IsPrivate(const struct stat& status) {
  return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

void MakeFolders(const std::string& path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), S_IRWXU);
  }
}

}  // namespace

std::string DiskCache::DefaultFolder() {
  const auto variable = [](const char* name) {
    const char* value = TrustedVariable(name);
    return std::string(value != nullptr ? value : "");
  };
  if (const char* own = TrustedVariable("TWITE_CACHE_DIR")) {
    return *own == '\0' ? "" : Format("{}/opencl", own);
  }
  if (const std::string xdg = variable("XDG_CACHE_HOME"); xdg.starts_with('/')) {
    return xdg + "/twite/opencl";
  }
  const std::string home = variable("HOME");
  return home.starts_with('/') ? home + "/.cache/twite/opencl" : "";
}

DiskCache::DiskCache(std::string folder, size_t max_bytes)
    : folder_(std::move(folder)), max_bytes_(max_bytes) {
  if (!folder_.empty()) MakeFolders(folder_);
}

bool DiskCache::usable() const {
  struct stat status = {};
  return stat(folder_.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && IsPrivate(status);
}

std::string DiskCache::PathOf(std::string_view key) const {
  return Format("{}/{}{}", folder_, HexDigest(key), kSuffix);
}

std::string DiskCache::Read(std::string_view key) const {
  if (!usable()) return {};
  const int file = open(PathOf(key).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0) return {};
  std::string entry;
  struct stat status = {};
  if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && IsPrivate(status) &&
      static_cast<size_t>(status.st_size) <= max_bytes_) {
    entry.resize(status.st_size);
    if (read(file, entry.data(), entry.size()) != status.st_size) entry.clear();
    futimens(file, nullptr);
  }
  close(file);
  if (entry.size() <= kSealSize) return {};
  std::string value = entry.substr(kSealSize);
  return entry.starts_with(Seal(key, value)) ? value : "";
}

// It is not synced: after a power cut, the seal shows what was lost.
void DiskCache::Write(std::string_view key, std::string_view value) const {
  if (!usable()) return;
  const std::string entry = Seal(key, value).append(value);
  std::string temporary = Format("{}/new-XXXXXX{}", folder_, kSuffix);
  const int file = mkostemps(temporary.data(), kSuffix.size(), O_CLOEXEC);
  if (file < 0) return;
  const bool written = write(file, entry.data(), entry.size()) == std::ssize(entry);
  if (close(file) != 0 || !written || rename(temporary.c_str(), PathOf(key).c_str()) != 0) {
    unlink(temporary.c_str());
  }
}

void DiskCache::Trim() const {
  DIR* folder = usable() ? opendir(folder_.c_str()) : nullptr;
  if (folder == nullptr) return;
  struct Entry {
    time_t used;
    size_t bytes;
    std::string name;
  };
  std::vector<Entry> entries;
  while (const dirent* entry = readdir(folder)) {
    struct stat status = {};
    if (std::string_view(entry->d_name).ends_with(kSuffix) &&
        fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
      entries.push_back({status.st_mtime, static_cast<size_t>(status.st_size), entry->d_name});
    }
  }
  std::ranges::sort(entries, std::greater(), &Entry::used);
  size_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total > max_bytes_) unlinkat(dirfd(folder), entry.name.c_str(), 0);
  }
  closedir(folder);
}

}  // namespace twite::opencl
