// twite pack and twite unpack: to a precompiled package, and back.
#include <filesystem>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/failure.h"
#include "cli/output/package.h"
#include "cli/session.h"
#include "io/file.h"

namespace twite::cli {
namespace {

namespace fs = std::filesystem;

struct PackCommandOptions {
  std::vector<std::string> models;
  std::string output;
  std::vector<std::string> targets;
  SessionOptions session;
  bool json = false;
};

struct UnpackCommandOptions {
  std::string package;
  std::string output;
  SessionOptions session;
};

void CheckOutput(const std::string& output, const std::vector<std::string>& inputs) {
  if (output.empty()) BadArgument("say where to write it, with -o FILE");
  for (const std::string& input : inputs) {
    std::error_code absent;
    if (fs::equivalent(input, output, absent))
      BadArgument("-o {} would overwrite the input {}; choose another name", output, input);
  }
}

// A package gives all of its models, so that packing it again renews it.
std::vector<PackSource> LoadSources(const std::string& path, SessionOptions options) {
  const Model model = LoadModel(path, options);
  const std::optional<PackageInfo> package = DescribePackage(model);
  if (!package) return {{fs::path(path).stem(), model}};
  std::vector<PackSource> sources;
  for (const std::string& name : package->models) {
    options.model.packed_model = name;
    sources.push_back({name, LoadModel(path, options)});
  }
  return sources;
}

std::vector<Shape> ResizedInputs(const Model& model, const SessionOptions& options) {
  std::vector<Shape> shapes;
  for (const TensorInfo& input : Session(model, {}, options).inputs) shapes.push_back(input.shape);
  return shapes;
}

ExitCode PackModels(const PackCommandOptions& options) {
  if (options.models.empty()) BadArgument("give at least one model to pack");
  CheckOutput(options.output, options.models);
  std::vector<PackSource> sources;
  for (const std::string& path : options.models) {
    for (PackSource& source : LoadSources(path, options.session)) {
      if (!options.session.input_shapes.empty())
        source.input_shapes = {ResizedInputs(source.model, options.session)};
      sources.push_back(std::move(source));
    }
  }
  PackOptions how;
  if (!options.targets.empty()) how.targets = Split(Join(options.targets, ","), ',');
  const std::vector<std::byte> file = ValueOrThrow(Pack(sources, how));
  io::WriteFile(options.output, AsText(file));

  std::vector<PackageInfo> written;
  for (const PackSource& source : sources) {
    written.push_back(DescribePackage(ValueOrThrow(Model::FromBytes(file, nullptr,
                                                                    {.packed_model = source.name})))
                          .value());
  }
  if (options.json) {
    Print(Json::Object(
        {{"file_bytes", file.size()}, {"models", Json::Array(written, ContentsToJson)}}));
    return ExitCode::kSuccess;
  }
  Print("Wrote {}, {}", options.output, HumanBytes(file.size()));
  Table table("ll");
  for (const PackageInfo& model : written) table.Add({model.model, DescribeContents(model)});
  table.Print(2);
  return ExitCode::kSuccess;
}

ExitCode UnpackModel(const UnpackCommandOptions& options) {
  CheckOutput(options.output, {options.package});
  const Model model = LoadModel(options.package, options.session);
  const std::vector<std::byte> file =
      At(options.package, [&] { return ValueOrThrow(Unpack(model)); });
  const std::vector<std::string> names = DescribePackage(model).value().models;
  if (names.size() > 1 && options.session.model.packed_model.empty()) {
    BadArgument("the package holds {}; choose one with --packed-model NAME", Join(names));
  }
  io::WriteFile(options.output, AsText(file));
  Print("Wrote {}, {}", options.output, HumanBytes(file.size()));
  return ExitCode::kSuccess;
}

}  // namespace

void AddPackCommand(CommandLine& line) {
  auto [options, flags] = line.Add(
      PackModels,
      {.name = "pack",
       .summary = "Precompile models into a .tflite that starts at once",
       .examples = {"twite pack model.tflite -o packed.tflite",
                    "twite pack day.tflite night.tflite -o both.tflite --for avx2,neondot"}});
  flags.Remaining("MODEL", options.models, "The .tflite files; each is named after its file");
  flags.Text("-o,--output FILE", options.output, "The package to write");
  flags.Repeated("--for TARGET,...", options.targets,
                 Format("Instruction sets, of {}; by default this CPU's", Join(PackTargets())));
  flags.Repeated("--input-shape [NAME=]SHAPE", options.session.input_shapes,
                 "Compile for this shape as well as the file's; repeat it for other inputs");
  flags.Repeated("--kernels LIBRARY", options.session.model.kernel_libraries,
                 "Load custom operators from a shared library, which is not packed");
  AddLimitFlag(flags, options.session);
  flags.JsonSwitch(options.json);
}

void AddUnpackCommand(CommandLine& line) {
  auto [options, flags] =
      line.Add(UnpackModel, {.name = "unpack",
                             .summary = "Get the original model back from a package",
                             .examples = {"twite unpack packed.tflite -o model.tflite"}});
  flags.Required("PACKAGE", options.package, "A file from `twite pack`");
  flags.Text("-o,--output FILE", options.output, "The model to write");
  AddLimitFlag(flags, options.session);
  AddPackedModelFlag(flags, options.session);
}

}  // namespace twite::cli
