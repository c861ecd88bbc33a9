#include "src/mcp/toolbox.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "src/files/json_file.hpp"

namespace warpsmith::mcp {
namespace {

constexpr std::size_t most_running = 8;
constexpr std::size_t jobs_kept = 100;
constexpr Seconds time_to_save{10};

}  // namespace

Toolbox::~Toolbox() {
  for (const NamedJob& named : jobs_) named.job->interrupt();
  const Clock::time_point deadline = deadline_after(time_to_save);
  for (const NamedJob& named : jobs_) named.job->wait(deadline);
}

Toolbox::NamedJob Toolbox::start(const Tool& tool, const Json& arguments) {
  std::vector<std::string> defaults = flags_.common;
  if (tool.judges) defaults.insert(defaults.end(), flags_.judging.begin(), flags_.judging.end());
  if (tool.may_call_model) defaults.insert(defaults.end(), flags_.model.begin(), flags_.model.end());

  const std::scoped_lock lock(mutex_);
  std::vector<std::string> running;
  for (const auto& [id, job] : jobs_) {
    if (!job->has_ended()) running.push_back(id);
  }
  if (running.size() >= most_running) {
    throw InputError(fmt::format("{} jobs are running already\nhelp: wait for one, or cancel it: {}", running.size(),
                                 join(running, ", ")));
  }
  if (jobs_.size() == jobs_kept) {
    jobs_.erase(std::ranges::find_if(jobs_, [](const NamedJob& named) { return named.job->has_ended(); }));
  }
  auto job = std::make_shared<CommandJob>(tool.command_line(arguments, defaults));
  jobs_.push_back({fmt::format("job-{}", ++started_), std::move(job)});
  return jobs_.back();
}

Toolbox::NamedJob Toolbox::find(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(jobs_, id, &NamedJob::id);
  if (found != jobs_.end()) return *found;
  throw InputError(fmt::format("there is no job `{}`\nhelp: this server keeps its last {}", id, jobs_kept));
}

Json Toolbox::call(const Tool& tool, const Json& arguments, const std::stop_token& stop, const Progress& progress) {
  try {
    const Json checked = tool.checked(arguments);
    const bool is_new = !checked.contains("job");
    const auto [id, job] = is_new ? start(tool, checked) : find(checked.at("job"));
    if (tool.name == "job_cancel") job->interrupt();
    const Seconds patience(checked.value("wait_seconds", tool.wait_seconds));
    if (job->wait(deadline_after(patience), stop, progress)) return job->result();
    if (is_new && stop.stop_requested()) job->interrupt();
    return {{"format", 1},
            {"job", id},
            {"status", "running"},
            {"progress", job->latest_lines()},
            {"help", "Call job_status with this job for the result, or job_cancel to stop it."}};
  } catch (const std::exception& error) {
    return error_object(error.what());
  }
}

}  // namespace warpsmith::mcp
