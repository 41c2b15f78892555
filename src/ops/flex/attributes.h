// The attributes of a Flex operator, which its options hold as TensorFlow's NodeDef message.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "tflite/model.h"

namespace twite::ops {

// Borrows the operator's options, and throws Error if they are damaged. A getter gives `fallback`,
// or nothing, for an attribute that is absent or of another kind.
class FlexAttributes {
 public:
  explicit FlexAttributes(const tflite::Operator& op);

  // Bools are integers too.
  int32_t Int(std::string_view name, int32_t fallback = 0) const;
  float Float(std::string_view name, float fallback) const;
  std::string_view String(std::string_view name, std::string_view fallback) const;
  std::vector<int32_t> Ints(std::string_view name) const;

 private:
  // The attribute's AttrValue message.
  std::string_view Find(std::string_view name) const;

  std::string_view node_;
};

}  // namespace twite::ops
