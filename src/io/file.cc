#include "io/file.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "base/error.h"
#include "io/text.h"

namespace twite::io {
namespace {

namespace fs = std::filesystem;

// Leaves room for a number and an extension within the usual limit of 255 bytes.
constexpr size_t kMaxNameBytes = 120;

std::atomic<const char*> unfinished_file = nullptr;

void RemoveUnfinishedFileAndDie(int signal) {
  if (const char* path = unfinished_file) unlink(path);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// A path that is removed when the scope or the process ends.
class TemporaryFile {
 public:
  explicit TemporaryFile(const fs::path& folder)
      : path_(folder / Format(".twite-{}.tmp", getpid())) {
    unfinished_file = path_.c_str();
    for (Handler& handler : handlers_) {
      handler.previous = std::signal(handler.signal, RemoveUnfinishedFileAndDie);
      if (handler.previous == SIG_IGN) std::signal(handler.signal, SIG_IGN);
    }
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() {
    unlink(path_.c_str());
    for (const Handler& handler : handlers_) std::signal(handler.signal, handler.previous);
    unfinished_file = nullptr;
  }

  const char* path() const { return path_.c_str(); }

 private:
  struct Handler {
    int signal;
    void (*previous)(int);
  };
  std::string path_;
  std::array<Handler, 4> handlers_ = {{{SIGINT}, {SIGTERM}, {SIGHUP}, {SIGXFSZ}}};
};

[[noreturn]] void FailToWrite(const std::string& path, int error) {
  Fail(StatusCode::kIoError, "cannot write '{}': {}", path, std::generic_category().message(error));
}

// Sets errno on failure.
bool Write(const char* path, const char* mode, std::string_view contents) {
  std::FILE* file = std::fopen(path, mode);
  if (file == nullptr) return false;
  const bool written = std::fwrite(contents.data(), 1, contents.size(), file) == contents.size();
  return std::fclose(file) == 0 && written;
}

}  // namespace

void WriteFile(const std::string& path, std::string_view contents) {
  std::error_code error;
  // Renaming would replace a device or a pipe, such as /dev/stdout, with a plain file.
  if (fs::is_other(path, error)) {
    if (!Write(path.c_str(), "wb", contents)) FailToWrite(path, errno);
    return;
  }
  const fs::path folder = fs::path(path).parent_path();
  if (!folder.empty()) {
    fs::create_directories(folder, error);
    if (error) FailToWrite(path, error.value());
  }
  const TemporaryFile temporary(folder);
  if (!Write(temporary.path(), "wbx", contents) ||
      std::rename(temporary.path(), path.c_str()) != 0) {
    FailToWrite(path, errno);
  }
}

std::string LowerCaseExtension(const std::string& path) {
  return LowerCase(fs::path(path).extension().string());
}

std::string FileNamer::Name(std::string_view text) {
  std::u32string letters = DecodeUtf8(text.substr(0, kMaxNameBytes));
  for (char32_t& letter : letters) {
    const bool plain = letter < 0x80 ? std::isalnum(static_cast<int>(letter)) != 0 ||
                                           letter == '-' || letter == '.'
                                     : !IsControl(letter) && letter != kReplacementCharacter;
    if (!plain) letter = '_';
  }
  // A leading dot hides a file or leaves the folder; a leading dash reads as an option.
  if (letters.empty() || letters[0] == '.' || letters[0] == '-') letters.insert(0, 1, '_');

  const std::string stem = EncodeUtf8(letters);
  std::string name = stem;
  while (!taken_.emplace(LowerCase(name), 1).second) {
    name = Format("{}-{}", stem, ++taken_[LowerCase(stem)]);
  }
  return name;
}

}  // namespace twite::io
