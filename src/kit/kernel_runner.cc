#include "twite/kernel_runner.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "backends/delegate/hosting.h"
#include "base/error.h"
#include "base/float_mode.h"
#include "kit/case_model.h"
#include "kit/guarded_arena.h"
#include "kit/heap_watch.h"
#include "runtime/report.h"

namespace twite {
namespace {

using graph::Storage;
using kit::GuardedArena;
using Copies = std::vector<std::vector<std::byte>>;

// As floats, a NaN and a large number: either spoils any sum that it enters.
constexpr std::byte kGarbage{0xFF};
constexpr std::byte kOtherGarbage{0x5A};

template <typename... Arguments>
[[noreturn]] void Misconduct(std::string_view pattern, const Arguments&... arguments) {
  Fail(StatusCode::kRunFailed, pattern, arguments...);
}

std::shared_ptr<runtime::Plan> CompileCase(const kit::CaseModel& test, delegate::Hosting* hosting) {
  const tflite::Subgraph& subgraph = test.model().subgraphs[0];
  runtime::PlanKey key;
  for (const int input : subgraph.inputs) {
    key.request.input_shapes.push_back(subgraph.tensors[input].shape);
  }
  if (hosting != nullptr) hosting->Claim(key.request);
  return std::make_shared<runtime::Plan>(
      runtime::Compile(test.model(), key, simd::ChooseIsa(), test.kernels()));
}

// Everything that init and prepare give rise to, so that nothing is left once it is gone.
struct Life {
  Life(std::shared_ptr<const runtime::Plan> plan, std::byte* arena)
      : executor(std::move(plan), state, cancelled) {
    executor.Attach(arena, state);
  }

  StringPool strings;
  runtime::StateStore state{strings};
  std::atomic<bool> cancelled = false;
  runtime::Executor executor;
};

}  // namespace

class KernelRunner::Impl {
 public:
  explicit Impl(const KernelCase& test)
      : case_(test),
        hosting_(StartHostedKernel(test.hosted)),
        plan_(CompileCase(case_, hosting_.get())),
        arena_(*plan_, subgraph().inputs),
        repeatable_(test.repeatable) {
    for (size_t i = 0; i < test.inputs.size(); ++i) inputs.push_back({&subgraph().tensors[i]});
    for (size_t i = 0; i < subgraph().inputs.size(); ++i) {
      const int position = subgraph().inputs[i];
      inputs[position].bytes = arena_.memory(plan_->graph.inputs[i]);
      std::ranges::copy(test.inputs[position].data, inputs[position].bytes.data());
    }
    for (size_t i = 0; i < subgraph().outputs.size(); ++i) {
      output_infos_.push_back(subgraph().tensors[subgraph().outputs[i]]);
      output_infos_.back().shape = plan_->graph.outputs[i].shape;
    }
    Watch([&] { life_.emplace(plan_, arena_.data()); });
    CheckMargins();
  }

  TensorView output(int position) const {
    const TensorInfo& info = output_infos_[position];
    return {&info, arena_.memory(plan_->graph.outputs[position]).first(info.bytes())};
  }

  void Invoke() {
    const std::vector<std::span<std::byte>> state = State();
    const Copies before = Copy(state);
    RunOnce(kGarbage, kGarbage);
    if (repeatable_) {
      const Copies first = Copy(Results());
      Restore(before, state);
      RunOnce(kOtherGarbage, kGarbage);
      CheckWritten(first);
      Restore(before, state);
      RunOnce(kGarbage, kOtherGarbage);
      if (Copy(Results()) != first) Misconduct("the kernel's results depend on stale scratch");
    }
    for (size_t i = 0; i < output_infos_.size(); ++i) {
      const graph::Value& extent = plan_->graph.extents[i];
      if (!extent.present()) continue;
      std::memcpy(output_infos_[i].shape.data(), arena_.memory(extent).data(), sizeof(int32_t));
    }
  }

  void Reset() {
    arena_.Initialize(Storage::kState);
    Watch([&] { life().state.Reset(); });
    CheckMargins();
  }

  void Free() {
    life();
    Watch([&] {
      life_.reset();
      hosting_.reset();
    });
    if (live_blocks_ > 0) Misconduct("the kernel leaked {} blocks of the heap", live_blocks_);
  }

  int64_t InvokeCount(int subgraph) const {
    int64_t count = 0;
    for (const graph::Node& node : plan_->graph.nodes) {
      if (subgraph == 0 || node.origin.subgraph != subgraph) continue;
      if (dynamic_cast<const graph::ResidentOp*>(node.op.get()) == nullptr) continue;
      std::memcpy(&count, arena_.memory(node.operands.back()).data(), sizeof(count));
    }
    return count;
  }

  std::vector<std::string> Steps() const {
    std::vector<std::string> names;
    for (const graph::Node& node : plan_->graph.nodes) names.push_back(node.op->name());
    return names;
  }

  std::vector<TensorView> inputs;

 private:
  const tflite::Subgraph& subgraph() const { return case_.model().subgraphs[0]; }

  // Calls init and prepare here, where the heap is watched, and not while compiling.
  std::unique_ptr<delegate::Hosting> StartHostedKernel(const HostedKernel& given) {
    std::unique_ptr<delegate::Hosting> hosting;
    if (!given.registration) return hosting;
    const tflite::Operator& op = subgraph().operators[0];
    const HostOptions options = {.kernels = {{.builtin_code = static_cast<int32_t>(op.code),
                                              .custom_name = op.custom_name,
                                              .registration = given.registration}}};
    Watch([&] {
      const std::shared_ptr<const tflite::Model> model(std::shared_ptr<void>(), &case_.model());
      hosting = std::make_unique<delegate::Hosting>(delegate::Hosting::Setting{model, {}, strings_},
                                                    options);
      delegate::Node& node = hosting->graph(0).nodes()[0];
      node.Prepare({node.InputShapes()});
      may_allocate_ = std::ranges::any_of(
          node.around().tensors.all(),
          [](const TfLiteTensor& tensor) { return tensor.allocation_type == kTfLiteDynamic; });
    });
    return hosting;
  }

  Life& life() {
    if (!life_) Fail(StatusCode::kInvalidArgument, "the kernel has been freed");
    return *life_;
  }

  // Calls `step`, and gives how many heap blocks it allocated.
  template <typename Step>
  int64_t Watch(const Step& step) {
    const kit::HeapCounts before = kit::ThreadHeapCounts();
    step();
    const kit::HeapCounts after = kit::ThreadHeapCounts();
    live_blocks_ += (after.allocated - before.allocated) - (after.freed - before.freed);
    return after.allocated - before.allocated;
  }

  std::vector<std::span<std::byte>> Blocks(Storage storage) const {
    std::vector<std::span<std::byte>> spans;
    for (const GuardedArena::Block& block : arena_.blocks()) {
      if (block.storage == storage) spans.push_back(block.memory);
    }
    return spans;
  }

  std::vector<std::span<std::byte>> State() {
    std::vector<std::span<std::byte>> spans = Blocks(Storage::kState);
    for (const auto& lodger : life().executor.residents())
      spans.push_back(lodger.resident->memory());
    return spans;
  }

  // The outputs, in the arena's order, then the state.
  std::vector<std::span<std::byte>> Results() const {
    std::vector<std::span<std::byte>> spans = Blocks(Storage::kOutput);
    for (const std::span<std::byte> state : Blocks(Storage::kState)) spans.push_back(state);
    return spans;
  }

  static Copies Copy(const std::vector<std::span<std::byte>>& spans) {
    Copies copies;
    for (const std::span<std::byte> span : spans) copies.emplace_back(span.begin(), span.end());
    return copies;
  }

  static void Restore(const Copies& copies, const std::vector<std::span<std::byte>>& spans) {
    for (size_t i = 0; i < spans.size(); ++i) std::ranges::copy(copies[i], spans[i].data());
  }

  void RunOnce(std::byte in_outputs, std::byte in_scratch) {
    arena_.Fill(Storage::kOutput, in_outputs);
    arena_.Fill(Storage::kTemporary, in_scratch);
    const Copies inputs_before = Copy(Blocks(Storage::kInput));
    runtime::Executor& executor = life().executor;
    runtime::Executor::Stop stop;
    const int64_t allocated = Watch([&] {
      const FlushDenormals flush;
      graph::RunContext context;
      stop = executor.Run(context);
    });
    CheckMargins();
    CheckInputs(inputs_before);
    if (!stop.finished()) runtime::FailRun(case_.model(), executor, stop);
    if (allocated > 0 && !may_allocate_)
      Misconduct("the kernel allocated {} blocks during invoke", allocated);
  }

  void CheckMargins() {
    if (const GuardedArena::Block* block = arena_.FindOverrun()) {
      Misconduct("the kernel wrote outside {}", block->name);
    }
    for (const auto& lodger : life().executor.residents()) {
      if (!lodger.resident->intact()) Misconduct("the kernel wrote outside its persistent memory");
    }
  }

  void CheckInputs(const Copies& before) const {
    auto input = before.begin();
    for (const GuardedArena::Block& block : arena_.blocks()) {
      if (block.storage != Storage::kInput && block.storage != Storage::kConstant) continue;
      const std::span<const std::byte> expected =
          block.storage == Storage::kInput ? std::span(*input++) : block.initial.span();
      if (!std::ranges::equal(block.memory, expected.first(block.memory.size()))) {
        Misconduct("the kernel modified {}", block.name);
      }
    }
  }

  // `first` is the results of a run that differed only in what the outputs held before it.
  void CheckWritten(const Copies& first) const {
    auto earlier = first.begin();
    for (const GuardedArena::Block& block : arena_.blocks()) {
      if (block.storage != Storage::kOutput) continue;
      const auto [now, then] = std::ranges::mismatch(block.memory, *earlier++);
      if (now == block.memory.end()) continue;
      const auto byte = now - block.memory.begin();
      if (*now == kOtherGarbage && *then == kGarbage) {
        Misconduct("the kernel left {} unwritten, from byte {}", block.name, byte);
      }
      Misconduct("the kernel reads {} before it writes it, or is not repeatable, at byte {}",
                 block.name, byte);
    }
  }

  kit::CaseModel case_;
  int64_t live_blocks_ = 0;
  bool may_allocate_ = false;  // During invoke, as a hosted kernel with dynamic tensors must.
  StringPool strings_;
  std::unique_ptr<delegate::Hosting> hosting_;
  std::shared_ptr<runtime::Plan> plan_;
  GuardedArena arena_;
  bool repeatable_;
  std::vector<TensorInfo> output_infos_;
  std::optional<Life> life_;
};

Result<KernelRunner> KernelRunner::Create(const KernelCase& test) {
  return Catch([&] { return KernelRunner(std::make_unique<Impl>(test)); });
}

KernelRunner::KernelRunner(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
KernelRunner::KernelRunner(KernelRunner&&) noexcept = default;
KernelRunner& KernelRunner::operator=(KernelRunner&&) noexcept = default;
KernelRunner::~KernelRunner() = default;

TensorView KernelRunner::input(int position) { return impl_->inputs[position]; }
TensorView KernelRunner::output(int position) { return impl_->output(position); }

Status KernelRunner::Invoke() {
  return Catch([&] { impl_->Invoke(); });
}

Status KernelRunner::Reset() {
  return Catch([&] { impl_->Reset(); });
}

Status KernelRunner::Free() {
  return Catch([&] { impl_->Free(); });
}

int64_t KernelRunner::invoke_count(int subgraph) const { return impl_->InvokeCount(subgraph); }

std::vector<std::string> KernelRunner::steps() const { return impl_->Steps(); }

}  // namespace twite
