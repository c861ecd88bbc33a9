#include "harness/worker/worker_process.hpp"

#include <fmt/core.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/worker/worker_main.hpp"

namespace warpsmith {

WorkerProcess::WorkerProcess(const Path& program, std::pair<Channel, Descriptor> ends)
    : channel_(std::move(ends.first)),
      child_(command(program), {-1, output_.number(), output_.number(), ends.second.number()}) {}

// Its temporary files go in a folder of ours, since a killed worker cannot remove them.
Command WorkerProcess::command(const Path& program) const {
  Command command{{program, std::string(worker_argument)}};
  std::erase_if(command.environment, [](const std::string& entry) { return entry.starts_with("TMPDIR="); });
  command.environment.push_back("TMPDIR=" + scratch_.path().string());
  return command;
}

std::string WorkerProcess::end(Channel::Status status) {
  const int ended = child_.stop(Seconds(status == Channel::Status::late ? 0 : 2));
  return std::string(trim(fmt::format("{}\n{}", ended < 0 ? strsignal(-ended) : fmt::format("exit status {}", ended),
                                      tail_of(output_, 600))));
}

void throw_if_error(const Json& reply) {
  if (reply.contains("input_error")) throw InputError(reply["input_error"].get<std::string>());
  if (reply.contains("environment_error")) throw EnvironmentError(reply["environment_error"].get<std::string>());
}

}  // namespace warpsmith
