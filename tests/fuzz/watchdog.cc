#include "fuzz/watchdog.h"

#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string_view>

namespace twite::fuzz {
namespace {

constexpr timeval kTick = {0, 50'000};
constexpr int kTicksToHang = 400;

std::atomic<int> ticks = 0;
std::atomic<bool> alarmed = false;
std::atomic<Instance*> running = nullptr;

void OnTick(int /*signal*/) {
  alarmed = true;
  if (Instance* instance = running) instance->Halt();
  if (++ticks < kTicksToHang) return;
  constexpr std::string_view kMessage = "hang: one input has taken 20 seconds\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  std::abort();
}

}  // namespace

Watchdog::Watchdog() {
  ticks = 0;
  struct sigaction action = {};
  action.sa_handler = OnTick;
  action.sa_flags = SA_RESTART;
  sigaction(SIGPROF, &action, nullptr);
  const itimerval timer = {kTick, kTick};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

Watchdog::~Watchdog() {
  const itimerval never = {};
  setitimer(ITIMER_PROF, &never, nullptr);
}

Status Watchdog::Run(Instance& instance) {
  instance.Resume();
  running = &instance;
  Status status = instance.Run();
  running = nullptr;
  return status;
}

const std::atomic<bool>& Watchdog::Alarm() {
  alarmed = false;
  return alarmed;
}

}  // namespace twite::fuzz
