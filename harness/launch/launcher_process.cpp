#include "harness/launch/launcher_process.hpp"

#include <fmt/core.h>

#include <csignal>
#include <cstring>

#include "harness/base/error.hpp"
#include "harness/base/finding.hpp"
#include "harness/base/text.hpp"
#include "harness/launch/loaded_program.hpp"
#include "harness/launch/sandbox.hpp"

namespace warpsmith {
namespace {

constexpr Seconds patience{10};

std::string cause_of_death(int status) {
  if (status == protocol::aborted_status) return "aborted";
  if (status >= 0) return fmt::format("exited with status {}", status);
  if (status == -SIGSEGV)
    return "crashed with a segmentation fault; host code cannot read through a device pointer, and a tensor is one "
           "unless the task gives it `host = true`";
  return fmt::format("crashed: {}", strsignal(-status));
}

}  // namespace

LauncherProcess::LauncherProcess(std::string_view executable) : LauncherProcess(executable, Channel::open()) {}

LauncherProcess::LauncherProcess(std::string_view executable, std::pair<Channel, Descriptor> ends)
    : channel_(std::move(ends.first)),
      output_(memory_file()),
      child_(start_confined(executable, ends.second, output_)) {}

void LauncherProcess::read(std::span<std::byte> data) {
  require(channel_.receive(data, deadline_after(patience)));
  has_spoken_ = true;
}

void LauncherProcess::write(std::span<const std::byte> data) { require(channel_.send(data, deadline_after(patience))); }

void LauncherProcess::require(Channel::Status status) {
  if (status == Channel::Status::done) return;
  if (status == Channel::Status::late) {
    throw Rejection(Verdict::timeout,
                    fmt::format("the launcher's host code ran for {} s without a CUDA call", patience.count()));
  }
  const int ended = child_->stop(Seconds(2));
  if (ended == sandbox_failed_status && !has_spoken_) {
    throw EnvironmentError(
        "cannot start a launcher under seccomp; run on Linux 4.14 or later, where memory files may run");
  }
  if (ended == -SIGSYS) {
    throw Rejection(
        Verdict::rule_violation,
        "the launcher made a forbidden system call: it may not use files, sockets, signals, threads or "
        "other processes\nhelp: a task's `call` should reach only code that is given its data as parameters");
  }
  const std::string printed(trim(tail_of(output_, 600)));
  throw Rejection(Verdict::launch_error,
                  "the launcher " + cause_of_death(ended) + (printed.empty() ? "" : "; it printed:\n" + printed));
}

// Here, so that what serves a launcher links without the sandbox, as the fuzzer needs.
LoadedProgram::LoadedProgram(const Program& program, Device& device)
    : LoadedProgram(program, device, std::make_unique<LauncherProcess>(program.launcher)) {}

}  // namespace warpsmith
