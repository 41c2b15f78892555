#include "c_api/async/signature.h"

#include "runtime/session.h"
#include "tflite/printable.h"

namespace twite::c_api {
namespace {

constexpr StatusCode kBad = StatusCode::kInvalidArgument;

}  // namespace

AsyncSignature& AsyncSignature::Of(TfLiteInterpreter& interpreter, const char* key) {
  const Signature& signature = interpreter.FindSignature(key);
  std::shared_ptr<AsyncSignature>& kept = interpreter.async_signatures()[&signature];
  if (!kept) kept = std::make_shared<AsyncSignature>(interpreter, signature);
  return *kept;
}

AsyncSignature::AsyncSignature(TfLiteInterpreter& interpreter, const Signature& signature)
    : interpreter_(interpreter),
      signature_(signature),
      graph_(interpreter.GraphOf(signature)),
      interface_{{graph_.file().inputs, signature.inputs},
                 {graph_.file().outputs, signature.outputs}} {
  ChooseKernel();
}

// A task of Twite's own cancels itself when it is destroyed.
AsyncSignature::~AsyncSignature() {
  for (const auto& [address, task] : tasks_) {
    if (task->engine || kernel_->finish == nullptr) continue;
    kernel_->finish(kernel_, context_, task.get());
  }
}

void AsyncSignature::ChooseKernel() {
  Instance& instance = graph_.instance();
  if (SessionOf(instance).state()->hosting() != nullptr) {
    // If this cannot prepare, neither can Twite's own kernel, which will say why.
    const Result<DelegateAsyncKernel> found = instance.host().AsyncKernel();
    if (found.ok() && found->kernel != nullptr) {
      kernel_ = found->kernel;
      context_ = reinterpret_cast<TfLiteOpaqueContext*>(found->context);
      node_ = reinterpret_cast<TfLiteOpaqueNode*>(found->node);
      return;
    }
  }
  if (!engine_) {
    engine_.emplace(CreateEngineRunner(), instance, interface_,
                    [this](const Status& status) { return reporter().Report(status); });
  }
  kernel_ = NotNull(engine_->kernel(), "the kernel");
}

// The runners of all signatures are siblings, so that their tasks take turns with the state.
AsyncRunner AsyncSignature::CreateEngineRunner() const {
  AsyncOptions options = {.instance = interpreter_.instance_options(),
                          .share_state_with = &graph_.instance()};
  if (signature_.subgraph != 0) options.instance.signature = signature_.key;
  for (const auto& [signature, other] : interpreter_.async_signatures()) {
    if (other && other->engine_)
      return ValueOrThrow(other->engine_->runner().CreateSibling(options));
  }
  return ValueOrThrow(AsyncRunner::Create(interpreter_.model(), options));
}

int AsyncSignature::Tensor(TfLiteIoType io, const char* name) const {
  const AsyncPorts& ports = interface_.Side(io);
  const int tensor = interface_.Find(io, NotNull(name, "the name"));
  if (tensor >= 0) return tensor;
  Fail(kBad, "there is no {} \"{}\"; the signature has {}",
       io == kTfLiteIoTypeInput ? "input" : "output", tflite::Printable(name),
       tflite::QuotedNames(ports.named, &Signature::Port::name));
}

int AsyncSignature::Tensor(int index) const {
  CompiledOf(interpreter_.model())->Tensor(signature_.subgraph, index);
  return index;
}

TfLiteStatus AsyncSignature::Prepare() {
  ChooseKernel();
  return Call(&TfLiteAsyncKernel::prepare, context_, node_);
}

TfLiteExecutionTask* AsyncSignature::CreateTask() {
  auto task = std::make_unique<TfLiteExecutionTask>(interface_);
  TfLiteExecutionTask* const address = task.get();
  const std::lock_guard lock(mutex_);
  tasks_.emplace(address, std::move(task));
  return address;
}

void AsyncSignature::RequireOwn(const TfLiteExecutionTask* task) {
  const std::lock_guard lock(mutex_);
  if (!tasks_.contains(task)) Fail(kBad, "the task is null, finished, or another signature's");
}

TfLiteStatus AsyncSignature::Invoke(TfLiteExecutionTask* task) {
  RequireOwn(task);
  if (task->scheduled.exchange(true)) {
    Fail(kBad, "the task has been invoked already; wait for it first");
  }
  task->status = kTfLiteError;
  return task->status = Call(&TfLiteAsyncKernel::eval, context_, node_, task);
}

TfLiteStatus AsyncSignature::Wait(TfLiteExecutionTask* task) {
  RequireOwn(task);
  if (!task->scheduled) return task->status;
  const TfLiteStatus status = task->status = Call(&TfLiteAsyncKernel::wait, context_, task);
  task->scheduled = false;
  return status;
}

TfLiteStatus AsyncSignature::Finish(TfLiteExecutionTask* task) {
  RequireOwn(task);
  std::unique_lock lock(mutex_);
  const auto owner = tasks_.extract(task);
  lock.unlock();
  return Call(&TfLiteAsyncKernel::finish, context_, task);
}

}  // namespace twite::c_api
