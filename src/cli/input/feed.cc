#include "cli/input/feed.h"

#include <array>

#include "base/bytes.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/failure.h"
#include "cli/input/arrays.h"
#include "cli/input/waveform.h"
#include "io/file.h"
#include "io/npy.h"
#include "io/text.h"

namespace twite::cli {
namespace {

enum class Kind { kImage, kSound, kNpy, kRaw, kText };

// It lists images that cannot be decoded too, so that they get that error and not one about size.
constexpr std::array<std::pair<Kind, std::string_view>, 5> kExtensions = {{
    {Kind::kImage, ".png .jpg .jpeg .jfif .bmp .gif .pgm .ppm .pnm .webp .heic .avif .tif .tiff "},
    {Kind::kSound, ".wav .flac .ogg .mp3 "},
    {Kind::kNpy, ".npy .npz "},
    {Kind::kRaw, ".bin .raw "},
    {Kind::kText, ".txt .csv .json "},
}};

std::optional<Kind> KindByName(const std::string& path) {
  const std::string extension = io::LowerCaseExtension(path);
  for (const auto& [kind, extensions] : kExtensions) {
    if (!extension.empty() && extensions.find(extension + ' ') != std::string_view::npos) {
      return kind;
    }
  }
  return std::nullopt;
}

Kind KindByContents(std::string_view file, const TensorType& input) {
  if (file.starts_with(io::kNpyMagic)) return Kind::kNpy;
  if (input.element == DataType::kString) return Kind::kText;
  if (file.starts_with("\x89PNG\r\n")) return Kind::kImage;
  // These marks are short enough to begin a raw tensor by chance.
  if (file.size() == input.bytes()) return Kind::kRaw;
  if (file.starts_with("\xFF\xD8\xFF") || file.starts_with("BM")) return Kind::kImage;
  return file.starts_with("RIFF") ? Kind::kSound : Kind::kRaw;
}

io::Array Strings(std::vector<std::string> strings, const TensorInfo& input) {
  Shape shape = input.shape;
  if (std::ssize(strings) != input.count()) shape = {static_cast<int32_t>(strings.size())};
  return FitArray({.type = {DataType::kString, shape}, .strings = std::move(strings)}, input);
}

io::Array ReadText(std::string_view file, const TensorInfo& input) {
  if (input.element != DataType::kString) {
    BadArgument("it is text, but the input is {}; save the numbers as a .npy or raw file", input);
  }
  std::vector<std::string> lines = io::ReadLines(file);
  // Blank lines at the end are strings only if the input has places for them.
  const int64_t places = IsFree(input, 0) ? 0 : input.count();
  while (std::ssize(lines) > places && io::Trim(lines.back()).empty()) lines.pop_back();
  if (lines.empty() && places != 1) BadArgument("it has no text; write a string on each line");
  if (places == 1) lines = {Join(lines, "\n")};
  return Strings(std::move(lines), input);
}

io::Array ReadRaw(std::span<const std::byte> file, const TensorInfo& input) {
  if (input.element == DataType::kString) {
    return Strings({std::string(AsText(file))}, input);
  }
  if (file.size() != input.bytes()) {
    const bool stack = !file.empty() && input.bytes() > 0 && file.size() % input.bytes() == 0;
    BadArgument(
        "it has {} bytes, but a raw {} tensor has {}{}", file.size(), input, input.bytes(),
        stack ? Format("; if it holds {} of them, pass --stacked", file.size() / input.bytes())
              : "");
  }
  return {input, {file.begin(), file.end()}};
}

struct FileReader {
  io::Array Read(std::span<const std::byte> bytes) {
    const std::string_view file = AsText(bytes);
    if (source.slice) {
      bytes = bytes.subspan(std::min(*source.slice * input.bytes(), bytes.size()));
      return ReadRaw(bytes.first(std::min(input.bytes(), bytes.size())), input);
    }
    switch (KindByName(source.path).value_or(KindByContents(file, input))) {
      case Kind::kImage:
        return ReadImage(file);
      case Kind::kSound:
        return ReadSound(file);
      case Kind::kNpy:
        return FitArray(io::DecodeNpy(file), input);
      case Kind::kText:
        return ReadText(file, input);
      default:
        return ReadRaw(bytes, input);
    }
  }

  io::Array ReadImage(std::string_view file) {
    ImageInput image = ReadImageInput(file, input, options.pixels,
                                      ImpliedNormalization(input, metadata.normalization));
    if (!fed.picture) fed.picture = std::move(image.picture);
    return std::move(image.array);
  }

  io::Array ReadSound(std::string_view file) {
    WaveformInput sound = ReadWaveformInput(
        file, input, options.sample_rate > 0 ? options.sample_rate : metadata.sample_rate);
    if (!sound.note.empty()) fed.notes.push_back(Format("{}: {}", source.path, sound.note));
    return std::move(sound.array);
  }

  const Source& source;
  const TensorInfo& input;
  const io::TensorMetadata& metadata;
  const InputOptions& options;
  Fed& fed;
};

}  // namespace

bool HasInputExtension(const std::string& path, const TensorType& input) {
  const std::optional<Kind> kind = KindByName(path);
  return kind && (kind != Kind::kText || input.element == DataType::kString);
}

bool MayBeRaw(const std::string& path) {
  return KindByName(path).value_or(Kind::kRaw) == Kind::kRaw;
}

Fed Feed(Session& session, const Sample& sample, const InputOptions& options) {
  Fed fed;
  for (int i = 0; i < std::ssize(session.inputs); ++i) {
    const Source& source = sample.sources[i];
    const TensorInfo& input = session.inputs[i];
    if (source.text) {
      session.SetInput(i, At("--text", [&] { return Strings({*source.text}, input); }));
    } else if (source.path.empty()) {
      session.SetInput(i, Zeros(input));
    } else {
      const SharedBytes file = MapFile(source.path);
      FileReader reader = {source, input, session.metadata.inputs[i], options, fed};
      At(Format("{} (for input '{}')", source.path, io::Printable(session.instance.input_name(i))),
         [&] { session.SetInput(i, reader.Read(file.span())); });
    }
  }
  return fed;
}

}  // namespace twite::cli
