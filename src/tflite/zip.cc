#include "tflite/zip.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "tflite/little_endian.h"

namespace twite::tflite {
namespace {

// The three kinds of record: their signatures, fixed sizes and the places of their fields.
namespace end_record {
constexpr uint32_t kSignature = 0x06054b50;
constexpr int64_t kDirectorySize = 12, kDirectoryOffset = 16, kCommentSize = 20, kSize = 22;
}  // namespace end_record
namespace listing {
constexpr uint32_t kSignature = 0x02014b50;
constexpr int64_t kMethod = 10, kStoredSize = 20, kNameSize = 28, kExtraSize = 30;
constexpr int64_t kCommentSize = 32, kHeaderOffset = 42, kSize = 46;
}  // namespace listing
namespace header {
constexpr uint32_t kSignature = 0x04034b50;
constexpr int64_t kNameSize = 26, kExtraSize = 28, kSize = 30;
}  // namespace header

// Every position counts from the start of the bytes that were parsed.
struct Archive {
  struct Member {
    int64_t listing = 0;
    int64_t header = 0;
    ZipEntry entry;
  };
  int64_t directory = 0;
  int64_t end_record = 0;
  std::vector<Member> members;
};

std::optional<int64_t> FindEndRecord(std::span<const std::byte> file) {
  const int64_t last = std::ssize(file) - end_record::kSize;
  const int64_t first = std::max<int64_t>(last - UINT16_MAX, 0);
  // Every load pays for this search, so it goes from one first letter to the next.
  std::optional<int64_t> found;
  for (int64_t at = first; at <= last; ++at) {
    const auto* record = static_cast<const std::byte*>(
        std::memchr(&file[at], end_record::kSignature & 0xff, last + 1 - at));
    if (record == nullptr) break;
    at = record - file.data();
    if (Load<uint32_t>(record) == end_record::kSignature &&
        Load<uint16_t>(record + end_record::kCommentSize) == last - at) {
      found = at;
    }
  }
  return found;
}

std::optional<Archive> Parse(std::span<const std::byte> file) {
  const auto u16 = [&](int64_t at) -> int64_t { return Load<uint16_t>(&file[at]); };
  const auto u32 = [&](int64_t at) -> int64_t { return Load<uint32_t>(&file[at]); };
  const std::optional<int64_t> end = FindEndRecord(file);
  if (!end) return {};
  const int64_t directory = *end - u32(*end + end_record::kDirectorySize);
  if (directory < 0) return {};
  const int64_t origin = directory - u32(*end + end_record::kDirectoryOffset);

  Archive archive{directory, *end};
  for (int64_t at = directory; at < *end;) {
    if (at + listing::kSize > *end || u32(at) != listing::kSignature) return {};
    const size_t name_size = u16(at + listing::kNameSize);
    const int64_t next = at + listing::kSize + u16(at + listing::kNameSize) +
                         u16(at + listing::kExtraSize) + u16(at + listing::kCommentSize);
    const int64_t start = origin + u32(at + listing::kHeaderOffset);
    if (next > *end || start < 0 || start + header::kSize > directory) return {};
    const int64_t data =
        start + header::kSize + u16(start + header::kNameSize) + u16(start + header::kExtraSize);
    const int64_t size = u32(at + listing::kStoredSize);
    if (u32(start) != header::kSignature || data + size > directory) return {};
    const ZipEntry entry = {{reinterpret_cast<const char*>(&file[at + listing::kSize]), name_size},
                            file.subspan(data, size),
                            u16(at + listing::kMethod) != 0};
    archive.members.push_back({at, start, entry});
    at = next;
  }
  return archive;
}

}  // namespace

std::span<const std::byte> FindZip(std::span<const std::byte> file) {
  const std::optional<Archive> archive = Parse(file);
  if (!archive) return {};
  int64_t start = archive->directory;
  for (const Archive::Member& member : archive->members) start = std::min(start, member.header);
  return file.subspan(start);
}

std::vector<ZipEntry> ZipEntries(std::span<const std::byte> file) {
  std::vector<ZipEntry> entries;
  if (const std::optional<Archive> archive = Parse(file)) {
    for (const Archive::Member& member : archive->members) entries.push_back(member.entry);
  }
  return entries;
}

void RebaseZip(std::span<std::byte> file) {
  const std::optional<Archive> archive = Parse(file);
  if (!archive) return;
  for (const Archive::Member& member : archive->members) {
    Store<uint32_t>(&file[member.listing + listing::kHeaderOffset], member.header);
  }
  Store<uint32_t>(&file[archive->end_record + end_record::kDirectoryOffset], archive->directory);
}

}  // namespace twite::tflite
