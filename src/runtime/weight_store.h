// Where one compilation gets its derived constants: from the model's package, else from its
// context, else by making them.
#pragma once

#include <memory>

#include "base/pages.h"
#include "base/parameter_cache.h"
#include "graph/derived_store.h"
#include "package/package.h"
#include "runtime/provenance.h"

namespace twite::runtime {

class WeightStore final : public graph::DerivedStore {
 public:
  // `package` and `context` may be null. `use_executable` is of the package.
  WeightStore(const FileBytes& file, package::Package* package, bool use_executable,
              const CacheAccess* context)
      : file_(file), package_(package), use_executable_(use_executable), context_(context) {}

  bool remembers() const override { return package_ != nullptr || context_ != nullptr; }
  std::optional<graph::Derived> Find(const Digest& recipe, bool needed) override;
  void Keep(const Digest& recipe, graph::Derived& result) override;
  Digest Identify(std::span<const std::byte> stored) override;
  void Open(std::span<const std::byte> stored) override;
  void Close(std::span<const std::byte> stored) override;

  Provenance& provenance() { return provenance_; }

 private:
  graph::Derived Hold(ParameterCache::Entry entry);

  const FileBytes& file_;
  package::Package* package_;
  bool use_executable_;
  const CacheAccess* context_;
  Provenance provenance_;
  // What has been closed, and not yet released.
  std::span<const std::byte> closed_;
  size_t closed_bytes_ = 0;
};

}  // namespace twite::runtime
