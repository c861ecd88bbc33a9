#include "src/cli/program.hpp"

#include <unistd.h>

#include <algorithm>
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
std::stop_token watch_for_interrupts() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const std::stop_source source;
  std::thread([signals, source] {
    int received = 0;
    sigwait(&signals, &received);
    source.request_stop();
    // One key press can arrive twice, through a wrapper and the terminal. A later one means "now".
    sleep(1);
    for (const timespec no_wait{}; sigtimedwait(&signals, nullptr, &no_wait) > 0;) {
    }
    sigwait(&signals, &received);
    _exit(static_cast<int>(Exit::interrupted));
  }).detach();
  return source.get_token();
}

Exit dispatch(const std::vector<std::string>& arguments, Console& console) {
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
  const std::stop_token interrupt = watch_for_interrupts();
  attach_cluster(options, console, interrupt);
  return action({options, console, interrupt});
}

}  // namespace

int run(const std::vector<std::string>& arguments) {
  // Read ahead of the rest, so that a usage error is JSON too.
  Console console(std::ranges::count(arguments, "--json") > 0);
  try {
    return static_cast<int>(dispatch(arguments, console));
  } catch (const Interrupted&) {
    console.error("interrupted");
    return static_cast<int>(Exit::interrupted);
  } catch (const InputError& error) {
    console.error(error.what());
    return static_cast<int>(Exit::bad_input);
  } catch (const std::exception& error) {
    console.error(error.what());
    return static_cast<int>(Exit::cannot_judge);
  }
}

}  // namespace warpsmith::cli
