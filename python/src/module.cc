// The extension module twite._twite. Its types are declared in _twite.pyi.

#include <nanobind/nanobind.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "convert.h"
#include "details.h"
#include "function.h"
#include "interpreter.h"
#include "loading.h"
#include "packages.h"
#include "stored.h"
#include "tasks.h"
#include "twite/twite.h"

namespace twite::python {
namespace {

using namespace nb::literals;

void ResetState(Instance& instance) { Check(PyExc_RuntimeError, instance.ResetState()); }

nb::dict GetState(Instance& instance) {
  nb::dict state;
  for (const TensorView& view : Unwrap(PyExc_RuntimeError, instance.State())) {
    state[ToStr(view.info->name)] = CopyToArray(view);
  }
  return state;
}

nb::bytes SaveState(Instance& instance) {
  return ToBytes(Unwrap(PyExc_RuntimeError, instance.SaveState()));
}

nb::dict DescribePlan(Instance& instance) {
  return PlanDetails(Unwrap(PyExc_RuntimeError, instance.Describe()));
}

void RestoreState(Instance& instance, const nb::bytes& saved) {
  Check(PyExc_ValueError, instance.RestoreState(ToSpan(saved)));
}

// Turns a function of an instance into a method of either class.
template <typename Return, typename... Arguments>
auto OfInterpreter(Return (*function)(Instance&, Arguments...)) {
  return [function](Interpreter& self, Arguments... arguments) {
    return function(self.MainInstance(), arguments...);
  };
}

template <typename Return, typename... Arguments>
auto OfFunction(Return (*function)(Instance&, Arguments...)) {
  return [function](Function& self, Arguments... arguments) {
    return self.WithState([&](Instance& instance) { return function(instance, arguments...); });
  };
}

// The type's own slot, as a method named __call__ would double the cost of a small call.
PyObject* CallFunction(PyObject* self, PyObject* positional, PyObject* keywords) noexcept {
  try {
    if (!nb::inst_ready(self)) Raise(PyExc_TypeError, "this model was not made by twite.load()");
    return nb::inst_ptr<Function>(self)->Call(self, positional, keywords).release().ptr();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

void BindFunction(nb::module_& module) {
  static const PyType_Slot kSlots[] = {{Py_tp_call, reinterpret_cast<void*>(CallFunction)}, {}};
  nb::class_<Function>(module, "Function", nb::type_slots(kSlots))
      .def(nb::init<Model, InstanceOptions, int, const Function*>(), "file"_a, "options"_a,
           "concurrency"_a, "relative"_a.none())
      .def("_describe_ports", &Function::DescribePorts)
      .def("_configure", &Function::Configure)
      .def("_compile", &Function::Compile)
      .def("_run", nb::overload_cast<const nb::list&>(&Function::Run))
      .def("_run_rows", &Function::RunRows)
      .def("_has_state", &Function::has_state)
      .def("_get_plan_details", OfFunction(DescribePlan))
      .def("_get_state", OfFunction(GetState))
      .def("_save_state", OfFunction(SaveState))
      .def("_restore_state", OfFunction(RestoreState))
      .def("_reset_state", OfFunction(ResetState));
}

void BindInterpreter(nb::module_& module) {
  nb::class_<Interpreter>(module, "Interpreter")
      .def(nb::init<Model, InstanceOptions, bool>())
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
      .def("reset_all_variables", OfInterpreter(ResetState),
           "Makes the next run give what the first one would.")
      .def("get_state", OfInterpreter(GetState),
           "Returns a copy of all that a run leaves for the next, by name.")
      .def("save_state", OfInterpreter(SaveState),
           "Returns the state as bytes, for restore_state().")
      .def("restore_state", OfInterpreter(RestoreState), "saved"_a,
           "Puts back a state from save_state().")
      .def("_safe_to_run", &Interpreter::has_no_views)
      .def("_allocate", &Interpreter::Allocate)
      .def("_invoke", &Interpreter::Invoke)
      .def("_resize", &Interpreter::Resize)
      .def("_view", [](nb::pointer_and_handle<Interpreter> self,
                       int tensor) { return self.p->ViewTensor(self.h, tensor); })
      .def(
          "_get_tensor_details",
          [](Interpreter& self, int tensor, int subgraph) {
            nb::dict details = TensorDetails(self.Describe(tensor, subgraph));
            AddStorageDetails(self.model(), subgraph, tensor, details);
            return details;
          },
          "tensor_index"_a, "subgraph_index"_a = 0)
      .def(
          "_get_subgraph_details",
          [](Interpreter& self, int subgraph) { return SubgraphDetails(self.Structure(subgraph)); })
      .def("_get_ops_details", [](Interpreter& self) { return OperatorDetails(self.Structure(0)); })
      .def("_get_plan_details", OfInterpreter(DescribePlan));
}

nb::list ListDevices() {
  nb::list devices;
  for (const DeviceInfo& device : WithoutGil(Devices)) {
    devices.append(nb::make_tuple(ToStr(device.backend), ToStr(device.kind), ToStr(device.name),
                                  ToStr(device.driver), device.memory_bytes, device.shares_memory,
                                  ToStr(device.problem)));
  }
  return devices;
}

void BindSystem(nb::module_& module) {
  module.def("devices", ListDevices);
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
  twite::python::BindLoading(module);
  twite::python::BindFunction(module);
  twite::python::BindTasks(module);
  twite::python::BindPackages(module);
  twite::python::BindInterpreter(module);
  twite::python::BindSystem(module);
}
