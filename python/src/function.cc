#include "function.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "details.h"
#include "interrupt.h"
#include "stored.h"

namespace twite::python {
namespace {

// A call with more inputs goes the slow way.
constexpr size_t kQuickInputs = 32;

bool Fits(std::span<const intptr_t> shape, const Shape& allowed) {
  return std::equal(shape.begin(), shape.end(), allowed.begin(), allowed.end(),
                    [](intptr_t given, int32_t wanted) { return given == wanted || wanted < 0; });
}

// Calling the class would cost three times as much.
nb::object NewDict(nb::handle type) {
  static const auto kNew = reinterpret_cast<newfunc>(PyType_GetSlot(&PyDict_Type, Py_tp_new));
  static PyObject* const kNoArguments = PyTuple_New(0);
  PyObject* dict = kNew(reinterpret_cast<PyTypeObject*>(type.ptr()), kNoArguments, nullptr);
  if (dict == nullptr) throw nb::python_error();
  return nb::steal(dict);
}

void Store(nb::handle dict, nb::handle key, nb::handle value) {
  if (PyDict_SetItem(dict.ptr(), key.ptr(), value.ptr()) != 0) throw nb::python_error();
}

}  // namespace

Function::Function(Model model, InstanceOptions options, int concurrency, const Function* relative)
    : model_(std::move(model)),
      options_(std::move(options)),
      concurrency_(concurrency),
      has_loop_(HasLoop(model_)),
      stream_(relative != nullptr ? relative->stream_ : std::make_shared<Stream>()) {
  InstanceOptions plain = options_;
  plain.host.delegates.clear();
  Instance instance = Unwrap(Instance::Create(model_, plain));
  const auto port = [](const std::string& name, const TensorView& tensor) {
    return Port{ToStr(name), *tensor.info, TypeNumber(tensor.info->element)};
  };
  for (int i = 0; i < instance.input_count(); ++i) {
    inputs_.push_back(port(instance.input_name(i), instance.input(i)));
  }
  for (int i = 0; i < instance.output_count(); ++i) {
    outputs_.push_back(port(instance.output_name(i), instance.output(i)));
  }
}

Function::~Function() {
  if (shared_) stream_->retired.push_back(std::move(shared_->instance));
}

nb::tuple Function::DescribePorts() const {
  const auto describe = [](const std::vector<Port>& ports) {
    nb::list list;
    for (const Port& port : ports) list.append(nb::make_tuple(port.name, TensorDetails(port.info)));
    return list;
  };
  return nb::make_tuple(describe(inputs_), describe(outputs_));
}

void Function::Configure(const nb::list& input_names, const nb::list& output_names,
                         const std::vector<Shape>& shapes, nb::type_object results) {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    inputs_[i].name = input_names[i];
    TensorInfo& info = inputs_[i].info;
    info.shape_signature = shapes.at(i);
    if (info.shape.size() != shapes[i].size()) info.shape.assign(shapes[i].size(), 1);
    for (size_t axis = 0; axis < info.shape.size(); ++axis) {
      if (shapes[i][axis] >= 0) info.shape[axis] = shapes[i][axis];
    }
  }
  for (size_t i = 0; i < outputs_.size(); ++i) outputs_[i].name = output_names[i];
  results_type_ = std::move(results);
}

void Function::Compile() {
  // Most models turn out to have no state, and so to need no stream.
  if (state_ == State::kUnknown && !has_delegates()) Prepare(Lease(*this, false).worker());
  if (takes_turns()) idle_.clear();
  const Lease lease(*this, takes_turns());
  Instance& instance = lease.worker().instance;
  Prepare(lease.worker());

  for (int i = 0; i < instance.input_count(); ++i) {
    if (instance.input(i).info->shape != inputs_[i].info.shape_signature) return;
  }
  for (int i = 0; i < instance.output_count(); ++i) {
    if (!Unwrap(instance.HasFixedShape(i))) continue;
    outputs_[i].info.shape_signature = instance.output(i).info->shape;
  }
}

bool Function::has_state() const {
  // The engine must assume that any delegate has state, so then only the file can tell.
  if (state_ == State::kUnknown || has_delegates()) return HasVariables(model_);
  return state_ == State::kPresent;
}

const Instance& Function::Root() {
  if (stream_->root) return *stream_->root;
  // Delegates are shown the shapes that were asked for. The file's may be mere placeholders.
  InstanceOptions plain = options_;
  plain.host.delegates.clear();
  Instance root = std::move(MakeWorker(Instance::Create(model_, plain))->instance);
  for (const Delegate& delegate : options_.host.delegates) {
    Check(WithoutGil([&] { return root.host().Apply(delegate); }));
  }
  return stream_->root.emplace(std::move(root));
}

std::unique_ptr<Function::Worker> Function::MakeWorker(Result<Instance> instance) const {
  auto worker = std::make_unique<Worker>(Worker{Unwrap(std::move(instance))});
  for (int i = 0; i < std::ssize(inputs_); ++i) {
    Check(worker->instance.Resize(i, inputs_[i].info.shape));
  }
  return worker;
}

Function::Lease::Lease(Function& function, bool shared) : function_(function) {
  if (shared) {
    turn_.emplace(*function.stream_->turns, true);
    if (!function.stream_->retired.empty()) std::exchange(function.stream_->retired, {});
    worker_ = function.shared_
                  ? std::move(function.shared_)
                  : function.MakeWorker(function.Root().CreateSibling(function.options_));
  } else if (function.idle_.empty()) {
    worker_ = function.MakeWorker(Instance::Create(function.model_, function.options_));
  } else {
    worker_ = std::move(function.idle_.back());
    function.idle_.pop_back();
  }
}

Function::Lease::~Lease() {
  if (!turn_) {
    function_.idle_.push_back(std::move(worker_));
  } else if (function_.takes_turns()) {
    function_.shared_ = std::move(worker_);
  }
}

bool Function::Match(PyObject* positional, PyObject* keywords,
                     std::span<Argument> arguments) const {
  const Py_ssize_t by_position = PyTuple_Size(positional);
  const Py_ssize_t by_name = keywords != nullptr ? PyDict_Size(keywords) : 0;
  if (by_position + by_name != std::ssize(inputs_)) return false;
  for (Py_ssize_t i = 0; i < std::ssize(inputs_); ++i) {
    const Port& input = inputs_[i];
    PyObject* value = i < by_position ? PyTuple_GetItem(positional, i)
                                      : PyDict_GetItem(keywords, input.name.ptr());
    if (value == nullptr || input.info.element == DataType::kString) return false;
    const std::optional<ArrayData> array = PlainArray(value, input.type_number);
    if (!array || !Fits(array->shape, input.info.shape_signature)) return false;
    std::construct_at(&arguments[i], Argument{*array});
  }
  return true;
}

nb::object Function::Call(nb::handle self, PyObject* positional, PyObject* keywords) {
  // Left uninitialised: clearing it would be a tenth of a small call.
  union Storage {
    Storage() {}  // NOLINT(modernize-use-equals-default): that would be deleted.
    std::array<Argument, kQuickInputs> arguments;
  } storage;
  if (inputs_.size() <= kQuickInputs && Match(positional, keywords, storage.arguments)) {
    return Run(std::span(storage.arguments).first(inputs_.size()));
  }
  return self.attr("_convert_and_call")(nb::handle(positional),
                                        keywords != nullptr ? nb::borrow(keywords) : nb::dict());
}

Argument Function::ToArgument(size_t input, nb::handle array, Text& text) const {
  const Port& port = inputs_.at(input);
  if (port.info.element == DataType::kString) {
    const ArrayData data = DataOf(array);
    TensorInfo info = port.info;
    info.shape = ToShape(data.shape);
    text.strings = TensorStrings(array, info);
    text.views = {text.strings.begin(), text.strings.end()};
    return {data, &text.views};
  }
  const std::optional<ArrayData> data = PlainArray(array, port.type_number);
  if (!data) Raise(PyExc_TypeError, Format("expected a contiguous {} array", port.info.element));
  return {*data};
}

nb::object Function::Run(const nb::list& arrays) {
  std::vector<Text> texts(inputs_.size());
  std::vector<Argument> arguments;
  arguments.reserve(inputs_.size());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    arguments.push_back(ToArgument(i, arrays[i], texts[i]));
  }
  return Run(arguments);
}

// A binding outlasts its array, but every run replaces all of them first.
void Function::Feed(Worker& worker, std::span<const Argument> arguments) {
  Instance& instance = worker.instance;
  for (int i = 0; i < std::ssize(arguments); ++i) {
    const auto& [array, strings] = arguments[i];
    if (!Fits(array.shape, instance.input(i).info->shape)) {
      worker.prepared = false;
      Check(instance.Resize(i, ToShape(array.shape)));
    }
    Check(strings != nullptr ? instance.SetStrings(i, *strings)
                             : instance.BindInput(i, array.bytes));
  }
}

void Function::Prepare(Worker& worker) {
  if (worker.prepared) return;
  Instance& instance = worker.instance;
  Check(WithoutGil([&] { return instance.Prepare(); }));
  bool all_fixed = !outputs_.empty();
  worker.in_place.resize(outputs_.size());
  for (int i = 0; i < std::ssize(outputs_); ++i) {
    const bool fixed = Unwrap(instance.HasFixedShape(i));
    const int type_number = outputs_[i].type_number;
    worker.in_place[i] = fixed && !HoldsObjects(type_number);
    all_fixed &= fixed;
  }
  if (state_ == State::kUnknown) {
    const State otherwise = all_fixed ? State::kAbsent : State::kUnknown;
    state_ = Unwrap(instance.HasState()) ? State::kPresent : otherwise;
  }
  worker.prepared = true;
}

nb::object Function::Run(std::span<const Argument> arguments) {
  if (!results_type_) Raise(PyExc_TypeError, "this function has not been configured");
  nb::object results = NewDict(results_type_);
  const Lease lease(*this, takes_turns());
  Worker& worker = lease.worker();
  Instance& instance = worker.instance;
  Feed(worker, arguments);
  Prepare(worker);

  for (int i = 0; i < std::ssize(outputs_); ++i) {
    const Port& output = outputs_[i];
    nb::object array = nb::none();
    if (worker.in_place[i]) {
      array = NewArray(instance.output(i).info->shape, output.type_number);
      Check(instance.BindOutput(i, DataOf(array).bytes));
    }
    Store(results, output.name, array);
  }
  {
    std::optional<CancelOnInterrupt> interrupt;
    if (has_loop_) interrupt.emplace(std::vector{&instance});
    const Status status = WithoutGil([&] { return instance.Run(); });
    interrupt.reset();
    Check(status);
  }
  for (int i = 0; i < std::ssize(outputs_); ++i) {
    if (!worker.in_place[i]) Store(results, outputs_[i].name, CopyOutput(instance, i));
  }
  if (state_ == State::kUnknown) {
    state_ = Unwrap(instance.HasState()) ? State::kPresent : State::kAbsent;
  }
  return results;
}

nb::object Function::CopyOutput(Instance& instance, int position) const {
  const TensorView output = instance.output(position);
  if (output.info->element == DataType::kString) {
    return StringArray(output.info->shape, Unwrap(instance.Strings(output)));
  }
  if (HoldsObjects(outputs_[position].type_number)) return nb::none();  // It is only a handle.
  return ContiguousArray(CopyToArray(output));
}

}  // namespace twite::python
