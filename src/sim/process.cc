#include "sim/process.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "base/error.h"

namespace twite::sim {
namespace {

bool IsOnPath(std::string_view program) {
  const char* variable = std::getenv("PATH");
  for (std::string_view rest = variable != nullptr ? variable : "/usr/bin"; !rest.empty();) {
    const std::string_view folder = rest.substr(0, rest.find(':'));
    if (access(Format("{}/{}", folder, program).c_str(), X_OK) == 0) return true;
    rest.remove_prefix(std::min(folder.size() + 1, rest.size()));
  }
  return false;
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
