// Filling a model's inputs from files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/input/samples.h"

namespace twite::cli {

// Whether a file of this name, found in a folder, is meant for such an input.
bool HasInputExtension(const std::string& path, const TensorType& input);

// Whether its extension leaves that open.
bool MayBeRaw(const std::string& path);

struct Fed {
  std::optional<Picture> picture;  // Of the first input that is an image.
  std::vector<std::string> notes;  // For the user.
};

// A file's kind goes by its extension or, if that is unknown, by its first bytes. Any other file is
// a raw tensor.
Fed Feed(Session& session, const Sample& sample, const InputOptions& options);

}  // namespace twite::cli
