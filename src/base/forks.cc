#include "base/forks.h"

#include <pthread.h>

#include <atomic>

namespace twite {
namespace {

std::atomic<int> forks = 0;
[[maybe_unused]] const int kCounting = pthread_atfork(nullptr, nullptr, [] { ++forks; });

}  // namespace

int ForkCount() { return forks.load(std::memory_order_relaxed); }

}  // namespace twite
