#include "harness/base/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "harness/base/channel.hpp"
#include "harness/base/error.hpp"
#include "harness/base/secrets.hpp"

namespace warpsmith {
namespace {

[[noreturn]] void fail(std::string_view action) {
  throw EnvironmentError(fmt::format("cannot {}: {}", action, std::strerror(errno)));
}

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::function<void()> starter(const Command& command) {
  const std::optional<Path> program = find_program(command.arguments.at(0));
  if (!program) throw EnvironmentError(fmt::format("cannot find the program `{}`", command.arguments[0]));
  return [&command, path = *program, arguments = pointers_to(command.arguments),
          environment = pointers_to(command.environment)] {
    if ((command.folder.empty() || chdir(command.folder.c_str()) == 0) && (!command.confine || command.confine())) {
      execve(path.c_str(), arguments.data(), environment.data());
    }
  };
}

/// Runs between fork and exec. Copies first, since a wanted descriptor may sit where another must go.
void arrange_descriptors(std::vector<int>& descriptors) {
  const int count = static_cast<int>(descriptors.size());
  for (int& number : descriptors) number = fcntl(number < 0 ? open("/dev/null", O_RDWR) : number, F_DUPFD, count);
  for (int i = 0; i < count; ++i) dup2(descriptors[i], i);
  if (syscall(SYS_close_range, count, ~0U, 0) != 0) {
    for (int number = count; number < 4096; ++number) close(number);
  }
}

struct Pipe {
  Descriptor reading;
  Descriptor writing;
};

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

}  // namespace

Environment current_environment() {
  Environment entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

Environment keyless_environment() {
  constexpr std::array passed{
      "PATH=",           "HOME=",           "TMPDIR=",           "LD_LIBRARY_PATH=",      "XDG_",
      "WARPSMITH_HOME=", "WARPSMITH_TEST_", "CUDA_HOME=",        "CUDA_VISIBLE_DEVICES=", "CUDA_DEVICE_ORDER=",
      "CUDA_MPS_",       "ASAN_OPTIONS=",   "WARPSMITH_PYTHON=", "PYTHONPATH=",           "PYTHONHOME="};
  Environment entries = current_environment();
  std::erase_if(entries, [&](const std::string& entry) {
    return is_secret(entry) ||
           std::ranges::none_of(passed, [&](const char* prefix) { return entry.starts_with(prefix); });
  });
  entries.emplace_back("LC_ALL=C");
  return entries;
}

std::optional<Path> find_program(const std::string& name) {
  const auto runnable = [](const Path& path) {
    return access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path);
  };
  if (name.find('/') != std::string::npos) {
    return runnable(name) ? std::optional(std::filesystem::absolute(name)) : std::nullopt;
  }
  const char* variable = std::getenv("PATH");
  for (std::string_view rest = variable != nullptr ? variable : "/usr/bin:/bin"; !rest.empty();) {
    const std::string_view folder = rest.substr(0, rest.find(':'));
    rest.remove_prefix(std::min(folder.size() + 1, rest.size()));
    if (const Path path = Path(folder) / name; runnable(path)) return std::filesystem::absolute(path);
  }
  return std::nullopt;
}

Child::Child(const Command& command, const std::vector<int>& descriptors) : Child(starter(command), descriptors) {}

Child::Child(const std::function<void()>& start, const std::vector<int>& descriptors) {
  std::vector<int> arranged = descriptors;
  id_ = fork();
  if (id_ < 0) fail("start a process");
  // Both sides set the group, so that it exists whichever runs first. It also keeps Ctrl-C from the child.
  setpgid(id_, id_);
  if (id_ > 0) return;
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::signal(SIGPIPE, SIG_DFL);
  arrange_descriptors(arranged);
  start();
  _exit(127);
}

int Child::stop(Seconds grace) {
  if (id_ < 0) return status_;
  // It is reaped only after the kill, so that its number cannot have passed to another process.
  for (const auto deadline = deadline_after(grace); Clock::now() < deadline; usleep(500)) {
    siginfo_t ended{};
    if (waitid(P_PID, id_, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid != 0) break;
  }
  kill(-id_, SIGKILL);
  int status = 0;
  while (waitpid(id_, &status, 0) < 0 && errno == EINTR) {
  }
  id_ = -1;
  status_ = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
  return status_;
}

ProcessResult run_process(const Command& command, const RunOptions& options) {
  Pipe output = make_pipe();
  Pipe errors = make_pipe();
  // The input is a file rather than a pipe, so that a child that does not read it blocks nobody.
  Child child(command, {memory_file(options.input).number(), output.writing.number(), errors.writing.number()});
  output.writing = {};
  errors.writing = {};

  ProcessResult result;
  const auto deadline = deadline_after(options.time_limit);
  std::array<pollfd, 2> streams{{{output.reading.number(), POLLIN, 0}, {errors.reading.number(), POLLIN, 0}}};
  const std::array texts{&result.output, &result.errors};
  std::array<char, 65536> buffer;
  while (streams[0].fd >= 0 || streams[1].fd >= 0) {
    result.timed_out = Clock::now() > deadline;
    if (result.timed_out || options.stop.stop_requested() || result.output.size() >= options.max_output) {
      result.status = child.stop();
      return result;
    }
    if (poll(streams.data(), streams.size(), 50) <= 0) continue;
    for (std::size_t i = 0; i < streams.size(); ++i) {
      if (streams[i].revents == 0) continue;
      const ssize_t count = read(streams[i].fd, buffer.data(), buffer.size());
      if (count > 0) texts[i]->append(buffer.data(), std::min<size_t>(count, options.max_output - texts[i]->size()));
      if (count == 0 || (count < 0 && errno != EINTR)) streams[i].fd = -1;
    }
  }
  result.status = child.stop(deadline - Clock::now());
  return result;
}

}  // namespace warpsmith
