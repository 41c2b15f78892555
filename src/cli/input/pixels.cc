#include "cli/input/pixels.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/limits.h"
#include "cli/failure.h"
#include "cli/numbers.h"
#include "cli/session.h"

namespace twite::cli {
namespace {

constexpr double kWhite = 255;
constexpr std::string_view kRawBytes = "bytes";

struct Layout {
  int height_axis = 0;  // The width's is the next.
  int channels = 1;
  bool planar = false;
};

bool HoldsChannels(const TensorInfo& input, int axis) {
  const int extent = input.dim(axis);
  return (extent == 1 || extent == 3 || extent == 4) && (axis == 0 || !IsFree(input, axis));
}

Layout FindLayout(const TensorInfo& input, const std::string& order) {
  const int rank = input.rank();
  if (!io::IsReal(input.element) || rank < 2 || rank > 4) {
    AskFor("the input is {}, which cannot hold an image; give a .npy or raw file", input);
  }
  if (rank == 4 && input.dim(0) != 1) {
    AskFor("the input is {}, a batch of {}; set the batch to 1 with --input-shape, or give a .npy",
           input, input.dim(0));
  }
  // An extent of 1 that is not free is no side of an image.
  const auto has_sides = [&](int axis) {
    const auto is_side = [&](int i) { return input.dim(i) > 1 || IsFree(input, i); };
    return !order.empty() || (is_side(axis) && is_side(axis + 1));
  };
  std::vector<Layout> layouts;
  if (rank == 2) {
    if (input.dim(0) > 1 && has_sides(0)) layouts.push_back({});
  } else {
    if (order != "nchw" && HoldsChannels(input, rank - 1) && has_sides(rank - 3)) {
      layouts.push_back({.height_axis = rank - 3, .channels = input.dim(-1)});
    }
    if (order != "nhwc" && HoldsChannels(input, rank - 3) && has_sides(rank - 2)) {
      layouts.push_back({.height_axis = rank - 2, .channels = input.dim(-3), .planar = true});
    }
  }
  if (layouts.empty()) {
    AskFor("the input is {}, not an image with 1, 3 or 4 channels; give a .npy or raw file", input);
  }
  if (layouts.size() > 1) {
    AskFor("the input is {}, so its channels could come last or first; pass --layout nhwc or nchw",
           input);
  }
  return layouts[0];
}

io::Normalization Spanning(double black, double white) {
  const double deviation = kWhite / (white - black);
  return {{-black * deviation}, {deviation}};
}

bool IsByte(DataType type) { return type == DataType::kUInt8 || type == DataType::kInt8; }

bool HasCustomaryRange(const TensorType& input) {
  constexpr std::array<std::pair<double, double>, 5> kCustomary = {
      {{0, 1}, {-1, 1}, {-0.5, 0.5}, {0, 255}, {-128, 127}}};
  const std::pair<double, double> range = io::RealRange(input);
  // Zero must fall on a code, and the sample pictures may have lacked pure white.
  const double slack = 0.02 * (range.second - range.first);
  return std::ranges::any_of(kCustomary, [&](const auto& customary) {
    return std::abs(range.first - customary.first) <= slack &&
           std::abs(range.second - customary.second) <= slack;
  });
}

io::Normalization ChooseNormalization(const TensorType& input, const PixelOptions& options,
                                      const io::Normalization& implied) {
  const bool statistics = !options.mean.empty() || !options.deviation.empty();
  if (options.range.empty() && !statistics) {
    if (!implied.empty()) return implied;
    const auto [low, high] = io::RealRange(input);
    AskFor(
        "the model does not say how to scale pixels for its {} input{}. Pass --range with the "
        "values of black and white that it was trained on (usually 0,1 or -1,1 or 0,255), and "
        "--mean and --std if it also had those",
        input, io::IsQuantized(input) ? Format(", which covers {:.4g} to {:.4g}", low, high) : "");
  }

  const std::vector<double> range =
      ParseNumbers(options.range.empty() ? "0,255" : options.range, "--range");
  if (range.size() != 2 || range[0] == range[1]) {
    AskFor("--range: expected two different numbers, such as -1,1, or 'bytes'; got '{}'",
           options.range);
  }
  io::Normalization spanning = Spanning(range[0], range[1]);
  if (!statistics) return spanning;

  io::Normalization result = {
      ParseNumbers(options.mean.empty() ? "0" : options.mean, "--mean"),
      ParseNumbers(options.deviation.empty() ? "1" : options.deviation, "--std")};
  const auto is_fraction = [](double value) { return value > 0 && value < 1; };
  if (options.range.empty() && (std::ranges::any_of(result.mean, is_fraction) ||
                                std::ranges::any_of(result.deviation, is_fraction))) {
    AskFor("--mean and --std look meant for pixels from 0 to 1; add --range 0,1 or --range 0,255");
  }
  for (double& mean : result.mean) mean = spanning.mean[0] + mean * spanning.deviation[0];
  for (double& deviation : result.deviation) deviation *= spanning.deviation[0];
  return result;
}

void CheckNormalization(io::Normalization& normalization, size_t channels) {
  for (std::vector<double>* values : {&normalization.mean, &normalization.deviation}) {
    if (values->size() == 1) values->resize(channels, double{values->front()});
    if (values->size() != channels) {
      AskFor(
          "the normalisation has {} values for {} channels; give --mean and --std one value, "
          "or one for each channel",
          values->size(), channels);
    }
  }
  if (std::ranges::count(normalization.deviation, 0.0) > 0) AskFor("--std must not be 0");
}

io::Rectangle ChooseRegion(const io::Image& image, const std::string& crop) {
  if (crop.empty()) return {0, 0, image.width, image.height};
  const std::vector<int32_t> edges = ParseSizes(crop, "--crop");
  if (edges.size() != 4 || edges[0] >= edges[2] || edges[1] >= edges[3] || edges[2] > image.width ||
      edges[3] > image.height) {
    BadArgument("--crop: expected LEFT,TOP,RIGHT,BOTTOM within the {}x{} image, got '{}'",
                image.width, image.height, crop);
  }
  return {edges[0], edges[1], edges[2], edges[3]};
}

}  // namespace

void AddPixelFlags(Flags& flags, PixelOptions& options) {
  flags.Group("Images");
  flags.Text("--range BLACK,WHITE", options.range,
             "The real values of black and white, such as 0,1 or -1,1. Needed if the model does "
             "not say. 'bytes' copies pixels into an 8-bit input bit for bit");
  flags.Text("--mean M[,M,M]", options.mean, "Subtract this, after --range");
  flags.Text("--std S[,S,S]", options.deviation, "Then divide by this");
  flags.Text("--crop L,T,R,B", options.crop, "Use only this part of the image, in pixels");
  flags.Choice("--layout nhwc|nchw", options.layout, {"nhwc", "nchw"},
               "Channels last or first, if the input's shape allows both");
  flags.Switch("--bgr", options.bgr, "Put blue first, as OpenCV does");
}

io::Normalization ImpliedNormalization(const TensorType& input, const io::Normalization& metadata) {
  if (IsByte(input.element) && HasCustomaryRange(input)) {
    const auto [black, white] = io::RealRange(input);
    return Spanning(black, white);
  }
  return metadata;
}

ImageInput ReadImageInput(std::string_view file, const TensorInfo& input,
                          const PixelOptions& options, const io::Normalization& implied) {
  const Layout layout = FindLayout(input, options.layout);
  const bool raw = options.range == kRawBytes;
  if (raw && !(IsByte(input.element) && options.mean.empty() && options.deviation.empty())) {
    AskFor("--range bytes needs an 8-bit input, and no --mean or --std; the input is {}", input);
  }
  io::Normalization normalization =
      raw ? Spanning(0, kWhite) : ChooseNormalization(input, options, implied);
  CheckNormalization(normalization, layout.channels);

  Picture picture = {io::DecodeImage(file, layout.channels)};
  picture.region = ChooseRegion(picture.image, options.crop);
  TensorType type = input;
  int32_t& height = type.shape[layout.height_axis];
  int32_t& width = type.shape[layout.height_axis + 1];
  if (IsFree(input, layout.height_axis)) height = picture.region.height();
  if (IsFree(input, layout.height_axis + 1)) width = picture.region.width();
  CheckShape(type.shape, StatusCode::kInvalidArgument);
  if (type.count() == 0) AskFor("the input is {}, which has no room for an image", type);
  const io::Image resized = io::Resize(picture.image, picture.region, width, height);

  const size_t channels = layout.channels;
  const size_t area = resized.pixels.size() / channels;
  std::vector<double> values(resized.pixels.size());
  for (size_t c = 0; c < channels; ++c) {
    const size_t source = options.bgr && channels >= 3 && c < 3 ? 2 - c : c;
    for (size_t i = 0; i < area; ++i) {
      values[layout.planar ? c * area + i : i * channels + c] =
          (resized.pixels[i * channels + source] - normalization.mean[c]) /
          normalization.deviation[c];
    }
  }
  io::Array array =
      io::FromRealValues(raw ? TensorType{DataType::kUInt8, type.shape} : type, std::move(values));
  array.type = type;
  return {std::move(array), std::move(picture)};
}

}  // namespace twite::cli
