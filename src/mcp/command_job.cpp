#include "src/mcp/command_job.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <future>
#include <nlohmann/json.hpp>

#include "harness/base/channel.hpp"
#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/json_lines.hpp"
#include "harness/base/text.hpp"
#include "src/files/json_file.hpp"

namespace warpsmith::mcp {
namespace {

constexpr std::size_t lines_kept = 20;
constexpr Seconds time_to_exit{5};

std::string whole_of(const Descriptor& file) { return tail_of(file, lseek(file.number(), 0, SEEK_END)); }

/// The reading end, then the writing one.
std::pair<Descriptor, Descriptor> open_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw EnvironmentError("cannot make a pipe: too many files are open");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

/// The child gets SIGTERM when the calling thread ends. That serves `interrupt`, and also a server that is killed.
void start_tied(std::optional<Child>& child, const std::vector<std::string>& arguments, int output, int errors) {
  constexpr int tied_sign = 3;
  const auto tie = [] { return prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && close(tied_sign) == 0; };
  Command command{arguments, current_environment(), {}, tie};
  command.arguments.insert(command.arguments.begin(), own_executable());
  auto [reading, writing] = open_pipe();
  child.emplace(command, std::vector{-1, output, errors, writing.number()});
  writing = {};
  // Until the child closes its end, the thread's end would go unnoticed.
  (void)LineReader(reading.number()).next({});
}

}  // namespace

CommandJob::CommandJob(const std::vector<std::string>& arguments) : output_(memory_file()) {
  std::pair<Descriptor, Descriptor> pipe = open_pipe();
  std::packaged_task<void()> start([&] { start_tied(child_, arguments, output_.number(), pipe.second.number()); });
  std::future<void> started = start.get_future();
  parent_ = std::jthread([this, start = std::move(start)](const std::stop_token& stop) mutable {
    start();
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [this] { return status_.has_value(); });
  });
  started.get();
  follower_ = std::jthread(
      [this, errors = std::move(pipe.first)](const std::stop_token& stop) mutable { follow(std::move(errors), stop); });
}

void CommandJob::follow(Descriptor errors, const std::stop_token& stop) {
  for (LineReader reader(errors.number()); std::optional<std::string> line = reader.next(stop);) {
    const std::scoped_lock lock(mutex_);
    latest_lines_.push_back(std::move(*line));
    if (latest_lines_.size() > lines_kept) latest_lines_.pop_front();
    ++lines_seen_;
    changed_.notify_all();
  }
  const int status = child_->stop(stop.stop_requested() ? Seconds() : time_to_exit);
  const std::scoped_lock lock(mutex_);
  printed_ = whole_of(std::exchange(output_, {}));
  status_ = status;
  changed_.notify_all();
}

bool CommandJob::wait(Clock::time_point deadline, const std::stop_token& stop, const Progress& progress) {
  std::unique_lock lock(mutex_);
  for (std::size_t told = lines_seen_;
       changed_.wait_until(lock, stop, deadline, [&] { return status_ || (progress && told < lines_seen_); });) {
    if (!progress || told == lines_seen_) break;
    const std::size_t untold = std::min(lines_seen_ - told, latest_lines_.size());
    const std::string line = latest_lines_[latest_lines_.size() - untold];
    told = lines_seen_ - untold + 1;
    lock.unlock();
    progress(line);
    lock.lock();
  }
  return status_.has_value();
}

bool CommandJob::has_ended() const {
  const std::scoped_lock lock(mutex_);
  return status_.has_value();
}

std::vector<std::string> CommandJob::latest_lines() const {
  const std::scoped_lock lock(mutex_);
  return {latest_lines_.begin(), latest_lines_.end()};
}

Json CommandJob::result() const {
  const std::scoped_lock lock(mutex_);
  if (Json object = Json::parse(printed_, nullptr, false); object.is_object()) return object;
  const int status = status_.value();
  if (status == -SIGTERM) return error_object("interrupted");
  return error_object(fmt::format("the command ended with {} {}, and gave no result\n{}",
                                  status < 0 ? "signal" : "status", std::abs(status),
                                  join({latest_lines_.begin(), latest_lines_.end()}, "\n")));
}

}  // namespace warpsmith::mcp
