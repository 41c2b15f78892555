// Batches for a model whose batch size is fixed at one.

#include <atomic>
#include <deque>

#include "base/format.h"
#include "function.h"
#include "interrupt.h"

namespace twite::python {
namespace {

// An array as `count` equal parts. With one, that part serves for every row.
struct Rows {
  std::span<std::byte> bytes;
  size_t count;

  std::span<std::byte> operator[](size_t row) const {
    const size_t size = bytes.size() / count;
    return bytes.subspan(count == 1 ? 0 : row * size, size);
  }
};

Status RunRow(Instance& instance, const std::vector<Rows>& inputs, const std::vector<Rows>& outputs,
              int32_t row) {
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (Status status = instance.BindInput(i, inputs[i][row]); !status.ok()) return status;
  }
  for (int i = 0; i < std::ssize(outputs); ++i) {
    if (Status status = instance.BindOutput(i, outputs[i][row]); !status.ok()) return status;
  }
  return instance.Run();
}

[[noreturn]] void CannotBatch(nb::handle name, std::string_view reason) {
  Raise(PyExc_ValueError, Format("this model cannot take a batch, as {} {}; use model.map()",
                                 nb::repr(name).c_str(), reason));
}

}  // namespace

nb::list Function::RunRows(const nb::list& arrays, int32_t rows) {
  std::vector<Rows> inputs;
  std::vector<Argument> first_row;
  std::vector<std::vector<intptr_t>> shapes(inputs_.size());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (HoldsObjects(inputs_[i].type_number)) CannotBatch(inputs_[i].name, "holds strings");
    Text unused;
    const ArrayData array = ToArgument(i, arrays[i], unused).array;
    shapes[i] = {array.shape.begin(), array.shape.end()};
    // An input whose first extent is free takes all of its array, whatever its length.
    const bool split =
        !shapes[i].empty() && shapes[i][0] == rows && inputs_[i].info.shape_signature.at(0) == 1;
    if (split) shapes[i][0] = 1;
    inputs.push_back({array.bytes, split ? static_cast<size_t>(rows) : 1});
    first_row.push_back({{shapes[i], {}}});
  }

  const bool alone = rows <= 1 || has_delegates();
  const int threads = alone ? 1 : concurrency_;
  std::deque<Lease> leases;
  std::vector<Instance*> instances;
  for (int thread = 0; thread < threads; ++thread) {
    Worker& worker = leases.emplace_back(*this, has_delegates()).worker();
    Feed(worker, first_row);
    Prepare(worker);
    instances.push_back(&worker.instance);
  }

  nb::list results;
  std::vector<Rows> outputs;
  for (int i = 0; i < std::ssize(outputs_); ++i) {
    if (!leases[0].worker().in_place[i]) CannotBatch(outputs_[i].name, "has no fixed size");
    Shape shape = instances[0]->output(i).info->shape;
    shape.insert(shape.begin(), rows);
    const nb::object array = NewArray(shape, outputs_[i].type_number);
    outputs.push_back({DataOf(array).bytes, static_cast<size_t>(rows)});
    results.append(array);
  }

  std::unique_ptr<ThreadPool> pool = threads > 1 ? std::move(row_threads_) : nullptr;
  if (!pool && threads > 1) pool = std::make_unique<ThreadPool>(threads);
  std::atomic<bool> failed = false;
  Status failure;
  {
    const CancelOnInterrupt interrupt(instances);
    WithoutGil([&] {
      ParallelFor(pool.get(), rows, [&](int32_t row, int thread) {
        if (failed.load(std::memory_order_relaxed)) return;
        const Status status = RunRow(*instances[thread], inputs, outputs, row);
        if (status.ok() || failed.exchange(true)) return;
        failure = Status(status.code(), Format("row {}: {}", row, status.message()));
      });
    });
  }
  if (pool) row_threads_ = std::move(pool);
  Check(failure);
  return results;
}

}  // namespace twite::python
