#include <algorithm>
#include <cstring>

#include "fuzz/mutator.h"

namespace twite::fuzz {
namespace {

using tflite::Tensor;

constexpr double kMaxNewConstantElements = 1 << 14;

constexpr std::array kCommonTypes = {DataType::kFloat32, DataType::kInt8,  DataType::kUInt8,
                                     DataType::kInt16,   DataType::kInt32, DataType::kInt64};

DataType AnyType(Dice& dice) {
  return dice.OneIn(3) ? static_cast<DataType>(dice.Below(kDataTypeCount))
                       : dice.Pick(kCommonTypes);
}

template <typename T>
void Store(std::byte* element, T value) {
  std::memcpy(element, &value, sizeof(T));
}

template <typename T>
T Load(const std::byte* element) {
  T value;
  std::memcpy(&value, element, sizeof(T));
  return value;
}

void MutateElement(DataType type, std::span<std::byte> bytes, Dice& dice) {
  const size_t size = std::max(BitsPerElement(type) / 8, 1);
  if (bytes.size() < size) return;
  std::byte* element = &bytes[dice.Below(bytes.size() / size) * size];
  if (type == DataType::kFloat32) return Store(element, dice.Real(Load<float>(element)));
  if (type == DataType::kFloat64) return Store<double>(element, dice.Real(1));
  uint64_t value = 0;
  std::memcpy(&value, element, std::min(size, sizeof(value)));
  value = dice.Integer(value);
  std::memcpy(element, &value, std::min(size, sizeof(value)));
}

// Repeats or cuts the data and the scales to suit a new shape or type, as the reader demands.
void Refit(Tensor& tensor) {
  double count = 1;
  for (const int32_t extent : tensor.shape) count *= extent < 0 ? 1e9 : extent;
  tensor.shape_signature = tensor.shape;
  if (count > kMaxNewConstantElements || count == 0) return;

  Quantization& affine = tensor.quantization;
  if (affine.scales.size() > 1) {
    const size_t channels = affine.axis < tensor.rank() ? tensor.dim(affine.axis) : 1;
    affine.scales.resize(channels, affine.scales.back());
    affine.zero_points.resize(channels, affine.zero_points.back());
  }
  if (tensor.data.empty() || tensor.sparsity || tensor.element == DataType::kString) return;
  AlignedBytes data(tensor.bytes());
  for (size_t i = 0; i < data.size(); ++i)
    data.data()[i] = tensor.data.data()[i % tensor.data.size()];
  tensor.data = std::move(data).Freeze();
}

void Retype(Tensor& tensor, DataType type, Dice& dice) {
  const bool is_code = BitsPerElement(type) <= 16 && type != DataType::kBool;
  if (is_code && !tensor.quantized() && !dice.OneIn(4)) tensor.quantization = {{1.0F / 128}, {0}};
  if (!is_code && !dice.OneIn(4)) tensor.quantization = {};
  tensor.element = type;
  Refit(tensor);
}

int32_t AnyExtent(int32_t old, Dice& dice) {
  return dice.OneIn(2) ? 1 + dice.Below(36) : dice.Integer(old) & INT32_MAX;
}

void MutateQuantization(Tensor& tensor, int tensor_count, Dice& dice) {
  Quantization& affine = tensor.quantization;
  if (tensor.blockwise) {
    int32_t& size = tensor.blockwise->block_size;
    if (dice.OneIn(2)) size = dice.Integer(size);
    if (dice.OneIn(3)) tensor.blockwise->scales = dice.Below(tensor_count);
    if (dice.OneIn(3)) tensor.blockwise->zero_points = dice.Below(tensor_count + 1) - 1;
  } else if (dice.OneIn(40)) {
    tensor.blockwise = {dice.Below(tensor_count), -1, 1 << dice.Below(6)};
  } else if (!tensor.quantized()) {
    affine = {{dice.Real(0.1F)}, {0}};
  } else if (dice.OneIn(12)) {
    affine = {};
  } else if (dice.OneIn(8)) {
    affine.axis = dice.Below(tensor.rank());
    affine.scales.resize(2, tensor.scale());
    affine.zero_points.resize(2, tensor.zero_point());
    Refit(tensor);
  } else if (dice.OneIn(3)) {
    int32_t& zero_point = dice.Pick(affine.zero_points);
    zero_point = dice.Integer(zero_point);
  } else {
    float& scale = dice.Pick(affine.scales);
    scale = dice.Real(scale);
  }
}

void MutateSparsity(tflite::Sparsity& sparsity, Dice& dice) {
  if (sparsity.dimensions.empty() || dice.OneIn(3)) {
    return dice.EditIntegers(dice.OneIn(2) ? sparsity.traversal_order : sparsity.block_map);
  }
  tflite::Sparsity::Dimension& dimension = dice.Pick(sparsity.dimensions);
  if (!dimension.compressed) dimension.dense_size = dice.Integer(dimension.dense_size);
  dice.EditIntegers(dice.OneIn(2) ? dimension.segments : dimension.indices);
}

void MutateData(Tensor& tensor, Dice& dice) {
  if (tensor.sparsity && dice.OneIn(2)) return MutateSparsity(*tensor.sparsity, dice);
  AlignedBytes data(tensor.data.size());
  std::ranges::copy(tensor.data.span(), data.data());
  MutateElement(tensor.element, data.span(), dice);
  tensor.data = std::move(data).Freeze();
}

// Prefers small constants, which are the shapes, axes and paddings.
Tensor& PickConstant(tflite::Subgraph& subgraph, Dice& dice) {
  Tensor* best = &dice.Pick(subgraph.tensors);
  for (int tries = 0; tries < 4; ++tries) {
    Tensor& other = dice.Pick(subgraph.tensors);
    if (best->data.empty() || (other.data.size() <= 64 && !other.data.empty())) best = &other;
  }
  return *best;
}

}  // namespace

void FillTensor(DataType element, std::span<std::byte> bytes, Dice& dice) {
  const size_t size = std::max(BitsPerElement(element) / 8, 1);
  const int range = 1 + dice.Below(5);
  for (size_t start = 0; start + size <= bytes.size(); start += size) {
    if (element == DataType::kFloat32) {
      Store(&bytes[start], static_cast<float>(dice.Below(512) - 128) / 128);
    } else if (size > 2 || element == DataType::kBool) {
      std::fill_n(&bytes[start], size, std::byte{0});
      bytes[start] = static_cast<std::byte>(dice.Below(size == 1 ? 2 : range + 1));
    } else {
      for (size_t i = 0; i < size; ++i) bytes[start + i] = static_cast<std::byte>(dice.Bits());
    }
  }
  while (element != DataType::kBool && dice.OneIn(2)) MutateElement(element, bytes, dice);
}

void MutateTensors(tflite::Subgraph& subgraph, Dice& dice) {
  if (subgraph.tensors.empty()) return;
  Tensor& tensor = dice.Pick(subgraph.tensors);
  switch (dice.Below(10)) {
    case 0:
    case 1:
      dice.Edit(tensor.shape, [&](int32_t old) { return AnyExtent(old, dice); });
      return Refit(tensor);
    case 2:
    case 3: {
      const int32_t from = tensor.shape.empty() ? 1 : dice.Pick(tensor.shape);
      const int32_t to = AnyExtent(from, dice);
      for (Tensor& each : subgraph.tensors) {
        std::ranges::replace(each.shape, from, to);
        Refit(each);
      }
      return;
    }
    case 4: {
      const DataType from = tensor.element;
      const DataType to = AnyType(dice);
      if (dice.OneIn(2)) return Retype(tensor, to, dice);
      for (Tensor& each : subgraph.tensors) {
        if (each.element == from) Retype(each, to, dice);
      }
      return;
    }
    case 5:
    case 6:
      return MutateQuantization(tensor, static_cast<int>(subgraph.tensors.size()), dice);
    default:
      return MutateData(PickConstant(subgraph, dice), dice);
  }
}

}  // namespace twite::fuzz
