// What all copies of a Model, and all of its instances, share.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/memory_budget.h"
#include "base/pages.h"
#include "base/parameter_cache.h"
#include "base/string_pool.h"
#include "ops/kit/kernel_set.h"
#include "runtime/plan.h"
#include "tflite/model.h"
#include "twite/package.h"

namespace twite {

namespace package {
class Package;
}

// Immutable but for its caches of plans and expanded constants, which are locked.
class CompiledModel {
 public:
  CompiledModel(FileBytes bytes, const std::string& folder, const ModelOptions& options);
  // From a graph that was never a file, and that holds all that the reader would have checked.
  explicit CompiledModel(tflite::Model file);
  ~CompiledModel();

  const SharedBytes& bytes() const { return bytes_.bytes; }
  // Of a package, its source. Call Source before reading its constants other than through a plan.
  const tflite::Model& file() const { return file_; }
  // Open a MemoryBudget::Scope with it around whatever allocates for the model or an instance.
  MemoryBudget& budget() const { return *budget_; }
  const StringPool& strings() const { return strings_; }
  std::span<const KernelRegistration> kernels() const { return kernels_.registrations(); }

  // The bytes of file(), all checked. Throws if they are damaged.
  const SharedBytes& Source();
  std::optional<PackageInfo> DescribePackage();

  // With no key, the main subgraph, under its signature's names if it has one.
  Signature ChooseSignature(const std::string& key) const;

  // These check the caller's indices.
  const tflite::Subgraph& Subgraph(int index) const;
  const tflite::Tensor& Tensor(int subgraph, int index) const;
  TensorView Constant(int subgraph, int index);

  // A recent plan, or a new one that shares its weights with those.
  std::shared_ptr<const runtime::Plan> PlanFor(const runtime::PlanKey& key);

 private:
  tflite::Model Unwrap(tflite::Model file, const std::string& packed_model);
  runtime::Plan Compile(const runtime::PlanKey& key);
  runtime::Plan Compile(const runtime::PlanKey& key, bool use_executable);

  std::shared_ptr<MemoryBudget> budget_;
  FileBytes bytes_;
  simd::Isa isa_;
  std::unique_ptr<package::Package> package_;  // Null for a plain model. Used under the lock.
  tflite::Model file_;
  StringPool strings_;
  ops::KernelSet kernels_;
  bool has_context_ = false;
  CacheAccess cache_;  // Without a context, one that only its own plans share.

  std::mutex mutex_;
  std::list<std::shared_ptr<const runtime::Plan>> plans_;  // The most recently used first.
  std::map<const tflite::Tensor*, std::pair<TensorInfo, SharedBytes>> constants_;
};

// What lies behind the public classes.
inline const std::shared_ptr<CompiledModel>& CompiledOf(const Model& model) {
  return model.compiled_;
}
inline const std::shared_ptr<ParameterCache>& CacheOf(const Context& context) {
  return context.cache_;
}

}  // namespace twite
