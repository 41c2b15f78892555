// Lists of numbers in arguments.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace twite::cli {

// "0.5,-1", with or without brackets and spaces. `flag` names the argument in the error.
std::vector<double> ParseNumbers(std::string_view text, std::string_view flag);

// The same, for whole numbers that are not negative. It also takes "1x224x224x3".
std::vector<int32_t> ParseSizes(std::string_view text, std::string_view flag);

// A whole number, perhaps with a binary unit: "36000", "64K", "2GiB".
uint64_t ParseAmount(std::string_view text, std::string_view flag);

}  // namespace twite::cli
