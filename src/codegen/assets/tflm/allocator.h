// TFLite Micro's allocator. What lasts is taken from the top of the arena, and the scratch memory
// of all the models that share the allocator starts at the bottom.
#ifndef TWITE_TFLM_ALLOCATOR_H_
#define TWITE_TFLM_ALLOCATOR_H_

#include "platform.h"

namespace tflite {

class MicroAllocator {
 public:
  // Lives in the arena. Null if that is too small.
  static MicroAllocator* Create(uint8_t* arena, size_t size, ErrorReporter* = nullptr) {
    const uintptr_t start = reinterpret_cast<uintptr_t>(arena);
    const size_t skipped = Aligned(start) - start;
    if (arena == nullptr || size < skipped) return nullptr;
    MicroAllocator allocator;
    allocator.bottom_ = arena + skipped;
    allocator.size_ = (size - skipped) / kAlignment * kAlignment;
    auto* home =
        static_cast<MicroAllocator*>(allocator.AllocatePersistentBuffer(sizeof(allocator)));
    if (home != nullptr) *home = allocator;
    return home;
  }

  void* AllocatePersistentBuffer(size_t bytes) {
    if (bytes > size_ - used_bytes()) return nullptr;
    persistent_ += Aligned(bytes);
    return bottom_ + size_ - persistent_;
  }

  void* ShareScratch(size_t bytes) {
    if (bytes > size_ - persistent_) return nullptr;
    if (bytes > scratch_) scratch_ = Aligned(bytes);
    return bottom_;
  }

  size_t used_bytes() const { return scratch_ + persistent_; }

  void PrintAllocations() const {
    MicroPrintf("Arena: %lu bytes of scratch memory, %lu persistent",
                static_cast<unsigned long>(scratch_), static_cast<unsigned long>(persistent_));
  }

 private:
  static constexpr size_t kAlignment = 8;

  static size_t Aligned(size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

  uint8_t* bottom_ = nullptr;
  size_t size_ = 0;
  size_t scratch_ = 0;
  size_t persistent_ = 0;
};

using RecordingMicroAllocator = MicroAllocator;

// A compiled model holds its own variables, so this only passes on a request to reset them.
class MicroResourceVariables {
 public:
  static MicroResourceVariables* Create(MicroAllocator* allocator, int /*count*/) {
    if (allocator == nullptr) return nullptr;
    auto* variables = static_cast<MicroResourceVariables*>(
        allocator->AllocatePersistentBuffer(sizeof(MicroResourceVariables)));
    if (variables != nullptr) variables->resets_ = 0;
    return variables;
  }

  TfLiteStatus ResetAll() {
    ++resets_;
    return kTfLiteOk;
  }

  uint32_t resets() const { return resets_; }

 private:
  uint32_t resets_;
};

}  // namespace tflite

#endif
