// The extension module twite._twite. Its types are declared in _twite.pyi.

#include <nanobind/nanobind.h>
#include <nanobind/stl/vector.h>

#include <memory>

#include "arrays.h"
#include "convert.h"
#include "details.h"
#include "interpreter.h"
#include "twite/twite.h"

namespace twite::python {
namespace {

using namespace nb::literals;

std::string ToPath(const nb::bytes& path) { return {path.c_str(), path.size()}; }

std::span<const std::byte> ToSpan(const nb::bytes& bytes) {
  return {static_cast<const std::byte*>(bytes.data()), bytes.size()};
}

ModelOptions WithKernels(const nb::list& libraries) {
  ModelOptions options;
  for (const nb::handle path : libraries)
    options.kernel_libraries.push_back(ToPath(nb::cast<nb::bytes>(path)));
  return options;
}

Model LoadModel(const nb::bytes& path, const nb::list& libraries) {
  return Unwrap(PyExc_ValueError, Model::Load(ToPath(path), WithKernels(libraries)));
}

Model ModelFromBytes(nb::bytes content, const nb::list& libraries) {
  const std::span<const std::byte> bytes = ToSpan(content);
  std::shared_ptr<const void> owner(content.release().ptr(), [](PyObject* object) {
    const nb::gil_scoped_acquire acquire;
    Py_DECREF(object);
  });
  return Unwrap(PyExc_ValueError,
                Model::FromBytes(bytes, std::move(owner), WithKernels(libraries)));
}

void BindModel(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_static("from_bytes", ModelFromBytes)
      .def_static("load", LoadModel)
      .def("signatures", SignatureDetails);
}

void ResetState(Interpreter& self) { Check(PyExc_RuntimeError, self.MainInstance().ResetState()); }

nb::dict GetState(Interpreter& self) {
  nb::dict state;
  for (const TensorView& view : Unwrap(PyExc_RuntimeError, self.MainInstance().State())) {
    state[ToStr(view.info->name)] = CopyToArray(view);
  }
  return state;
}

nb::bytes SaveState(Interpreter& self) {
  const std::vector<std::byte> saved = Unwrap(PyExc_RuntimeError, self.MainInstance().SaveState());
  return nb::bytes(saved.data(), saved.size());
}

void RestoreState(Interpreter& self, const nb::bytes& saved) {
  Check(PyExc_ValueError, self.MainInstance().RestoreState(ToSpan(saved)));
}

void BindInterpreter(nb::module_& module) {
  nb::class_<Interpreter>(module, "Interpreter")
      .def(nb::init<Model, int, bool>())
      .def("set_tensor", &Interpreter::SetTensor, "tensor_index"_a, "value"_a,
           "subgraph_index"_a = 0, "Copies an array of the input's type and shape into it.")
      .def("get_tensor", &Interpreter::GetTensor, "tensor_index"_a, "subgraph_index"_a = 0,
           "Returns a copy of a tensor.")
      .def(
          "invoke", [](Interpreter& self) { self.Invoke(0); }, "Runs the model, without the GIL.")
      .def(
          "num_subgraphs", [](const Interpreter& self) { return self.model().subgraph_count(); },
          "Returns the number of subgraphs in the model.")
      .def("cancel", &Interpreter::Cancel, "From another thread, stops a run that is in a loop.")
      .def("reset_all_variables", ResetState, "Makes the next run give what the first one would.")
      .def("get_state", GetState, "Returns a copy of all that a run leaves for the next, by name.")
      .def("save_state", SaveState, "Returns the state as bytes, for restore_state().")
      .def("restore_state", RestoreState, "saved"_a, "Puts back a state from save_state().")
      .def("_safe_to_run", &Interpreter::has_no_views)
      .def("_allocate", &Interpreter::Allocate)
      .def("_invoke", &Interpreter::Invoke)
      .def("_resize", &Interpreter::Resize)
      .def("_view", [](nb::pointer_and_handle<Interpreter> self,
                       int tensor) { return self.p->ViewTensor(self.h, tensor); })
      .def(
          "_get_tensor_details",
          [](Interpreter& self, int tensor, int subgraph) {
            return TensorDetails(self.Describe(tensor, subgraph));
          },
          "tensor_index"_a, "subgraph_index"_a = 0)
      .def(
          "_get_subgraph_details",
          [](Interpreter& self, int subgraph) { return SubgraphDetails(self.Structure(subgraph)); })
      .def("_get_ops_details", [](Interpreter& self) { return OperatorDetails(self.Structure(0)); })
      .def("_get_plan_details", [](Interpreter& self) {
        return PlanDetails(Unwrap(PyExc_RuntimeError, self.MainInstance().Describe()));
      });
}

void BindSystem(nb::module_& module) {
  module.attr("__version__") = ToStr(Version());
  module.def(
      "instruction_set", [] { return ToStr(Unwrap(PyExc_ValueError, InstructionSet())); },
      "Returns the instruction set whose kernels run: TWITE_ISA, or else this CPU's best.");
  module.def(
      "measure_multiply_peak",
      [] {
        const MultiplyPeak peak = Unwrap(PyExc_ValueError, MeasureMultiplyPeak());
        return nb::make_tuple(peak.integer, peak.floating);
      },
      "Returns the integer and float multiply-accumulates per second that one core can do.");
}

}  // namespace
}  // namespace twite::python

NB_MODULE(_twite, module) {
  // Daemon threads and reference cycles may rightly hold an interpreter at exit.
  nanobind::set_leak_warnings(false);
  twite::python::ImportNumpy();
  twite::python::BindModel(module);
  twite::python::BindInterpreter(module);
  twite::python::BindSystem(module);
}
