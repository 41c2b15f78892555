// Built-in options as plain numbers, by their place in the schema's table.
#pragma once

#include <any>
#include <optional>
#include <span>
#include <string_view>

namespace twite::tflite {

// Nothing if there is no such field, or if it is a list or text.
std::optional<double> OptionField(const std::any& options, int field);

// The table of this name, such as "Conv2DOptions", with its first fields set. Throws if there is no
// such table, or if a value does not fit its field.
std::any MakeOptions(std::string_view table, std::span<const double> fields);

}  // namespace twite::tflite
