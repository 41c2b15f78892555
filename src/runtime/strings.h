// The strings that an instance and its siblings hold. See base/string_pool.h.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/string_pool.h"
#include "twite/tensor.h"

namespace twite::runtime {

class StringStore {
 public:
  // Lists tensors, of any type, whose strings must stay.
  using Holder = std::function<std::vector<TensorView>()>;

  // `constants` must outlive the store.
  explicit StringStore(const StringPool& constants) : pool_(&constants) {}

  StringPool& pool() { return pool_; }

  // The holder counts for as long as the result is kept.
  std::shared_ptr<Holder> Register(Holder holder);

  // Now and then frees the strings that no holder has. Not during a run.
  void Tidy() {
    if (pool_.WorthSweeping()) Sweep();
  }

  // Both fail unless `tensor` is one of strings, and Add unless there is one for each element.
  std::vector<int32_t> Add(const TensorInfo& tensor, std::span<const std::string_view> texts);
  std::vector<std::string_view> Read(const TensorView& tensor) const;

 private:
  void Sweep();

  StringPool pool_;
  std::vector<std::weak_ptr<Holder>> holders_;
};

}  // namespace twite::runtime
