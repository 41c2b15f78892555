// Writes a package: see docs/packages.md for the format.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/derived_store.h"
#include "tflite/model.h"

namespace twite::package {

struct Executable {
  std::string target;
  // With distinct recipes, in the order that compiling asks for them.
  std::vector<std::pair<Digest, graph::Derived>> results;
};

struct Member {
  std::string name;
  SharedBytes source;
  tflite::Model model;  // Read from `source`, and pointing into it.
  std::vector<Executable> executables;
};

// There must be at least one member. Throws Error past 2 GB.
std::vector<std::byte> Write(std::span<const Member> members, std::string_view release);

}  // namespace twite::package
