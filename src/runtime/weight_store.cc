#include "runtime/weight_store.h"

#include <algorithm>

namespace twite::runtime {
namespace {

// Each release is a system call.
constexpr size_t kReleaseBytes = 256 << 10;

}  // namespace

graph::Derived WeightStore::Hold(ParameterCache::Entry entry) {
  provenance_.entries.push_back(std::move(entry));
  return *static_cast<const graph::Derived*>(provenance_.entries.back().get());
}

// The package's results stay out of the context: they are shared already, and are not trusted.
std::optional<graph::Derived> WeightStore::Find(const Digest& recipe, bool needed) {
  std::optional<graph::Derived> found;
  if (package_ != nullptr && use_executable_) found = package_->Find(recipe);
  if (!needed) return found;
  if (!found && context_ != nullptr) {
    if (ParameterCache::Entry entry = context_->cache->Find(recipe)) found = Hold(std::move(entry));
  }
  ++(found ? provenance_.precompiled : provenance_.compiled);
  return found;
}

void WeightStore::Keep(const Digest& recipe, graph::Derived& result) {
  if (context_ == nullptr || !context_->populate) return;
  const size_t size = result.bytes.size() + result.notes.size() * sizeof(int32_t);
  result = Hold(context_->cache->Insert(recipe, std::make_shared<graph::Derived>(result), size));
}

Digest WeightStore::Identify(std::span<const std::byte> stored) {
  if (package_ != nullptr) return package_->Identify(stored);
  const Digest digest = DigestOf(stored);
  Close(stored);
  return digest;
}

void WeightStore::Open(std::span<const std::byte> stored) {
  if (package_ != nullptr) package_->Open(stored);
}

void WeightStore::Close(std::span<const std::byte> stored) {
  if (!file_.Holds(stored)) return;
  if (closed_.empty()) closed_ = stored;
  closed_ = {std::min(closed_.data(), stored.data()),
             std::max(closed_.data() + closed_.size(), stored.data() + stored.size())};
  closed_bytes_ += stored.size();
  if (closed_bytes_ < kReleaseBytes) return;
  file_.Release(closed_);
  closed_ = {};
  closed_bytes_ = 0;
}

}  // namespace twite::runtime
