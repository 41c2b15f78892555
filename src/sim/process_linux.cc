#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <system_error>

#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"
#include "sim/process.h"

namespace twite::sim {
namespace {

// Holds back the signals that Wait takes, so that the child is ended and the folder removed first.
class HeldSignals {
 public:
  HeldSignals() {
    sigemptyset(&held_);
    for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP}) sigaddset(&held_, signal);
    pthread_sigmask(SIG_BLOCK, &held_, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  const sigset_t& before() const { return before_; }

  // Waits a moment, or until a child ends. True if the user asked to stop.
  bool Wait() const {
    const timespec moment = {0, 200'000'000};
    const int signal = sigtimedwait(&held_, nullptr, &moment);
    return signal > 0 && signal != SIGCHLD;
  }

 private:
  sigset_t held_;
  sigset_t before_;
};

// In a process group of its own, so that a compiler's children can be ended with it.
pid_t Spawn(const std::vector<std::string>& command, const std::string& folder,
            const std::string& log, const sigset_t& mask) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    Fail(StatusCode::kIoError, "cannot run {}: {}", command[0],
         std::generic_category().message(error));
  }
  return child;
}

}  // namespace

Finished RunProcess(const std::vector<std::string>& command, const std::string& folder,
                    double seconds) {
  const std::string log = folder + "/output.log";
  const HeldSignals signals;
  const pid_t child = Spawn(command, folder, log, signals.before());
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    const bool interrupted = signals.Wait();
    if (!interrupted && std::chrono::steady_clock::now() < deadline) continue;
    kill(-child, SIGKILL);
    waitpid(child, &status, 0);
    if (interrupted) Fail(StatusCode::kCancelled, "interrupted");
    Fail(StatusCode::kCancelled, "{} did not finish in {} seconds; --timeout allows more",
         command[0], seconds);
  }
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          std::string(AsText(MapFile(log).span()))};
}

}  // namespace twite::sim
