// The native half of twite.Model: one signature, as a function that any number of threads may call.
//
// Kernels read the caller's arrays and write new ones in place. Each call borrows an instance of
// its own, unless the model has state or delegates; then calls take turns on one. A call whose
// arguments are exactly right runs no Python code, and any other goes to the subclass's
// `_convert_and_call`. The GIL guards every member.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "arrays.h"
#include "base/thread_pool.h"
#include "stream.h"
#include "twite/twite.h"

namespace twite::python {

// The value of one input.
struct Argument {
  ArrayData array;
  const std::vector<std::string_view>* strings = nullptr;
};

// Holds the text that an Argument points to.
struct Text {
  std::vector<std::string> strings;
  std::vector<std::string_view> views;
};

class Function {
 public:
  // Shares the state of `relative`, if that is not null.
  Function(Model model, InstanceOptions options, int concurrency, const Function* relative);
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;
  ~Function();

  // The names and details of the inputs, and of the outputs, for the shapes that are compiled.
  nb::tuple DescribePorts() const;
  // Must come before any run. `shapes` has -1 where an extent is free. `results` is a dict class.
  void Configure(const nb::list& input_names, const nb::list& output_names,
                 const std::vector<Shape>& shapes, nb::type_object results);
  // Compiles now, so that the first call need not.
  void Compile();

  nb::object Call(nb::handle self, PyObject* positional, PyObject* keywords);
  // One array for each input, of its type and of any shape.
  nb::object Run(const nb::list& arrays);
  // The same once for each index of the first axis, across threads. An array that has one row
  // serves for all. Each result gains a first axis.
  nb::list RunRows(const nb::list& arrays, int32_t rows);

  bool has_state() const;
  // Calls `use` with the instance that has the state.
  template <typename Use>
  auto WithState(const Use& use) {
    const Lease lease(*this, true);
    return use(lease.worker().instance);
  }

  // For tasks.
  Argument ToArgument(size_t input, nb::handle array, Text& text) const;
  const Model& model() const { return model_; }
  const InstanceOptions& options() const { return options_; }
  int concurrency() const { return concurrency_; }
  const Shape& default_shape(size_t input) const { return inputs_.at(input).info.shape; }
  bool has_delegates() const { return !options_.host.delegates.empty(); }
  const std::shared_ptr<Turns>& turns() const { return stream_->turns; }
  // During a turn.
  const Instance& Root();

 private:
  struct Port {
    nb::object name;
    TensorInfo info;  // An input's shape_signature is what calls may give it.
    int type_number;
  };

  struct Worker {
    Instance instance;
    bool prepared = false;
    std::vector<bool> in_place;  // For each output.
  };

  class Lease {
   public:
    Lease(Function& function, bool shared);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    Worker& worker() const { return *worker_; }

   private:
    Function& function_;
    std::optional<Turn> turn_;
    std::unique_ptr<Worker> worker_;
  };

  enum class State { kUnknown, kAbsent, kPresent };

  bool takes_turns() const { return state_ != State::kAbsent || has_delegates(); }
  std::unique_ptr<Worker> MakeWorker(Result<Instance> instance) const;
  bool Match(PyObject* positional, PyObject* keywords, std::span<Argument> arguments) const;
  static void Feed(Worker& worker, std::span<const Argument> arguments);
  void Prepare(Worker& worker);
  nb::object Run(std::span<const Argument> arguments);
  nb::object CopyOutput(Instance& instance, int position) const;

  Model model_;
  InstanceOptions options_;
  int concurrency_;
  bool has_loop_;
  std::shared_ptr<Stream> stream_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  nb::object results_type_;
  State state_ = State::kUnknown;
  std::unique_ptr<Worker> shared_;  // A sibling of the stream's root.
  std::vector<std::unique_ptr<Worker>> idle_;
  std::unique_ptr<ThreadPool> row_threads_;  // Null while in use.
};

}  // namespace twite::python
