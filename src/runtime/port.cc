#include "runtime/port.h"

#include <algorithm>

#include "base/error.h"
#include "tflite/constants.h"
#include "tflite/printable.h"

namespace twite::runtime {

Port::Port(std::string_view role, const tflite::Tensor& tensor, std::string name)
    : role_(role), name_(std::move(name)), info_(static_cast<const TensorInfo&>(tensor)) {
  info_.element = tflite::UnpackedType(info_.element);
}

void Port::Allocate(const Shape& shape) {
  const size_t bytes = TensorType{info_.element, shape}.bytes();
  if (owned_.data() == nullptr || owned_.size() != bytes) owned_ = AlignedBytes(bytes);
  if (bound_.size() != bytes) bound_ = {};
  info_.shape = shape;
  bytes_ = bytes;
}

void Port::Reserve(const Shape& shape) {
  const size_t bytes = ElementCount(shape) * BitsPerElement(info_.element) / 8;
  if (owned_.data() == nullptr || owned_.size() < bytes) owned_ = AlignedBytes(bytes);
  bound_ = {};
  info_.shape = shape;
  bytes_ = bytes;
}

void Port::SetFirstExtent(int32_t extent) {
  info_.shape[0] = extent;
  bytes_ = info_.bytes();
}

void Port::Release() {
  owned_ = {};
  bound_ = {};
  bytes_ = 0;
}

int Port::alignment() const { return std::min(BitsPerElement(info_.element) / 8, 8); }

void Port::Bind(std::span<std::byte> memory) {
  if (!memory.empty()) {
    RequireSize(memory.size());
    if (reinterpret_cast<uintptr_t>(memory.data()) % alignment() != 0) {
      Fail(StatusCode::kInvalidArgument, "the memory for {} must be aligned to {} bytes",
           Describe(), alignment());
    }
  }
  bound_ = memory;
}

void Port::RequireSize(size_t bytes) const {
  if (bytes == bytes_) return;
  Fail(StatusCode::kInvalidArgument, "{} is {}, which takes {} bytes, but got {}", Describe(),
       info_, info_.bytes(), bytes);
}

std::string Port::Describe() const { return Format("{} \"{}\"", role_, tflite::Printable(name_)); }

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

int FindPort(const std::vector<Port>& ports, std::string_view role, std::string_view name) {
  auto found = std::ranges::find(ports, name, &Port::name);
  if (found == ports.end()) {
    found = std::ranges::find_if(ports, [&](const Port& port) { return port.info().name == name; });
  }
  if (found != ports.end()) return static_cast<int>(found - ports.begin());
  std::string known;
  for (const Port& port : ports)
    known += Format("{}\"{}\"", known.empty() ? "" : ", ", tflite::Printable(port.name()));
  Fail(StatusCode::kInvalidArgument, "there is no {} \"{}\"; the model has {}", role, name,
       known.empty() ? "none" : known);
}

}  // namespace twite::runtime
