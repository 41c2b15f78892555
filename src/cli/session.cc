#include "cli/session.h"

#include <unistd.h>

#include <algorithm>

#include "base/limits.h"
#include "cli/console.h"
#include "cli/failure.h"
#include "cli/numbers.h"
#include "runtime/compiled_model.h"

namespace twite::cli {
namespace {

int FindTensor(const Session& session, const std::string& name) {
  const Result<int> named = session.instance.FindTensor(name);
  if (named.ok()) return *named;
  if (name.empty() || name.find_first_not_of("0123456789") != std::string::npos) {
    BadArgument("--tensor: {}; `twite inspect --nodes` lists them by index",
                named.status().message());
  }
  const int index = ParseSizes(name, "--tensor")[0];
  if (index >= std::ssize(session.graph.tensors)) {
    BadArgument("--tensor: there is no tensor {}; the model has {}", index,
                session.graph.tensors.size());
  }
  return index;
}

void ApplyDelegate(Instance& instance, const SessionOptions& options) {
  Delegate::Options pairs;
  for (const std::string& option : options.delegate_options) {
    const size_t equals = option.find('=');
    if (equals == 0 || equals == std::string::npos) {
      BadArgument("--delegate-option: expected KEY=VALUE; got '{}'", option);
    }
    pairs.emplace_back(option.substr(0, equals), option.substr(equals + 1));
  }
  if (options.delegate.empty()) {
    if (!pairs.empty()) BadArgument("--delegate-option goes with --delegate LIBRARY");
    return;
  }
  ThrowIfFailed(instance.host().Apply(ValueOrThrow(Delegate::Load(options.delegate, pairs))));
  if (instance.host().Partitions().empty()) {
    Tell("warning", Format("{} takes no part of this model", options.delegate));
  }
}

void SetLimit(const std::string& setting, Limits& limits) {
  std::vector<std::string> names;
  for (const auto& [name, field] : kNamedLimits) {
    const std::string prefix = names.emplace_back(name) + '=';
    if (setting.starts_with(prefix)) {
      limits.*field = ParseAmount(setting.substr(prefix.size()), Format("--limit {}", name));
      return;
    }
  }
  BadArgument("--limit takes NAME=N, where NAME is one of {}, but got '{}'", Join(names), setting);
}

}  // namespace

void AddSessionFlags(Flags& flags, SessionOptions& options) {
  flags.Group("Model");
  flags.Text("--signature KEY", options.instance.signature,
             "The signature to use, in place of the main subgraph");
  flags.Repeated("--input-shape [NAME=]SHAPE", options.input_shapes,
                 "Resize an input, as in 4,224,224,3; repeat it for other inputs");
  flags.Repeated("--kernels LIBRARY", options.model.kernel_libraries,
                 "Load custom operators from a shared library; it can be repeated");
  AddLimitFlag(flags, options);
  AddPackedModelFlag(flags, options);
}

void AddLimitFlag(Flags& flags, SessionOptions& options) {
  flags.Repeated("--limit NAME=N", options.limits,
                 "Change a limit on the model, as in memory_bytes=64M; it can be repeated");
}

void AddPackedModelFlag(Flags& flags, SessionOptions& options) {
  flags.Text("--packed-model NAME", options.model.packed_model,
             "The model to use, of several in a package");
}

void AddBackendFlag(Flags& flags, SessionOptions& options) {
  flags.Text("--backend B", options.instance.backend,
             "Run all that it can on this device, such as opencl; see `twite devices`");
  flags.Text("--delegate LIBRARY", options.delegate,
             "Load a vendor's delegate, such as libedgetpu.so.1, and give it what it takes");
  flags.Repeated("--delegate-option KEY=VALUE", options.delegate_options,
                 "An option of that delegate; it can be repeated");
}

void AddThreadsFlag(Flags& flags, SessionOptions& options) {
  flags.Number("--threads N", options.instance.num_threads, {1, kMaxThreads},
               "The most threads to use; results do not depend on it");
}

void AddTensorFlag(Flags& flags, SessionOptions& options) {
  flags.Repeated("--tensor NAME|INDEX", options.tensors,
                 "Keep an inner tensor as one more output; it can be repeated");
}

Model LoadModel(const std::string& path, const SessionOptions& options) {
  ModelOptions model = options.model;
  for (const std::string& setting : options.limits) SetLimit(setting, model.limits);
  return ValueOrThrow(Model::Load(path, model));
}

int SubgraphOf(const Model& model, const std::string& key) {
  return CompiledOf(model)->ChooseSignature(key).subgraph;
}

io::Metadata ReadMetadataOrWarn(const Model& model, int subgraph) {
  const Result<io::Metadata> metadata = Catch([&] { return io::ReadMetadata(model, subgraph); });
  if (metadata.ok()) return *metadata;
  Tell("warning", Format("{}, so it is ignored", metadata.status().message()));
  return {};
}

Session::Session(const Model& model, const SessionOptions& options)
    : Session(model, ReadMetadataOrWarn(model, SubgraphOf(model, options.instance.signature)),
              options) {}

Session::Session(const Model& model, io::Metadata stored, const SessionOptions& options)
    : model(model),
      instance(ValueOrThrow(Instance::Create(model, options.instance))),
      graph(ValueOrThrow(model.subgraph(SubgraphOf(model, options.instance.signature)))),
      metadata(std::move(stored)) {
  metadata.inputs.resize(instance.input_count());
  metadata.outputs.resize(instance.output_count());
  for (const std::string& name : options.tensors) {
    inner_tensors.push_back(FindTensor(*this, name));
    metadata.outputs.emplace_back();
  }
  ThrowIfFailed(instance.KeepTensors(inner_tensors));

  const std::vector<std::string> shapes = AssignToInputs(instance, options.input_shapes, "shape");
  for (int i = 0; i < instance.input_count(); ++i) {
    TensorInfo& input = inputs.emplace_back(*instance.input(i).info);
    if (shapes[i].empty()) continue;
    input.shape = input.shape_signature = ParseSizes(shapes[i], "--input-shape");
    ThrowIfFailed(instance.Resize(i, input.shape));
  }
  ApplyDelegate(instance, options);
}

void Session::SetInput(int position, const io::Array& array) {
  ThrowIfFailed(instance.Resize(position, array.type.shape));
  const std::vector<std::string_view> strings(array.strings.begin(), array.strings.end());
  ThrowIfFailed(array.type.element == DataType::kString ? instance.SetStrings(position, strings)
                                                        : instance.SetInput(position, array.bytes));
}

const std::string& Session::result_name(int position) const {
  const int inner = position - instance.output_count();
  return inner < 0 ? instance.output_name(position) : graph.tensors[inner_tensors[inner]].name;
}

io::Array Session::ReadResult(int position) {
  const int inner = position - instance.output_count();
  return ReadTensor(inner < 0 ? graph.outputs[position] : inner_tensors[inner]);
}

io::Array Session::ReadTensor(int tensor) {
  const TensorView view = ValueOrThrow(instance.ReadTensor(tensor));
  if (view.info->element != DataType::kString) {
    return {*view.info, {view.bytes.begin(), view.bytes.end()}};
  }
  const std::vector<std::string_view> strings = ValueOrThrow(instance.Strings(view));
  return {.type = *view.info, .strings = {strings.begin(), strings.end()}};
}

std::vector<std::string> AssignToInputs(const Instance& instance,
                                        const std::vector<std::string>& arguments,
                                        std::string_view what) {
  std::vector<std::string> values(instance.input_count());
  std::vector<std::string> unnamed;
  for (const std::string& argument : arguments) {
    const size_t equals = argument.find('=');
    if (argument.empty() || argument.ends_with('=')) BadArgument("a {} is empty", what);
    if (equals == std::string::npos || access(argument.c_str(), F_OK) == 0) {
      unnamed.push_back(argument);
      continue;
    }
    const std::string name = argument.substr(0, equals);
    std::string& value = values[ValueOrThrow(instance.FindInput(name))];
    if (!value.empty()) BadArgument("input '{}' is given more than one {}", name, what);
    value = argument.substr(equals + 1);
  }
  auto slot = values.begin();
  for (std::string& argument : unnamed) {
    slot = std::find(slot, values.end(), "");
    if (slot == values.end()) {
      BadArgument("got {}, but the model has {}", Counted(arguments.size(), what),
                  Counted(values.size(), "input"));
    }
    *slot = std::move(argument);
  }
  return values;
}

}  // namespace twite::cli
