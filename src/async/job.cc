#include "async/job.h"

#include <algorithm>
#include <cstring>

#include "async/stages.h"
#include "base/addresses.h"
#include "base/error.h"
#include "runtime/session.h"
#include "tflite/strings.h"

namespace twite::async {
namespace {

constexpr StatusCode kBad = StatusCode::kInvalidArgument;

// Runs `body`, and puts the tensor's name in front of its failure.
template <typename Body>
void For(const Terminal& terminal, const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    throw error.At(terminal.Describe());
  }
}

void CopyBytes(std::span<const std::byte> from, std::span<std::byte> to) {
  std::copy_n(from.data(), from.size(), to.data());
}

}  // namespace

size_t Padded(size_t bytes, size_t padding) {
  const size_t extra = (padding - bytes % padding) % padding;
  return extra > SIZE_MAX - bytes ? SIZE_MAX : bytes + extra;
}

class Job::Access {
 public:
  explicit Access(const std::vector<Slot>& slots) : slots_(slots) {}
  Access(const Access&) = delete;
  Access& operator=(const Access&) = delete;

  void Begin() {
    for (; begun_ < slots_.size(); ++begun_) Call(os::BeginAccess, slots_[begun_]);
  }

  ~Access() {
    while (begun_ > 0) Call(os::EndAccess, slots_[--begun_]);
  }

 private:
  static void Call(void (*function)(int, bool), const Slot& slot) {
    const Region* region = slot.use.region();
    if (region != nullptr && region->type == kDmaBuf)
      function(region->descriptor, slot.is_output());
  }

  const std::vector<Slot>& slots_;
  size_t begun_ = 0;
};

Job::Job(std::shared_ptr<Runner> runner, std::shared_ptr<Scheduler> scheduler,
         std::shared_ptr<const Layout> layout)
    : runner_(std::move(runner)), scheduler_(std::move(scheduler)), layout_(std::move(layout)) {
  slots_.reserve(layout_->terminals.size());
  for (const Terminal& terminal : layout_->terminals) slots_.push_back({&terminal, terminal.info});
}

Job::~Job() {
  if (listing_) runner_->Forget(*listing_);
}

void Job::RequireIdle() const {
  runner_->RequireNotForked();
  if (in_flight()) Fail(kBad, "the task is in flight; wait for it or cancel it first");
  if (finished_) Fail(kBad, "the task is finished; create another");
}

Job::Slot& Job::Unbind(Direction direction, int position) {
  RequireIdle();
  Slot& slot = slots_[layout_->Index(direction, position)];
  slot.handle = BufferHandle::kNone;
  slot.plain.reset();
  return slot;
}

std::span<std::byte> Job::Own(Slot& slot, size_t bytes) const {
  if (slot.owned.data() == nullptr || slot.owned.size() < bytes) {
    const MemoryBudget::Scope scope(CompiledOf(runner_->model())->budget());
    slot.owned = AlignedBytes(bytes);
  }
  return slot.owned.span().first(bytes);
}

void Job::Resize(int position, const Shape& shape) {
  RequireIdle();
  Slot& slot = slots_[layout_->Index(Direction::kInput, position)];
  if (slot.info.shape == shape) return;
  slot.terminal->RequireValid(shape);
  Unbind(Direction::kInput, position).info.shape = shape;
  resized_ = true;
}

void Job::Bind(Direction direction, int position, BufferHandle buffer) {
  RequireIdle();
  if (buffer != BufferHandle::kNone) {
    For(layout_->terminals[layout_->Index(direction, position)],
        [&] { runner_->buffers().Acquire(buffer); });
  }
  Unbind(direction, position).handle = buffer;
}

void Job::Bind(Direction direction, int position, std::span<std::byte> memory) {
  Slot& slot = Unbind(direction, position);
  if (!memory.empty()) slot.plain = memory;
}

void Job::SetInput(int position, std::span<const std::byte> data) {
  RequireIdle();
  Slot& slot = slots_[layout_->Index(Direction::kInput, position)];
  if (slot.terminal->is_string()) {
    Fail(kBad, "{} holds strings; use SetStrings", slot.terminal->Describe());
  }
  if (data.size() != slot.info.bytes()) slot.terminal->RefuseSize(slot.info, data.size());
  CopyBytes(data, Own(slot, data.size()));
  Bind(Direction::kInput, position, slot.owned.span());
}

void Job::SetStrings(int position, std::span<const std::string_view> strings) {
  RequireIdle();
  Slot& slot = slots_[layout_->Index(Direction::kInput, position)];
  if (!slot.terminal->is_string() || std::ssize(strings) != slot.info.count()) {
    Fail(kBad, "{} is {}, but got {} strings", slot.terminal->Describe(), slot.info,
         strings.size());
  }
  slot.strings = tflite::EncodeStrings(strings);
  Bind(Direction::kInput, position,
       std::span(const_cast<std::byte*>(slot.strings.data()), slot.strings.size()));
}

void Job::AddFence(Direction direction, Fence fence) {
  RequireIdle();
  if (fence.descriptor() < 0) return;
  RequireType("fence", kFenceDescriptor, runner_->needs().fence_types);
  (direction == Direction::kInput ? input_fences_ : output_fences_).push_back(std::move(fence));
}

void Job::SetCallback(Task::Callback callback) {
  RequireIdle();
  callback_ = callback ? std::make_shared<Task::Callback>(std::move(callback)) : nullptr;
}

// Finds the slot's memory, and checks all that can be known before the run.
void Job::Resolve(Slot& slot) {
  const Terminal& terminal = *slot.terminal;
  slot.result = {};
  slot.memory = slot.plain;
  size_t alignment = terminal.element_alignment();
  if (slot.handle != BufferHandle::kNone) {
    slot.use = runner_->buffers().Acquire(slot.handle);
    const Region& region = *slot.use.region();
    const Attributes& set = terminal.attributes;
    if (slot.is_output() && !region.writable) Fail(kBad, "its buffer is read-only");
    if ((set.buffer_type && set.buffer_type != region.type) ||
        (set.offset && set.offset != region.offset) || set.size > region.bytes.size()) {
      const Attributes facts = {
          .buffer_type = region.type, .offset = region.offset, .size = region.bytes.size()};
      Fail(kBad, "its buffer has {}, but its attributes ask for {}", ToString(facts),
           ToString(set));
    }
    slot.memory = region.bytes;
    alignment = set.alignment.value_or(std::max(alignment, runner_->needs().alignment));
  }
  if (!slot.memory) {
    if (slot.is_output() || slot.info.count() == 0) return;
    Fail(kBad, "nothing is bound to it");
  }
  if (!IsAligned(slot.memory->data(), alignment)) {
    Fail(kBad, "its memory must be aligned to {} bytes", alignment);
  }
  if (slot.is_output() ? terminal.fixed && !resized_ : !terminal.is_string()) {
    RequireRoom(slot, slot.info.bytes());
  }
}

void Job::RequireRoom(const Slot& slot, size_t bytes) const {
  if (slot.use.region() != nullptr) {
    bytes = Padded(bytes, slot.terminal->attributes.padding.value_or(runner_->needs().padding));
  }
  if (slot.memory->size() >= bytes) return;
  Fail(kBad, "it is {}, which needs {} bytes, but its memory has {}", slot.info,
       std::to_string(bytes), slot.memory->size());
}

// An output that is copied to its memory counts with all of it. Each extent is compared with the
// input and the output that reach furthest among those that start before it.
void Job::RequireNoOverlap() {
  extents_.clear();
  for (const Slot& slot : slots_) {
    if (!slot.memory) continue;
    const bool whole = slot.terminal->is_string() || (slot.is_output() && !slot.result.data());
    const std::span<std::byte> bytes = whole ? *slot.memory : slot.memory->first(slot.info.bytes());
    if (!bytes.empty()) extents_.push_back({bytes, &slot});
  }
  std::ranges::sort(extents_, {}, [](const Extent& extent) { return extent.bytes.data(); });
  const auto end = [](const Extent* extent) {
    return extent ? reinterpret_cast<uintptr_t>(extent->bytes.data()) + extent->bytes.size() : 0;
  };
  const Extent* input = nullptr;
  const Extent* output = nullptr;
  for (const Extent& extent : extents_) {
    const bool written = extent.slot->is_output();
    for (const Extent* earlier : {output, written ? input : nullptr}) {
      if (end(earlier) <= reinterpret_cast<uintptr_t>(extent.bytes.data())) continue;
      Fail(kBad, "the memory of {} overlaps that of {}", earlier->slot->terminal->Describe(),
           extent.slot->terminal->Describe());
    }
    const Extent*& furthest = written ? output : input;
    if (end(&extent) > end(furthest)) furthest = &extent;
  }
}

void Job::Submit(bool wake) {
  RequireIdle();
  const Status status = Catch([&] {
    if (runner_->closed()) Fail(kBad, "the task's runner has been destroyed");
    for (Slot& slot : slots_) For(*slot.terminal, [&] { Resolve(slot); });
    scheduler_->Submit(*this, wake);
  });
  if (status.ok()) return;
  scheduler_->Refuse(*this, status);
  ThrowIfFailed(status);
}

std::span<std::byte> Job::Place(Slot& slot, size_t bytes) {
  if (slot.memory) {
    For(*slot.terminal, [&] { RequireRoom(slot, bytes); });
    return slot.result = slot.memory->first(bytes);
  }
  return slot.result = Own(slot, bytes);
}

// Points the session at the task's memory, whatever the last task on its lane left there.
void Job::Feed(runtime::Session& session) {
  const int inputs = layout_->input_count;
  for (int i = 0; i < inputs; ++i) {
    const Slot& slot = slots_[i];
    session.Resize(i, slot.info.shape);
    if (!slot.memory) continue;
    if (slot.terminal->is_string()) {
      For(*slot.terminal,
          [&] { session.SetStrings(i, tflite::DecodeStrings(*slot.memory, kBad)); });
    } else {
      session.BindInput(i, slot.memory->first(slot.info.bytes()));
    }
  }
  for (int i = 0; inputs + i < std::ssize(slots_); ++i) {
    Slot& slot = slots_[inputs + i];
    if (slot.terminal->is_string() || !session.HasFixedShape(i)) continue;
    slot.info.shape = session.outputs()[i].info().shape;
    session.BindOutput(i, Place(slot, slot.info.bytes()));
  }
  RequireNoOverlap();
}

void Job::RunInterruptibly(runtime::Session& session) {
  session.Rearm();
  std::unique_lock lock(interrupt_mutex_);
  if (interrupted_) Fail(StatusCode::kCancelled, "the task was cancelled before it started");
  running_ = &session;
  lock.unlock();
  const Status status = Catch([&] { session.RunUnlessCancelled(); });
  lock.lock();
  running_ = nullptr;
  ThrowIfFailed(status);
}

// Copies the outputs that could not be written in place.
void Job::Collect(runtime::Session& session) {
  for (size_t i = 0; i < session.outputs().size(); ++i) {
    const runtime::Port& port = session.outputs()[i];
    Slot& slot = slots_[layout_->input_count + i];
    if (port.bound()) continue;
    slot.info.shape = port.info().shape;
    std::span<const std::byte> bytes = port.memory();
    if (slot.terminal->is_string()) {
      slot.strings = tflite::EncodeStrings(session.state()->strings().Read(port.view()));
      bytes = slot.strings.span();
    }
    CopyBytes(bytes, Place(slot, bytes.size()));
  }
}

// A dma-buf is left out, since access to it may begin only after the fences.
void Job::Anticipate() {
  if (!layout_->stages || resized_) return;
  std::vector<void*> memory;
  for (const Slot& slot : slots_) {
    const Region* region = slot.use.region();
    if (region == nullptr || region->type == kDmaBuf || slot.terminal->is_string()) return;
    memory.push_back(region->bytes.data());
  }
  const Status status = Catch([&] {
    for (Slot& slot : std::span(slots_).subspan(layout_->input_count))
      Place(slot, slot.info.bytes());
    RequireNoOverlap();
  });
  if (status.ok()) staged_ = layout_->stages->Stage(memory);
}

void Job::Unblock() { released_ = staged_ && staged_->Release(); }

void Job::Unstage() {
  if (staged_) layout_->stages->GiveBack(std::move(staged_));
  released_ = false;
}

Status Job::Execute(int lane_number) {
  return Catch([&] {
    if (released_) return staged_->Await();
    Unstage();
    const Runner::Lane lane = runner_->Enter(lane_number);
    runtime::Session& session = SessionOf(lane.instance);
    Access access(slots_);
    access.Begin();
    Feed(session);
    RunInterruptibly(session);
    Collect(session);
  });
}

void Job::Begin() { interrupted_ = false; }

void Job::Interrupt() {
  const std::lock_guard lock(interrupt_mutex_);
  interrupted_ = true;
  if (running_ != nullptr) running_->Cancel();
}

void Job::End(const Status& status) {
  Unstage();
  for (Slot& slot : slots_) {
    slot.use = {};
    if (!status.ok()) slot.result = {};
  }
}

std::optional<Status> Job::Wait(std::optional<Deadline> deadline) {
  if (forked()) return Catch([&] { runner_->RequireNotForked(); });
  return scheduler_->Wait(*this, deadline);
}

void Job::Cancel() {
  if (!forked()) scheduler_->Cancel(*this);
}

Status Job::Finish(bool cancel) {
  if (forked()) return *Wait(std::nullopt);
  scheduler_->Retire(*this);
  if (cancel) Cancel();
  Status status = *Wait(std::nullopt);
  if (finished_) return status;
  finished_ = true;
  if (!output_fences_.empty() || !input_fences_.empty()) scheduler_->Refuse(*this, status);
  for (Slot& slot : slots_) slot = {slot.terminal, std::move(slot.info)};
  callback_.reset();
  return status;
}

TensorView Job::output(int position) const {
  const Slot& slot = slots_[layout_->input_count + position];
  return {&slot.info, slot.result};
}

std::vector<std::string_view> Job::Strings(int position) const {
  RequireIdle();
  const Slot& slot = slots_[layout_->Index(Direction::kOutput, position)];
  if (!slot.terminal->is_string()) {
    Fail(kBad, "{} is {}, not strings", slot.terminal->Describe(), slot.info);
  }
  if (slot.result.empty()) Fail(kBad, "{} has no value; run the task", slot.terminal->Describe());
  return tflite::DecodeStrings(slot.strings.span());
}

}  // namespace twite::async
