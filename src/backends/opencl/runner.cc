#include "backends/opencl/runner.h"

#include <algorithm>

#include "backends/opencl/fork.h"
#include "base/error.h"

namespace twite::opencl {
namespace {

template <typename T>
void SetArgument(cl_kernel kernel, size_t position, const T& value) {
  Check(Cl().SetKernelArg(kernel, position, sizeof(T), &value), "setting a kernel's argument");
}

// After the flag that skips a kernel.
size_t PositionOfBuffer(size_t buffer) { return 1 + 2 * buffer; }

}  // namespace

Runner::Runner(const Executable& executable)
    : executable_(executable),
      device_(executable.resources().device),
      imports_(executable.resources().imports),
      queue_(device_.MakeQueue()),
      arena_(executable.arena_bytes() > 0 ? device_.Allocate(executable.arena_bytes()) : nullptr),
      skip_(device_.Allocate(sizeof(cl_int), CL_MEM_READ_ONLY)),
      edges_(executable.edges().size()) {
  SetSkipping(false);
  for (const Executable::Step& step : executable.steps()) {
    cl_kernel kernel =
        kernels_
            .emplace_back(Create("making a kernel", Cl().CreateKernel, step.program.get(), "run"))
            .get();
    SetArgument(kernel, 0, skip_.get());
    for (size_t i = 0; i < step.buffers.size(); ++i) {
      const Executable::Argument& buffer = step.buffers[i];
      if (buffer.edge < 0) {
        SetArgument(kernel, PositionOfBuffer(i), buffer.constant ? buffer.constant : arena_.get());
      }
      SetArgument(kernel, PositionOfBuffer(i) + 1, buffer.offset);
    }
    for (size_t i = 0; i < step.scalars.size(); ++i) {
      SetArgument(kernel, PositionOfBuffer(step.buffers.size()) + i, step.scalars[i]);
    }
  }
}

Runner::~Runner() { Abandon(); }

void Runner::SetSkipping(bool skip) {
  const cl_int flag = skip ? 1 : 0;
  skipping_ = true;  // If the write fails, the next run tries again.
  device_.Write(skip_.get(), std::as_bytes(std::span(&flag, 1)));
  skipping_ = skip;
}

void Runner::FindImports(std::span<void* const> addresses) {
  if (skipping_) SetSkipping(false);
  for (size_t i = 0; i < edges_.size(); ++i) {
    edges_[i].host = {static_cast<std::byte*>(addresses[i]), executable_.edges()[i].bytes};
    edges_[i].import = imports_.Find(edges_[i].host);
  }
}

// For an import, the host's address is the buffer's own. OpenCL defines such a transfer as the
// point where host and device agree on the contents, so a device that works in place moves nothing.
void Runner::Enqueue() {
  cl_command_queue queue = queue_.get();
  for (size_t i = 0; i < edges_.size(); ++i) {
    if (!executable_.edges()[i].read) continue;
    const Edge& edge = edges_[i];
    Check(Cl().EnqueueWriteBuffer(queue, edge.memory(), CL_FALSE, 0, edge.host.size(),
                                  edge.host.data(), 0, nullptr, nullptr),
          "sending an input");
  }
  for (size_t index = 0; index < kernels_.size(); ++index) {
    const Executable::Step& step = executable_.steps()[index];
    cl_kernel kernel = kernels_[index].get();
    for (size_t i = 0; i < step.buffers.size(); ++i) {
      const int edge = step.buffers[i].edge;
      if (edge >= 0) SetArgument(kernel, PositionOfBuffer(i), edges_[edge].memory());
    }
    Check(Cl().EnqueueNDRangeKernel(queue, kernel, 1, nullptr, &step.items, &step.group_size, 0,
                                    nullptr, nullptr),
          "starting a kernel");
  }
}

// These come apart from the rest, so that an abandoned run never writes to the host.
void Runner::FetchOutputs() {
  for (size_t i = 0; i < edges_.size(); ++i) {
    if (!executable_.edges()[i].written) continue;
    const Edge& edge = edges_[i];
    cl_event event = nullptr;
    Check(Cl().EnqueueReadBuffer(queue_.get(), edge.memory(), CL_FALSE, 0, edge.host.size(),
                                 edge.host.data(), 0, nullptr, &event),
          "fetching an output");
    last_.reset(event);
  }
  if (cl_event last = last_.get()) Check(Cl().WaitForEvents(1, &last), "running the kernels");
}

// Whatever has failed, the device is done with the host's memory after this.
void Runner::Settle() {
  Cl().Finish(queue_.get());
  last_.reset();
  for (Edge& edge : edges_) {
    if (std::exchange(edge.lent, false)) imports_.GiveBack(*edge.import);
    edge.import.reset();
  }
}

void Runner::Run(std::span<void* const> edges) {
  RequireNotForked();
  const Status status = Catch([&] {
    FindImports(edges);
    for (Edge& edge : edges_) {
      edge.lent = edge.import && imports_.Borrow(*edge.import);
      if (!edge.lent) edge.import.reset();
      if (!edge.lent && !edge.copy) edge.copy = device_.Allocate(edge.host.size());
    }
    Enqueue();
    FetchOutputs();
  });
  Settle();
  ThrowIfFailed(status);
}

// Only imports will do. A driver may read other host memory, or wait for it, as a transfer is
// queued.
bool Runner::Stage(std::span<void* const> edges) {
  const Status status = Catch([&] {
    FindImports(edges);
    if (!std::ranges::all_of(edges_, [](const Edge& edge) { return edge.import != nullptr; }))
      return;
    gate_ = Create("making an event", Cl().CreateUserEvent, device_.context());
    cl_event gate = gate_.get();
    Check(Cl().EnqueueBarrierWithWaitList(queue_.get(), 1, &gate, nullptr), "queueing a run");
    Enqueue();
    Check(Cl().Flush(queue_.get()), "queueing a run");
  });
  if (!status.ok() || !gate_) Abandon();
  return gate_ != nullptr;
}

bool Runner::Release() {
  for (Edge& edge : edges_) {
    edge.lent = imports_.Borrow(*edge.import);
    if (!edge.lent) return false;
  }
  if (Cl().SetUserEventStatus(gate_.get(), CL_COMPLETE) != CL_SUCCESS) return false;
  gate_.reset();
  return true;
}

void Runner::Await() {
  const Status status = Catch([&] { FetchOutputs(); });
  Settle();
  ThrowIfFailed(status);
}

// Failing the event would be simpler, but OpenCL lets that ruin the whole context.
void Runner::Abandon() {
  if (gate_) {
    static_cast<void>(Catch([&] { SetSkipping(true); }));
    Cl().SetUserEventStatus(gate_.get(), CL_COMPLETE);
    gate_.reset();
  }
  Settle();
}

}  // namespace twite::opencl
