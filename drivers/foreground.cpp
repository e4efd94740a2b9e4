#include "drivers/foreground.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "drivers/error.hpp"

namespace lt {
namespace {

// Holds signals back, for `sigwaitinfo` to take.
class HeldSignals {
 public:
  HeldSignals() {
    sigfillset(&held_);
    // The shell must see this process stop with the program.
    for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&held_, signal);
    sigprocmask(SIG_BLOCK, &held_, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { release(); }

  void release() const {
    std::signal(SIGCHLD, on_child_);
    sigprocmask(SIG_SETMASK, &before_, nullptr);
  }

  // The terminal's signals go to the whole group, so the program has those already.
  void pass_one_to(pid_t program) const {
    siginfo_t info{};
    if (sigwaitinfo(&held_, &info) < 0) return;
    const bool is_from_a_process = info.si_code <= 0 && info.si_pid != program;
    const bool is_hangup_for_leader = info.si_signo == SIGHUP && getsid(0) == getpid();
    if (is_from_a_process || is_hangup_for_leader) kill(program, info.si_signo);
  }

 private:
  sigset_t held_{};
  sigset_t before_{};
  void (*on_child_)(int) = std::signal(SIGCHLD, SIG_DFL);  // ignoring it would discard the program's status
};

[[noreturn]] void become(Command& command, const Variables& variables, const Descriptor& complaints) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // the one signal that cannot be passed on
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  execvp(words.front(), words.data());
  const int reason = errno;
  _exit(write(complaints.get(), &reason, sizeof reason) > 0 ? 127 : 126);
}

}  // namespace

Ending run_in_foreground(Command command, const Variables& variables) {
  const auto give_up = [&](Cause cause) { fail(cause, "cannot start {}: {}", command.front(), system_error_text()); };
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) give_up(Cause::failed);
  const Descriptor listening(ends[0]);
  const Descriptor complaining(ends[1]);

  const HeldSignals signals;
  const pid_t program = fork();
  if (program < 0) give_up(Cause::failed);
  if (program == 0) {
    signals.release();
    become(command, variables, complaining);
  }
  int status = 0;
  while (waitpid(program, &status, WNOHANG) == 0) signals.pass_one_to(program);

  if (int reason = 0; read(listening.get(), &reason, sizeof reason) > 0) {
    errno = reason;
    give_up(Cause::bad_input);
  }
  return WIFEXITED(status) ? Ending{WEXITSTATUS(status)} : Ending{128 + WTERMSIG(status), WTERMSIG(status)};
}

void end_as(const Ending& ending) {
  if (ending.signal) {
    prctl(PR_SET_DUMPABLE, 0);  // a core of this process would replace the program's
    std::signal(*ending.signal, SIG_DFL);
    std::raise(*ending.signal);
  }
  std::exit(ending.exit_status);
}

}  // namespace lt
