// A kernel that only a microcontroller can run, such as one in Arm assembly. It is a freestanding
// struct like a portable kernel, but the host prints it into firmware and never calls it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "graph/op.h"
#include "kernels/portable/window.h"

namespace twite::graph {

// What the RAM planner may do with a kernel, and at what price.
struct DeviceTraits {
  // Bit i is set if operand i is an image: rows of equal size, one after another. At most two are
  // read, and exactly one is written. With none, the kernel is always called whole.
  uint32_t images = 0;
  // The window that slides over the images' rows, which the kernel has in `shape.rows` or `rows`.
  // It may be called with fewer rows and less padding, and so derives no other field from these.
  // With no taps the kernel is instead elementwise over its field `count`.
  portable::Window rows = {};
  // Whether the written image may have the same address as a read one of the same size.
  bool in_place = false;
  // Whether its bands must go down the image, because state passes from row to row.
  bool ordered = false;

  double instructions = 0;         // An estimate, for one call over the whole layer.
  double call_instructions = 100;  // What each further call adds, when it is cut into bands.
  // A call on a band that is not a multiple of `tile_rows` adds this much more.
  int32_t tile_rows = 1;
  double leftover_instructions = 0;
};

class DeviceOp : public Op {
 public:
  explicit DeviceOp(const DeviceTraits& traits) : traits_(traits) {}

  const DeviceTraits& traits() const { return traits_; }

  portable::Fault Run(void* const* /*operands*/, RunContext& /*context*/) const override {
    return {portable::Fault::kValueOutOfDomain};
  }
  bool tuned() const override { return true; }

 private:
  DeviceTraits traits_;
};

// The host must be able to compile the struct's fields, but not its methods.
template <typename Kernel>
std::shared_ptr<const Op> MakeDeviceOp(const Kernel& kernel, const DeviceTraits& traits) {
  class Typed final : public DeviceOp {
   public:
    Typed(const Kernel& kernel, const DeviceTraits& traits) : DeviceOp(traits), kernel_(kernel) {}

    std::string name() const override { return KernelName(typeid(Kernel)); }
    const std::type_info* Reflect(FieldSink& sink) const override {
      SendFields(kernel_, sink);
      return &typeid(Kernel);
    }

   private:
    Kernel kernel_;
  };
  return std::make_shared<Typed>(kernel, traits);
}

}  // namespace twite::graph
