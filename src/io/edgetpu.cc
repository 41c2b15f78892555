#include "io/edgetpu.h"

#include <edgetpu_generated.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/error.h"
#include "io/stored.h"
#include "tflite/flex_options.h"

namespace twite::io {
namespace {

using Role = EdgeTpuExecutable::Role;

constexpr int32_t kNewestRuntime = 14;
constexpr size_t kMaxLayers = 1024;
constexpr size_t kRoles = 3;

// Each level is copied, as one that lies in a string may have any alignment.
template <typename Root>
class Verified {
 public:
  Verified(std::span<const std::byte> bytes, std::string_view what) {
    Require(bytes.size() >= sizeof(uint64_t) && bytes.size() < FLATBUFFERS_MAX_BUFFER_SIZE,
            "{} has {} bytes, so it is damaged", what, bytes.size());
    copy_ = SharedBytes::Copy(bytes);
    flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(copy_.data()), copy_.size());
    Require(verifier.VerifyBuffer<Root>(nullptr), "{} is damaged", what);
  }

  const Root* operator->() const { return flatbuffers::GetRoot<Root>(copy_.data()); }

 private:
  SharedBytes copy_;
};

template <typename T>
std::span<const std::byte> Bytes(const flatbuffers::Vector<T>* stored) {
  if (stored == nullptr) return {};
  return std::as_bytes(std::span(stored->Data(), stored->size()));
}

DataType ElementOf(const coral::Layer& layer) {
  switch (layer.element()) {
    case 0:
      return DataType::kUInt8;
    case 1:
      return DataType::kUInt16;
    case 2:
      return DataType::kInt32;
    case 3:
      return DataType::kBFloat16;
    case 4:
      return DataType::kFloat16;
    case 5:
      return DataType::kFloat32;
    case 8:
      return DataType::kInt8;
    case 9:
      return DataType::kInt16;
    default:
      Invalid("a layer has the unknown type {}", layer.element());
  }
}

std::vector<EdgeTpuLayer> ReadLayers(const Tables<coral::Layer>* stored) {
  std::vector<EdgeTpuLayer> layers;
  for (const coral::Layer* layer : Elements(stored)) {
    Require(layers.size() < kMaxLayers, "an executable has more than {} layers", kMaxLayers);
    TensorType type = {ElementOf(*layer), {layer->height(), layer->width(), layer->depth()}};
    Require(std::ranges::min(type.shape) >= 0 && layer->bytes() >= 0, "a layer is {}, in {} bytes",
            type.shape, layer->bytes());
    if (const coral::Quantization* numbers = layer->quantization()) {
      type.quantization = {{numbers->scale()}, {numbers->zero_point()}};
    }
    layers.push_back({Text(layer->name()), type, layer->bytes(), layer->repeats()});
  }
  return layers;
}

EdgeTpuExecutable ReadExecutable(std::span<const std::byte> bytes) {
  const Verified<coral::Executable> stored(bytes, "an executable");
  Require(static_cast<size_t>(stored->role()) < kRoles, "an executable has the unknown type {}",
          stored->role());
  EdgeTpuExecutable executable = {
      .role = static_cast<Role>(stored->role()),
      .name = Text(stored->name()),
      .chip = Text(stored->chip()),
      .batch_size = stored->batch_size(),
      .caching_token = stored->caching_token(),
      .parameter_bytes = Bytes(stored->parameters()).size(),
      .scratch_bytes = stored->scratch_bytes(),
      .estimated_cycles = stored->cycles() != 0 ? stored->cycles() : stored->short_cycles(),
      .inputs = ReadLayers(stored->inputs()),
      .outputs = ReadLayers(stored->outputs())};
  for (const coral::Bitstream* bitstream : Elements(stored->bitstreams())) {
    executable.instruction_bytes += Bytes(bitstream->bits()).size();
  }
  const std::vector<EdgeTpuLayer>& inputs = executable.inputs;
  constexpr std::string_view kStateSuffix = "_variable_output";
  for (EdgeTpuLayer& output : executable.outputs) {
    if (!output.name.ends_with(kStateSuffix)) continue;
    const std::string name = output.name.substr(0, output.name.size() - kStateSuffix.size());
    const auto input = std::ranges::find(inputs, name, &EdgeTpuLayer::name);
    if (input != inputs.end()) output.updates_input = static_cast<int>(input - inputs.begin());
  }
  return executable;
}

// Finds the main executable, and makes the checks that the vendor's driver makes on loading.
void CheckExecutables(EdgeTpuPackage& package) {
  const std::vector<EdgeTpuExecutable>& all = package.executables;
  const auto find = [&](Role role) -> size_t {
    return std::ranges::find(all, role, &EdgeTpuExecutable::role) - all.begin();
  };
  for (size_t i = 0; i < all.size(); ++i) {
    const std::string_view role = Name(all[i].role);
    if (find(all[i].role) != i) package.problems.push_back(Format("two executables are {}", role));
    if (all[i].batch_size < 1) {
      package.problems.push_back(
          Format("the {} executable has a batch size of {}", role, all[i].batch_size));
    }
  }
  const size_t caching = find(Role::kParameterCaching);
  const size_t main = find(all.size() == 2 ? Role::kExecutionOnly : Role::kStandAlone);
  package.main = main < all.size() ? main : 0;
  if (all.size() == 2 && std::max(main, caching) == all.size()) {
    package.problems.emplace_back("its two executables are not a parameter-caching pair");
  } else if (all.size() == 2 && all[caching].caching_token == 0) {
    package.problems.emplace_back("its parameter-caching executable has no token");
  }
}

}  // namespace

std::string_view Name(Role role) {
  constexpr std::string_view kNames[kRoles] = {"stand-alone", "parameter-caching",
                                               "execution-only"};
  return kNames[static_cast<size_t>(role)];
}

EdgeTpuPackage ReadEdgeTpuPackage(std::span<const std::byte> custom_options) {
  const tflite::FlexOptions options(custom_options);
  const Verified<coral::Package> stored(std::as_bytes(std::span(options.String("4"))),
                                        "the package");
  EdgeTpuPackage package = {stored->min_runtime_version(), Text(stored->compiler_version())};
  if (options.Has("7") && options.Count("7") > 0) {
    package.problems.push_back(Format("it has {} more packages", options.Count("7")));
  }
  if (package.min_runtime_version > kNewestRuntime) {
    package.problems.push_back(Format("it needs version {} of the runtime, and the newest is {}",
                                      package.min_runtime_version, kNewestRuntime));
  }
  if (stored->chip() == -1) {
    package.problems.emplace_back("it is compiled for several chips");
    return package;
  }

  const Verified<coral::Executables> list(Bytes(stored->executables()), "the list of executables");
  const std::vector<const flatbuffers::String*> executables = Elements(list->executables());
  Require(!executables.empty() && executables.size() <= kRoles,
          "the package has {} executables; it must have 1 to {}", executables.size(), kRoles);
  for (const flatbuffers::String* executable : executables) {
    package.executables.push_back(ReadExecutable(Bytes<char>(executable)));
  }
  CheckExecutables(package);
  return package;
}

}  // namespace twite::io
