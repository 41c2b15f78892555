#include "cli/input/samples.h"

#include <algorithm>
#include <filesystem>

#include "cli/console.h"
#include "cli/failure.h"
#include "cli/input/feed.h"
#include "io/audio.h"
#include "io/text.h"

namespace twite::cli {
namespace {

namespace fs = std::filesystem;

bool IsFolder(const std::string& path) {
  std::error_code ignored;  // Reading the file will report it.
  return fs::is_directory(path, ignored);
}

std::vector<std::string> FilesBelow(const std::string& folder, const TensorType& input) {
  std::vector<std::string> files;
  try {
    for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (entry->is_regular_file() && HasInputExtension(entry->path(), input)) {
        files.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    Fail(StatusCode::kIoError, "cannot list '{}': {}", folder, error.code().message());
  }
  if (files.empty()) BadArgument("'{}' has no images, sounds, .npy, .bin or .raw files", folder);
  std::ranges::sort(files);
  return files;
}

size_t CountStacked(const std::string& path, const TensorType& input) {
  if (!MayBeRaw(path))
    BadArgument("{}: --stacked takes a raw file, as NumPy's tofile writes", path);
  std::error_code error;
  const size_t size = fs::file_size(path, error);
  if (error) Fail(StatusCode::kIoError, "cannot read '{}': {}", path, error.message());
  if (size == 0 || input.bytes() == 0 || size % input.bytes() != 0) {
    BadArgument("{}: its {} bytes are not a whole number of {} tensors, of {} bytes each", path,
                size, input, input.bytes());
  }
  return size / input.bytes();
}

// The values that one argument gives its input, one for each run.
std::vector<Source> Expand(const std::string& path, const TensorType& input, bool stacked) {
  std::vector<Source> sources;
  if (IsFolder(path)) {
    for (std::string& file : FilesBelow(path, input)) sources.push_back({std::move(file)});
  } else if (stacked) {
    const size_t count = CountStacked(path, input);
    for (size_t i = 0; i < count; ++i) sources.push_back({.path = path, .slice = i});
  } else {
    sources.push_back({path});
  }
  return sources;
}

std::string NameOf(const Source& source) {
  if (source.slice) return Format("{}#{}", source.path, *source.slice);
  return source.text.value_or(source.path);
}

void AssignTexts(const Session& session, const std::vector<std::string>& texts,
                 std::vector<Source>& sources) {
  auto text = texts.begin();
  for (size_t i = 0; i < sources.size() && text != texts.end(); ++i) {
    if (session.inputs[i].element == DataType::kString && sources[i].path.empty()) {
      sources[i].text = *text++;
    }
  }
  if (text != texts.end()) BadArgument("--text: no string input is left for '{}'", *text);
}

void RequireAll(const Session& session, const std::vector<Source>& sources) {
  std::vector<std::string> missing;
  for (int i = 0; i < std::ssize(sources); ++i) {
    if (!sources[i].path.empty() || sources[i].text) continue;
    missing.push_back(
        Format("'{}' ({})", io::Printable(session.instance.input_name(i)), session.inputs[i]));
  }
  if (missing.empty()) return;
  BadArgument("nothing is given for the input {}; add a file, or pass --zeros", Join(missing));
}

}  // namespace

void AddInputFlags(Flags& flags, InputOptions& options) {
  flags.Remaining("INPUT", options.files,
                  "An image, a sound, a .npy or raw tensor, or a folder of them; in the order of "
                  "the model's inputs, or as NAME=FILE");
  flags.Group("Inputs");
  flags.Repeated("--text TEXT", options.texts, "The value of the next string input");
  flags.Switch("--zeros", options.zeros, "Fill the inputs that are not given with zeros");
  flags.Switch("--stacked", options.stacked,
               "The first input's raw file holds many tensors, back to back; run each");
  flags.Number("--sample-rate HZ", options.sample_rate, {io::kMinSampleRate, io::kMaxSampleRate},
               "The rate that the model needs, if it does not say; sound is resampled to it");
  AddPixelFlags(flags, options.pixels);
}

void AddKeepStateFlag(Flags& flags, InputOptions& options) {
  flags.Switch("--keep-state", options.keep_state,
               "Carry the model's state from each run to the next, as for a stream");
}

Samples ListSamples(const Session& session, const InputOptions& options) {
  const bool many_files = session.inputs.size() == 1 && options.files.size() > 1;
  const std::vector<std::string> paths = AssignToInputs(
      session.instance, many_files ? std::vector{options.files[0]} : options.files, "file");
  std::vector<Source> sources;
  sources.reserve(paths.size());
  for (const std::string& path : paths) sources.push_back({path});
  AssignTexts(session, options.texts, sources);
  if (!options.zeros) RequireAll(session, sources);

  const auto folders = std::ranges::count_if(paths, IsFolder);
  if (folders + (options.stacked ? 1 : 0) > 1) {
    BadArgument("only one input can be a folder or a stacked file");
  }
  if (options.stacked && (paths.empty() || paths[0].empty())) {
    BadArgument("--stacked needs a file for the first input");
  }
  if (folders == 0 && !many_files && !options.stacked) {
    return {{{sources.empty() ? "" : NameOf(sources[0]), sources}}};
  }

  const size_t varying = folders > 0 ? std::ranges::find_if(paths, IsFolder) - paths.begin() : 0;
  Samples samples = {.batch = true};
  for (const std::string& argument : many_files ? options.files : std::vector{paths[varying]}) {
    const std::string path =
        many_files ? AssignToInputs(session.instance, {argument}, "file")[0] : argument;
    const fs::path root = IsFolder(path) ? fs::path(path) : fs::path(path).parent_path();
    for (Source& source : Expand(path, session.inputs[varying], options.stacked)) {
      sources[varying] = std::move(source);
      const std::string name = NameOf(sources[varying]);
      samples.list.push_back({name, sources, fs::path(name).lexically_proximate(root)});
    }
  }
  return samples;
}

}  // namespace twite::cli
