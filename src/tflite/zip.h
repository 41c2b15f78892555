// The zip of label and vocabulary files that metadata tools append to a model. Its directory counts
// offsets either from its own start or from the start of the model; both are understood.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace twite::tflite {

struct ZipEntry {
  std::string_view name;
  std::span<const std::byte> data;  // As stored.
  bool compressed = false;          // The metadata tools do not compress.
};

// The zip with which `file` ends; empty if there is none, or if it is damaged.
std::span<const std::byte> FindZip(std::span<const std::byte> file);

// The entries of that zip, pointing into `file`, which may also be just Model::appended.
std::vector<ZipEntry> ZipEntries(std::span<const std::byte> file);

// Makes the zip with which `file` ends count its offsets from the start of `file`.
void RebaseZip(std::span<std::byte> file);

}  // namespace twite::tflite
