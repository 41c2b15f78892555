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

Model ModelFromBytes(nb::bytes content) {
  const std::span bytes(static_cast<const std::byte*>(content.data()), content.size());
  std::shared_ptr<const void> owner(content.release().ptr(), [](PyObject* object) {
    const nb::gil_scoped_acquire acquire;
    Py_DECREF(object);
  });
  return Unwrap(PyExc_ValueError, Model::FromBytes(bytes, std::move(owner)));
}

void BindModel(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_static("from_bytes", ModelFromBytes)
      .def_static("load",
                  [](const nb::bytes& path) {
                    return Unwrap(PyExc_ValueError, Model::Load({path.c_str(), path.size()}));
                  })
      .def("signatures", SignatureDetails);
}

void BindInterpreter(nb::module_& module) {
  nb::class_<Interpreter>(module, "Interpreter")
      .def(nb::init<Model, int>())
      .def("set_tensor", &Interpreter::SetTensor, "tensor_index"_a, "value"_a,
           "subgraph_index"_a = 0, "Copies an array of the input's type and shape into it.")
      .def("get_tensor", &Interpreter::GetTensor, "tensor_index"_a, "subgraph_index"_a = 0,
           "Returns a copy of a tensor.")
      .def(
          "invoke", [](Interpreter& self) { self.Invoke(0); }, "Runs the model, without the GIL.")
      .def(
          "num_subgraphs", [](const Interpreter& self) { return self.model().subgraph_count(); },
          "Returns the number of subgraphs in the model.")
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
      .def("_get_plan_details", [](Interpreter& self) { return PlanDetails(self.Plan()); });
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
