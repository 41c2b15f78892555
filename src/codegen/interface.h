// Prints a compiled model's C interface: its header, and the functions around the layers.
#pragma once

#include <string>
#include <vector>

#include "codegen/firmware.h"

namespace twite::codegen {

// Holds text for the slots of model.h.in and model.cpp.in.
struct Interface {
  std::string ports;             // Macros and declarations.
  std::string port_definitions;  // With the tables that describe them.
  std::string area_types;
  std::string members;     // Of the instance.
  std::string parameters;  // Of init, after the instance.
  std::string arguments;
  std::string init;
  std::string statics;
  std::string static_arguments;
};

// `name` is the prefix of every symbol.
Interface PrintInterface(const Firmware& firmware, const std::string& name);

// What follows "NAME_input_" or "NAME_output_" for each port. No two are equal.
std::vector<std::string> PortIdentifiers(const std::vector<Port>& ports);

}  // namespace twite::codegen
