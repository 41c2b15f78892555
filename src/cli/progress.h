// A progress bar on standard error, shown only if that is a terminal and there are several steps.
#pragma once

#include <chrono>
#include <cstddef>

namespace twite::cli {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

class ProgressBar {
 public:
  explicit ProgressBar(size_t total);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { Hide(); }

  void Advance();

  // Clears its line for other text, until the next Advance.
  void Hide();

 private:
  size_t total_;
  size_t done_ = 0;
  bool enabled_;
  bool visible_ = false;
  Stopwatch stopwatch_;
};

}  // namespace twite::cli
