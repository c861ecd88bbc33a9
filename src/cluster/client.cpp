#include "src/cluster/client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>
#include <sstream>

#include "harness/base/pause.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::cluster {
namespace {

/// By then the fault lies with the job or the server, not with one machine.
constexpr std::size_t most_failures = 3;
constexpr std::size_t most_losses = 5;

/// By whole words, so that "a10" does not find an A100.
bool is_named_by(const std::string& kind, const std::string& wanted) {
  std::istringstream words(as_token(wanted));
  for (std::string word; std::getline(words, word, '-');) {
    if (!contains("-" + as_token(kind) + "-", "-" + word + "-")) return false;
  }
  return true;
}

std::vector<std::string> gpus_named(const std::vector<Presence>& workers, const std::string& wanted) {
  std::set<std::string> kinds;
  for (const Presence& worker : workers) {
    if (worker.kind == emulator_kind) continue;
    if (as_token(worker.kind) == as_token(wanted)) return {worker.kind};
    if (is_named_by(worker.kind, wanted)) kinds.insert(worker.kind);
  }
  return {kinds.begin(), kinds.end()};
}

std::string joined_values(const std::map<std::string, std::string>& texts, std::string_view separator) {
  const auto values = std::views::values(texts);
  return join({values.begin(), values.end()}, separator);
}

}  // namespace

struct Client::Link {
  explicit Link(Client& client)
      : connection(connect(client.options_.urls, "warpsmith client")),
        reports(connection->subscribe(subject_of_client(client.id_))),
        roster(*connection, client.options_.warn),
        listener([&client, this](const std::stop_token& stop) { client.listen(*this, stop); }) {}

  std::unique_ptr<Connection> connection;
  std::unique_ptr<Subscription> reports;
  Roster roster;
  std::jthread listener;
};

/// One job, from its sending to its end. The client's mutex guards `state`.
class Client::PendingJob {
 public:
  PendingJob(Client& client, const std::string& kind, std::string job, Payload& task)
      : client_(client), connection_(client.connection()), kind_(kind), job_(connection_, std::move(job)), task_(task) {
    const std::scoped_lock lock(client_.mutex_);
    name_ = {client_.id_, std::to_string(++client_.jobs_sent_)};
    client_.pending_[name_.number] = this;
    has_queue_ = client_.kinds_served_.contains(kind_);
  }
  PendingJob(const PendingJob&) = delete;
  PendingJob& operator=(const PendingJob&) = delete;
  ~PendingJob() {
    const std::scoped_lock lock(client_.mutex_);
    client_.pending_.erase(name_.number);
  }

  std::optional<std::string> run(const std::stop_token& stop) {
    if (!stop.stop_requested()) send();
    for (JobState known = await_news({}, stop); !stop.stop_requested(); known = await_news(known, stop)) {
      if (known.result) {
        if (std::optional<std::string> reply = collect(*known.result)) return reply;
      }
      give_up_if_hopeless(known);
      const bool was_lost = std::exchange(losses_seen_, known.losses.size()) < known.losses.size();
      if (!known.is_held() && (was_lost || Clock::now() >= next_sending_)) send();
    }
    return std::nullopt;
  }

  JobState state;
  std::condition_variable_any changed;

 private:
  JobState await_news(const JobState& known, const std::stop_token& stop) {
    std::unique_lock lock(client_.mutex_);
    changed.wait_for(lock, stop, beat_time(), [&] {
      return state.result || state.is_set_aside() || state.failures.size() > known.failures.size() ||
             state.losses.size() > known.losses.size();
    });
    if (state.result) return state;
    const int reconnections = connection_.reconnections();
    if (!connection_.is_up() || std::exchange(reconnections_, reconnections) != reconnections) {
      state.excuse_silence(Clock::now());
      // The server may have lost the job, or a worker dropped it while we were out of reach.
      next_sending_ = Clock::now();
      has_queue_ = false;
    }
    state.check_holder(Clock::now());
    return state;
  }

  void send() {
    try {
      if (!has_queue_) connection_.create(queue_of(kind_));
      task_.deposit();
      job_.deposit();
      connection_.append_unless_held(name_.subject(kind_), encode(job_.label()));
      next_sending_ = deadline_after(2 * lease_time());
      has_queue_ = true;
      failing_since_.reset();
      const std::scoped_lock lock(client_.mutex_);
      client_.kinds_served_.insert(kind_);
    } catch (const Outage& outage) {
      has_queue_ = false;
      if (!failing_since_) failing_since_ = Clock::now();
      if (Clock::now() - *failing_since_ > client_.options_.patience) {
        throw EnvironmentError(fmt::format("{}\nhelp: see to the server, or raise --nats-wait", outage.what()));
      }
      client_.warn_once(fmt::format("{}; trying again", outage.what()));
    }
  }

  /// Empty if it is lost, and the job must be done again.
  std::optional<std::string> collect(const std::string& result) {
    try {
      const Json label = decode(result);
      std::string reply = Payload::open(connection_, label);
      Payload::discard(connection_, label);
      return reply;
    } catch (const Outage& outage) {
      const std::scoped_lock lock(client_.mutex_);
      state.result.reset();
      state.losses.emplace_back(outage.what());
      return std::nullopt;
    }
  }

  void give_up_if_hopeless(const JobState& known) {
    if (known.is_set_aside()) {
      throw SetAside(fmt::format("it was set aside, since {} workers died while they held it: {}", known.deaths.size(),
                                 joined_values(known.deaths, ", ")));
    }
    if (known.losses.size() >= most_losses) {
      throw EnvironmentError(known.losses.back() + "\nhelp: check the server's disk, and the limits of OBJ_warpsmith");
    }
    if (known.is_held() && connection_.is_up()) {
      last_served_ = Clock::now();
      return;
    }
    const std::vector<Presence> workers = client_.roster().workers(kind_);
    const auto has_failed = [&](const Presence& worker) { return known.failures.contains(worker.id); };
    if (known.failures.size() >= most_failures || (!workers.empty() && std::ranges::all_of(workers, has_failed))) {
      throw EnvironmentError("no worker could do the job\n" + joined_values(known.failures, "\n"));
    }
    if (!workers.empty()) last_served_ = Clock::now();
    if (workers.empty() && !failing_since_) client_.check_wait_for_workers(kind_, kind_, last_served_);
  }

  Client& client_;
  Connection& connection_;
  const std::string& kind_;
  Payload job_;
  Payload& task_;
  JobName name_;
  bool has_queue_ = false;
  int reconnections_ = connection_.reconnections();
  std::size_t losses_seen_ = 0;
  Clock::time_point next_sending_;
  Clock::time_point last_served_ = Clock::now();
  std::optional<Clock::time_point> failing_since_;
};

Client::Client(ClientOptions options) : options_(std::move(options)) {}

Client::~Client() = default;

Client::Link& Client::link() {
  const std::scoped_lock lock(link_mutex_);
  if (!link_) {
    link_ = std::make_unique<Link>(*this);
    options_.tell(fmt::format("{} has {}", urls_without_secrets(options_.urls), describe(link_->roster.workers())));
  }
  return *link_;
}

Connection& Client::connection() { return *link().connection; }
const Roster& Client::roster() { return link().roster; }

void Client::listen(Link& open, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const std::optional<Message> message = open.reports->next(beat_time(), stop);
    if (message) open.connection->publish({.subject = message->reply_to, .bytes = answer(message->bytes)});
  }
}

std::string Client::answer(const std::string& report) {
  try {
    const Json said = decode(report);
    const Attempt attempt{said.at("attempt"), said.at("worker"), said.at("name")};
    const News news = said.at("news");
    std::string detail = said.at("detail");
    if (news == News::failed) warn_once(fmt::format("the worker {} cannot do a job: {}", attempt.worker_name, detail));
    const std::scoped_lock lock(mutex_);
    const auto pending = pending_.find(said.at("job"));
    if (pending == pending_.end()) return order::drop_it;
    JobState& state = pending->second->state;
    const std::string& given = state.hear(attempt, news, std::move(detail), Clock::now());
    if (news != News::holding || state.is_set_aside()) pending->second->changed.notify_one();
    return given;
  } catch (const Json::exception&) {
    return order::leave_it;
  }
}

std::optional<std::string> Client::run(const std::string& kind, std::string job, Payload& task,
                                       const std::stop_token& stop) {
  return PendingJob(*this, kind, std::move(job), task).run(stop);
}

std::optional<std::string> Client::kind_named(const std::string& wanted, bool or_emulator) {
  for (const auto since = Clock::now();;
       check_wait_for_workers("", wanted.empty() ? (or_emulator ? "any device" : "a GPU") : wanted, since)) {
    const std::vector<Presence> workers = roster().workers();
    const std::vector<std::string> kinds = gpus_named(workers, wanted);
    {
      const std::scoped_lock lock(mutex_);
      if (kinds.size() == 1) kinds_chosen_.try_emplace(wanted, kinds[0]);
      if (kinds_chosen_.contains(wanted)) return kinds_chosen_[wanted];
    }
    if (kinds.size() > 1) {
      throw InputError(
          fmt::format("the workers have several kinds of GPU, whose times cannot be ranked together: {}\n"
                      "help: choose one, as in --device gpu:{}",
                      join(kinds, ", "), as_token(kinds[0])));
    }
    if (or_emulator && !workers.empty()) return emulator_kind;
    if (!pause(beat_time() / 4, options_.interrupt)) return std::nullopt;
  }
}

std::vector<Presence> Client::await_workers(const std::string& kind) {
  for (const auto since = Clock::now();; check_wait_for_workers(kind, kind, since)) {
    std::vector<Presence> workers = roster().workers(kind);
    if (!workers.empty() || !pause(beat_time() / 4, options_.interrupt)) return workers;
  }
}

void Client::check_wait_for_workers(const std::string& kind, const std::string& wanted, Clock::time_point since) {
  const Seconds waited = Clock::now() - since;
  if (waited < std::min(2 * beat_time(), options_.patience)) return;
  const std::vector<Presence> strangers = roster().strangers(kind);
  if (!strangers.empty() && roster().workers(kind).empty()) throw EnvironmentError(describe_stranger(strangers[0]));
  const std::string absence =
      fmt::format("a worker for {}; {} {}", wanted, urls_without_secrets(options_.urls),
                  connection().is_up() ? "has " + describe(roster().workers()) : "does not answer");
  if (waited > options_.patience) {
    throw EnvironmentError(fmt::format(
        "gave up waiting for {}\nhelp: start `warpsmith worker --nats URL` where that device is, or raise --nats-wait",
        absence));
  }
  const std::scoped_lock lock(mutex_);
  if (Clock::now() < next_reminder_) return;
  next_reminder_ = deadline_after(std::chrono::minutes(5));
  options_.tell("waiting for " + absence);
}

void Client::warn_once(const std::string& warning) {
  constexpr std::size_t most_warnings = 100;
  const std::scoped_lock lock(mutex_);
  if (warnings_.size() < most_warnings && warnings_.insert(warning).second) options_.warn(warning);
}

}  // namespace warpsmith::cluster
