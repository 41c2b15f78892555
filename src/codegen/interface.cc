#include "codegen/interface.h"

#include <set>

#include "base/format.h"
#include "base/text.h"
#include "codegen/layers.h"
#include "codegen/spelling.h"

namespace twite::codegen {
namespace {

std::string PortMacros(const std::string& prefix, const TensorType& type) {
  std::string text = Format("#define {0}_COUNT {1}\n#define {0}_BYTES {2}\n#define {0}_RANK {3}\n",
                            prefix, type.count(), type.bytes(), type.rank());
  if (type.rank() > 0) text += Format("#define {}_SHAPE {}\n", prefix, BracedList(type.shape));
  if (type.quantization.scales.size() == 1) {
    text += Format("#define {0}_SCALE {1}\n#define {0}_ZERO_POINT ({2})\n", prefix,
                   RealLiteral(type.scale(), true), type.zero_point());
  } else if (type.quantized()) {
    const std::string scales =
        JoinAs(type.quantization.scales, [](float scale) { return RealLiteral(scale, true); });
    text +=
        Format("#define {0}_AXIS {1}\n#define {0}_SCALES {{{2}}}\n#define {0}_ZERO_POINTS {3}\n",
               prefix, type.quantization.axis, scales, BracedList(type.quantization.zero_points));
  }
  return text;
}

// `role` is "input" or "output".
void PrintPorts(const Firmware& firmware, const std::string& name, const std::string& role,
                const std::vector<Port>& ports, Interface& interface) {
  const std::vector<std::string> identifiers = PortIdentifiers(ports);
  std::string cases;
  std::string descriptions;
  for (size_t i = 0; i < ports.size(); ++i) {
    const graph::Value& value = ports[i].value;
    const std::string function = Format("{}_{}_{}", name, role, identifiers[i]);
    const std::string type =
        Format("{}{}*", role == "output" ? "const " : "", ElementType(value.element));
    const std::string signature = Format("{} {}({}_instance* instance)", type, function, name);
    interface.ports += Format("\n// {} {}, \"{}\": {}\n{}{};\n",
                              role == "output" ? "Output" : "Input", i, CommentText(ports[i].name),
                              value, PortMacros(UpperCase(function), value), signature);
    interface.port_definitions +=
        Format("\n{} {{\n  return static_cast<{}>({}_{}(instance, {}));\n}}\n", signature, type,
               name, role, i);
    cases += Format("  if (index == {}) return {};\n", i, AddressIn(firmware, value));

    std::string shape = "nullptr";
    if (value.rank() > 0) {
      shape = Format("{}_{}{}_shape", name, role, i);
      interface.port_definitions +=
          Format("static const int32_t {}[] = {};\n", shape, BracedList(value.shape));
    }
    const bool per_tensor = value.quantization.scales.size() == 1;
    descriptions += Format("    {{{}, {}, {}, {}, {}, {}, {}}},\n", StringLiteral(ports[i].name),
                           StringLiteral(Name(value.element)), value.rank(), shape, value.bytes(),
                           RealLiteral(per_tensor ? value.scale() : 0, true),
                           per_tensor ? value.zero_point() : 0);
  }
  interface.port_definitions += Format(
      "\nvoid* {0}_{1}({0}_instance*{2}, int32_t{3}) {{\n{4}  return nullptr;\n}}\n"
      "\nconst twite_tensor {0}_{1}s[] = {{\n{5}    {{nullptr, nullptr, 0, nullptr, 0, 0, "
      "0}},\n}};\n",
      name, role, ports.empty() ? "" : " instance", ports.empty() ? "" : " index", cases,
      descriptions);
}

}  // namespace

std::vector<std::string> PortIdentifiers(const std::vector<Port>& ports) {
  std::set<std::string> taken;
  std::vector<std::string> identifiers;
  for (const Port& port : ports) {
    std::string identifier = Identifier(port.name);
    while (identifier.empty() || !taken.insert(identifier).second) {
      identifier += Format("{}{}", identifier.empty() ? "" : "_", identifiers.size());
    }
    identifiers.push_back(identifier);
  }
  return identifiers;
}

Interface PrintInterface(const Firmware& firmware, const std::string& name) {
  Interface interface;
  PrintPorts(firmware, name, "input", firmware.inputs, interface);
  PrintPorts(firmware, name, "output", firmware.outputs, interface);
  for (const Area& area : firmware.areas) {
    const std::string type = Format("{}_{}", name, area.name);
    const std::string macro = UpperCase(type);
    interface.area_types += FillTemplate(
        "model/area.h.in", {{"TYPE", type}, {"MACRO", macro}, {"BYTES", Format("{}", area.bytes)}});
    interface.members += Format("  twite_memory {};\n", area.variable());
    interface.parameters += Format(", {}* {}", type, area.variable());
    interface.init +=
        Format("  if (!IsAligned({0})) return -1;\n  instance->{0}.bytes = {0}->bytes;\n",
               area.variable());
    interface.arguments += ", " + area.variable();
    interface.statics += Format("  static {} {} {}_ATTRIBUTES;\n", type, area.variable(), macro);
    interface.static_arguments += Format(", &{}", area.variable());
  }
  if (firmware.kept_bytes > 0) {
    interface.members += Format("  uint8_t kept[{}];  // {}\n", firmware.kept_bytes,
                                firmware.reuse_input ? "State." : "Inputs, outputs and state.");
  }
  return interface;
}

}  // namespace twite::codegen
