// From the INPUT arguments to a list of runs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/input/pixels.h"
#include "cli/session.h"

namespace twite::cli {

struct InputOptions {
  std::vector<std::string> files;
  std::vector<std::string> texts;
  bool zeros = false;
  bool stacked = false;
  bool keep_state = false;
  int sample_rate = 0;
  PixelOptions pixels;
};

void AddInputFlags(Flags& flags, InputOptions& options);
void AddKeepStateFlag(Flags& flags, InputOptions& options);

// Where one input gets its value. With neither a path nor a text, it is zero.
struct Source {
  std::string path;
  std::optional<std::string> text;
  std::optional<size_t> slice;  // Which of the tensors in a stacked file.
};

// The inputs of one run.
struct Sample {
  std::string name;
  std::vector<Source> sources;  // By input position.
  std::string short_name;       // In a batch: without the folder that the user gave.
};

struct Samples {
  std::vector<Sample> list;
  // Whether the user asked for many runs. The form of the output depends on this and not on the
  // count, so that a folder with one file in it is no special case for scripts.
  bool batch = false;
};

// A batch comes from a folder, from a stacked file, or from several files for a model with one
// input. Only one input varies; the others keep their files.
Samples ListSamples(const Session& session, const InputOptions& options);

}  // namespace twite::cli
