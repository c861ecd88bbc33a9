#include "src/cluster/shift.hpp"

#include <nlohmann/json.hpp>
#include <thread>

#include "harness/base/pause.hpp"
#include "src/cluster/parcel.hpp"

namespace warpsmith::cluster {
namespace {

using AnswerStatus = Connection::Answer::Status;

/// After this a job is left to be sent again.
Seconds longest_outage() { return 10 * lease_time(); }

}  // namespace

Shift::Shift(Connection& connection, const Presence& worker, Lease& lease)
    : connection_(connection),
      worker_(worker),
      lease_(lease),
      message_(lease.message()),
      job_(JobName::in(message_.subject)) {}

Connection::Answer Shift::report(News news, const std::string& detail) const {
  const Json said{{"job", job_.number},   {"attempt", attempt_}, {"worker", worker_.id},
                  {"name", worker_.name}, {"news", news},        {"detail", detail}};
  return connection_.request(subject_of_client(job_.client), encode(said), 2 * beat_time());
}

bool Shift::claim() {
  const Connection::Answer heard = report(News::holding);
  if (heard.bytes == order::go_on) return true;
  // A client that is only out of reach sends its job again.
  if (heard.status == AnswerStatus::nobody_listens || heard.bytes == order::drop_it) {
    lease_.finish();
    return false;
  }
  // The client may yet read the claim, and would then mourn us.
  if (heard.status == AnswerStatus::late) static_cast<void>(report(News::released));
  lease_.give_back(beat_time());
  return false;
}

void Shift::keep_lease(const std::stop_token& done) {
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

/// A parcel is not lost just because the server is away.
std::optional<Workbench::Reply> Shift::answer(Workbench& bench) const {
  const Clock::time_point deadline = deadline_after(longest_outage());
  do {
    const int reconnections = connection_.reconnections();
    try {
      return bench.answer(message_.bytes, cancel_.get_token());
    } catch (const Outage&) {
      if (connection_.is_up() && connection_.reconnections() == reconnections) throw;
    }
  } while (Clock::now() < deadline && pause(beat_time() / 2, cancel_.get_token()));
  return std::nullopt;
}

/// A result is worth waiting out an outage for.
bool Shift::deliver(std::string reply) const {
  Parcel parcel(connection_, std::move(reply));
  const Clock::time_point deadline = deadline_after(longest_outage());
  do {
    try {
      parcel.deposit();
    } catch (const Outage&) {
      continue;
    }
    const Connection::Answer heard = report(News::result, encode(parcel.label()));
    if (heard.bytes == order::go_on) parcel.hand_over();
    if (heard.status == AnswerStatus::given) return true;
  } while (Clock::now() < deadline && pause(beat_time() / 2, cancel_.get_token()));
  return false;
}

Shift::Ending Shift::work(Workbench& bench, const std::stop_token& leaving) {
  if (!claim()) return Ending::unwanted;
  const std::stop_callback on_leaving(leaving, [&] { cancel_.request_stop(); });
  // A scheduler signals all of our processes at once, and one that died of that says nothing of the job.
  const auto goes_on = [&] { return pause(beat_time() / 4, cancel_.get_token()); };
  try {
    const std::jthread keeper([&](const std::stop_token& done) { keep_lease(done); });
    std::optional<Workbench::Reply> reply = answer(bench);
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

Shift::Ending Shift::give_up(const std::stop_token& leaving) {
  if (last_order_ == order::drop_it) {
    lease_.finish();
  } else if (last_order_ != order::leave_it) {
    static_cast<void>(report(News::released));
    lease_.give_back(leaving.stop_requested() ? Seconds() : beat_time());
  }
  return Ending::unwanted;
}

}  // namespace warpsmith::cluster
