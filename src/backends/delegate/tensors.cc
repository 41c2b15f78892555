#include "backends/delegate/tensors.h"

#include <algorithm>

#include "abi/tensors.h"
#include "base/error.h"
#include "base/limits.h"

namespace twite::delegate {
namespace {

// Plugins keep pointers into the array while they add to it. LiteRT leaves this much room before
// each call. Room that is never touched costs no memory.
constexpr size_t kSpareTensorsPerNode = 16;
constexpr size_t kMaxTensors = size_t{1} << 24;

}  // namespace

std::optional<size_t> BytesFor(TfLiteType type, std::span<const int> dims) {
  const Shape shape(dims.begin(), dims.end());
  CheckShape(shape, StatusCode::kInvalidArgument);
  if (type == kTfLiteString || type == kTfLiteResource || type == kTfLiteVariant) return {};
  const std::optional<DataType> element = abi::FromAbi(type);
  if (!element) {
    Fail(StatusCode::kInvalidArgument, "a tensor was resized before it was given a known type");
  }
  return TensorType{*element, shape}.bytes();
}

bool IsPlaced(const TfLiteTensor& tensor) {
  const TfLiteAllocationType type = tensor.allocation_type;
  return type == kTfLiteArenaRw || type == kTfLiteArenaRwPersistent || type == kTfLiteCustom ||
         type == kTfLiteNonCpu;
}

Tensors::Tensors(TfLiteContext& context, const tflite::Subgraph& subgraph) : context_(context) {
  tensors_.reserve(subgraph.tensors.size() +
                   kSpareTensorsPerNode * (subgraph.operators.size() + 4));
  for (const tflite::Tensor& tensor : subgraph.tensors) {
    tensors_.push_back(abi::ExportTensor(tensor));
  }
  Publish();
}

Tensors::~Tensors() {
  for (TfLiteTensor& tensor : tensors_) TfLiteTensorFree(&tensor);
}

void Tensors::Publish() {
  context_.tensors = tensors_.data();
  context_.tensors_size = tensors_.size();
}

TfLiteTensor& Tensors::At(int index) {
  if (index < 0 || index >= std::ssize(tensors_)) {
    Fail(StatusCode::kInvalidArgument, "there is no tensor {}; the subgraph has {}", index,
         tensors_.size());
  }
  return tensors_[index];
}

int Tensors::Add(int count) {
  const size_t first = tensors_.size();
  if (count < 0 || first + count > kMaxTensors) {
    Fail(StatusCode::kInvalidArgument, "cannot add {} tensors to {}; the limit is {}", count, first,
         kMaxTensors);
  }
  tensors_.resize(first + count, {.buffer_handle = kTfLiteNullBufferHandle});
  Publish();
  return static_cast<int>(first);
}

void Tensors::Resize(TfLiteTensor& tensor, abi::IntArray dims) {
  if (dims == nullptr || dims->size < 0) Fail(StatusCode::kInvalidArgument, "a shape is missing");
  if (dims.get() == tensor.dims) dims = abi::MakeIntArray(abi::Values(dims.release()));
  const std::optional<size_t> bytes = BytesFor(tensor.type, abi::Values(dims.get()));
  const bool same = TfLiteIntArrayEqual(tensor.dims, dims.get()) != 0;
  if (same && tensor.data.raw != nullptr && bytes.value_or(tensor.bytes) == tensor.bytes) return;

  const auto own = memory_.find(static_cast<int>(&tensor - tensors_.data()));
  if (tensor.allocation_type == kTfLiteMmapRo || tensor.allocation_type == kTfLiteMemNone) {
    Fail(StatusCode::kInvalidArgument,
         "a tensor that is constant, or has no allocation type, "
         "cannot be resized");
  }
  if (IsPlaced(tensor) && tensor.data.raw != nullptr && own == memory_.end()) {
    Fail(StatusCode::kInvalidArgument,
         "a tensor of shape {} was resized while running; make it dynamic in prepare",
         abi::ShapeOf(tensor));
  }
  if (bytes && !IsPlaced(tensor)) abi::ResizeData(tensor, *bytes);
  tensor.bytes = bytes.value_or(tensor.bytes);
  TfLiteIntArrayFree(tensor.dims);
  tensor.dims = dims.release();
  if (own != memory_.end()) Allocate(own->first);
}

void Tensors::SetShape(int index, std::span<const int> shape) {
  TfLiteTensor& tensor = tensors_[index];
  if (tensor.allocation_type == kTfLiteMmapRo ||
      (tensor.dims != nullptr && std::ranges::equal(abi::Values(tensor.dims), shape))) {
    return;
  }
  // The size of memory from malloc changes only with the memory.
  if (IsPlaced(tensor)) tensor.bytes = BytesFor(tensor.type, shape).value_or(tensor.bytes);
  abi::SetDims(tensor, shape);
  if (memory_.contains(index)) Allocate(index);
}

void Tensors::Allocate(int index) {
  TfLiteTensor& tensor = At(index);
  if (!IsPlaced(tensor)) return;
  AlignedBytes& memory = memory_[index];
  if (memory.data() == nullptr || memory.size() != tensor.bytes) {
    tensor.data.data = nullptr;
    memory = AlignedBytes(tensor.bytes);
  }
  tensor.data.data = memory.data();
}

void Tensors::Release(int index) {
  if (memory_.erase(index) > 0 && IsPlaced(tensors_[index])) tensors_[index].data.data = nullptr;
}

}  // namespace twite::delegate
