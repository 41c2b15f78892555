// The functions of common.h that manage a TfLiteTensor's memory.
#include "tensorflow/lite/c/common.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "abi/arrays.h"

namespace {

using twite::abi::Calloc;

// Kernels written for LiteRT may read this far past the end of a tensor.
constexpr size_t kSlack = 16;
constexpr size_t kAlignment = alignof(std::max_align_t);

constexpr TfLiteAllocator kMalloc = {
    .allocate = [](void*, size_t bytes, size_t) { return std::malloc(bytes); },
    .reallocate = [](void*, void* block, size_t, size_t bytes,
                     size_t) { return std::realloc(block, bytes); },
    .deallocate = [](void*, void* block, size_t, size_t) { std::free(block); },
};

const TfLiteAllocator& OrMalloc(const TfLiteAllocator* allocator) {
  return allocator && allocator->allocate && allocator->deallocate ? *allocator : kMalloc;
}

struct Traits {
  TfLiteAllocationStrategy strategy = kTfLiteAllocationStrategyUnknown;
  TfLiteRunStability address = kTfLiteRunStabilityUnknown;
  TfLiteRunStability data = kTfLiteRunStabilityUnknown;
  TfLiteRunStep data_known = kTfLiteRunStepUnknown;
  TfLiteRunStep shape_known = kTfLiteRunStepUnknown;
};

Traits TraitsOf(const TfLiteTensor* tensor) {
  constexpr auto kNever = kTfLiteRunStabilityUnstable;
  constexpr auto kOneRun = kTfLiteRunStabilitySingleRun;
  constexpr auto kAlways = kTfLiteRunStabilityAcrossRuns;
  constexpr auto kInit = kTfLiteRunStepInit;
  constexpr auto kPrepare = kTfLiteRunStepPrepare;
  constexpr auto kEval = kTfLiteRunStepEval;
  // In the order of TfLiteAllocationType.
  constexpr Traits kTraits[] = {
      {kTfLiteAllocationStrategyNone, kAlways, kAlways, kInit, kInit},
      {kTfLiteAllocationStrategyMMap, kAlways, kAlways, kInit, kInit},
      {kTfLiteAllocationStrategyArena, kNever, kOneRun, kEval, kPrepare},
      {kTfLiteAllocationStrategyArena, kNever, kAlways, kEval, kPrepare},
      {kTfLiteAllocationStrategyMalloc, kOneRun, kOneRun, kEval, kEval},
      {kTfLiteAllocationStrategyMalloc, kOneRun, kOneRun, kPrepare, kPrepare},
      {},
      {kTfLiteAllocationStrategyNew, kAlways, kOneRun, kEval, kEval},
  };
  const auto type = static_cast<size_t>(tensor->allocation_type);
  return type < std::size(kTraits) ? kTraits[type] : Traits();
}

bool OwnsData(const TfLiteTensor* tensor) {
  return TraitsOf(tensor).strategy == kTfLiteAllocationStrategyMalloc;
}

template <typename T>
T* Duplicate(const void* from, size_t count = 1) {
  T* copy = Calloc<T>(count);
  std::copy_n(static_cast<const T*>(from), count, copy);
  return copy;
}

void* CloneParams(const TfLiteQuantization& quantization) {
  if (quantization.params == nullptr) return nullptr;
  if (quantization.type == kTfLiteAffineQuantization) {
    auto* affine = Duplicate<TfLiteAffineQuantization>(quantization.params);
    affine->scale = TfLiteFloatArrayCopy(affine->scale);
    affine->zero_point = TfLiteIntArrayCopy(affine->zero_point);
    return affine;
  }
  if (quantization.type == kTfLiteMultiAxisQuantization) {
    auto* axes = Duplicate<TfLiteMultiAxisQuantization>(quantization.params);
    axes->quantized_dimensions = TfLiteIntArrayCopy(axes->quantized_dimensions);
    return axes;
  }
  if (quantization.type != kTfLiteBlockwiseQuantization) return nullptr;
  return Duplicate<TfLiteBlockwiseQuantization>(quantization.params);
}

void CloneSparsity(const TfLiteSparsity& from, TfLiteSparsity& to) {
  to.traversal_order = TfLiteIntArrayCopy(from.traversal_order);
  to.block_map = TfLiteIntArrayCopy(from.block_map);
  if (from.dim_metadata == nullptr) return;
  to.dim_metadata = Duplicate<TfLiteDimensionMetadata>(from.dim_metadata, from.dim_metadata_size);
  to.dim_metadata_size = from.dim_metadata_size;
  for (TfLiteDimensionMetadata& level : std::span(to.dim_metadata, to.dim_metadata_size)) {
    if (level.format != kTfLiteDimSparseCSR) continue;
    level.array_segments = TfLiteIntArrayCopy(level.array_segments);
    level.array_indices = TfLiteIntArrayCopy(level.array_indices);
  }
}

}  // namespace

void TfLiteQuantizationFree(TfLiteQuantization* quantization) {
  if (quantization == nullptr) return;
  const auto [type, params] = std::exchange(*quantization, {});
  if (type == kTfLiteNoQuantization || params == nullptr) return;
  if (type == kTfLiteAffineQuantization) {
    TfLiteFloatArrayFree(static_cast<TfLiteAffineQuantization*>(params)->scale);
    TfLiteIntArrayFree(static_cast<TfLiteAffineQuantization*>(params)->zero_point);
  } else if (type == kTfLiteMultiAxisQuantization) {
    TfLiteIntArrayFree(static_cast<TfLiteMultiAxisQuantization*>(params)->quantized_dimensions);
  }
  std::free(params);
}

void TfLiteSparsityFree(TfLiteSparsity* sparsity) {
  if (sparsity == nullptr) return;
  for (int i = 0; sparsity->dim_metadata != nullptr && i < sparsity->dim_metadata_size; ++i) {
    if (sparsity->dim_metadata[i].format != kTfLiteDimSparseCSR) continue;
    TfLiteIntArrayFree(sparsity->dim_metadata[i].array_segments);
    TfLiteIntArrayFree(sparsity->dim_metadata[i].array_indices);
  }
  TfLiteIntArrayFree(sparsity->traversal_order);
  TfLiteIntArrayFree(sparsity->block_map);
  std::free(sparsity->dim_metadata);
  std::free(sparsity);
}

void TfLiteTensorDataFreeWithAllocator(TfLiteTensor* t, TfLiteAllocator* allocator) {
  if (t == nullptr) return;
  void* data = std::exchange(t->data.data, nullptr);
  const TfLiteAllocator& heap = OrMalloc(allocator);
  if (data != nullptr && OwnsData(t))
    heap.deallocate(heap.data, data, t->bytes + kSlack, kAlignment);
}

void TfLiteTensorDataFree(TfLiteTensor* t) { TfLiteTensorDataFreeWithAllocator(t, nullptr); }

void TfLiteTensorFree(TfLiteTensor* t) {
  if (t == nullptr) return;
  TfLiteTensorDataFree(t);
  TfLiteIntArrayFree(std::exchange(t->dims, nullptr));
  TfLiteIntArrayFree(const_cast<TfLiteIntArray*>(std::exchange(t->dims_signature, nullptr)));
  TfLiteQuantizationFree(&t->quantization);
  TfLiteSparsityFree(std::exchange(t->sparsity, nullptr));
}

void TfLiteTensorReset(TfLiteType type, const char* name, TfLiteIntArray* dims,
                       TfLiteQuantizationParams quantization, char* buffer, size_t size,
                       TfLiteAllocationType allocation_type, const void* allocation,
                       bool is_variable, TfLiteTensor* tensor) {
  TfLiteTensorFree(tensor);
  *tensor = {type,
             {.raw = buffer},
             dims,
             quantization,
             allocation_type,
             size,
             allocation,
             name,
             tensor->delegate,
             tensor->buffer_handle,
             tensor->data_is_stale,
             is_variable};
}

TfLiteStatus TfLiteTensorCopy(const TfLiteTensor* src, TfLiteTensor* dst) {
  if (src == nullptr || dst == nullptr || src == dst) return kTfLiteOk;
  const bool has_data = src->data.data != nullptr && dst->data.data != nullptr;
  if (src->bytes != dst->bytes || (src->bytes > 0 && !has_data)) return kTfLiteError;
  std::copy_n(src->data.raw, src->bytes, dst->data.raw);
  TfLiteIntArrayFree(std::exchange(dst->dims, TfLiteIntArrayCopy(src->dims)));
  dst->type = src->type;
  dst->delegate = src->delegate;
  dst->buffer_handle = src->buffer_handle;
  dst->data_is_stale = src->data_is_stale;
  return kTfLiteOk;
}

TfLiteTensor TfLiteTensorClone(TfLiteTensor src) {
  TfLiteTensor copy = src;
  copy.dims = TfLiteIntArrayCopy(src.dims);
  copy.dims_signature = TfLiteIntArrayCopy(src.dims_signature);
  copy.quantization.params = nullptr;
  copy.sparsity = nullptr;
  const bool copies_data = OwnsData(&src) && src.data.data != nullptr;
  if (copies_data) copy.data.data = nullptr;
  try {
    if (copies_data) {
      copy.data.raw = Calloc<char>(src.bytes + kSlack);
      std::copy_n(src.data.raw, src.bytes, copy.data.raw);
    }
    copy.quantization.params = CloneParams(src.quantization);
    if (src.sparsity) CloneSparsity(*src.sparsity, *(copy.sparsity = Calloc<TfLiteSparsity>()));
    return copy;
  } catch (const std::bad_alloc&) {
    TfLiteTensorFree(&copy);
    return {};
  }
}

TfLiteStatus TfLiteTensorResizeMaybeCopyWithAllocator(size_t num_bytes, TfLiteTensor* tensor,
                                                      bool preserve_data,
                                                      TfLiteAllocator* allocator) {
  if (tensor == nullptr) return kTfLiteError;
  if (!OwnsData(tensor)) return kTfLiteOk;
  if (num_bytes > SIZE_MAX - kSlack) return kTfLiteError;
  const TfLiteAllocator& heap = OrMalloc(allocator);
  void* old = tensor->data.data;
  // Only malloc can free a block without being told its true size.
  const bool fits = &heap == &kMalloc ? num_bytes <= tensor->bytes : num_bytes == tensor->bytes;
  if (old == nullptr || !fits) {
    const bool moves = old != nullptr && preserve_data && heap.reallocate != nullptr;
    const size_t size = num_bytes + kSlack;
    void* block = moves ? heap.reallocate(heap.data, old, tensor->bytes + kSlack, size, kAlignment)
                        : heap.allocate(heap.data, size, kAlignment);
    if (block == nullptr) return kTfLiteError;
    if (old != nullptr && !moves) {
      if (preserve_data) std::memcpy(block, old, std::min(num_bytes, tensor->bytes));
      TfLiteTensorDataFreeWithAllocator(tensor, allocator);
    }
    tensor->data.data = block;
  }
  tensor->bytes = num_bytes;
  return kTfLiteOk;
}

TfLiteStatus TfLiteTensorResizeMaybeCopy(size_t num_bytes, TfLiteTensor* tensor,
                                         bool preserve_data) {
  return TfLiteTensorResizeMaybeCopyWithAllocator(num_bytes, tensor, preserve_data, nullptr);
}

TfLiteStatus TfLiteTensorReallocWithAllocator(size_t num_bytes, TfLiteTensor* tensor,
                                              TfLiteAllocator* allocator) {
  return TfLiteTensorResizeMaybeCopyWithAllocator(num_bytes, tensor, true, allocator);
}

TfLiteStatus TfLiteTensorRealloc(size_t num_bytes, TfLiteTensor* tensor) {
  return TfLiteTensorReallocWithAllocator(num_bytes, tensor, nullptr);
}

const TfLiteIntArray* TfLiteTensorGetDimsSignature(const TfLiteTensor* t) {
  return twite::abi::Values(t->dims_signature).empty() ? t->dims : t->dims_signature;
}

TfLiteAllocationStrategy TfLiteTensorGetAllocationStrategy(const TfLiteTensor* t) {
  return TraitsOf(t).strategy;
}
TfLiteRunStability TfLiteTensorGetBufferAddressStability(const TfLiteTensor* t) {
  return TraitsOf(t).address;
}
TfLiteRunStability TfLiteTensorGetDataStability(const TfLiteTensor* t) { return TraitsOf(t).data; }
TfLiteRunStep TfLiteTensorGetDataKnownStep(const TfLiteTensor* t) { return TraitsOf(t).data_known; }
TfLiteRunStep TfLiteTensorGetShapeKnownStep(const TfLiteTensor* t) {
  return TraitsOf(t).shape_known;
}

TfLiteDelegate TfLiteDelegateCreate() { return {}; }

void* TfLiteKernelInitFailed() { return reinterpret_cast<void*>(-1); }
