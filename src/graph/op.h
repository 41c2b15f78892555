// What a node of the core graph does.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include "graph/fields.h"
#include "kernels/portable/fault.h"

namespace twite {
class ThreadPool;
}

namespace twite::graph {

class Routines;  // See graph/control.h.

// What an instance lends to each step of a run.
struct RunContext {
  ThreadPool* pool = nullptr;  // Null when the run has one thread.
  const Routines* routines = nullptr;
};

// Immutable, and so shared by every instance. All that it reads or writes is an operand.
class Op {
 public:
  Op() = default;
  Op(const Op&) = delete;
  Op& operator=(const Op&) = delete;
  virtual ~Op() = default;

  // Neither allocates nor throws.
  virtual portable::Fault Run(void* const* operands, RunContext& context) const = 0;

  virtual std::string name() const = 0;
  virtual int64_t multiply_accumulates() const { return 0; }
  // Whether this is a back end's own kernel.
  virtual bool tuned() const { return false; }
  // Whether it may use RunContext::pool.
  virtual bool parallel() const { return false; }
  // Whether its only effect is to write operands, as a function of the others. Only such nodes are
  // folded or dropped.
  virtual bool pure() const { return true; }
  // Whether it is a portable kernel that has no way to report a fault.
  virtual bool infallible() const { return false; }
  // If this is a freestanding kernel, which firmware can call, sends its fields and gives its type.
  virtual const std::type_info* Reflect(FieldSink& /*sink*/) const { return nullptr; }
};

// The operands of a kernel's Run method.
template <typename Method>
struct Parameters;

template <typename Return, typename Kernel, typename... Pointees>
struct Parameters<Return (Kernel::*)(Pointees*...) const> {
  static constexpr size_t kCount = sizeof...(Pointees);
  static constexpr bool kInfallible = std::is_void_v<Return>;

  // Bit i is set if operand i is written.
  static constexpr uint64_t kWritten = [] {
    uint64_t mask = 0;
    int position = 0;
    ((mask |= uint64_t{!std::is_const_v<Pointees>} << position++), ...);
    return mask;
  }();

  template <size_t... kPositions>
  static portable::Fault Call(const Kernel& kernel, void* const* operands,
                              std::index_sequence<kPositions...> /*positions*/) {
    if constexpr (std::is_void_v<Return>) {
      kernel.Run(static_cast<Pointees*>(operands[kPositions])...);
      return {};
    } else {
      return kernel.Run(static_cast<Pointees*>(operands[kPositions])...);
    }
  }
};

// "Gather<float>", from the type of a kernel.
std::string KernelName(const std::type_info& kernel);

// A portable kernel with its parameters. These are the core operators: passes and back ends
// recognise the ones that they can improve by type, and every other one simply runs.
template <typename Kernel>
class PortableOp final : public Op {
 public:
  using Operands = Parameters<decltype(&Kernel::Run)>;

  explicit PortableOp(const Kernel& kernel) : kernel_(kernel) {}

  const Kernel& kernel() const { return kernel_; }

  portable::Fault Run(void* const* operands, RunContext& /*context*/) const override {
    return Operands::Call(kernel_, operands, std::make_index_sequence<Operands::kCount>());
  }

  std::string name() const override { return KernelName(typeid(Kernel)); }

  int64_t multiply_accumulates() const override {
    if constexpr (requires { kernel_.MultiplyAccumulates(); }) return kernel_.MultiplyAccumulates();
    return 0;
  }

  bool infallible() const override { return Operands::kInfallible; }

  const std::type_info* Reflect(FieldSink& sink) const override {
    SendFields(kernel_, sink);
    return &typeid(Kernel);
  }

 private:
  Kernel kernel_;
};

}  // namespace twite::graph
