#include "loading.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/format.h"
#include "base/limits.h"
#include "details.h"
#include "registerers.h"
#include "twite/twite.h"

namespace twite::python {
namespace {

void InitModelOptions(ModelOptions* self, const nb::list& libraries, const nb::dict& limits,
                      std::optional<Context> context, bool populate_cache,
                      std::string packed_model) {
  ModelOptions options = {.context = std::move(context),
                          .populate_cache = populate_cache,
                          .packed_model = std::move(packed_model)};
  for (const nb::handle path : libraries) {
    options.kernel_libraries.push_back(FromBytes(nb::cast<nb::bytes>(path)));
  }
  for (const auto& [name, field] : kNamedLimits) {
    if (limits.contains(name)) options.limits.*field = nb::cast<uint64_t>(limits[name]);
  }
  std::construct_at(self, std::move(options));
}

void InitInstanceOptions(InstanceOptions* self, int num_threads, std::string backend,
                         std::vector<Delegate> delegates) {
  std::construct_at(self);
  self->num_threads = num_threads;
  self->backend = std::move(backend);
  self->host.delegates = std::move(delegates);
}

void Choose(InstanceOptions& self, std::string signature, std::vector<int> extra_outputs) {
  self.signature = std::move(signature);
  self.extra_outputs = std::move(extra_outputs);
}

// LiteRT's exceptions.
Delegate LoadDelegate(const nb::bytes& library, const Delegate::Options& options) {
  const std::string path = FromBytes(library);
  Result<Delegate> delegate = WithoutGil([&] { return Delegate::Load(path, options); });
  const bool unopened = delegate.status().code() == StatusCode::kIoError;
  return Unwrap(unopened ? PyExc_OSError : PyExc_ValueError, std::move(delegate));
}

Delegate BorrowDelegate(const nb::int_& address, nb::handle owner) {
  return Delegate(static_cast<TfLiteDelegate*>(PyLong_AsVoidPtr(address.ptr())), {}, Hold(owner));
}

Model LoadModel(const nb::bytes& path, const ModelOptions& options) {
  const std::string name = FromBytes(path);
  return Unwrap(WithoutGil([&] { return Model::Load(name, options); }));
}

Model ModelFromBytes(const nb::bytes& content, const ModelOptions& options) {
  return Unwrap(Model::FromBytes(ToSpan(content), Hold(content), options));
}

nb::object Metadata(const Model& self, const std::string& name) {
  const std::optional<std::span<const std::byte>> entry = self.metadata(name);
  return entry ? nb::object(ToBytes(*entry)) : nb::none();
}

nb::list Tensors(const Model& self, int subgraph) {
  nb::list tensors;
  for (const TensorInfo& tensor : Unwrap(self.subgraph(subgraph)).tensors) {
    tensors.append(TensorDetails(tensor));
  }
  return tensors;
}

nb::list Obstacles(const Model& self, const std::string& signature) {
  nb::list lines;
  for (const Obstacle& obstacle : Unwrap(self.Obstacles(signature))) {
    const std::string place = obstacle.nodes.empty() ? "" : obstacle.nodes[0] + ": ";
    lines.append(ToStr(Format("{}{}; {}", place, obstacle.problem, obstacle.remedy)));
  }
  return lines;
}

}  // namespace

void BindLoading(nb::module_& module) {
  nb::class_<Delegate>(module, "Delegate")
      .def_static("load", LoadDelegate)
      .def_static("borrow", BorrowDelegate)
      .def("address", [](const Delegate& self) { return reinterpret_cast<uintptr_t>(self.get()); });
  nb::class_<Context>(module, "Context")
      .def(nb::init<>())
      .def_static("named", Context::Named)
      .def("statistics", [](const Context& self) {
        const CacheStatistics counts = self.statistics();
        return nb::make_tuple(counts.hits, counts.misses, counts.entries, counts.bytes);
      });
  nb::class_<ModelOptions>(module, "ModelOptions")
      .def("__init__", InitModelOptions, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
           nb::arg());
  nb::class_<InstanceOptions>(module, "InstanceOptions")
      .def("__init__", InitInstanceOptions)
      .def("add_custom_ops", AddCustomOps)
      .def("choose", Choose);
  nb::class_<Model>(module, "Model")
      .def_static("from_bytes", ModelFromBytes)
      .def_static("load", LoadModel)
      .def("content", [](const Model& self) { return ToBytes(self.bytes()); })
      .def("metadata", Metadata)
      .def("signatures", SignatureDetails)
      .def("tensors", Tensors)
      .def("obstacles", Obstacles);
}

}  // namespace twite::python
