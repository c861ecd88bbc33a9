#include "agents/search/journal.hpp"

#include "harness/base/text.hpp"

namespace warpsmith::agents {
namespace {

RunRecord run_record(const SearchRequest& request, const DeviceName& device) {
  std::vector<std::string> models;
  for (const llm::Seat& seat : request.models) {
    models.push_back(seat.role.empty() ? seat.name : seat.name + " as " + seat.role);
  }
  return {.command = request.command,
          .task_name = request.task.name,
          .task = {request.task.file, request.task_request.compile_flags, request.task_request.sizes},
          .task_definition = request.task.definition,
          .contract = describe(request.task),
          .source_file = request.task.baseline.path,
          .seed = request.seed,
          .model = models.empty() ? "none" : join(models, ", "),
          .settings = to_toml(request.settings),
          .device = device};
}

}  // namespace

Journal::Journal(const SearchRequest& request, const DeviceName& device)
    : request_(request),
      listener_(request.listener != nullptr ? *request.listener : silence_),
      run_(request.knowledge.start_run(run_record(request, device))) {}

void Journal::tell(const std::function<void(SearchListener&)>& news) {
  const std::scoped_lock lock(mutex_);
  news(listener_);
}

void Journal::update(const std::function<void(SearchProgress&)>& change) {
  const std::scoped_lock lock(mutex_);
  change(progress_);
  listener_.progressed(progress_);
}

void Journal::announce(std::string activity) {
  update([&](SearchProgress& now) { now.activity = std::move(activity); });
}

void Journal::set_cost(std::optional<double> cost_usd) {
  update([&](SearchProgress& now) { now.cost_usd = cost_usd; });
}

SearchProgress Journal::progress() const {
  const std::scoped_lock lock(mutex_);
  return progress_;
}

void Journal::warn(const std::string& message) {
  const std::scoped_lock lock(mutex_);
  warnings_.push_back(message);
  listener_.warned(message);
}

std::vector<std::string> Journal::warnings() const {
  const std::scoped_lock lock(mutex_);
  return warnings_;
}

bool Journal::claim_proposal() {
  const std::scoped_lock lock(mutex_);
  if (proposals_claimed_ >= request_.settings.max_candidates) return false;
  ++proposals_claimed_;
  return true;
}

void Journal::return_proposal() {
  const std::scoped_lock lock(mutex_);
  --proposals_claimed_;
}

}  // namespace warpsmith::agents
