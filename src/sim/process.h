// Runs the cross compilers and QEMU.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace twite::sim {

// A new folder, which is removed with all that is in it when the scope ends.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

struct Tool {
  std::string_view program;
  std::string_view package;  // Debian's.
};

// Fails with kUnsupported, naming each tool that is not on the PATH and its package.
void RequireTools(const std::vector<Tool>& tools);

struct Finished {
  int status = 0;      // 128 + the signal, if one ended it.
  std::string output;  // Standard output and error.
};

// Runs a command in `folder`, with no shell. Fails with kCancelled if it takes over `seconds`, or
// on Ctrl-C, having ended it.
Finished RunProcess(const std::vector<std::string>& command, const std::string& folder,
                    double seconds);

}  // namespace twite::sim
