#include "tflite/printable.h"

#include "base/format.h"

namespace twite::tflite {

std::string Printable(std::string_view name) {
  // Converters join the names of fused operators, so that one name can fill a screen.
  constexpr size_t kMaxLength = 120;
  std::string text;
  for (const char c : name.substr(0, kMaxLength)) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = byte >= ' ' && byte <= '~';
    text += plain ? std::string(1, c) : Format("\\x{:02x}", byte);
  }
  return name.size() > kMaxLength ? text + "..." : text;
}

}  // namespace twite::tflite
