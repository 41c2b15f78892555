#include "package/writer.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "base/error.h"
#include "base/math.h"
#include "package/format.h"
#include "package/index_generated.h"
#include "package/package.h"
#include "package/shell.h"
#include "tflite/reader.h"
#include "tflite/writer.h"

namespace twite::package {
namespace {

using Bytes = std::span<const std::byte>;

schema::Hash ToHash(const Digest& digest) { return {digest.low, digest.high}; }

// The constants that only graph::Stored reads, in file order. Any that overlaps something else is
// left out, and so is checked with the rest of the file.
std::vector<Bytes> LargeConstants(const tflite::Model& model) {
  std::map<std::pair<const std::byte*, size_t>, bool> places;
  const auto note = [&](const SharedBytes& data, bool is_weights) {
    bool& large = places.try_emplace({data.data(), data.size()}, true).first->second;
    large = large && is_weights && data.size() >= graph::kLargeConstantBytes;
  };
  for (const tflite::Metadata& entry : model.metadata) note(entry.data, false);
  note(model.appended, false);
  for (const tflite::Subgraph& subgraph : model.subgraphs) {
    for (const tflite::Tensor& tensor : subgraph.tensors)
      note(tensor.data, tensor.element != DataType::kString);
    for (const tflite::Operator& op : subgraph.operators) note(op.custom_options, false);
  }
  std::vector<Bytes> constants;
  const std::byte* covered = nullptr;
  for (const auto& [place, large] : places) {
    const auto [start, size] = place;
    if (size == 0) continue;
    if (!constants.empty() && start < constants.back().data() + constants.back().size())
      constants.pop_back();
    if (large && start >= covered) constants.emplace_back(start, size);
    covered = std::max(covered, start + size);
  }
  return constants;
}

// Lays out the data and makes the index. The bytes stay with the members until Fill.
class Layout {
 public:
  Layout(std::span<const Member> members, std::string_view release) {
    // Sources come first, so that an executable's pages lie together.
    std::vector<std::vector<schema::Segment>> sources;
    for (const Member& member : members) sources.push_back(AddSource(member));
    std::vector<flatbuffers::Offset<schema::Member>> tables;
    for (size_t i = 0; i < members.size(); ++i) {
      std::vector<flatbuffers::Offset<schema::Executable>> executables;
      for (const Executable& executable : members[i].executables)
        executables.push_back(AddExecutable(executable));
      const auto name = index_.CreateString(members[i].name);
      const auto source = index_.CreateVectorOfStructs(sources[i]);
      tables.push_back(
          schema::CreateMember(index_, name, source, index_.CreateVector(executables)));
    }
    const auto text = index_.CreateString(release.data(), release.size());
    index_.Finish(schema::CreateIndex(index_, text, index_.CreateVector(tables)));
  }

  // With room to align the data, and for a vector load at their end.
  size_t payload_size() const { return sizeof(Header) + index_.GetSize() + size_ + 2 * kAlignment; }

  // `payload` is zeroed, and lies `position` bytes into the file.
  void Fill(std::byte* payload, size_t position) const {
    const Bytes index = std::as_bytes(std::span(index_.GetBufferPointer(), index_.GetSize()));
    const Header header = {
        .index_size = index.size(),
        .data_offset = RoundUp(position + sizeof(Header) + index.size(), kAlignment) - position,
        .index_hash = DigestOf(index)};
    std::memcpy(payload, &header, sizeof(header));
    std::memcpy(payload + sizeof(header), index.data(), index.size());
    for (const auto& [offset, bytes] : pieces_) {
      std::copy_n(bytes.data(), bytes.size(), payload + header.data_offset + offset);
    }
  }

 private:
  struct Piece {
    size_t offset;
    Bytes bytes;
  };

  schema::Extent Append(Bytes bytes, const Digest& digest) {
    pieces_.push_back({size_, bytes});
    size_ += bytes.size();
    return {pieces_.back().offset, bytes.size(), ToHash(digest)};
  }

  std::vector<schema::Segment> AddSource(const Member& member) {
    size_ = RoundUp(size_, kAlignment);
    // Each is shared once at most, so that no source is larger than the package.
    std::map<Digest, schema::Extent> earlier = constants_;
    std::vector<schema::Segment> segments;
    const std::byte* done = member.source.data();
    const auto add_up_to = [&](const std::byte* end) {
      if (end > done) segments.emplace_back(Append({done, end}, DigestOf({done, end})), false);
    };
    for (const Bytes constant : LargeConstants(member.model)) {
      add_up_to(constant.data());
      const Digest digest = DigestOf(constant);
      const auto twin = earlier.extract(digest);
      segments.emplace_back(twin ? twin.mapped() : Append(constant, digest), true);
      constants_.try_emplace(digest, segments.back().extent());
      done = constant.data() + constant.size();
    }
    add_up_to(member.source.data() + member.source.size());
    return segments;
  }

  schema::Extent AddResult(Bytes bytes) {
    if (bytes.empty()) return {};
    const Digest digest = DigestOf(bytes);
    const auto [entry, is_new] = results_.try_emplace(digest);
    if (is_new) {
      size_ = RoundUp(size_, kAlignment);
      entry->second = Append(bytes, digest);
    }
    return entry->second;
  }

  flatbuffers::Offset<schema::Executable> AddExecutable(const Executable& executable) {
    std::vector<schema::Entry> entries;
    for (const auto& [recipe, result] : executable.results) {
      const schema::Extent bytes = AddResult(result.bytes.span());
      entries.emplace_back(ToHash(recipe), bytes,
                           AddResult(std::as_bytes(std::span(result.notes))));
    }
    std::ranges::sort(entries, {}, [](const schema::Entry& entry) {
      return Digest{entry.recipe().low(), entry.recipe().high()};
    });
    const schema::Hash build = ToHash(BuildFingerprint());
    const auto target = index_.CreateString(executable.target);
    return schema::CreateExecutable(index_, target, &build, index_.CreateVectorOfStructs(entries));
  }

  flatbuffers::FlatBufferBuilder index_;
  std::vector<Piece> pieces_;
  size_t size_ = 0;
  std::map<Digest, schema::Extent> constants_;
  std::map<Digest, schema::Extent> results_;
};

}  // namespace

// The payload is filled in last, once its place in the file says how to align it.
std::vector<std::byte> Write(std::span<const Member> members, std::string_view release) {
  const Layout layout(members, release);
  if (layout.payload_size() > INT32_MAX) {
    Unsupported(
        "the package would have {} bytes, and the limit is 2 GB; pack fewer models or targets",
        layout.payload_size());
  }
  const SharedBytes hollow =
      tflite::Write(MakeShell(members[0].model, AlignedBytes(layout.payload_size()).Freeze()));
  const size_t position = FindPayload(tflite::Read(hollow)).value().data() - hollow.data();
  std::vector<std::byte> file(hollow.data(), hollow.data() + hollow.size());
  layout.Fill(file.data() + position, position);
  return file;
}

}  // namespace twite::package
