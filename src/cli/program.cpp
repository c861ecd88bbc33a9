#include "src/cli/program.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

#include "agents/llm/provider.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "src/cli/command_line.hpp"
#include "src/cli/evaluators.hpp"
#include "src/cluster/connection.hpp"

namespace warpsmith::cli {
namespace {

/// Turns Ctrl-C or SIGTERM into a stop request. Must come before any other thread starts, so that all block them.
std::stop_token watch_for_interrupts(const std::shared_ptr<Console>& console) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const std::stop_source source;
  std::thread([signals, source, console] {
    int received = 0;
    sigwait(&signals, &received);
    source.request_stop();
    // One key press can arrive twice, through a wrapper and the terminal. A later one means "now".
    sleep(1);
    for (const timespec no_wait{}; sigtimedwait(&signals, nullptr, &no_wait) > 0;) {
    }
    sigwait(&signals, &received);
    // Printing may block on a full pipe, and then the alarm ends the program.
    alarm(2);
    console->error("interrupted");
    _exit(static_cast<int>(Exit::interrupted));
  }).detach();
  return source.get_token();
}

/// A bad path is the user's to mend; anything else is the machine's.
Exit status_for(const std::filesystem::filesystem_error& error) {
  using enum std::errc;
  const std::array bad_paths{filename_too_long, too_many_symbolic_link_levels, not_a_directory, invalid_argument};
  const bool is_bad_path = std::ranges::any_of(bad_paths, [&](std::errc code) { return error.code() == code; });
  return is_bad_path ? Exit::bad_input : Exit::cannot_judge;
}

Exit dispatch(const std::vector<std::string>& arguments, const std::shared_ptr<Console>& shared_console) {
  Console& console = *shared_console;
  Options options;
  const Action action = parse_command_line(arguments, options);
  // The command line is stored with a run, and shown in its report.
  if (const std::string url = options.base_url.value_or(""); !url.empty()) {
    options.command_line = replace_all(options.command_line, url, llm::url_without_secrets(url));
  }
  if (const std::string urls = options.nats.value_or(""); !urls.empty()) {
    options.command_line = replace_all(options.command_line, urls, cluster::urls_without_secrets(urls));
  }
  console.set_quiet(options.quiet);
  cluster::adopt_credentials();
  const std::stop_token interrupt = watch_for_interrupts(shared_console);
  attach_cluster(options, console, interrupt);
  return action({options, console, interrupt});
}

}  // namespace

int run(const std::vector<std::string>& arguments) {
  std::signal(SIGPIPE, SIG_IGN);
  // Read ahead of the rest, so that a usage error is JSON too.
  const bool wants_json = std::count(arguments.begin(), std::ranges::find(arguments, "--"), "--json") > 0;
  // Shared with the thread that waits for signals, which outlives this call.
  const auto console = std::make_shared<Console>(wants_json);
  try {
    return static_cast<int>(dispatch(arguments, console));
  } catch (const Interrupted&) {
    console->error("interrupted");
    return static_cast<int>(Exit::interrupted);
  } catch (const InputError& error) {
    console->error(error.what());
    return static_cast<int>(Exit::bad_input);
  } catch (const std::filesystem::filesystem_error& error) {
    console->error(error.path1().empty() ? error.what()
                                         : "cannot use " + error.path1().string() + ": " + error.code().message());
    return static_cast<int>(status_for(error));
  } catch (const std::exception& error) {
    console->error(error.what());
    return static_cast<int>(Exit::cannot_judge);
  }
}

}  // namespace warpsmith::cli
