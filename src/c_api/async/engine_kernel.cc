#include "c_api/async/engine_kernel.h"

#include <algorithm>

#include "base/error.h"
#include "c_api/async/interop.h"

namespace twite::c_api {
namespace {

constexpr StatusCode kBad = StatusCode::kInvalidArgument;

std::vector<const char*> Pointers(const std::vector<std::string>& names) {
  std::vector<const char*> pointers;
  pointers.reserve(names.size());
  for (const std::string& name : names) pointers.push_back(name.c_str());
  return pointers;
}

Buffer ToBuffer(void* pointer, const Attributes& attributes) {
  if (!attributes.buffer_type) Fail(kBad, "a buffer's attributes must name its type");
  Buffer buffer = {*attributes.buffer_type};
  if (pointer == nullptr) Fail(kBad, "the buffer's pointer is null");
  if (buffer.type == kMemfd || buffer.type == kDmaBuf) {
    buffer.descriptor = *static_cast<const int*>(pointer);
  } else if (buffer.type == kHostMemory) {
    const size_t offset = attributes.offset.value_or(0);
    if (!attributes.size || offset > PTRDIFF_MAX || *attributes.size > PTRDIFF_MAX - offset) {
      Fail(kBad, "the attributes of host memory must give its size, but are {}",
           ToString(attributes));
    }
    buffer.memory = {static_cast<std::byte*>(pointer), offset + *attributes.size};
  }
  return buffer;
}

}  // namespace

EngineKernel::EngineKernel(AsyncRunner runner, Instance& instance, const AsyncInterface& interface,
                           AsyncReporter report)
    : runner_(std::move(runner)),
      instance_(instance),
      interface_(interface),
      report_(std::move(report)),
      buffer_types_(Pointers(runner_.buffer_types())),
      fence_types_(Pointers(runner_.fence_types())) {}

EngineKernel::Place EngineKernel::PlaceOf(int tensor) const {
  for (const Direction direction : {Direction::kInput, Direction::kOutput}) {
    const std::vector<int>& tensors =
        (direction == Direction::kInput ? interface_.inputs : interface_.outputs).tensors;
    const auto found = std::ranges::find(tensors, tensor);
    if (found != tensors.end()) return {direction, static_cast<int>(found - tensors.begin())};
  }
  Fail(kBad, "tensor {} is neither an input nor an output", tensor);
}

void EngineKernel::FollowShapes() const {
  for (int i = 0; i < instance_.input_count(); ++i) {
    ThrowIfFailed(runner_.Resize(i, instance_.input(i).info->shape));
  }
}

BufferHandle EngineKernel::Translate(TfLiteBufferHandle handle) const {
  const std::lock_guard lock(mutex_);
  const auto found = buffers_.find(handle);
  if (found == buffers_.end()) Fail(kBad, "buffer {} is unknown, or has been unregistered", handle);
  return found->second;
}

void EngineKernel::Remember(TfLiteBufferHandle handle, BufferHandle buffer) {
  const std::lock_guard lock(mutex_);
  buffers_[handle] = buffer;
}

TfLiteStatus EngineKernel::RegisterBuffer(TfLiteOpaqueContext*, TfLiteIoType,
                                          const TfLiteBackendBuffer* buffer,
                                          const TfLiteAttributeMap* map,
                                          TfLiteBufferHandle handle) {
  return report_(Catch([&] {
    const Attributes attributes = ToAttributes(*map);
    Remember(handle, ValueOrThrow(runner_.RegisterBuffer(ToBuffer(buffer->pointer, attributes),
                                                         attributes)));
  }));
}

TfLiteStatus EngineKernel::RegisterBufferSlice(TfLiteOpaqueContext*, TfLiteBufferHandle pool,
                                               const TfLiteAttributeMap* map,
                                               TfLiteBufferHandle handle) {
  return report_(Catch([&] {
    const Attributes attributes = ToAttributes(*map);
    if (!attributes.size) Fail(kBad, "a slice's attributes must give its size");
    const BufferHandle slice = ValueOrThrow(
        runner_.RegisterSlice(Translate(pool), attributes.offset.value_or(0), *attributes.size));
    if (const Status status = runner_.SetBufferAttributes(slice, attributes); !status.ok()) {
      ThrowIfFailed(runner_.UnregisterBuffer(slice));
      ThrowIfFailed(status);
    }
    Remember(handle, slice);
  }));
}

TfLiteStatus EngineKernel::UnregisterBuffer(TfLiteOpaqueContext*, TfLiteBufferHandle handle) {
  return report_(Catch([&] {
    ThrowIfFailed(runner_.UnregisterBuffer(Translate(handle)));
    const std::lock_guard lock(mutex_);
    buffers_.erase(handle);
  }));
}

bool EngineKernel::ReconcileRestrictions(const TfLiteOpaqueContext*, const TfLiteOpaqueNode*,
                                         int tensor, const TfLiteAttributeMap* wanted,
                                         TfLiteAttributeMap* merged,
                                         TfLiteAttributeMap* conflict) const {
  bool agreed = false;
  report_(Catch([&] {
    const Place place = PlaceOf(tensor);
    FollowShapes();
    const Reconciliation result =
        ValueOrThrow(runner_.Reconcile(place.direction, place.position, ToAttributes(*wanted)));
    const TfLiteAttrMapType type = wanted->type;
    const auto& names = type == kTfLiteAttrMapTypeSync ? fence_types_ : buffer_types_;
    *merged = *wanted;
    SetKnownKeys(*merged, result.merged, names);
    if (conflict != nullptr && !result.ok()) {
      conflict->type = type;
      SetKnownKeys(*conflict, result.conflict, names);
    }
    agreed = result.ok();
  }));
  return agreed;
}

// A buffer map and a sync map each replace their own half of the tensor's attributes.
TfLiteStatus EngineKernel::SetAttributes(TfLiteOpaqueContext*, TfLiteOpaqueNode*, int tensor,
                                         const TfLiteAttributeMap* map) {
  return report_(Catch([&] {
    const auto [direction, position] = PlaceOf(tensor);
    FollowShapes();
    const Attributes given = ToAttributes(*map);
    const Attributes before = ValueOrThrow(runner_.GetAttributes(direction, position));
    const bool sync = map->type == kTfLiteAttrMapTypeSync;
    Attributes both = sync ? before : given;
    both.fence_type = (sync ? given : before).fence_type;
    ThrowIfFailed(runner_.SetAttributes(direction, position, both));
    unfenced_[tensor] = both.fence_type == kNoFence;
    ++generation_;
  }));
}

TfLiteStatus EngineKernel::Prepare(TfLiteOpaqueContext*, TfLiteOpaqueNode*) {
  return report_(Catch([&] {
    FollowShapes();
    ThrowIfFailed(runner_.Prepare());
  }));
}

TfLiteSynchronization* EngineKernel::FenceOf(const TfLiteExecutionTask& task, int tensor) const {
  const auto found = unfenced_.find(tensor);
  return found != unfenced_.end() && found->second ? nullptr : task.Find(tensor).sync;
}

std::vector<Fence> EngineKernel::TakeInputFences(const TfLiteExecutionTask& task) const {
  std::vector<Fence> fences;
  for (const int tensor : interface_.inputs.tensors) {
    const TfLiteSynchronization* sync = FenceOf(task, tensor);
    if (sync == nullptr || sync->pointer == nullptr) continue;
    const int descriptor = std::exchange(*static_cast<int*>(sync->pointer), -1);
    if (descriptor >= 0 && std::ranges::count(fences, descriptor, &Fence::descriptor) == 0) {
      fences.emplace_back(descriptor);
    }
  }
  return fences;
}

// Creates `done` if any output has a wrapper, and gives each wrapper a duplicate.
void EngineKernel::GiveOutputFences(const TfLiteExecutionTask& task, Fence& done) const {
  std::vector<TfLiteSynchronization*> wrappers;
  for (const int tensor : interface_.outputs.tensors) {
    TfLiteSynchronization* sync = FenceOf(task, tensor);
    if (sync == nullptr || std::ranges::count(wrappers, sync) > 0) continue;
    if (PlaceOf(tensor).direction == Direction::kInput) continue;
    *sync = {.pointer = &sync->descriptor};
    wrappers.push_back(sync);
  }
  if (!wrappers.empty()) done = ValueOrThrow(Fence::Create());
  for (TfLiteSynchronization* sync : wrappers) {
    sync->descriptor = ValueOrThrow(done.Duplicate()).Release();
  }
}

void EngineKernel::Submit(TfLiteExecutionTask& task, std::vector<Fence> input_fences,
                          const Fence& done) {
  if (!task.engine || task.generation != generation_) {
    FollowShapes();
    task.engine = ValueOrThrow(runner_.CreateTask());
    task.generation = generation_;
  }
  Task& engine = *task.engine;
  const auto buffer_of = [&](int tensor) {
    const TfLiteBufferHandle handle = task.Find(tensor).buffer;
    return handle == kTfLiteNullBufferHandle ? BufferHandle::kNone : Translate(handle);
  };
  for (int i = 0; i < instance_.input_count(); ++i) {
    ThrowIfFailed(engine.Resize(i, instance_.input(i).info->shape));
    ThrowIfFailed(engine.BindInput(i, buffer_of(interface_.inputs.tensors[i])));
  }
  for (int i = 0; i < instance_.output_count(); ++i) {
    // A tensor has one buffer, though it may be an input too, or listed twice.
    const int tensor = interface_.outputs.tensors[i];
    const Place first = PlaceOf(tensor);
    const bool repeated = first.direction != Direction::kOutput || first.position != i;
    ThrowIfFailed(engine.BindOutput(i, repeated ? BufferHandle::kNone : buffer_of(tensor)));
  }
  for (Fence& fence : input_fences) ThrowIfFailed(engine.AddInputFence(std::move(fence)));
  ThrowIfFailed(engine.AddOutputFence(ValueOrThrow(done.Duplicate())));
  ThrowIfFailed(engine.Submit());
}

// However this ends, the input fences are closed, and the output fences are signalled in time.
TfLiteStatus EngineKernel::Eval(TfLiteOpaqueContext*, TfLiteOpaqueNode*,
                                TfLiteExecutionTask* task) {
  Fence done;
  const Status status = Catch([&] {
    std::vector<Fence> input_fences = TakeInputFences(*task);
    GiveOutputFences(*task, done);
    Submit(*task, std::move(input_fences), done);
  });
  if (!status.ok()) {
    task->engine.reset();
    static_cast<void>(done.Signal());
  }
  return report_(status);
}

TfLiteStatus EngineKernel::Wait(TfLiteOpaqueContext*, TfLiteExecutionTask* task) {
  return task->engine ? report_(task->engine->Wait()) : task->status.load();
}

TfLiteStatus EngineKernel::Finish(TfLiteOpaqueContext* context, TfLiteExecutionTask* task) {
  return task->scheduled ? Wait(context, task) : kTfLiteOk;
}

}  // namespace twite::c_api
