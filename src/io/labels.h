// Lists of class names, one to a line.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace twite::io {

// By class index. A class may have no name.
using Labels = std::map<int64_t, std::string>;

// Line i names class i, unless every line starts with its index, as "0 person" or "0: person" do.
//
// `classes` is how many the model has, if that is known. A list of another length would shift or
// drop names without anyone noticing, so it fails with kInvalidArgument, as does a numbering that
// can be read in two ways.
Labels ParseLabels(std::string_view file, std::optional<int64_t> classes);

}  // namespace twite::io
