#include "drivers/foreground.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <utility>

#include "drivers/error.hpp"

namespace lt {
namespace {

sigset_t set_of(int signal) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, signal);
  return one;
}

// Takes a signal that is held back, if it is there or comes within `patience_ns`.
bool take_signal(int signal, long patience_ns = 0) {
  const sigset_t one = set_of(signal);
  const timespec patience{.tv_nsec = patience_ns};
  return sigtimedwait(&one, nullptr, &patience) == signal;
}

bool is_pending(int signal) {
  sigset_t pending;
  return sigpending(&pending) == 0 && sigismember(&pending, signal) == 1;
}

// Holds all signals back, for `next` to take.
class HeldSignals {
 public:
  HeldSignals() {
    sigfillset(&all_);
    sigprocmask(SIG_BLOCK, &all_, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  // Those that are left were meant for the program.
  ~HeldSignals() {
    for (const timespec at_once{}; sigtimedwait(&all_, nullptr, &at_once) > 0;) {
    }
    release();
  }

  void release() const {
    std::signal(SIGCHLD, on_child_);
    sigprocmask(SIG_SETMASK, &before_, nullptr);
  }

  siginfo_t next() const {
    siginfo_t info{};
    while (sigwaitinfo(&all_, &info) < 0) {
    }
    return info;
  }

 private:
  sigset_t all_{};
  sigset_t before_{};
  void (*on_child_)(int) = std::signal(SIGCHLD, SIG_DFL);  // ignoring it would discard the program's status
};

// A signal does not say whether it was sent to a process or to its group. This idle child is in the group, and nobody
// signals it alone, so it gets just those that the program gets too. Giving the program a group of its own would take
// the terminal from the rest of a pipeline, and Ctrl-C from the script around it. Signals must be held back.
class Witness {
 public:
  Witness() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
    channel_ = Channel(Descriptor(ends[0]));
    Channel theirs{Descriptor(ends[1])};
    pid_ = fork();
    if (pid_ != 0) return;
    close(ends[0]);
    testify(theirs);
  }
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness() {
    if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
  }

  // Whether it has this signal too. One that this process has again by then is the same, as pending signals are.
  bool shares(int signal) {
    // After the group was stopped, only this process may have been continued.
    if (siginfo_t info{}; waitid(P_PID, static_cast<id_t>(pid_), &info, WSTOPPED | WNOHANG) == 0 && info.si_pid != 0) {
      kill(pid_, SIGCONT);
      has(SIGCONT);
    }
    bool is_shared = false;
    for (; has(signal); is_shared = true) take_signal(signal);
    return is_shared;
  }

 private:
  bool has(int signal) { return channel_.send(std::string(1, static_cast<char>(signal))) && channel_.receive() == "y"; }

  [[noreturn]] static void testify(Channel& channel) {
    // `pkill launchtune` must not find it, by name or by command line.
    prctl(PR_SET_NAME, "witness");
    std::ifstream words("/proc/self/cmdline");
    std::memset(program_invocation_name, 0, std::string(std::istreambuf_iterator(words), {}).size());
    // `timeout` signals its child and then the group, and service managers signal each process in turn.
    constexpr long patience_ns = 20'000'000;
    while (const auto signal = channel.receive()) channel.send(take_signal(signal->front(), patience_ns) ? "y" : "n");
    _exit(0);
  }

  pid_t pid_ = -1;
  Channel channel_{Descriptor()};
};

bool is_a_stop(int signal) { return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU; }

// Returns once this process is continued.
void stop_by(int signal) {
  if (is_pending(SIGCONT)) return;
  const sigset_t one = set_of(signal);
  std::raise(signal);  // while it is held back, so that it is one with any that is pending
  sigprocmask(SIG_UNBLOCK, &one, nullptr);
  sigprocmask(SIG_BLOCK, &one, nullptr);
}

// Gives the program's wait status.
int relay_signals(pid_t program, const HeldSignals& signals, Witness& witness) {
  int stopped_by = 0;
  bool is_told_to_stop = false;
  while (true) {
    if (int status = 0; waitpid(program, &status, WNOHANG | WUNTRACED | WCONTINUED) != 0) {
      if (WIFEXITED(status) || WIFSIGNALED(status)) return status;
      stopped_by = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
    }
    // A shell must see its job stop. Whoever else stops the program alone will continue it alone.
    if (stopped_by != 0 && (is_told_to_stop || is_a_stop(stopped_by))) {
      witness.shares(stopped_by);  // or it would mistake the next for the group's
      stop_by(std::exchange(stopped_by, 0));
      is_told_to_stop = false;
    }

    const siginfo_t info = signals.next();
    const int signal = info.si_signo;
    if (signal == SIGCHLD && info.si_code > 0) continue;
    if (is_a_stop(signal) || signal == SIGCONT) is_told_to_stop = signal != SIGCONT;
    if (signal == SIGCONT) stopped_by = 0;
    const bool is_missing = witness.shares(signal) ? getpgid(program) != getpgrp() : info.si_pid != program;
    if (is_missing && !(is_a_stop(signal) && is_pending(SIGCONT))) kill(program, signal);
  }
}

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
  Witness witness;
  const pid_t program = fork();
  if (program < 0) give_up(Cause::failed);
  if (program == 0) {
    signals.release();
    become(command, variables, complaining);
  }
  const int status = relay_signals(program, signals, witness);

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
