#include "cli/progress.h"

#include <unistd.h>

#include <cstdio>
#include <string>

#include "base/format.h"

namespace twite::cli {
namespace {

constexpr size_t kWidth = 30;
constexpr const char* kClearLine = "\r\x1b[K";

}  // namespace

ProgressBar::ProgressBar(size_t total)
    : total_(total), enabled_(total > 1 && isatty(STDERR_FILENO) != 0) {}

void ProgressBar::Advance() {
  ++done_;
  if (!enabled_) return;
  const double left =
      stopwatch_.seconds() / static_cast<double>(done_) * static_cast<double>(total_ - done_);
  const std::string line =
      Format("{}[{:<{}}] {}/{}, {:.0f} s left", kClearLine,
             std::string(kWidth * done_ / total_, '#'), kWidth, done_, total_, left);
  std::fputs(line.c_str(), stderr);
  visible_ = true;
}

void ProgressBar::Hide() {
  if (visible_) std::fputs(kClearLine, stderr);
  visible_ = false;
}

}  // namespace twite::cli
