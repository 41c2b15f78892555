// Writing files so that nobody ever sees half of one, and naming them after untrusted text.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace twite::io {

// Replaces `path` in one step, making its folder if need be. A failure (kIoError) or Ctrl-C leaves
// whatever was there before, and no temporary file. Call it from one thread at a time.
void WriteFile(const std::string& path, std::string_view contents);

// ".png" for "Photo.PNG".
std::string LowerCaseExtension(const std::string& path);

// Turns any text into a name that stays inside its folder and is valid on the usual file systems.
// No two names from one FileNamer are equal, even where case is ignored.
class FileNamer {
 public:
  std::string Name(std::string_view text);

 private:
  std::map<std::string, int> taken_;  // With the last number that was put after each.
};

}  // namespace twite::io
