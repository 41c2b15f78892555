#include "tasks.h"

#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <mutex>
#include <optional>

#include "function.h"
#include "twite/async.h"

namespace twite::python {
namespace {

Fence Duplicate(int descriptor) {
  Fence borrowed(descriptor);
  Result<Fence> copy = borrowed.Duplicate();
  borrowed.Release();
  return Unwrap(std::move(copy));
}

// The numbers of the tasks that have ended. Each addition signals an eventfd.
class Completions {
 public:
  explicit Completions(int descriptor) : state_(std::make_shared<State>()) {
    state_->event = Duplicate(descriptor);
  }

  Task::Callback Reporter(int64_t number, std::shared_ptr<Turns> turns) const {
    return [state = state_, number, turns = std::move(turns)](const Status&) {
      if (turns) turns->TaskEnded();
      const std::scoped_lock lock(state->mutex);
      state->numbers.push_back(number);
      if (state->numbers.size() == 1) static_cast<void>(state->event.Signal());
    };
  }

  std::vector<int64_t> Take() {
    const std::scoped_lock lock(state_->mutex);
    return std::exchange(state_->numbers, {});
  }

 private:
  struct State {
    std::mutex mutex;
    std::vector<int64_t> numbers;
    Fence event;
  };
  std::shared_ptr<State> state_;
};

// A task that was submitted. Its arrays must live until it has ended.
class Submission {
 public:
  explicit Submission(Task task) : task_(std::make_unique<Task>(std::move(task))) {}
  Submission(Submission&&) = default;
  ~Submission() {
    if (task_) WithoutGil([&] { task_.reset(); });
  }

  void Cancel() {
    WithoutGil([&] { task_->Cancel(); });
  }
  // Raises what the run gave.
  void Wait() {
    Check(WithoutGil([&] { return task_->Wait(); }));
  }

  Shape OutputShape(int position) const { return task_->output(position).info->shape; }

  // `self` is this object's Python wrapper, which the array keeps alive.
  nb::object Output(nb::handle self, int position) const {
    const TensorView output = task_->output(position);
    if (output.info->element == DataType::kString) {
      return StringArray(output.info->shape, Unwrap(task_->Strings(position)));
    }
    if (HoldsObjects(TypeNumber(output.info->element))) return nb::none();
    return ViewAsArray(output, nb::borrow(self));
  }

 private:
  std::unique_ptr<Task> task_;
};

class Runner {
 public:
  // Tasks that use the state run in order with those of `relative`, if that is not null.
  Runner(Function& function, const Runner* relative) : function_(function) {
    AsyncOptions options = {.instance = function.options(), .max_running = function.concurrency()};
    std::optional<Turn> turn;
    if (function.has_state() || function.has_delegates()) {
      turns_ = function.turns();
      turn.emplace(*turns_, relative == nullptr);
      options.max_running = 1;
      if (relative == nullptr) options.share_state_with = &function.Root();
    }
    runner_ =
        Unwrap(turns_ && relative != nullptr ? relative->runner_->CreateSibling(options)
                                             : AsyncRunner::Create(function.model(), options));
    for (int i = 0; i < runner_->input_count(); ++i) {
      Check(runner_->Resize(i, function.default_shape(i)));
    }
  }
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() {
    WithoutGil([&] { runner_.reset(); });
  }

  AsyncRunner* operator->() { return &*runner_; }
  bool ordered() const { return turns_ != nullptr; }

  // An input or output is an array or a buffer's handle. An output may also be None.
  Submission Submit(const nb::list& inputs, const nb::list& outputs, const std::vector<int>& after,
                    const std::vector<int>& signal, const Completions& completions,
                    int64_t number) {
    std::optional<Turn> turn;
    if (turns_) turn.emplace(*turns_, false);
    Task task = Unwrap(WithoutGil([&] { return runner_->CreateTask(); }));
    for (int i = 0; i < runner_->input_count(); ++i) BindInput(task, i, inputs[i]);
    for (int i = 0; i < static_cast<int>(outputs.size()); ++i) {
      if (outputs[i].is_none()) continue;
      Check(nb::isinstance<nb::int_>(outputs[i]) ? task.BindOutput(i, ToHandle(outputs[i]))
                                                 : task.BindOutput(i, DataOf(outputs[i]).bytes));
    }
    for (const int fence : after) Check(task.AddInputFence(Duplicate(fence)));
    for (const int fence : signal) Check(task.AddOutputFence(Duplicate(fence)));
    Check(task.SetCallback(completions.Reporter(number, turns_)));
    if (turns_) turns_->TaskStarted();
    const Status status = task.Submit();
    if (!status.ok() && turns_) turns_->TaskEnded();
    Check(status);
    return Submission(std::move(task));
  }

 private:
  static BufferHandle ToHandle(nb::handle value) { return BufferHandle{nb::cast<int>(value)}; }

  void BindInput(Task& task, int position, nb::handle value) const {
    if (nb::isinstance<nb::int_>(value)) return Check(task.BindInput(position, ToHandle(value)));
    Text text;
    const auto [array, strings] = function_.ToArgument(position, value, text);
    Check(task.Resize(position, ToShape(array.shape)));
    Check(strings != nullptr ? task.SetStrings(position, *strings)
                             : task.BindInput(position, array.bytes));
  }

  Function& function_;
  std::shared_ptr<Turns> turns_;  // Null unless tasks use the state or the delegates.
  std::optional<AsyncRunner> runner_;
};

int ToNumber(Result<BufferHandle> handle) { return static_cast<int>(Unwrap(std::move(handle))); }

nb::tuple Needs(Runner& self, bool output, int position) {
  const Direction direction = output ? Direction::kOutput : Direction::kInput;
  const Attributes needs = Unwrap(self->Reconcile(direction, position, {})).merged;
  return nb::make_tuple(needs.size.value_or(0), needs.alignment.value_or(1));
}

}  // namespace

void BindTasks(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Completions>(module, "Completions")
      .def(nb::init<int>())
      .def("take", &Completions::Take);
  nb::class_<Submission>(module, "Submission")
      .def("cancel", &Submission::Cancel)
      .def("wait", &Submission::Wait)
      .def("shape", &Submission::OutputShape)
      .def("output", [](nb::pointer_and_handle<Submission> self, int position) {
        return self.p->Output(self.h, position);
      });
  nb::class_<Runner>(module, "Runner")
      .def(nb::init<Function&, const Runner*>(), "function"_a, "relative"_a.none())
      .def("ordered", &Runner::ordered)
      .def("submit", &Runner::Submit)
      .def("needs", Needs)
      .def("buffer_types", [](Runner& self) { return self->buffer_types(); })
      .def("register_memory",
           [](Runner& self, nb::handle array) {
             return ToNumber(self->RegisterBuffer(Buffer::Host(DataOf(array).bytes)));
           })
      .def("register_descriptor",
           [](Runner& self, const std::string& type, int descriptor) {
             return ToNumber(self->RegisterBuffer({type, {}, descriptor}));
           })
      .def("register_slice",
           [](Runner& self, int pool, size_t offset, size_t size) {
             return ToNumber(self->RegisterSlice(BufferHandle{pool}, offset, size));
           })
      .def("unregister",
           [](Runner& self, int buffer) { Check(self->UnregisterBuffer(BufferHandle{buffer})); });
}

}  // namespace twite::python
