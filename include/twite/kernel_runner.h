// Takes one kernel, built-in or custom, through its life without a model, and checks its conduct.
// Link twite::kernel_runner, into tests only: it watches the whole program's heap.
//
//   auto runner = twite::KernelRunner::Create({.kernel = {&kSinh},
//                                              .inputs = {twite::Operand<float>(type, {0, 1})},
//                                              .outputs = {type}});
//   twite::Status status = runner->Invoke();
//   std::span<float> result = runner->output(0).as<float>();
//
// A call fails, saying which, if the kernel writes outside any buffer, leaves output unwritten,
// depends on stale scratch, modifies an input, allocates during invoke, or leaks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "twite/delegate.h"
#include "twite/kernel.h"
#include "twite/model.h"
#include "twite/status.h"
#include "twite/tensor.h"

namespace twite {

struct KernelOperand {
  enum class Role { kAbsent, kInput, kConstant, kVariable };

  Role role = Role::kAbsent;
  TensorType type;
  std::vector<std::byte> data;  // Empty means zeros for an input. A variable takes none.
};

template <typename T>
KernelOperand Operand(TensorType type, const std::vector<T>& values,
                      KernelOperand::Role role = KernelOperand::Role::kInput) {
  const std::span bytes = std::as_bytes(std::span(values));
  return {role, std::move(type), {bytes.begin(), bytes.end()}};
}

// A subgraph of the mock graph. It counts its calls, and gives zeros unless it has a body.
struct MockSubgraph {
  std::vector<TensorType> inputs;
  std::vector<TensorType> outputs;
  std::function<void(kit::Context&)> body;  // It must not allocate.
};

struct KernelCase {
  // One of Twite's own operators, such as "CONV_2D"; or else a kernel written with the kit.
  std::string name;
  KernelRegistration kernel;
  // Or a TfLiteRegistration or a TfLiteOperator. With `name`, it runs as that operator.
  HostedKernel hosted;

  std::vector<KernelOperand> inputs;
  std::vector<TensorType> outputs;  // The kernel works out their shapes, if it can.

  // A built-in operator's table in the schema, and its first fields: "SoftmaxOptions", {1.0}.
  std::string options_table;
  std::vector<double> options;
  std::vector<std::byte> custom_options;

  std::vector<MockSubgraph> subgraphs;  // Numbered from 1.

  // Invoke calls the kernel three times from the same state, with other garbage in its outputs and
  // scratch. Clear this for a kernel with effects that the runner cannot undo, and lose two checks.
  bool repeatable = true;
};

class KernelRunner {
 public:
  // Calls init and prepare. Built-in kernels are those of the instruction set in TWITE_ISA.
  static Result<KernelRunner> Create(const KernelCase& test);

  KernelRunner(KernelRunner&&) noexcept;
  KernelRunner& operator=(KernelRunner&&) noexcept;
  ~KernelRunner();

  // By position in the case, which must be in range. Only a kInput has memory, which is writable.
  TensorView input(int position);
  TensorView output(int position);

  Status Invoke();
  Status Reset();
  // Calls free, and checks for leaks. Invoke and Reset are errors after it.
  Status Free();

  // How often a subgraph of the mock graph has been called since the last Reset.
  int64_t invoke_count(int subgraph) const;

  // The name of each step that the operator became, such as "avx2 int8 conv".
  std::vector<std::string> steps() const;

 private:
  class Impl;
  explicit KernelRunner(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace twite
