// One instance's queue, arena and kernel objects for a piece. Activations stay on the device from
// its first kernel to its last, and the host waits once.
#pragma once

#include <memory>
#include <vector>

#include "backends/opencl/executable.h"

namespace twite::opencl {

class Runner final : public backends::Runner {
 public:
  // `executable` must outlive it.
  explicit Runner(const Executable& executable);
  ~Runner() override;

  void Run(std::span<void* const> edges) override;
  bool Stage(std::span<void* const> edges) override;
  bool Release() override;
  void Await() override;
  void Abandon() override;

 private:
  struct Edge {
    std::span<std::byte> host;
    std::shared_ptr<const Imports::Import> import;
    bool lent = false;
    Owned<cl_mem> copy;  // For host memory that is not imported. Made when first needed.

    cl_mem memory() const { return import ? import->memory.get() : copy.get(); }
  };

  void FindImports(std::span<void* const> addresses);
  void SetSkipping(bool skip);
  void Enqueue();
  void FetchOutputs();
  void Settle();

  const Executable& executable_;
  const Device& device_;
  Imports& imports_;
  Owned<cl_command_queue> queue_;
  Owned<cl_mem> arena_;
  Owned<cl_mem> skip_;  // An int. While it is set, no kernel stores anything.
  bool skipping_ = false;
  std::vector<Owned<cl_kernel>> kernels_;
  std::vector<Edge> edges_;
  Owned<cl_event> gate_;  // While a staged run waits.
  Owned<cl_event> last_;  // While a run is in the queue.
};

}  // namespace twite::opencl
