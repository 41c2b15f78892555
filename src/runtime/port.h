// One input or output of an instance.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "tflite/model.h"

namespace twite::runtime {

// What a port is, apart from its memory.
struct PortInfo {
  std::string_view role;  // "input", "output" or "tensor".
  std::string name;
  TensorInfo info;

  // For messages: `input "image"`.
  std::string Describe() const;
  // What its memory must be aligned to, in bytes.
  int alignment() const;
  // Fails unless a tensor may have this shape.
  void RequireValid(const Shape& shape) const;
  // Fails, as `bytes` is not the size of `type`.
  [[noreturn]] void RefuseSize(const TensorType& type, size_t bytes) const;
};

// Its memory lies outside the arena, so that it keeps its address and contents across plans.
class Port {
 public:
  // It has no memory yet.
  Port(std::string_view role, const tflite::Tensor& tensor, std::string name);

  const PortInfo& about() const { return about_; }
  const std::string& name() const { return about_.name; }
  const TensorInfo& info() const { return about_.info; }
  std::string Describe() const { return about_.Describe(); }
  bool bound() const { return !bound_.empty(); }
  std::span<std::byte> memory() const { return bound() ? bound_ : owned_.span().first(bytes_); }
  TensorView view() const { return {&about_.info, memory()}; }

  // Takes the shape, with new memory if the size changes; that also ends a binding.
  void Allocate(const Shape& shape);

  // The same for a shape that depends on data: memory that is large enough stays.
  void Reserve(const Shape& shape);
  // Uses only the first part of the memory, or more of it again.
  void SetFirstExtent(int32_t extent);
  // Leaves it with no memory.
  void Release();

  void Bind(std::span<std::byte> memory);

  // Fails unless `bytes` is the tensor's size.
  void RequireSize(size_t bytes) const;

 private:
  PortInfo about_;
  AlignedBytes owned_;
  size_t bytes_ = 0;  // In use.
  std::span<std::byte> bound_;
};

// The ports for some of a subgraph's tensors, named as in `names` where that lists them.
std::vector<Port> MakePorts(std::string_view role, const tflite::Subgraph& subgraph,
                            const std::vector<int>& tensors,
                            const std::vector<Signature::Port>& names);

// Fails unless `position` is that of one of `count` ports.
void CheckPosition(std::string_view role, int position, size_t count);

// For LiteRT's strict resize: fails unless `shape` changes only the tensor's free dimensions.
void RequireOnlyFreeChanges(const TensorInfo& tensor, const Shape& shape);

// The position of the port with this signature name or tensor name.
int FindPort(const std::vector<Port>& ports, std::string_view role, std::string_view name);

}  // namespace twite::runtime
