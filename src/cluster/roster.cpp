#include "src/cluster/roster.hpp"

#include <fmt/core.h>

#include "harness/base/text.hpp"

namespace warpsmith::cluster {

Roster::Roster(Connection& connection, Notify warn)
    : warn_(std::move(warn)),
      announcements_(connection.subscribe(presence_subject)),
      listener_([this](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          const std::optional<Message> message = announcements_->next(beat_time(), stop);
          if (const auto worker = message ? Presence::in(message->bytes) : std::nullopt) note(*worker);
        }
      }) {
  connection.publish({.subject = roll_call_subject, .bytes = own_version()});
  std::this_thread::sleep_for(beat_time() / 5);
}

void Roster::note(const Presence& worker) {
  const std::scoped_lock lock(mutex_);
  if (!seen_.contains(worker.id)) {
    const auto is_gone = [oldest = deadline_after(-2 * lease_time())](const auto& entry) {
      return entry.second.last < oldest;
    };
    std::erase_if(seen_, is_gone);
  }
  seen_[worker.id] = {worker, Clock::now()};
  if (worker.version != own_version()) {
    if (warned_of_.insert(worker.version).second) warn_(describe_stranger(worker));
    return;
  }
  const std::string& usual = first_toolkits_.try_emplace(worker.kind, worker.nvrtc).first->second;
  if (worker.nvrtc != usual && warned_of_.insert(worker.kind + worker.nvrtc).second) {
    warn_(
        fmt::format("the worker {} builds with NVRTC {} and another with {}, so one file may rank differently on each",
                    worker.name, worker.nvrtc, usual));
  }
}

std::vector<Presence> Roster::present(const std::string& kind, bool of_our_version) const {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point oldest = deadline_after(-2 * lease_time());
  std::vector<Presence> found;
  for (const auto& [id, seen] : seen_) {
    const auto& [worker, last] = seen;
    const bool is_wanted = (kind.empty() || worker.kind == kind) && (worker.version == own_version()) == of_our_version;
    if (is_wanted && worker.slots > 0 && last >= oldest) found.push_back(worker);
  }
  return found;
}

std::vector<Presence> Roster::workers(const std::string& kind) const { return present(kind, true); }
std::vector<Presence> Roster::strangers(const std::string& kind) const { return present(kind, false); }

int slots_of(const std::vector<Presence>& workers) {
  int slots = 0;
  for (const Presence& worker : workers) slots += worker.slots;
  return slots;
}

std::string describe(const std::vector<Presence>& workers) {
  std::map<std::string, std::pair<int, int>> kinds;
  for (const Presence& worker : workers) {
    ++kinds[worker.kind].first;
    kinds[worker.kind].second += worker.slots;
  }
  const auto counted = [](int count, const char* noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
  };
  std::vector<std::string> parts;
  parts.reserve(kinds.size());
  for (const auto& [kind, counts] : kinds) {
    parts.push_back(
        fmt::format("{} of {} ({})", counted(counts.first, "worker"), kind, counted(counts.second, "slot")));
  }
  return parts.empty() ? "no workers" : join(parts, ", ");
}

std::string describe_stranger(const Presence& worker) {
  return fmt::format(
      "the worker {} is warpsmith {} and this is {}, so it gets no jobs\nhelp: run one version everywhere", worker.name,
      worker.version, own_version());
}

}  // namespace warpsmith::cluster
