#include "runtime/strings.h"

#include "base/error.h"
#include "tflite/model.h"
#include "tflite/strings.h"

namespace twite::runtime {
namespace {

void RequireStrings(const TensorInfo& tensor) {
  if (tensor.element == DataType::kString) return;
  Fail(StatusCode::kInvalidArgument, "{} holds {}, not strings", tflite::DescribeTensor(tensor),
       tensor.element);
}

}  // namespace

std::shared_ptr<StringStore::Holder> StringStore::Register(Holder holder) {
  std::erase_if(holders_, [](const auto& other) { return other.expired(); });
  auto kept = std::make_shared<Holder>(std::move(holder));
  holders_.push_back(kept);
  return kept;
}

void StringStore::Sweep() {
  std::vector<std::span<const int32_t>> in_use;
  for (const std::weak_ptr<Holder>& registered : holders_) {
    const std::shared_ptr<Holder> holder = registered.lock();
    if (!holder) continue;
    for (const TensorView& tensor : (*holder)()) {
      if (tensor.info->element == DataType::kString) in_use.emplace_back(tensor.as<int32_t>());
    }
  }
  pool_.Sweep(in_use);
}

std::vector<int32_t> StringStore::Add(const TensorInfo& tensor,
                                      std::span<const std::string_view> texts) {
  RequireStrings(tensor);
  if (std::ssize(texts) != tensor.count()) {
    Fail(StatusCode::kInvalidArgument, "{} is {}, but gets {} strings; resize it first",
         tflite::DescribeTensor(tensor), tensor, texts.size());
  }
  std::vector<int32_t> handles;
  handles.reserve(texts.size());
  for (const std::string_view text : texts) handles.push_back(pool_.Add(text));
  return handles;
}

std::vector<std::string_view> StringStore::Read(const TensorView& tensor) const {
  RequireStrings(*tensor.info);
  // A constant is in the file's layout, which is always longer than handles would be.
  if (tensor.bytes.size() > tensor.info->bytes()) return tflite::DecodeStrings(tensor.bytes);
  std::vector<std::string_view> texts;
  for (const int32_t handle : tensor.as<int32_t>()) {
    const std::optional<std::string_view> text = pool_.Text(handle);
    if (!text) {
      Fail(StatusCode::kInvalidArgument, "{} holds raw bytes; set string inputs with SetStrings",
           tflite::DescribeTensor(*tensor.info));
    }
    texts.push_back(*text);
  }
  return texts;
}

}  // namespace twite::runtime
