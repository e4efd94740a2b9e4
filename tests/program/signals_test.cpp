// launchtune as a shell's job on a terminal of its own.
#include <gmock/gmock.h>
#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>

#include "tests/support/consumer.hpp"
#include "tests/support/project.hpp"

namespace lt::testing {
namespace {

// It names each signal that it gets. Real-time signals queue, so a second one cannot hide in the first.
constexpr const char* listener = R"(
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
int main() {
  sigset_t wanted;
  sigemptyset(&wanted), sigaddset(&wanted, SIGINT), sigaddset(&wanted, SIGRTMIN), sigaddset(&wanted, SIGRTMAX);
  sigprocmask(SIG_BLOCK, &wanted, 0);
  dprintf(1, "ready %d %d;", getppid(), getpid());
  for (int got; sigwait(&wanted, &got) == 0;) {
    char word[9] = "";
    if (got == SIGRTMAX) scanf("%8s", word);
    dprintf(1, "%s;", got == SIGINT ? "SIGINT" : got == SIGRTMIN ? "SIGRTMIN" : word);
  }
})";

class ShellJob : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(complaints_of({"g++"}, scratch_, listener), "");
    int terminal = -1;
    shell_ = forkpty(&terminal, nullptr, nullptr, nullptr);
    ASSERT_GE(shell_, 0);
    if (shell_ == 0) {
      for (const int signal : {SIGINT, SIGTSTP}) std::signal(signal, SIG_DFL);
      execlp("env", "env", "HISTFILE=", "LC_ALL=C", "bash", "--norc", "--noediting", "-i", nullptr);
      _exit(127);
    }
    terminal_ = Descriptor(terminal);
    type(fmt::format("{} scan -- {}\n", (programs_folder() / "launchtune").string(), (scratch_ / "program").string()));
    read_until("ready ");
    job = std::stoi(read_until(" "));
    program = std::stoi(read_until(";"));
  }

  void TearDown() override {
    if (program > 0) kill(program, SIGKILL);
    if (job > 0 && kill(job, SIGCONT) == 0) read_until("No kernel was seen");
    if (shell_ > 0 && kill(shell_, SIGKILL) == 0) waitpid(shell_, nullptr, 0);
  }

  void type(std::string_view keys) const { ASSERT_EQ(write(terminal_.get(), keys.data(), keys.size()), keys.size()); }

  // What the terminal shows before `end`.
  std::string read_until(const std::string& end) {
    while (shown_.find(end) == std::string::npos) {
      std::array<char, 256> bytes{};
      pollfd request{.fd = terminal_.get(), .events = POLLIN};
      const ssize_t count = poll(&request, 1, 30'000) > 0 ? read(request.fd, bytes.data(), bytes.size()) : 0;
      if (count <= 0) throw std::runtime_error(fmt::format("no '{}' in: {}", end, shown_));
      shown_.append(bytes.data(), static_cast<std::size_t>(count));
    }
    std::string before = shown_.substr(0, shown_.find(end));
    shown_.erase(0, before.size() + end.size());
    return before;
  }

  // Has the program read a line from the terminal. That request follows all signals that launchtune has to pass on.
  std::string shown_before_a_reply() {
    kill(job, SIGRTMAX);
    type("reply\n");
    return read_until("reply;");
  }

  char state_of_program() const {
    std::string state;
    std::ifstream(fmt::format("/proc/{}/stat", program)) >> state >> state >> state;
    return state.at(0);
  }

  pid_t job = 0;
  pid_t program = 0;

 private:
  Scratch scratch_;
  pid_t shell_ = 0;
  Descriptor terminal_;
  std::string shown_;
};

TEST_F(ShellJob, GetsTheSignalsThatAreSentToLaunchtuneOrToTheGroupAndCtrlCOnce) {
  for (int repeat = 0; repeat < 2; ++repeat) {
    kill(-job, SIGRTMIN);
    EXPECT_GE(times_said(shown_before_a_reply(), "SIGRTMIN;"), 1);
    kill(job, SIGRTMIN);
    EXPECT_EQ(times_said(shown_before_a_reply(), "SIGRTMIN;"), 1);
  }
  type("\x03");
  read_until("SIGINT;");
  EXPECT_EQ(times_said(shown_before_a_reply(), "SIGINT;"), 0);
}

TEST_F(ShellJob, GoesOnWhenTheProgramAloneIsPausedAndContinued) {
  kill(program, SIGSTOP);
  usleep(200'000);
  kill(program, SIGCONT);
  EXPECT_EQ(times_said(shown_before_a_reply(), "Stopped"), 0);
}

TEST_F(ShellJob, StopsWithCtrlZOrASignalToLaunchtuneAndGoesOnWithFg) {
  for (const bool by_key : {true, false, true}) {
    by_key ? type("\x1a") : void(kill(job, SIGTSTP));
    read_until("Stopped");
    EXPECT_EQ(state_of_program(), 'T');
    type("fg\n");
    read_until("fg");
    shown_before_a_reply();
  }
}

}  // namespace
}  // namespace lt::testing
