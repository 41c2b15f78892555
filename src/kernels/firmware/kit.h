// Runs kernels written with the kit on a device, in memory that the compiler has set aside.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "kernels/portable/kit_node.h"

namespace twite {
namespace firmware {

// The planner aligns to 8 bytes and the kit promises more, so its blocks have this many to spare.
constexpr size_t kKitSlack = kit::kAlignment - 8;

inline uint8_t* KitAligned(uint8_t* memory) {
  return memory + (0 - reinterpret_cast<uintptr_t>(memory)) % kit::kAlignment;
}

// Lives at the start of its memory, followed by its tensors and its persistent pool.
class KitLayer final : public portable::KitNode {
 public:
  // The sizes on a 64-bit machine, so that a model's RAM is the same everywhere.
  static constexpr size_t kOwnBytes = 192;
  static constexpr size_t kTensorBytes = 72;

  static constexpr size_t Bytes(size_t tensors, size_t persistent_bytes) {
    return kOwnBytes + tensors * kTensorBytes + kKitSlack + persistent_bytes;
  }

  static KitLayer& At(uint8_t* memory) { return *reinterpret_cast<KitLayer*>(memory); }

  // Finds the kernel in twite_kernels(), and calls its init and prepare.
  static bool Create(uint8_t* memory, const char* name, const portable::KitBounds& bounds,
                     size_t persistent_bytes, uint8_t* temporary, size_t temporary_bytes,
                     void* external_context) {
    const kit::KernelList& list = *twite_kernels();
    for (int32_t i = list.abi_version == kit::kAbiVersion ? list.count : 0; i-- > 0;) {
      if (strcmp(list.kernels[i].name, name) != 0) continue;
      uint8_t* tensors = memory + kOwnBytes;
      uint8_t* pool = KitAligned(tensors + static_cast<size_t>(bounds.tensor_count) * kTensorBytes);
      auto* layer = new (memory) KitLayer(
          list.kernels[i], external_context, bounds, reinterpret_cast<kit::Tensor*>(tensors),
          {pool, persistent_bytes, 0, 0}, {KitAligned(temporary), temporary_bytes, 0, 0});
      return layer->Start() == kit::Status::kOk;
    }
    return false;
  }

  bool Run(const void* const* operands, portable::KitCaller caller = {}) {
    return Invoke(const_cast<void* const*>(operands), caller).code == portable::Fault::kNone;
  }

  // `subgraphs` takes a position in the bounds' list, and gives 0 or the layer that failed.
  template <typename Subgraphs>
  bool RunWith(const void* const* operands, Subgraphs subgraphs) {
    const auto call = [](void* closure, int32_t position) {
      const int32_t failed = (*static_cast<Subgraphs*>(closure))(position);
      return portable::Fault{failed == 0 ? portable::Fault::kNone : portable::Fault::kKernelFailed,
                             failed, 0};
    };
    return Run(operands, {call, &subgraphs});
  }

 private:
  using KitNode::KitNode;

  static void* operator new(size_t /*bytes*/, uint8_t* memory) { return memory; }
};

static_assert(sizeof(KitLayer) <= KitLayer::kOwnBytes, "enlarge kOwnBytes");
static_assert(sizeof(kit::Tensor) <= KitLayer::kTensorBytes, "enlarge kTensorBytes");

}  // namespace firmware
}  // namespace twite
