#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "src/mcp/command_job.hpp"
#include "src/mcp/tools.hpp"

namespace warpsmith::mcp {

/// The flags with which the user started the server.
struct UserFlags {
  std::vector<std::string> common;
  std::vector<std::string> judging;  ///< Only for the tools that judge a file.
  std::vector<std::string> model;    ///< Only for those that can call one.
};

/// Carries out the calls of tools, and owns their jobs. Safe to call from many threads.
class Toolbox {
 public:
  explicit Toolbox(UserFlags flags) : flags_(std::move(flags)) {}
  Toolbox(const Toolbox&) = delete;
  Toolbox& operator=(const Toolbox&) = delete;

  /// Interrupts every job, and gives each a few seconds to save its state.
  ~Toolbox();

  /// The command's JSON, a job that is still running, or an error. A stop request ends the wait, and also the job if
  /// this call started it, since nobody knows its id.
  [[nodiscard]] Json call(const Tool& tool, const Json& arguments, const std::stop_token& stop,
                          const Progress& progress);

 private:
  struct NamedJob {
    std::string id;
    std::shared_ptr<CommandJob> job;
  };

  [[nodiscard]] NamedJob start(const Tool& tool, const Json& arguments);
  [[nodiscard]] NamedJob find(const std::string& id);

  UserFlags flags_;
  std::mutex mutex_;
  std::deque<NamedJob> jobs_;  ///< The oldest first.
  int started_ = 0;
};

}  // namespace warpsmith::mcp
