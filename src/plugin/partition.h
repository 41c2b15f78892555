// The kernel that stands in the host's graph for one run of claimed nodes.
#pragma once

#include <vector>

#include "plugin/import.h"
#include "plugin/loader.h"
#include "runtime/abi_binding.h"
#include "twite/instance.h"

namespace twite::plugin {

// It reads and writes the host's tensors in place. Its functions throw Error.
class Partition {
 public:
  // With no thread count, it follows the host's.
  Partition(Piece piece, const InstanceOptions& options, Loader& loader);

  // Compiles for the inputs' shapes, and sizes the outputs or makes them dynamic.
  void Prepare(TfLiteContext& context);
  void Invoke(TfLiteContext& context);

 private:
  // The host's copy is the true one, so that it can read, write and reset it.
  struct Variable {
    int tensor;
    int host_tensor;
    std::span<std::byte> memory;
  };

  static std::vector<Variable> FindVariables(const Piece& piece);
  void LocateVariables(const TfLiteContext& context);

  const std::vector<int> inputs_;  // Indices in the host.
  const std::vector<int> outputs_;
  std::vector<Variable> variables_;
  const bool follows_host_threads_;
  const Loaded loaded_;
  runtime::Session session_;
  runtime::AbiBinding binding_;
  uint64_t variables_epoch_ = 0;
};

}  // namespace twite::plugin
