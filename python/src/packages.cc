#include "packages.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "twite/package.h"

namespace twite::python {
namespace {

// Each source is a name, a model and a list of input shapes.
nb::bytes PackModels(const nb::list& models, std::vector<std::string> targets) {
  std::vector<PackSource> sources;
  for (const nb::handle source : models) {
    sources.push_back({nb::cast<std::string>(source[0]), nb::cast<Model>(source[1]),
                       nb::cast<std::vector<std::vector<Shape>>>(source[2])});
  }
  const PackOptions options = {.targets = std::move(targets)};
  return ToBytes(Unwrap(WithoutGil([&] { return Pack(sources, options); })));
}

nb::object PackageDetails(const Model& model) {
  const std::optional<PackageInfo> package = DescribePackage(model);
  if (!package) return nb::none();
  nb::list models;
  for (const std::string& name : package->models) models.append(ToStr(name));
  nb::dict executables;
  for (const auto& [target, bytes] : package->executables) executables[ToStr(target)] = bytes;
  return nb::make_tuple(package->format_version, ToStr(package->release), models,
                        ToStr(package->model), package->source_bytes, executables,
                        ToStr(package->target), ToStr(package->reason));
}

}  // namespace

void BindPackages(nb::module_& module) {
  module.def("pack_targets", PackTargets, "Returns the instruction sets that pack() takes.");
  module.def("pack", PackModels);
  module.def("unpack", [](const Model& model) { return ToBytes(Unwrap(Unpack(model))); });
  module.def("describe_package", PackageDetails);
}

}  // namespace twite::python
