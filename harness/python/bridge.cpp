#include "harness/python/bridge.hpp"

#include <fmt/core.h>

#include <csignal>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <nlohmann/json.hpp>

#include "harness/base/channel.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/saved_text.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

/// Below a worker's own limit, so that the message names the Python.
constexpr Seconds python_time_limit{600};
constexpr std::size_t shown_output_bytes = 1500;

Command python_command() {
  const char* chosen = std::getenv("WARPSMITH_PYTHON");
  const std::string name = chosen != nullptr && *chosen != '\0' ? chosen : "python3";
  if (!find_program(name)) {
    throw EnvironmentError(
        fmt::format("cannot find `{}`\nhelp: set WARPSMITH_PYTHON to a Python that has PyTorch", name));
  }
  return {.arguments = {name, "-B", "-X", "utf8", (shipped_folder() / "python").string()}};
}

class PythonProcess {
 public:
  PythonProcess() : PythonProcess(Channel::open()) {}

  /// python/warpsmith_torch/server.py has the form of a message.
  [[nodiscard]] Json exchange(Json request, std::vector<Bytes>& blobs, const std::stop_token& stop) {
    const Clock::time_point deadline = deadline_after(python_time_limit);
    request["blobs"] = Json::array();
    for (const Bytes& blob : blobs) request["blobs"].push_back(blob.size());
    std::string text = json_text(request);
    std::uint64_t size = text.size();
    require_done(channel_.send(std::as_bytes(std::span(&size, 1)), deadline));
    require_done(channel_.send(std::as_bytes(std::span(text)), deadline));
    for (const Bytes& blob : std::exchange(blobs, {})) require_done(channel_.send(blob, deadline));

    require_done(channel_.receive(std::as_writable_bytes(std::span(&size, 1)), deadline, stop));
    text.resize(size);
    require_done(channel_.receive(std::as_writable_bytes(std::span(text)), deadline, stop));
    Json reply = Json::parse(text);
    for (const Json& bytes : reply.at("blobs")) {
      require_done(channel_.receive(blobs.emplace_back(bytes.get<std::size_t>()), deadline, stop));
    }
    return reply;
  }

 private:
  explicit PythonProcess(std::pair<Channel, Descriptor> ends)
      : channel_(std::move(ends.first)),
        child_(python_command(), {-1, output_.number(), output_.number(), ends.second.number()}) {}

  void require_done(Channel::Status status) {
    if (status == Channel::Status::done) return;
    if (status == Channel::Status::stopped) throw EnvironmentError("interrupted");
    if (status == Channel::Status::late) {
      throw PythonFault(fmt::format("Python gave no answer in {} s", python_time_limit.count()));
    }
    const int ended = child_.stop(Seconds(2));
    const std::string output(trim(tail_of(output_, shown_output_bytes)));
    throw PythonFault(fmt::format("Python ended with {} {}{}{}", ended < 0 ? "signal" : "status", std::abs(ended),
                                  ended == -SIGKILL ? ", most likely for want of memory" : "",
                                  output.empty() ? "" : ", after printing:\n" + output));
  }

  Descriptor output_ = memory_file();
  Channel channel_;
  Child child_;
};

}  // namespace

Json path_for_python(const Path& path) {
  const std::string name = std::filesystem::absolute(path);
  return as_utf8(name) == name ? Json(name) : Json(std::vector<unsigned char>(name.begin(), name.end()));
}

Json ask_python(const Json& request, std::vector<Bytes>& blobs, const std::stop_token& stop) {
  static std::mutex turn;
  static std::unique_ptr<PythonProcess> idle;
  const std::scoped_lock lock(turn);
  // Taken out while it works, so that none is kept half way through a message.
  std::unique_ptr<PythonProcess> process = idle ? std::move(idle) : std::make_unique<PythonProcess>();
  Json reply = process->exchange(request, blobs, stop);
  idle = std::move(process);
  if (!reply.contains("error")) return reply;
  const auto& message = reply["error"].get_ref<const std::string&>();
  if (reply.at("fault") == "environment") throw EnvironmentError(message);
  throw PythonFault(message, reply.at("line").get<int>());
}

Json ask_python(const Json& request, const std::stop_token& stop) {
  std::vector<Bytes> none;
  return ask_python(request, none, stop);
}

}  // namespace warpsmith
