// The life of one node whose kernel was written with the kit, within bounds that the compiler has
// found. The host and firmware both run kernels through this.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "kernels/portable/fault.h"
#include "twite/kernel.h"

namespace twite {
namespace portable {

struct KitSubgraph {
  int32_t index;         // In the model.
  int32_t first_tensor;  // Its inputs, then its outputs.
  int32_t input_count;
  int32_t output_count;
};

// All that the kernel saw and asked for when it was compiled.
struct KitBounds {
  int32_t input_count;
  int32_t output_count;
  int32_t tensor_count;
  int32_t subgraph_count;
  int32_t scratch_count;
  int32_t option_count;
  // Inputs, outputs, then each subgraph's. An absent one has rank -1.
  const kit::Tensor* tensors;
  const KitSubgraph* subgraphs;
  const size_t* scratch_bytes;
  const double* options;  // The answers, in the order asked.
  const uint8_t* custom_options;
  size_t custom_options_size;
  size_t state_bytes;
};

// Hands out aligned blocks in order, with `margin` bytes before each.
struct KitPool {
  uint8_t* memory;
  size_t size;
  size_t margin;
  size_t used;

  static constexpr size_t Rounded(size_t bytes) {
    return (bytes + kit::kAlignment - 1) / kit::kAlignment * kit::kAlignment;
  }

  uint8_t* Take(size_t bytes) {
    if (bytes > size || margin + Rounded(bytes) > size - used) return nullptr;
    uint8_t* block = memory + used + margin;
    used += margin + Rounded(bytes);
    return block;
  }
};

// Runs the subgraph at `position` in KitBounds::subgraphs.
struct KitCaller {
  Fault (*call)(void* closure, int32_t position);
  void* closure;
};

class KitNode : public kit::Context {
 public:
  // `tensors` is room for a copy of the bounds' tensors. The temporary pool is used in Start only.
  KitNode(const kit::Kernel& kernel, void* external_context, const KitBounds& bounds,
          kit::Tensor* tensors, KitPool persistent, KitPool temporary)
      : kernel_(kernel),
        external_context_(external_context),
        bounds_(bounds),
        tensors_(tensors),
        persistent_(persistent),
        temporary_(temporary) {}

  // Calls init, then prepare.
  kit::Status Start() {
    for (int32_t i = 0; i < bounds_.tensor_count; ++i) tensors_[i] = bounds_.tensors[i];
    const kit::Status status = Perform(Phase::kInit, kernel_.init);
    if (status != kit::Status::kOk) return status;
    started_ = true;
    return Perform(Phase::kPrepare, kernel_.prepare);
  }

  // The operands are the tensors, then each scratch buffer, then the state.
  Fault Invoke(void* const* operands, KitCaller caller) {
    for (int32_t i = 0; i < bounds_.tensor_count; ++i) tensors_[i].data = operands[i];
    buffers_ = operands + bounds_.tensor_count;
    caller_ = caller;
    inner_fault_ = Fault();
    const kit::Status status = Perform(Phase::kInvoke, kernel_.invoke);
    for (int32_t i = 0; i < bounds_.tensor_count; ++i) tensors_[i].data = bounds_.tensors[i].data;
    if (inner_fault_.code != Fault::kNone || status == kit::Status::kOk) return inner_fault_;
    return {Fault::kKernelFailed, static_cast<int32_t>(status), 0};
  }

  void Reset() {
    if (started_ && kernel_.reset != nullptr) kernel_.reset(*this);
  }

  void Free() {
    if (started_ && kernel_.free != nullptr) kernel_.free(*this);
    started_ = false;
  }

  // Why the last phase failed.
  const char* failure() const { return failure_ != nullptr ? failure_ : "the kernel failed"; }

  int32_t input_count() const override { return bounds_.input_count; }
  int32_t output_count() const override { return bounds_.output_count; }

  const kit::Tensor* input(int32_t position) override {
    return Within(position, bounds_.input_count) ? Present(position) : nullptr;
  }

  const kit::Tensor* output(int32_t position) override {
    if (!Check(Within(position, bounds_.output_count), "the kernel asked for a missing output")) {
      return nullptr;
    }
    return &tensors_[bounds_.input_count + position];
  }

  void* external_context() const override { return external_context_; }

  const uint8_t* custom_options(size_t* size) const override {
    *size = bounds_.custom_options_size;
    return bounds_.custom_options;
  }

  kit::Status Fail(const char* reason) override {
    if (failure_ == nullptr) failure_ = reason;
    return kit::Status::kError;
  }

  double Option(const char* /*name*/, double /*fallback*/) override { return NextOption(); }
  double BuiltinOption(int32_t /*field*/) override { return NextOption(); }

  void* AllocatePersistent(size_t bytes) override {
    uint8_t* block = MayAllocate() ? Take(persistent_, bytes) : nullptr;
    if (block != nullptr) memset(block, 0, bytes);
    return block;
  }

  void* AllocateTemporary(size_t bytes) override {
    uint8_t* block = MayAllocate() ? Take(temporary_, bytes) : nullptr;
    if (block != nullptr) ++temporaries_;
    return block;
  }

  void ReleaseTemporary(void* memory) override {
    if (memory == nullptr || !Check(temporaries_ > 0, "the kernel released memory twice")) return;
    if (--temporaries_ == 0) temporary_.used = 0;
  }

  kit::Status SetOutputShape(int32_t position, int32_t rank, const int32_t* dims) override {
    const kit::Tensor* tensor = Preparing() ? output(position) : nullptr;
    bool same = tensor != nullptr && tensor->rank == rank;
    for (int32_t axis = 0; same && axis < rank; ++axis) same = tensor->dims[axis] == dims[axis];
    return AsStatus(Bounded(same));
  }

  int32_t RequestScratch(size_t bytes) override {
    return Preparing() && Bounded(scratch_count_ < bounds_.scratch_count &&
                                  bytes <= bounds_.scratch_bytes[scratch_count_])
               ? scratch_count_++
               : -1;
  }

  kit::Status RequestState(size_t bytes) override {
    return AsStatus(Preparing() && Bounded(bytes <= bounds_.state_bytes));
  }

  kit::Status RequestSubgraph(int32_t subgraph) override {
    return AsStatus(Preparing() && Requested(subgraph) != nullptr);
  }

  const kit::Tensor* subgraph_input(int32_t subgraph, int32_t position) override {
    const KitSubgraph* callee = Requested(subgraph);
    if (callee == nullptr || !Within(position, callee->input_count)) return nullptr;
    return &tensors_[callee->first_tensor + position];
  }

  const kit::Tensor* subgraph_output(int32_t subgraph, int32_t position) override {
    const KitSubgraph* callee = Requested(subgraph);
    if (callee == nullptr || !Within(position, callee->output_count)) return nullptr;
    return &tensors_[callee->first_tensor + callee->input_count + position];
  }

  void* scratch(int32_t index) override {
    return Invoking() && Check(Within(index, scratch_count_), "the kernel has no such scratch")
               ? buffers_[index]
               : nullptr;
  }

  void* state() override {
    return Invoking() && Check(bounds_.state_bytes > 0, "the kernel did not request state")
               ? buffers_[bounds_.scratch_count]
               : nullptr;
  }

  kit::Status InvokeSubgraph(int32_t subgraph) override {
    const KitSubgraph* callee = Invoking() ? Requested(subgraph) : nullptr;
    if (callee == nullptr || inner_fault_.code != Fault::kNone) return kit::Status::kError;
    inner_fault_ = caller_.call(caller_.closure, static_cast<int32_t>(callee - bounds_.subgraphs));
    return AsStatus(Check(inner_fault_.code == Fault::kNone, "a subgraph that it called failed"));
  }

 protected:
  ~KitNode() = default;

  bool Check(bool condition, const char* reason) {
    if (!condition) Fail(reason);
    return condition;
  }
  bool MayAllocate() {
    return Check(phase_ == Phase::kInit || phase_ == Phase::kPrepare,
                 "the kernel allocated memory or read an option outside init and prepare");
  }
  bool Preparing() {
    return Check(phase_ == Phase::kPrepare, "the kernel made a request outside prepare");
  }

  virtual uint8_t* Take(KitPool& pool, size_t bytes) {
    uint8_t* block = pool.Take(bytes);
    return Bounded(block != nullptr) ? block : nullptr;
  }
  bool IsPersistent(const KitPool& pool) const { return &pool == &persistent_; }

 private:
  enum class Phase { kIdle, kInit, kPrepare, kInvoke };

  static bool Within(int32_t index, int32_t count) { return index >= 0 && index < count; }
  static kit::Status AsStatus(bool ok) { return ok ? kit::Status::kOk : kit::Status::kError; }

  bool Invoking() {
    return Check(phase_ == Phase::kInvoke,
                 "the kernel used scratch, state or a call outside invoke");
  }
  bool Bounded(bool condition) {
    return Check(condition, "the kernel asked for something else than when it was compiled");
  }

  kit::Status Perform(Phase phase, kit::Status (*step)(kit::Context&)) {
    phase_ = phase;
    failure_ = nullptr;
    const kit::Status status = step != nullptr ? step(*this) : kit::Status::kOk;
    phase_ = Phase::kIdle;
    if (status != kit::Status::kOk) return status;
    Check(temporaries_ == 0, "the kernel leaked temporary memory");
    return AsStatus(failure_ == nullptr);
  }

  const kit::Tensor* Present(int32_t index) const {
    return tensors_[index].rank < 0 ? nullptr : &tensors_[index];
  }

  const KitSubgraph* Requested(int32_t subgraph) {
    for (int32_t i = 0; i < bounds_.subgraph_count; ++i) {
      if (bounds_.subgraphs[i].index == subgraph) return &bounds_.subgraphs[i];
    }
    Fail("the kernel used a subgraph that it did not request when it was compiled");
    return nullptr;
  }

  double NextOption() {
    return MayAllocate() && Bounded(options_read_ < bounds_.option_count)
               ? bounds_.options[options_read_++]
               : 0;
  }

  const kit::Kernel& kernel_;
  void* external_context_;
  const KitBounds& bounds_;
  kit::Tensor* tensors_;
  KitPool persistent_;
  KitPool temporary_;
  void* const* buffers_ = nullptr;
  KitCaller caller_ = {};
  Fault inner_fault_ = {};
  const char* failure_ = nullptr;
  Phase phase_ = Phase::kIdle;
  int32_t temporaries_ = 0;
  int32_t scratch_count_ = 0;
  int32_t options_read_ = 0;
  bool started_ = false;
};

}  // namespace portable
}  // namespace twite
