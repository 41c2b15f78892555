#include "sim/process.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "base/error.h"
#include "base/text.h"

namespace twite::sim {
namespace {

bool IsOnPath(std::string_view program) {
  const char* variable = std::getenv("PATH");
  return std::ranges::any_of(Split(variable != nullptr ? variable : "/usr/bin", ':'),
                             [&](const std::string& folder) {
                               return access(Format("{}/{}", folder, program).c_str(), X_OK) == 0;
                             });
}

}  // namespace

TemporaryFolder::TemporaryFolder() {
  const char* parent = std::getenv("TMPDIR");
  path_ = Format("{}/twite-XXXXXX", parent != nullptr && *parent != 0 ? parent : "/tmp");
  if (mkdtemp(path_.data()) == nullptr) {
    Fail(StatusCode::kIoError, "cannot make the folder '{}': {}", path_,
         std::generic_category().message(errno));
  }
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void RequireTools(const std::vector<Tool>& tools) {
  std::string missing;
  for (const Tool& tool : tools) {
    if (IsOnPath(tool.program)) continue;
    missing += Format("\n  {}, from Debian's package {}", tool.program, tool.package);
  }
  if (!missing.empty()) Unsupported("the simulator needs tools that are not installed:{}", missing);
}

}  // namespace twite::sim
