#include "runtime/port.h"

#include <algorithm>
#include <utility>

#include "base/addresses.h"
#include "base/error.h"
#include "base/limits.h"
#include "tflite/constants.h"
#include "tflite/printable.h"

namespace twite::runtime {

std::string PortInfo::Describe() const {
  return Format("{} \"{}\"", role, tflite::Printable(name));
}

int PortInfo::alignment() const { return std::min(BitsPerElement(info.element) / 8, 8); }

void PortInfo::RequireValid(const Shape& shape) const {
  try {
    CheckShape(shape, StatusCode::kInvalidArgument);
  } catch (const Error& error) {
    throw error.At(Describe());
  }
}

void PortInfo::RefuseSize(const TensorType& type, size_t bytes) const {
  Fail(StatusCode::kInvalidArgument, "{} is {}, which takes {} bytes, but got {}", Describe(), type,
       type.bytes(), bytes);
}

Port::Port(std::string_view role, const tflite::Tensor& tensor, std::string name)
    : about_{role, std::move(name), static_cast<const TensorInfo&>(tensor)} {
  about_.info.element = tflite::UnpackedType(about_.info.element);
}

void Port::Allocate(const Shape& shape) {
  const size_t bytes = TensorType{about_.info.element, shape}.bytes();
  if (owned_.data() == nullptr || owned_.size() != bytes) owned_ = AlignedBytes(bytes);
  if (bound_.size() != bytes) bound_ = {};
  about_.info.shape = shape;
  bytes_ = bytes;
}

void Port::Reserve(const Shape& shape) {
  const size_t bytes = ElementCount(shape) * BitsPerElement(about_.info.element) / 8;
  if (owned_.data() == nullptr || owned_.size() < bytes) owned_ = AlignedBytes(bytes);
  bound_ = {};
  about_.info.shape = shape;
  bytes_ = bytes;
}

void Port::SetFirstExtent(int32_t extent) {
  about_.info.shape[0] = extent;
  bytes_ = about_.info.bytes();
}

void Port::Release() {
  owned_ = {};
  bound_ = {};
  bytes_ = 0;
}

void Port::Bind(std::span<std::byte> memory) {
  if (!memory.empty()) {
    RequireSize(memory.size());
    if (!IsAligned(memory.data(), about_.alignment())) {
      Fail(StatusCode::kInvalidArgument, "the memory for {} must be aligned to {} bytes",
           Describe(), about_.alignment());
    }
  }
  bound_ = memory;
}

void Port::RequireSize(size_t bytes) const {
  if (bytes != bytes_) about_.RefuseSize(about_.info, bytes);
}

std::vector<Port> MakePorts(std::string_view role, const tflite::Subgraph& subgraph,
                            const std::vector<int>& tensors,
                            const std::vector<Signature::Port>& names) {
  // A tensor may be listed twice, under two names.
  std::vector<Signature::Port> unused = names;
  std::vector<Port> ports;
  for (const int index : tensors) {
    const tflite::Tensor& tensor = subgraph.tensors[index];
    const auto named = std::ranges::find(unused, index, &Signature::Port::tensor);
    ports.emplace_back(role, tensor, named != unused.end() ? named->name : tensor.name);
    if (named != unused.end()) named->tensor = -1;
  }
  return ports;
}

void CheckPosition(std::string_view role, int position, size_t count) {
  if (position >= 0 && std::cmp_less(position, count)) return;
  Fail(StatusCode::kInvalidArgument, "there is no {} {}; the model has {}", role, position, count);
}

void RequireOnlyFreeChanges(const TensorInfo& tensor, const Shape& shape) {
  const auto allows = [](int32_t allowed, int32_t extent) {
    return allowed == -1 || allowed == extent;
  };
  if (std::ranges::equal(tensor.shape_signature, shape, allows)) return;
  Fail(StatusCode::kInvalidArgument,
       "{} takes the shape {}, but got {}; a strict resize changes only free dimensions",
       tflite::DescribeTensor(tensor), tensor.shape_signature, shape);
}

int FindPort(const std::vector<Port>& ports, std::string_view role, std::string_view name) {
  auto found = std::ranges::find(ports, name, &Port::name);
  if (found == ports.end()) {
    found = std::ranges::find_if(ports, [&](const Port& port) { return port.info().name == name; });
  }
  if (found != ports.end()) return static_cast<int>(found - ports.begin());
  Fail(StatusCode::kInvalidArgument, "there is no {} \"{}\"; the model has {}", role, name,
       tflite::QuotedNames(ports, &Port::name));
}

}  // namespace twite::runtime
