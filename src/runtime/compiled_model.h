// What all copies of a Model, and all of its instances, share.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/memory_budget.h"
#include "base/string_pool.h"
#include "ops/kit/kernel_set.h"
#include "runtime/plan.h"
#include "tflite/model.h"

namespace twite {

// Immutable but for its caches of plans and expanded constants, which are locked.
class CompiledModel {
 public:
  CompiledModel(SharedBytes bytes, const std::string& folder, const ModelOptions& options);
  // From a graph that was never a file, and that holds all that the reader would have checked.
  explicit CompiledModel(tflite::Model file);

  const SharedBytes& bytes() const { return bytes_; }
  const tflite::Model& file() const { return file_; }
  // Open a MemoryBudget::Scope with it around whatever allocates for the model or an instance.
  MemoryBudget& budget() const { return *budget_; }
  const StringPool& strings() const { return strings_; }
  std::span<const KernelRegistration> kernels() const { return kernels_.registrations(); }

  // With no key, the main subgraph, under its signature's names if it has one.
  Signature ChooseSignature(const std::string& key) const;

  // These check the caller's indices.
  const tflite::Subgraph& Subgraph(int index) const;
  const tflite::Tensor& Tensor(int subgraph, int index) const;
  TensorView Constant(int subgraph, int index);

  // A recent plan, or a new one that shares its weights with those.
  std::shared_ptr<const runtime::Plan> PlanFor(const runtime::PlanKey& key);

 private:
  std::shared_ptr<MemoryBudget> budget_;
  SharedBytes bytes_;
  tflite::Model file_;
  StringPool strings_;
  simd::Isa isa_;
  ops::KernelSet kernels_;

  std::mutex mutex_;
  std::list<std::shared_ptr<const runtime::Plan>> plans_;  // The most recently used first.
  std::map<const tflite::Tensor*, std::pair<TensorInfo, SharedBytes>> constants_;
};

}  // namespace twite
