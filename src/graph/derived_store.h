// Where the results of graph/derived.h are looked for and kept.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "graph/derived.h"

namespace twite::graph {

// Stored constants below this size are just bytes: the store is not told about them.
inline constexpr size_t kLargeConstantBytes = 2048;

struct Derived {
  SharedBytes bytes;
  Notes notes;
};

class DerivedStore {
 public:
  // If not, only Open and Close are called, and no recipe is hashed.
  virtual bool remembers() const = 0;

  // `needed` is false for a result that is only a step towards another.
  virtual std::optional<Derived> Find(const Digest& recipe, bool needed) = 0;
  // Each needed result that Find did not have. It may swap the bytes for equal ones.
  virtual void Keep(const Digest& recipe, Derived& result) = 0;

  // These take a large constant of the model file. The first gives DigestOf it.
  virtual Digest Identify(std::span<const std::byte> stored) = 0;
  // It is about to be read. Throws if it is damaged.
  virtual void Open(std::span<const std::byte> stored) = 0;
  // It has been packed, and will probably not be read again.
  virtual void Close(std::span<const std::byte> stored) = 0;

 protected:
  ~DerivedStore() = default;
};

// While it lives, what this thread derives goes through `store`, which may be null. It is ambient
// because every layer from lowering to tuning derives something, and none has a say in where.
class DerivationScope {
 public:
  explicit DerivationScope(DerivedStore* store);
  DerivationScope(const DerivationScope&) = delete;
  DerivationScope& operator=(const DerivationScope&) = delete;
  ~DerivationScope();

 private:
  DerivedStore* outer_;
};

}  // namespace twite::graph
