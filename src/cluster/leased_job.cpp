#include "src/cluster/leased_job.hpp"

#include <nlohmann/json.hpp>
#include <thread>

#include "harness/base/pause.hpp"
#include "src/cluster/payload.hpp"

namespace warpsmith::cluster {
namespace {

using AnswerStatus = Connection::Answer::Status;

/// After this a job is left to be sent again.
Seconds longest_outage() { return 10 * lease_time(); }

}  // namespace

LeasedJob::LeasedJob(Connection& connection, const Presence& worker, Lease& lease)
    : connection_(connection),
      worker_(worker),
      lease_(lease),
      message_(lease.message()),
      job_(JobName::in(message_.subject)) {}

Connection::Answer LeasedJob::report(News news, const std::string& detail) const {
  const Json said{{"job", job_.number},   {"attempt", attempt_}, {"worker", worker_.id},
                  {"name", worker_.name}, {"news", news},        {"detail", detail}};
  return connection_.request(subject_of_client(job_.client), encode(said), 2 * beat_time());
}

bool LeasedJob::claim() {
  const Connection::Answer heard = report(News::holding);
  if (heard.bytes == order::go_on) return true;
  // A client that is only out of reach sends its job again.
  if (heard.status == AnswerStatus::nobody_listens || heard.bytes == order::drop_it) {
    lease_.finish();
    return false;
  }
  // The client may yet read the claim, and would then count us as dead.
  if (heard.status == AnswerStatus::late) static_cast<void>(report(News::released));
  lease_.give_back(beat_time());
  return false;
}

void LeasedJob::keep_lease(const std::stop_token& done) {
  Clock::time_point last_reached = Clock::now();
  while (pause(beat_time(), done)) {
    lease_.renew();
    const Connection::Answer heard = report(News::holding);
    if (heard.status != AnswerStatus::nobody_listens) last_reached = Clock::now();
    last_order_ = Clock::now() - last_reached > lease_time() ? order::drop_it : heard.bytes;
    if (last_order_.empty() || last_order_ == order::go_on) continue;
    cancel_.request_stop();
    return;
  }
}

/// A payload is not lost just because the server is away.
std::optional<JobRunner::Reply> LeasedJob::answer(JobRunner& runner) const {
  const Clock::time_point deadline = deadline_after(longest_outage());
  do {
    const int reconnections = connection_.reconnections();
    try {
      return runner.answer(message_.bytes, cancel_.get_token());
    } catch (const Outage&) {
      if (connection_.is_up() && connection_.reconnections() == reconnections) throw;
    }
  } while (Clock::now() < deadline && pause(beat_time() / 2, cancel_.get_token()));
  return std::nullopt;
}

/// A result is worth waiting out an outage for.
bool LeasedJob::deliver(std::string reply) const {
  Payload payload(connection_, std::move(reply));
  const Clock::time_point deadline = deadline_after(longest_outage());
  do {
    try {
      payload.deposit();
    } catch (const Outage&) {
      continue;
    }
    const Connection::Answer heard = report(News::result, encode(payload.label()));
    if (heard.bytes == order::go_on) payload.hand_over();
    if (heard.status == AnswerStatus::given) return true;
  } while (Clock::now() < deadline && pause(beat_time() / 2, cancel_.get_token()));
  return false;
}

LeasedJob::Ending LeasedJob::work(JobRunner& runner, const std::stop_token& leaving) {
  if (!claim()) return Ending::unwanted;
  const std::stop_callback on_leaving(leaving, [&] { cancel_.request_stop(); });
  // A scheduler signals all of our processes at once, and one that died of that says nothing of the job.
  const auto goes_on = [&] { return pause(beat_time() / 4, cancel_.get_token()); };
  try {
    const std::jthread keeper([&](const std::stop_token& done) { keep_lease(done); });
    std::optional<JobRunner::Reply> reply = answer(runner);
    if (reply && (!reply->was_cut_short || goes_on()) && deliver(std::move(reply->bytes))) summary_ = reply->summary;
  } catch (const Outage& outage) {
    lease_.finish();
    static_cast<void>(report(News::lost, outage.what()));
    return Ending::unwanted;
  } catch (const std::exception& error) {
    if (!goes_on()) return give_up(leaving);
    summary_ = error.what();
    static_cast<void>(report(News::failed, summary_));
    lease_.give_back({});
    return Ending::failed;
  }
  if (summary_.empty()) return give_up(leaving);
  lease_.finish();
  return Ending::answered;
}

LeasedJob::Ending LeasedJob::give_up(const std::stop_token& leaving) {
  if (last_order_ == order::drop_it) {
    lease_.finish();
  } else if (last_order_ != order::leave_it) {
    static_cast<void>(report(News::released));
    lease_.give_back(leaving.stop_requested() ? Seconds() : beat_time());
  }
  return Ending::unwanted;
}

}  // namespace warpsmith::cluster
