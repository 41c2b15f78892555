// Timeouts as points in time.
#pragma once

#include <algorithm>
#include <chrono>

namespace twite::async {

using Deadline = std::chrono::steady_clock::time_point;

// Any timeout will do, however large or negative.
inline Deadline After(std::chrono::nanoseconds timeout) {
  constexpr std::chrono::nanoseconds kLongest = std::chrono::years(50);
  return Deadline::clock::now() + std::clamp(timeout, std::chrono::nanoseconds(0), kLongest);
}

}  // namespace twite::async
