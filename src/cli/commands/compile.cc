// twite compile: from a model to a folder of firmware source.
#include <filesystem>
#include <numeric>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/failure.h"
#include "cli/firmware/options.h"
#include "io/file.h"
#include "runtime/compiled_model.h"

namespace twite::cli {
namespace {

struct CompileOptions {
  std::string model;
  std::string output;
  std::string name;
  SessionOptions session;
  FirmwareFlags firmware;
  bool arduino = false;
  bool tflm_api = false;
  bool self_test = false;
  bool timing_hook = false;
  bool json = false;
};

// The file's 1 for a free batch size is what anyone means; for any other dimension it seldom is.
void NoteFreeDimensions(const Session& session) {
  for (int i = 0; i < std::ssize(session.inputs); ++i) {
    const TensorInfo& input = session.inputs[i];
    for (int axis = 1; axis < input.rank(); ++axis) {
      if (!IsFree(input, axis)) continue;
      Tell("note", Format("input \"{}\" is resizable as {} and was compiled as {}; --input-shape "
                          "chooses another shape",
                          session.instance.input_name(i), input.shape_signature, input.shape));
      break;
    }
  }
}

void Report(const CompileOptions& options, const std::string& name,
            const codegen::Firmware& firmware, const codegen::Folder& folder) {
  const size_t constant_bytes =
      std::accumulate(folder.constant_bytes.begin(), folder.constant_bytes.end(), size_t{0});
  if (options.json) {
    Json areas = Json::Object({});
    for (const codegen::Area& area : firmware.areas) areas.Set(area.name, area.bytes);
    Json files = Json::Array();
    for (const auto& file : folder.files) files.Append(file.first);
    Print(Json::Object({{"name", name},
                        {"target", firmware.target.name},
                        {"layers", firmware.layer_count()},
                        {"model_ram_bytes", firmware.ram_bytes()},
                        {"instance_bytes", firmware.instance_bytes()},
                        {"areas", areas},
                        {"constant_bytes", constant_bytes},
                        {"files", files}}));
    return;
  }
  std::vector<std::string> parts = {Format("instance {}", firmware.instance_bytes())};
  for (const codegen::Area& area : firmware.areas) {
    parts.push_back(Format("{} {}", area.name, area.bytes));
  }
  Print("Wrote {} to {}; include \"{}.h\"", Counted(folder.files.size(), "file"), options.output,
        name);
  Table table("ll");
  table.Add({"RAM", Format("{} bytes ({}), and the stack", firmware.ram_bytes(), Join(parts))});
  table.Add({"Flash", Format("{} bytes of constants, and the code", constant_bytes)});
  table.Print(2);
}

ExitCode Compile(const CompileOptions& options) {
  if (options.output.empty()) BadArgument("give a folder to write to, with -o DIR");
  const std::filesystem::path path(options.model);
  const std::string name =
      codegen::ModelName(options.name.empty() ? path.stem().string() : options.name);
  if (!options.name.empty() && name != options.name) {
    BadArgument("'{}' cannot name a model in C; '{}' would do", options.name, name);
  }
  Session session(LoadModel(options.model, options.session), options.session);
  const codegen::Firmware firmware = CompileFirmware(session, options.session, options.firmware);
  codegen::FolderOptions layout = {.name = name,
                                   .source = path.filename().string(),
                                   .timing_hook = options.timing_hook,
                                   .arduino = options.arduino};
  if (options.tflm_api) layout.tflm_model = CompiledOf(session.model)->Source().span();
  if (options.self_test) layout.self_test = SelfTestOutputs(session, options.session, firmware);
  const codegen::Folder folder = codegen::PrintFolder(firmware, layout);
  for (const auto& [file, text] : folder.files) {
    io::WriteFile(Format("{}/{}", options.output, file), text);
  }
  NoteFreeDimensions(session);
  Report(options, name, firmware, folder);
  return ExitCode::kSuccess;
}

}  // namespace

void AddCompileCommand(CommandLine& line) {
  auto [options, flags] = line.Add(
      Compile,
      {.name = "compile",
       .summary = "Compile a model to C++ source for a microcontroller",
       .examples = {"twite compile keywords.tflite --target cortex-m4 -o keywords/",
                    "twite compile person.tflite --target cortex-m55 -o person/ --max-ram 64K"}});
  flags.Required("MODEL", options.model, "The .tflite file");
  flags.Text("-o,--output DIR", options.output, "The folder to write");
  flags.Text("--name NAME", options.name,
             "The prefix of every symbol, in place of the file's name");
  flags.JsonSwitch(options.json);
  AddFirmwareFlags(flags, options.firmware);
  flags.Switch("--arduino", options.arduino, "Lay the folder out as an Arduino library");
  flags.Switch("--tflm-api", options.tflm_api, "Add a layer with TFLite Micro's interface");
  flags.Switch("--self-test", options.self_test, "Add a function that checks the device's results");
  flags.Switch("--timing-hook", options.timing_hook, "Add an invoke that reports each layer's end");
  AddSessionFlags(flags, options.session);
}

}  // namespace twite::cli
