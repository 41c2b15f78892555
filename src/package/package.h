// Reads one model out of a package. The payload need not be trusted: each extent is checked against
// its bounds and its hash before it is used, and not before, so that what goes unused costs
// nothing.
//
// It takes no lock of its own.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "graph/derived_store.h"
#include "tflite/model.h"
#include "twite/package.h"

namespace twite::package {

namespace schema {
struct Executable;
struct Extent;
struct Member;
}  // namespace schema

// The payload, if `file` is a package.
std::optional<SharedBytes> FindPayload(const tflite::Model& file);

class Package {
 public:
  // Chooses the model called `name`, or the first, and its executable for `target`.
  Package(const SharedBytes& payload, const std::string& name, std::string_view target);

  const PackageInfo& info() const { return info_; }

  // The original file. Do not read one of its large constants before Open has been given it.
  const SharedBytes& source() const { return source_; }
  // Throws if `part` of the source is damaged.
  void Open(std::span<const std::byte> part);
  // DigestOf `part`, without reading it if it is a large constant.
  Digest Identify(std::span<const std::byte> part);

  bool has_executable() const { return executable_ != nullptr; }
  // Nothing if the executable lacks it, or if it is damaged.
  std::optional<graph::Derived> Find(const Digest& recipe);
  void GiveUpExecutable(std::string reason);

 private:
  struct Segment {
    size_t offset;  // In the source.
    const schema::Extent* extent;
    bool open = false;
  };

  void ReadSource(const schema::Member& member);
  void ChooseExecutable(const schema::Member& member, std::string_view target);
  std::vector<Segment>::iterator SegmentAt(const std::byte* place);
  void Open(Segment& segment);
  std::optional<std::span<const std::byte>> Checked(const schema::Extent& extent) const;

  SharedBytes index_;
  SharedBytes data_;
  PackageInfo info_;
  SharedBytes source_;
  std::byte* assembled_ = nullptr;  // The source's memory, unless it lies whole in the package.
  std::vector<Segment> segments_;
  const schema::Executable* executable_ = nullptr;
};

}  // namespace twite::package
