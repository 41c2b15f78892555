#include "backends/delegate/reports.h"

#include <algorithm>
#include <cstdio>
#include <utility>

namespace twite::delegate {
namespace {

constexpr size_t kMaxReportBytes = 4096;

}  // namespace

void Reports::Add(std::string_view text) {
  while (text.ends_with('\n')) text.remove_suffix(1);
  // A report may quote the model's names, which must not act on a terminal.
  std::string plain(text.substr(0, kMaxReportBytes));
  std::ranges::replace_if(
      plain, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, ' ');
  {
    const std::scoped_lock lock(mutex_);
    if (depth_ > 0) {
      if (pending_.size() < kMaxReportBytes) pending_ += (pending_.empty() ? "" : "; ") + plain;
      return;
    }
  }
  Warn(plain);
}

void Reports::Add(const char* format, va_list arguments) {
  char text[kMaxReportBytes] = {};
  if (format != nullptr && std::vsnprintf(text, sizeof(text), format, arguments) > 0) Add(text);
}

void Reports::Enter() {
  const std::scoped_lock lock(mutex_);
  ++depth_;
}

void Reports::Leave(TfLiteStatus status, std::string_view who, std::string_view stage) {
  std::string text;
  {
    const std::scoped_lock lock(mutex_);
    if (--depth_ == 0 || status != kTfLiteOk) text.swap(pending_);
  }
  if (status == kTfLiteOk) {
    if (!text.empty()) Warn(text);
    return;
  }
  if (text.empty()) text = Format("it gave status {}, and no reason", static_cast<int>(status));
  Fail(status == kTfLiteCancelled ? StatusCode::kCancelled : StatusCode::kRunFailed,
       "{} failed in {}: {}", who, stage, text);
}

void Reports::Warn(std::string_view text) const {
  if (warn_) return warn_(text);
  std::fprintf(stderr, "twite: %.*s\n", static_cast<int>(text.size()), text.data());
}

}  // namespace twite::delegate
