// Quoting a file's own text in messages.
#pragma once

#include <string>
#include <string_view>

namespace twite::tflite {

// `name`, shortened if it is very long, with every byte that is not printable ASCII as \xNN.
std::string Printable(std::string_view name);

}  // namespace twite::tflite
