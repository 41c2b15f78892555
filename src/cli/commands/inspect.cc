// twite inspect: what is in a model, whether or not it can run.
#include <algorithm>
#include <map>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/firmware/page.h"
#include "cli/output/edgetpu.h"
#include "cli/output/formats.h"
#include "cli/output/package.h"
#include "cli/output/plan.h"
#include "cli/session.h"
#include "runtime/compiled_model.h"
#include "runtime/port.h"

namespace twite::cli {
namespace {

struct InspectOptions {
  std::string model;
  SessionOptions session;
  FirmwareFlags firmware;
  std::string html;
  bool nodes = false;
  bool json = false;
};

// An input or an output.
struct Port {
  std::string name;
  TensorInfo tensor;
  io::TensorMetadata metadata;
};

struct Inspection {
  Model model;
  SubgraphInfo graph;
  io::Metadata metadata;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::pair<std::string, int>> operators;  // Of all subgraphs, commonest first.
  Status obstacle;  // If this is a failure, there is no plan and the shapes are the file's.
  PlanInfo plan;
  std::vector<EdgeTpuNode> edgetpu;
};

std::vector<Port> ListPorts(const tflite::Subgraph& graph, const std::vector<int>& tensors,
                            const std::vector<Signature::Port>& names,
                            std::vector<io::TensorMetadata> metadata) {
  metadata.resize(tensors.size());
  std::vector<Port> ports;
  for (const runtime::Port& port : runtime::MakePorts("tensor", graph, tensors, names)) {
    ports.push_back({port.name(), graph.tensors[port.info().index], metadata[ports.size()]});
  }
  return ports;
}

std::vector<std::pair<std::string, int>> CountOperators(const Model& model) {
  std::map<std::string, int> counts;
  for (int i = 0; i < model.subgraph_count(); ++i) {
    const SubgraphInfo graph = ValueOrThrow(model.subgraph(i));
    for (const OperatorInfo& node : graph.operators) ++counts[node.name];
  }
  std::vector<std::pair<std::string, int>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), &std::pair<std::string, int>::second);
  return sorted;
}

// Replaces the file's shapes, which are only hints, with those that a run has.
void Compile(Inspection& found, const SessionOptions& options) {
  Session session(found.model, found.metadata, options);
  found.plan = ValueOrThrow(session.instance.Describe());
  for (int i = 0; i < std::ssize(found.inputs); ++i) found.inputs[i].tensor = session.inputs[i];
  for (int i = 0; i < std::ssize(found.outputs); ++i) {
    found.outputs[i].tensor.shape = session.instance.output(i).info->shape;
  }
}

Inspection Examine(const InspectOptions& options) {
  Inspection found = {LoadModel(options.model, options.session)};
  const CompiledModel& compiled = *CompiledOf(found.model);
  const Signature names = compiled.ChooseSignature(options.session.instance.signature);
  const tflite::Subgraph& file = compiled.Subgraph(names.subgraph);
  found.graph = ValueOrThrow(found.model.subgraph(names.subgraph));
  found.metadata = ReadMetadataOrWarn(found.model, names.subgraph);
  found.inputs = ListPorts(file, file.inputs, names.inputs, found.metadata.inputs);
  found.outputs = ListPorts(file, file.outputs, names.outputs, found.metadata.outputs);
  found.operators = CountOperators(found.model);
  found.edgetpu = ReadEdgeTpuNodes(found.model);
  found.obstacle = Catch([&] { Compile(found, options.session); });
  if (found.obstacle.code() == StatusCode::kInvalidArgument) ThrowIfFailed(found.obstacle);
  return found;
}

template <typename T>
std::string WithCommas(const std::vector<T>& values) {
  return JoinAs(
      values, [](const T& value) { return Format("{}", value); }, ",");
}

std::vector<std::string> Names(const std::vector<Signature::Port>& ports) {
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const Signature::Port& port : ports) names.push_back(port.name);
  return names;
}

std::string Remarks(const Port& port) {
  const TensorInfo& tensor = port.tensor;
  std::vector<std::string> remarks;
  if (std::ranges::count(tensor.shape_signature, -1) > 0) {
    remarks.push_back(Format("resizable as {}", tensor.shape_signature));
  }
  if (io::IsQuantized(tensor)) {
    const auto [low, high] = io::RealRange(tensor);
    remarks.push_back(tensor.quantization.scales.size() > 1
                          ? Format("a scale for each index of axis {}", tensor.quantization.axis)
                          : Format("scale {:.6g}, zero point {} ({:.4g} to {:.4g})", tensor.scale(),
                                   tensor.zero_point(), low, high));
  }
  if (const io::Normalization& normalization = port.metadata.normalization;
      !normalization.empty()) {
    remarks.push_back(Format("mean {}, std {}", WithCommas(normalization.mean),
                             WithCommas(normalization.deviation)));
  }
  if (port.metadata.sample_rate > 0) remarks.push_back(Format("{} Hz", port.metadata.sample_rate));
  if (!port.metadata.label_file.empty()) remarks.push_back("labels in " + port.metadata.label_file);
  return Join(remarks, "; ");
}

void PrintSection(const char* heading, const Table& table) {
  Print("");
  PrintLine(heading);
  table.Print(2);
}

void PrintPorts(const char* heading, const std::vector<Port>& ports) {
  Table table("lll");
  for (const Port& port : ports) table.Add({port.name, ToString(port.tensor), Remarks(port)});
  PrintSection(heading, table);
}

void PrintNodes(const SubgraphInfo& graph) {
  Table table("rlllll");
  table.Add({"node", "operator", "reads", "writes", "type", "name"});
  for (size_t i = 0; i < graph.operators.size(); ++i) {
    const OperatorInfo& node = graph.operators[i];
    std::vector<std::string> cells = {Format("{}", i), node.name, WithCommas(node.inputs),
                                      WithCommas(node.outputs)};
    if (!node.outputs.empty() && node.outputs[0] >= 0) {
      const TensorInfo& output = graph.tensors[node.outputs[0]];
      cells.insert(cells.end(), {ToString(output), Shorten(output.name, 60)});
    }
    table.Add(cells);
  }
  PrintSection("Nodes, with the indices of their tensors", table);
}

void PrintText(const Inspection& found, bool nodes) {
  Table about("ll");
  const io::Metadata& metadata = found.metadata;
  for (const auto& [heading, text] : {std::pair("Name", metadata.name),
                                      {"Version", metadata.version},
                                      {"Author", metadata.author},
                                      {"Licence", Shorten(metadata.license, 88)},
                                      {"About", Shorten(metadata.description, 88)},
                                      {"Made by", Shorten(found.model.description(), 88)}}) {
    if (!text.empty()) about.Add({heading, text});
  }
  about.Add({"File", Format("{}, {}", HumanBytes(found.model.bytes().size()),
                            Counted(found.model.subgraph_count(), "subgraph"))});
  if (const auto package = DescribePackage(found.model))
    AddPackageRows(about, *package, found.plan);
  if (found.obstacle.ok()) AddPlanRows(about, found.plan);
  about.Print();
  PrintPorts("Inputs", found.inputs);
  PrintPorts("Outputs", found.outputs);

  Table signatures("ll");
  for (const Signature& signature : found.model.signatures()) {
    signatures.Add({signature.key, Format("({}) -> ({})", Join(Names(signature.inputs)),
                                          Join(Names(signature.outputs)))});
  }
  if (!found.model.signatures().empty()) PrintSection("Signatures", signatures);
  Table operators("rl");
  for (const auto& [name, count] : found.operators) operators.Add({Format("{}", count), name});
  PrintSection("Operators", operators);
  for (const EdgeTpuNode& node : found.edgetpu) PrintEdgeTpuNode(node);
  if (nodes) PrintNodes(found.graph);
  if (!found.obstacle.ok()) Tell("warning", "it cannot run: " + found.obstacle.message());
}

Json TensorToJson(const std::string& name, const TensorInfo& tensor) {
  Json json = ToJson(name, tensor);
  json.Set("index", tensor.index);
  json.Set("shape_signature", tensor.shape_signature);
  return json;
}

Json PortToJson(const Port& port) {
  Json json = TensorToJson(port.name, port.tensor);
  json.Set("tensor_name", port.tensor.name);
  const auto& [description, normalization, sample_rate, label_file] = port.metadata;
  if (!description.empty()) json.Set("description", description);
  if (!normalization.empty()) {
    json.Set("mean", normalization.mean);
    json.Set("std", normalization.deviation);
  }
  if (sample_rate > 0) json.Set("sample_rate", sample_rate);
  if (!label_file.empty()) json.Set("label_file", label_file);
  return json;
}

Json SignatureToJson(const Signature& signature) {
  return Json::Object({{"key", signature.key},
                       {"subgraph", signature.subgraph},
                       {"inputs", Names(signature.inputs)},
                       {"outputs", Names(signature.outputs)}});
}

Json InspectionToJson(const Inspection& found, bool nodes) {
  Json operators = Json::Object({});
  for (const auto& [name, count] : found.operators) operators.Set(name, count);
  Json json =
      Json::Object({{"file_bytes", found.model.bytes().size()},
                    {"description", found.model.description()},
                    {"metadata", Json::Object({{"name", found.metadata.name},
                                               {"version", found.metadata.version},
                                               {"author", found.metadata.author},
                                               {"license", found.metadata.license},
                                               {"description", found.metadata.description}})},
                    {"subgraphs", found.model.subgraph_count()},
                    {"inputs", Json::Array(found.inputs, PortToJson)},
                    {"outputs", Json::Array(found.outputs, PortToJson)},
                    {"signatures", Json::Array(found.model.signatures(), SignatureToJson)},
                    {"operators", operators},
                    {"runs", found.obstacle.ok()}});
  if (found.obstacle.ok()) {
    AddPlanMembers(json, found.plan);
  } else {
    json.Set("obstacle", ToJson(found.obstacle));
  }
  if (!found.edgetpu.empty()) json.Set("edgetpu", Json::Array(found.edgetpu, EdgeTpuNodeToJson));
  if (const auto package = DescribePackage(found.model))
    json.Set("package", ToJson(*package, found.plan));
  if (!nodes) return json;
  json.Set("nodes", Json::Array(found.graph.operators, [](const OperatorInfo& node) {
             return Json::Object(
                 {{"operator", node.name}, {"inputs", node.inputs}, {"outputs", node.outputs}});
           }));
  json.Set("tensors", Json::Array(found.graph.tensors, [](const TensorInfo& tensor) {
             return TensorToJson(tensor.name, tensor);
           }));
  return json;
}

ExitCode Inspect(const InspectOptions& options) {
  if (!options.html.empty()) {
    WriteFirmwarePage(options.model, options.session, options.firmware, options.html);
  } else if (options.firmware != FirmwareFlags()) {
    BadArgument("the firmware flags go with --html FILE; `twite sim` prints the same figures");
  }
  const Inspection found = Examine(options);
  if (options.json) {
    Print(InspectionToJson(found, options.nodes));
  } else {
    PrintText(found, options.nodes);
  }
  return ExitCode::kSuccess;
}

}  // namespace

void AddInspectCommand(CommandLine& line) {
  auto [options, flags] =
      line.Add(Inspect, {.name = "inspect",
                         .summary = "Show a model's inputs, outputs, operators, work and memory",
                         .examples = {"twite inspect model.tflite --nodes"}});
  flags.Required("MODEL", options.model, "The .tflite file");
  flags.Switch("--nodes", options.nodes, "Also list every node");
  flags.Text("--html FILE", options.html,
             "Also write a page that shows the model as firmware, by default for cortex-m4");
  flags.JsonSwitch(options.json);
  AddFirmwareFlags(flags, options.firmware);
  AddSessionFlags(flags, options.session);
}

}  // namespace twite::cli
