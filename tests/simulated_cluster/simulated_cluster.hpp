#pragma once

#include <fmt/core.h>

#include <list>
#include <sstream>
#include <thread>

#include "harness/base/folders.hpp"
#include "harness/base/process.hpp"
#include "tests/llm/loopback.hpp"

namespace warpsmith::cluster {

/// False if a minute passes first.
inline bool eventually(const std::function<bool()>& holds) {
  for (const Clock::time_point deadline = deadline_after(Seconds(60)); !holds();) {
    if (Clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

/// A real nats-server on loopback, and workers that are real but for their evaluations.
class SimulatedCluster {
 public:
  struct Event {
    std::string what;  ///< "start", "end" or "stop".
    std::string source;
    int process = 0;
    double time = 0;
  };

  /// Debian's is not on a user's PATH. scripts/test unpacks it under .deps in the checkout.
  static std::optional<Path> server_program() {
    const Path unpacked = std::filesystem::canonical(shipped_folder() / "tasks") / "../.deps/nats-server";
    for (const Path& name : {Path("nats-server"), Path("/usr/sbin/nats-server"), unpacked / "usr/sbin/nats-server"}) {
      if (std::optional<Path> found = find_program(name)) return found;
    }
    return std::nullopt;
  }

  [[nodiscard]] const Path& folder() const { return folder_.path(); }
  [[nodiscard]] std::string address() const { return fmt::format("127.0.0.1:{}", port_); }
  [[nodiscard]] std::string url() const { return "nats://" + address(); }

  /// `settings` are lines of the server's configuration file.
  void start_server(const std::string& settings = "jetstream { store_dir: store }") {
    write_file(folder() / "server.conf", fmt::format("listen: \"{}\"\n{}\n", address(), settings));
    server_.emplace(Command{.arguments = {server_program().value(), "--config", "server.conf"}, .folder = folder()},
                    std::vector{-1, -1, -1});
    if (!eventually([&] { return llm::connect_to_loopback(port_).number() >= 0; })) {
      throw EnvironmentError("nats-server did not start");
    }
  }

  void kill_server() { server_.reset(); }

  Child& add_worker(const std::string& kind, int slots = 1, const Environment& variables = {}, bool is_broken = false) {
    Command command{{own_executable().parent_path() / "simulated_worker", url(), kind, std::to_string(slots),
                     folder() / "journal"}};
    if (is_broken) command.arguments.emplace_back("broken");
    // The first of two entries counts.
    command.environment.insert(command.environment.begin(), "TMPDIR=" + folder().string());
    command.environment.insert(command.environment.begin(), variables.begin(), variables.end());
    return workers_.emplace_back(command, std::vector{-1, 1, 2});
  }

  /// Of that source, or of all.
  [[nodiscard]] std::vector<Event> events(const std::string& what, const std::string& source = {}) const {
    std::istringstream lines(std::filesystem::exists(folder() / "journal") ? read_file(folder() / "journal") : "");
    std::vector<Event> found;
    for (Event event; std::getline(lines >> std::ws, event.what, '\t') && std::getline(lines, event.source, '\t') &&
                      lines >> event.process >> event.time;) {
      if (event.what == what && (source.empty() || event.source == source)) found.push_back(event);
    }
    return found;
  }

 private:
  TemporaryFolder folder_;
  int port_ = llm::LoopbackPort().number;
  std::optional<Child> server_;
  std::list<Child> workers_;
};

}  // namespace warpsmith::cluster
