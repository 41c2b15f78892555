#include "ops/text/constants.h"

#include <algorithm>
#include <set>

#include "tflite/strings.h"

namespace twite::ops {

StringPool ConstantStrings(const tflite::Model& model) {
  StringPool pool;
  std::set<std::pair<const std::byte*, size_t>> seen;  // Tensors may share a buffer.
  for (const tflite::Subgraph& subgraph : model.subgraphs) {
    for (const tflite::Tensor& tensor : subgraph.tensors) {
      if (tensor.element == DataType::kString && !tensor.data.empty() &&
          seen.emplace(tensor.data.data(), tensor.data.size()).second) {
        StringHandles(tensor, pool);
      }
    }
  }
  return pool;
}

SharedBytes StringHandles(const tflite::Tensor& tensor, StringPool& pool) {
  const std::vector<std::string_view> texts = tflite::DecodeStrings(tensor.data.span());
  AlignedBytes handles(std::max(tensor.bytes(), texts.size() * sizeof(int32_t)));
  std::ranges::transform(texts, handles.as<int32_t>(),
                         [&](std::string_view text) { return pool.Add(text); });
  return std::move(handles).Freeze();
}

}  // namespace twite::ops
