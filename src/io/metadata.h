// What a model says about its own use: the "TFLITE_METADATA" entry, and the zip archive of label
// files that follows the model in its file.
#pragma once

#include <string>
#include <vector>

#include "twite/model.h"

namespace twite::io {

// real = (pixel - mean) / deviation, for pixels from 0 to 255. Each list has one value in all, or
// one for each channel.
struct Normalization {
  std::vector<double> mean;
  std::vector<double> deviation;

  bool empty() const { return mean.empty(); }
};

// Whatever the model does not say is empty or 0.
struct TensorMetadata {
  std::string description;
  Normalization normalization;
  int sample_rate = 0;
  std::string label_file;  // The name to give ReadPackedFile.
};

struct Metadata {
  std::string name;
  std::string description;
  std::string version;
  std::string author;
  std::string license;
  // By position in the subgraph. They may be shorter or longer than its lists.
  std::vector<TensorMetadata> inputs;
  std::vector<TensorMetadata> outputs;
};

// Empty if the model has none. Both functions fail with kInvalidModel.
Metadata ReadMetadata(const Model& model, int subgraph);

// `zip` is what is appended to the model.
std::string ReadPackedFile(std::span<const std::byte> zip, const std::string& name);

}  // namespace twite::io
