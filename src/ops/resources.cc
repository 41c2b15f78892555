#include "ops/resources.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace twite::ops {

graph::Value Resources::Handle(const std::string& name) {
  const auto number = static_cast<int32_t>(std::ranges::find(names_, name) - names_.begin());
  constexpr int32_t kMaxResources = 4096;  // Each is found by a search.
  if (number == kMaxResources) Unsupported("too many resources; the limit is {}", kMaxResources);
  if (number == std::ssize(names_)) names_.push_back(name);
  return builder_.Constant({DataType::kResource, {}},
                           SharedBytes::Copy(std::as_bytes(std::span(&number, 1))));
}

std::string Resources::NameOf(const graph::Value& handle) {
  Require(handle.count() == 1 && handle.bytes() == sizeof(int32_t),
          "the resource is {}; it must be one handle", handle);
  if (!builder_.Fold(handle)) Unsupported("which resource is used depends on the input data");
  const int32_t number = builder_.Contents<int32_t>(handle)[0];
  Require(number >= 0 && number < std::ssize(names_), "no operator has made the resource {}",
          number);
  return names_[number];
}

graph::Value Resources::Find(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? graph::Value() : found->second;
}

void Resources::Set(const std::string& name, const graph::Value& value) {
  history_.emplace_back(name, std::exchange(values_[name], value));
}

void Resources::Rewind(size_t mark) {
  for (; history_.size() > mark; history_.pop_back()) {
    values_[history_.back().first] = history_.back().second;
  }
}

}  // namespace twite::ops
