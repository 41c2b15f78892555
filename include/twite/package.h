// Precompiled packages: .tflite files that hold their weights already packed, so that they start at
// once and processes share their pages. Model::Load opens one like any model.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "twite/model.h"
#include "twite/status.h"

namespace twite {

struct PackSource {
  std::string name;  // For ModelOptions::packed_model. Unique within a package.
  Model model;       // If it came from a package, its source is what is packed.
  // Input shapes of the main subgraph to compile for, beside the file's own. Rarely needed: other
  // shapes use the same packed weights wherever the best layout is the same.
  std::vector<std::vector<Shape>> input_shapes;
};

struct PackOptions {
  // From PackTargets(), whatever this CPU is. Empty means the one that Twite would run on here.
  std::vector<std::string> targets;
};

// The instruction sets that a package can hold executables for.
std::vector<std::string> PackTargets();

// The same sources and options always give the same bytes. Weights that are equal are held once.
// A package has the first model's inputs, outputs, signatures, metadata and label files.
Result<std::vector<std::byte>> Pack(std::span<const PackSource> sources,
                                    const PackOptions& options = {});

// The file that `model` was packed from, byte for byte. Fails unless it came from a package.
Result<std::vector<std::byte>> Unpack(const Model& model);

struct PackageInfo {
  struct Executable {
    std::string target;
    size_t bytes = 0;
  };
  int format_version = 0;
  std::string release;              // Of the Twite that wrote it.
  std::vector<std::string> models;  // All that it holds.
  std::string model;                // The one that was loaded.
  size_t source_bytes = 0;
  std::vector<Executable> executables;  // That model's.
  std::string target;  // Of the executable in use. Empty if the model compiles from its source.
  std::string reason;  // Why it does.
};

// Nothing unless `model` came from a package. See also PlanInfo::precompiled.
std::optional<PackageInfo> DescribePackage(const Model& model);

}  // namespace twite
