#include "codegen/constants.h"

#include "base/format.h"
#include "base/math.h"
#include "base/text.h"
#include "codegen/spelling.h"
#include "memory/placement.h"

namespace twite::codegen {

std::string Constants::Add(const SharedBytes& data, std::string_view user) {
  const auto [entry, added] = by_contents_.try_emplace(AsText(data.span()), arrays_.size());
  if (added) {
    arrays_.push_back({data, std::string(user)});
    bytes_ += RoundUp(data.size(), memory::kDeviceAlignment);
  }
  return Format("kConstant{}", entry->second);
}

std::string Constants::Definitions() const {
  std::string source;
  for (size_t i = 0; i < arrays_.size(); ++i) {
    std::span<const std::byte> bytes = arrays_[i].data.span();
    source +=
        Format("\n// {} bytes, for {}\nalignas({}) const uint8_t kConstant{}[] =", bytes.size(),
               CommentText(arrays_[i].user), memory::kDeviceAlignment, i);
    // A literal brings its own final zero.
    if (!bytes.empty() && bytes.back() == std::byte{0}) bytes = bytes.first(bytes.size() - 1);
    AppendByteLiterals(bytes, source);
    source += ";\n";
  }
  return source;
}

}  // namespace twite::codegen
