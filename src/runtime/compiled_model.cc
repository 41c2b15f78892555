#include "runtime/compiled_model.h"

#include <algorithm>

#include "base/error.h"
#include "ops/text/constants.h"
#include "runtime/weight_store.h"
#include "tflite/constants.h"
#include "tflite/printable.h"
#include "tflite/reader.h"

namespace twite {
namespace {

constexpr size_t kCachedPlans = 16;

tflite::Model ReadWithin(MemoryBudget& budget, const SharedBytes& bytes, const std::string& folder,
                         const Limits& limits) {
  const MemoryBudget::Scope scope(budget);
  return tflite::Read(bytes, folder, limits);
}

// Reading one page of a file can map megabytes of it, so a run should not read it for a few biases.
void LeaveSource(const FileBytes& file, const SharedBytes& mapped, runtime::Plan& plan) {
  if (!file.Holds(mapped.span())) return;
  const FileBytes source = {mapped, true};
  constexpr size_t kSmallBytes = 16 << 10;
  size_t allowance = mapped.size() / 8;
  for (graph::Buffer& buffer : plan.graph.buffers) {
    const size_t size = buffer.data.size();
    if (size == 0 || size > std::min(kSmallBytes, allowance) || !source.Holds(buffer.data.span()))
      continue;
    buffer.data = SharedBytes::Copy(buffer.data.span());
    allowance -= size;
  }
  file.Release(mapped.span());
}

}  // namespace

CompiledModel::CompiledModel(FileBytes bytes, const std::string& folder,
                             const ModelOptions& options)
    : budget_(std::make_shared<MemoryBudget>(options.limits.memory_bytes)),
      bytes_(std::move(bytes)),
      isa_(simd::ChooseIsa()),
      file_(
          Unwrap(ReadWithin(*budget_, bytes_.bytes, folder, options.limits), options.packed_model)),
      strings_(ops::ConstantStrings(file_)),
      kernels_(options),
      has_context_(options.context.has_value()),
      cache_{CacheOf(options.context.value_or(Context())), options.populate_cache} {}

CompiledModel::CompiledModel(tflite::Model file)
    : budget_(std::make_shared<MemoryBudget>(file.limits.memory_bytes)),
      isa_(simd::ChooseIsa()),
      file_(Unwrap(std::move(file), "")),
      strings_(ops::ConstantStrings(file_)),
      kernels_(ModelOptions()),
      cache_{CacheOf(Context())} {}

CompiledModel::~CompiledModel() = default;

// The file itself, or if it is a package, the source of one of its models.
tflite::Model CompiledModel::Unwrap(tflite::Model file, const std::string& packed_model) {
  const MemoryBudget::Scope scope(*budget_);
  const std::optional<SharedBytes> payload = package::FindPayload(file);
  if (!payload) {
    if (packed_model.empty()) return file;
    Fail(StatusCode::kInvalidArgument,
         "there is no packed model \"{}\", as the file is not a package",
         tflite::Printable(packed_model));
  }
  package_ = std::make_unique<package::Package>(*payload, packed_model, simd::Name(isa_));
  if (isa_ == simd::Isa::kZen5 && !package_->has_executable()) {
    // The two differ only in some float layers.
    auto plain =
        std::make_unique<package::Package>(*payload, packed_model, simd::Name(simd::Isa::kAvx512));
    if (plain->has_executable()) package_ = std::move(plain);
  }
  return tflite::Read(package_->source(), "", file.limits);
}

const SharedBytes& CompiledModel::Source() {
  if (!package_) return bytes();
  const std::scoped_lock lock(mutex_);
  package_->Open(package_->source().span());
  return package_->source();
}

std::optional<PackageInfo> CompiledModel::DescribePackage() {
  if (!package_) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  return package_->info();
}

Signature CompiledModel::ChooseSignature(const std::string& key) const {
  for (const Signature& signature : file_.signatures) {
    if (key.empty() ? signature.subgraph == 0 : signature.key == key) return signature;
  }
  if (key.empty()) return {};
  Fail(StatusCode::kInvalidArgument, "there is no signature \"{}\"; the model has {}", key,
       tflite::QuotedNames(file_.signatures, &Signature::key));
}

const tflite::Subgraph& CompiledModel::Subgraph(int index) const {
  if (index < 0 || index >= std::ssize(file_.subgraphs)) {
    Fail(StatusCode::kInvalidArgument, "there is no subgraph {}; the model has {}", index,
         file_.subgraphs.size());
  }
  return file_.subgraphs[index];
}

const tflite::Tensor& CompiledModel::Tensor(int subgraph, int index) const {
  const std::vector<tflite::Tensor>& tensors = Subgraph(subgraph).tensors;
  if (index < 0 || index >= std::ssize(tensors)) {
    Fail(StatusCode::kInvalidArgument, "there is no tensor {}; the subgraph has {}", index,
         tensors.size());
  }
  return tensors[index];
}

TensorView CompiledModel::Constant(int subgraph, int index) {
  const tflite::Tensor& tensor = Tensor(subgraph, index);
  if (tensor.data.empty() && tensor.count() > 0) {
    Fail(StatusCode::kInvalidArgument, "{} is not a constant", tflite::DescribeTensor(tensor));
  }
  const std::scoped_lock lock(mutex_);
  if (!constants_.contains(&tensor)) {
    const MemoryBudget::Scope scope(*budget_);
    if (package_) package_->Open(tensor.data.span());
    TensorInfo info = tensor;
    info.element = tflite::UnpackedType(info.element);
    const bool as_stored = tensor.data.empty() || tensor.element == DataType::kString;
    constants_.try_emplace(&tensor, info, as_stored ? tensor.data : tflite::DenseData(tensor));
  }
  const auto& [info, data] = constants_.at(&tensor);
  const size_t size = info.element == DataType::kString ? data.size() : info.bytes();
  return {&info, {const_cast<std::byte*>(data.data()), size}};
}

runtime::Plan CompiledModel::Compile(const runtime::PlanKey& key, bool use_executable) {
  runtime::WeightStore store(bytes_, package_.get(), use_executable,
                             has_context_ ? &cache_ : nullptr);
  const graph::DerivationScope scope(&store);
  runtime::Plan plan = runtime::Compile(file_, key, isa_, kernels(), cache_);
  plan.provenance = std::move(store.provenance());
  LeaveSource(bytes_, package_ ? package_->source() : bytes(), plan);
  return plan;
}

// If what fails with the executable works without it, the executable was at fault.
runtime::Plan CompiledModel::Compile(const runtime::PlanKey& key) {
  if (!package_ || !package_->has_executable()) return Compile(key, false);
  try {
    return Compile(key, true);
  } catch (const Error&) {
    runtime::Plan plan = Compile(key, false);
    package_->GiveUpExecutable("its executable does not fit its source");
    return plan;
  }
}

// Compiling under the lock makes threads that start together wait for one plan, not make many.
std::shared_ptr<const runtime::Plan> CompiledModel::PlanFor(const runtime::PlanKey& key) {
  const std::scoped_lock lock(mutex_);
  const auto cached =
      std::ranges::find_if(plans_, [&](const auto& plan) { return plan->key == key; });
  if (cached != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, cached);
    return plans_.front();
  }
  const MemoryBudget::Scope scope(*budget_);
  auto plan = std::make_shared<runtime::Plan>(Compile(key));
  for (const auto& other : plans_) runtime::ShareConstants(*plan, *other);
  plans_.push_front(std::move(plan));
  if (plans_.size() > kCachedPlans) plans_.pop_back();
  return plans_.front();
}

}  // namespace twite
