// The contents of a constant, which may not have been worked out yet. See graph/derived.h.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "base/bytes.h"

namespace twite::graph {

struct Derivation;

// Reading the contents makes them, so until Settle only the compiling thread may do that.
class LazyBytes {
 public:
  LazyBytes() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): it stands in for SharedBytes.
  LazyBytes(SharedBytes bytes) : size_(bytes.size()), ready_(std::move(bytes)) {}
  LazyBytes(std::shared_ptr<Derivation> derivation, size_t size)
      : size_(size), derivation_(std::move(derivation)) {}

  // These leave the contents unmade.
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  LazyBytes Slice(size_t offset, size_t size) const;
  // Equal for two views of the same place.
  std::pair<const void*, size_t> identity() const {
    if (derivation_) return {derivation_.get(), offset_};
    return {ready_.data(), 0};
  }

  const std::byte* data() const { return derivation_ ? Made().data() + offset_ : ready_.data(); }
  std::span<const std::byte> span() const { return {data(), size_}; }
  template <typename T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(data()), size_ / sizeof(T)};
  }
  SharedBytes Part(std::span<const std::byte> part) const {
    return (derivation_ ? Made() : ready_).Part(part);
  }
  // NOLINTNEXTLINE(google-explicit-constructor)
  operator SharedBytes() const { return Part(span()); }

  // Makes the contents, and lets go of what they were made from.
  void Settle() {
    if (derivation_) *this = Part(span());
  }

 private:
  friend class Recipe;

  const SharedBytes& Made() const;

  size_t offset_ = 0;  // In the derivation's bytes.
  size_t size_ = 0;
  SharedBytes ready_;
  std::shared_ptr<Derivation> derivation_;
};

}  // namespace twite::graph
