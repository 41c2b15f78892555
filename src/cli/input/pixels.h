// From an image to an input tensor. A wrong layout or scaling gives plausible but wrong answers, so
// whatever neither the flags nor the model settle is a MissingOption, never a guess.
#pragma once

#include <string>
#include <string_view>

#include "cli/command_line.h"
#include "io/array.h"
#include "io/metadata.h"
#include "io/resize.h"

namespace twite::cli {

// As typed.
struct PixelOptions {
  std::string range;
  std::string mean;
  std::string deviation;
  std::string crop;
  std::string layout;
  bool bgr = false;
};

void AddPixelFlags(Flags& flags, PixelOptions& options);

// The real values that pixels become, as far as the model itself says; empty if it does not.
//
// A converter sets an 8-bit input's range from the pictures that it was shown, so a customary range
// such as 0..1 or -1..1 means that black to white spans the codes. That comes before the metadata,
// which describes the same thing but would round half the pixels differently.
io::Normalization ImpliedNormalization(const TensorType& input, const io::Normalization& metadata);

// What the model was shown.
struct Picture {
  io::Image image;  // Upright, at its own size.
  io::Rectangle region;
};

struct ImageInput {
  io::Array array;
  Picture picture;
};

// Decodes, crops, resizes, normalises and quantises. Where the input's height or width is free, it
// takes the image's. `implied` applies if no flag gives the scaling.
ImageInput ReadImageInput(std::string_view file, const TensorInfo& input,
                          const PixelOptions& options, const io::Normalization& implied);

}  // namespace twite::cli
