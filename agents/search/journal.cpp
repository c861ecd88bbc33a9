#include "agents/search/journal.hpp"

#include <algorithm>

#include "harness/base/text.hpp"

namespace warpsmith::agents {
namespace {

RunRecord run_record(const SearchRequest& request, const DeviceName& device) {
  std::vector<std::string> models;
  models.reserve(request.models.size());
  for (const llm::Seat& seat : request.models) {
    models.push_back(seat.role.empty() ? seat.name : seat.name + " as " + seat.role);
  }
  TaskRequest task = request.task_request;
  task.file = request.task.file;
  return {.id = request.resumed,
          .command = request.command,
          .task_name = request.task.name,
          .task = task,
          .task_definition = request.task.definition,
          .contract = describe(request.task),
          .source_file = request.task.baseline.path,
          .seed = request.seed,
          .model = models.empty() ? "none" : join(models, ", "),
          .settings = to_toml(request.settings),
          .device = device,
          .setup = request.setup};
}

}  // namespace

Journal::Journal(const SearchRequest& request, const DeviceName& device)
    : request_(request),
      listener_(request.listener != nullptr ? *request.listener : silence_),
      run_(request.resumed.empty() ? request.knowledge.start_run(run_record(request, device)) : request.resumed),
      claim_(request.knowledge.claim_run(run_)) {
  if (!request.resumed.empty()) {
    const RunTime time = request.knowledge.run(run_).time;
    earlier_seconds_ = time.used_seconds;
    baseline_seconds_ = time.baseline_seconds;
    progress_.cost_usd = request.knowledge.call_totals(run_).cost_usd;
    request.knowledge.reopen_run(run_record(request, device));
  }
  listener_.opened(run_);
}

void Journal::set_baseline_time(Seconds time) {
  baseline_seconds_ = time.count();
  store_with_time([] {});
}

void Journal::store_with_time(const std::function<void()>& writes) {
  request_.knowledge.transaction([&] {
    writes();
    request_.knowledge.save_time(run_, {time_used().count(), baseline_seconds_});
  });
}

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
  if (std::ranges::count(warnings_, message) > 0) return;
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

void Journal::count_paid_proposals(int count) {
  const std::scoped_lock lock(mutex_);
  proposals_claimed_ += count;
}

void Journal::return_proposal() {
  const std::scoped_lock lock(mutex_);
  --proposals_claimed_;
}

}  // namespace warpsmith::agents
