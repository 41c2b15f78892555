#include "package/package.h"

#include <algorithm>
#include <cstring>

#include "base/addresses.h"
#include "base/error.h"
#include "package/format.h"
#include "package/index_generated.h"
#include "tflite/printable.h"

namespace twite::package {
namespace {

Digest ToDigest(const schema::Hash& hash) { return {hash.low(), hash.high()}; }

bool Matches([[maybe_unused]] std::span<const std::byte> bytes, [[maybe_unused]] Digest hash) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
  return true;  // An attacker can compute hashes, but a fuzzer cannot.
#else
  return DigestOf(bytes) == hash;
#endif
}

void RequireIntact(bool condition, std::string_view what) {
  Require(condition, "the package is damaged: {}; copy or pack it again", what);
}

// The verifier checks only that a vector's length is aligned.
template <typename Struct>
bool AreAligned(const flatbuffers::Vector<const Struct*>& structs) {
  return structs.size() == 0 || IsAligned(structs.Data(), alignof(Struct));
}

// It leaves room for a vector load that starts in the last byte.
bool Fits(const schema::Extent& extent, size_t size) {
  return size >= kAlignment && extent.offset() <= size - kAlignment &&
         extent.size() <= size - kAlignment - extent.offset();
}

Header ReadHeader(const SharedBytes& payload) {
  Header header;
  RequireIntact(payload.size() >= sizeof(header), "it has no header");
  std::memcpy(&header, payload.data(), sizeof(header));
  RequireIntact(header.magic == kMagic, "it has no header");
  if (header.version != kFormatVersion) {
    Unsupported("the package has format version {}, and this Twite reads {}; use a later Twite",
                header.version, kFormatVersion);
  }
  RequireIntact(header.index_size <= payload.size() - sizeof(header) &&
                    header.index_size < FLATBUFFERS_MAX_BUFFER_SIZE &&
                    header.data_offset <= payload.size(),
                "its header points outside it");
  return header;
}

}  // namespace

std::optional<SharedBytes> FindPayload(const tflite::Model& file) {
  const tflite::Subgraph& main = file.subgraphs[0];
  if (main.operators.size() != 1 || main.operators[0].name() != kOperatorName) {
    // Damage can leave a sound model of something else, which must not be run in its place.
    for (const tflite::Tensor& tensor : main.tensors) {
      RequireIntact(tensor.name != kOperatorName || tensor.data.empty(), "its operator is lost");
    }
    return std::nullopt;
  }
  const std::vector<int>& inputs = main.operators[0].inputs;
  RequireIntact(!inputs.empty() && inputs.back() >= 0, "it has no payload");
  return main.tensors[inputs.back()].data;
}

Package::Package(const SharedBytes& payload, const std::string& name, std::string_view target) {
  const Header header = ReadHeader(payload);
  data_ = payload.Part(payload.span().subspan(header.data_offset));
  index_ = payload.Part(payload.span().subspan(sizeof(header), header.index_size));
  if (!IsAligned(index_.data(), alignof(uint64_t))) index_ = SharedBytes::Copy(index_.span());
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(index_.data()), index_.size());
  RequireIntact(Matches(index_.span(), header.index_hash) && schema::VerifyIndexBuffer(verifier),
                "its index does not match its checksum");
  const schema::Index& index = *schema::GetIndex(index_.data());
  RequireIntact(index.members()->size() > 0, "it holds no model");

  info_.format_version = static_cast<int>(header.version);
  info_.release = index.release()->str();
  const schema::Member* chosen = nullptr;
  size_t text = 0;
  for (const schema::Member* member : *index.members()) {
    text += member->name()->size();
    RequireIntact(text <= index_.size(), "its models share their names");
    info_.models.push_back(member->name()->str());
    if (chosen == nullptr && (name.empty() || name == info_.models.back())) chosen = member;
  }
  if (chosen == nullptr) {
    Fail(StatusCode::kInvalidArgument, "there is no model \"{}\" in the package; it has {}",
         tflite::Printable(name), tflite::QuotedNames(info_.models));
  }
  info_.model = chosen->name()->str();
  ReadSource(*chosen);
  ChooseExecutable(*chosen, target);
}

void Package::ReadSource(const schema::Member& member) {
  const auto& stored = *member.source();
  RequireIntact(stored.size() > 0 && AreAligned(stored), "it has no source");
  const uint64_t start = stored[0]->extent().offset();
  size_t size = 0;
  bool whole = true;
  segments_.reserve(stored.size());
  for (const schema::Segment* segment : stored) {
    const schema::Extent& extent = segment->extent();
    RequireIntact(Fits(extent, data_.size()) && extent.size() <= data_.size() - size,
                  "its source lies outside it");
    whole = whole && extent.offset() == start + size;
    segments_.push_back({size, &extent});
    size += extent.size();
  }
  info_.source_bytes = size;
  if (whole && IsAligned(data_.data() + start, alignof(uint64_t))) {
    source_ = data_.Part(data_.span().subspan(start, size));
  } else {
    AlignedBytes memory(size);  // Only the pages of segments that are opened cost anything.
    assembled_ = memory.data();
    source_ = std::move(memory).Freeze();
  }
  for (flatbuffers::uoffset_t i = 0; i < stored.size(); ++i) {
    if (!stored[i]->constant()) Open(segments_[i]);
  }
}

void Package::ChooseExecutable(const schema::Member& member, std::string_view target) {
  info_.reason = Format("it has no executable for {}", target);
  size_t read = 0;
  for (const schema::Executable* executable : *member.executables()) {
    const auto& entries = *executable->entries();
    read += executable->target()->size() + entries.size() * sizeof(schema::Entry);
    RequireIntact(read <= index_.size() && AreAligned(entries), "its executables overlap");
    size_t bytes = 0;
    for (const schema::Entry* entry : entries) bytes += entry->bytes().size();
    info_.executables.push_back({executable->target()->str(), bytes});
    if (info_.executables.back().target != target || executable_ != nullptr) continue;
    if (ToDigest(*executable->build()) == BuildFingerprint()) {
      executable_ = executable;
      info_.target = target;
      info_.reason.clear();
    } else {
      info_.reason = Format("another build of Twite ({}) made its executable for {}",
                            tflite::Printable(info_.release), target);
    }
  }
}

std::optional<std::span<const std::byte>> Package::Checked(const schema::Extent& extent) const {
  if (!Fits(extent, data_.size())) return std::nullopt;
  const std::span bytes = data_.span().subspan(extent.offset(), extent.size());
  if (!bytes.empty() && !Matches(bytes, ToDigest(extent.hash()))) return std::nullopt;
  return bytes;
}

std::vector<Package::Segment>::iterator Package::SegmentAt(const std::byte* place) {
  const auto offset = static_cast<size_t>(place - source_.data());
  return std::prev(std::ranges::upper_bound(segments_, offset, {}, &Segment::offset));
}

void Package::Open(Segment& segment) {
  if (segment.open) return;
  const std::optional bytes = Checked(*segment.extent);
  RequireIntact(bytes.has_value(), "its source model does not match its checksum");
  if (assembled_ != nullptr) std::copy_n(bytes->data(), bytes->size(), assembled_ + segment.offset);
  segment.open = true;
}

void Package::Open(std::span<const std::byte> part) {
  // A sparse constant with no values lies elsewhere.
  if (part.data() < source_.data() || part.data() >= source_.data() + source_.size()) return;
  for (auto segment = SegmentAt(part.data());
       segment != segments_.end() && source_.data() + segment->offset < part.data() + part.size();
       ++segment) {
    Open(*segment);
  }
}

Digest Package::Identify(std::span<const std::byte> part) {
  const Segment& segment = *SegmentAt(part.data());
  if (source_.data() + segment.offset == part.data() && segment.extent->size() == part.size()) {
    return ToDigest(segment.extent->hash());
  }
  Open(part);
  return DigestOf(part);
}

std::optional<graph::Derived> Package::Find(const Digest& recipe) {
  if (executable_ == nullptr) return std::nullopt;
  const std::span entries(reinterpret_cast<const schema::Entry*>(executable_->entries()->Data()),
                          executable_->entries()->size());
  const auto recipe_of = [](const schema::Entry& entry) { return ToDigest(entry.recipe()); };
  const auto entry = std::ranges::lower_bound(entries, recipe, {}, recipe_of);
  if (entry == entries.end() || recipe_of(*entry) != recipe) return std::nullopt;

  const std::optional bytes = Checked(entry->bytes());
  const std::optional notes = Checked(entry->notes());
  if (!bytes || !notes || notes->size() % sizeof(int32_t) != 0) {
    GiveUpExecutable(Format("its executable for {} is damaged", info_.target));
    return std::nullopt;
  }
  graph::Derived found = {
      IsAligned(bytes->data(), kAlignment) ? data_.Part(*bytes) : SharedBytes::Copy(*bytes),
      graph::Notes(notes->size() / sizeof(int32_t))};
  std::copy_n(notes->data(), notes->size(), reinterpret_cast<std::byte*>(found.notes.data()));
  return found;
}

void Package::GiveUpExecutable(std::string reason) {
  executable_ = nullptr;
  info_.target.clear();
  info_.reason = std::move(reason);
}

}  // namespace twite::package
