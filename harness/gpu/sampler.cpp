#include "harness/gpu/sampler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <random>
#include <thread>

#include "harness/gpu/cupti.hpp"
#include "harness/gpu/timer.hpp"

namespace warpsmith::gpu {
namespace {

constexpr std::chrono::milliseconds cooling_pause{20};

void append(std::vector<Measured>& results, const std::vector<double>& round) {
  for (std::size_t plan = 0; plan < round.size(); ++plan) results[plan].samples_us.push_back(round[plan]);
}

int rounds_in(const std::vector<Measured>& results) { return static_cast<int>(results.front().samples_us.size()); }

}  // namespace

bool is_steady(const std::vector<double>& samples_us, const SamplingRule& rule) {
  // For normal noise, the median's standard error is this many median absolute deviations over the root of the count.
  constexpr double error_per_deviation = 1.858;
  constexpr double finest_us = 0.02;  // No timer resolves less.
  const Measured measured{samples_us};
  const double error = error_per_deviation * measured.spread_us() / std::sqrt(static_cast<double>(samples_us.size()));
  return error <= std::max(rule.relative_error * measured.median_us(), finest_us);
}

/// One request. Rounds are numbered on through the warm-up and a change of timer, so none repeats its inputs.
class Sampler::Session {
 public:
  Session(Sampler& sampler, const TimingRequest& request) : sampler_(sampler), request_(request), rule_(request.rule) {
    for (const Timed& timed : request.plans) {
      std::visit([&](const auto* plan) { replays_.emplace_back(sampler.card_, *plan); }, timed);
    }
  }

  [[nodiscard]] bool has_library() const { return std::ranges::any_of(replays_, &Replay::is_opaque); }
  [[nodiscard]] bool has_overlaps() const { return std::ranges::any_of(replays_, &Replay::has_overlaps); }

  [[nodiscard]] std::vector<Measured> measure(Timer& timer) {
    warm_up(timer);
    const Clock::time_point deadline = deadline_after(rule_.time_cap);
    std::vector<Measured> all(replays_.size(), Measured{.timer = timer.name()});
    std::vector<Measured> kept = all;
    const auto is_owed_rounds = [&] {
      return rounds_in(kept) < rule_.fewest_rounds && rounds_in(all) < 2 * rule_.fewest_rounds;
    };
    while (!is_enough(kept) && (is_owed_rounds() || Clock::now() < deadline)) {
      const std::vector<double> round = run_round(&timer);
      append(all, round);
      if (sampler_.card_.is_throttled()) {
        // It counts only if too few are kept, and then so do all of those.
        if (rounds_in(kept) == 0) offer_witness(rounds_in(all));
        std::this_thread::sleep_for(cooling_pause);
      } else {
        append(kept, round);
        offer_witness(rounds_in(kept));
      }
    }
    if (rounds_in(kept) >= rule_.fewest_rounds) return kept;
    sampler_.card_.warn(
        "the GPU was throttled for heat or power in most rounds, so its times are long and were kept all the same; "
        "let it cool, and see `nvidia-smi -q -d PERFORMANCE`");
    return all;
  }

 private:
  /// The last round replaces the witness with a chance of one in `rounds`, which leaves each as likely as any other.
  void offer_witness(int rounds) {
    if (request_.witness && chance_() % rounds == 0) request_.witness(rounds_begun_ - 1);
  }

  void warm_up(Timer& timer) {
    const Clock::time_point deadline = deadline_after(rule_.warm_up);
    run_round(nullptr);
    do {
      run_round(&timer);
    } while (Clock::now() < deadline);
  }

  [[nodiscard]] bool is_enough(const std::vector<Measured>& results) const {
    const int rounds = rounds_in(results);
    if (rounds < rule_.fewest_rounds) return false;
    return rounds >= rule_.most_rounds ||
           (rounds >= rule_.usual_rounds &&
            std::ranges::all_of(results, [&](const Measured& plan) { return is_steady(plan.samples_us, rule_); }));
  }

  /// Without a timer, and so without the gate, for the first launches.
  std::vector<double> run_round(Timer* timer) {
    const int round = rounds_begun_++;
    std::vector<double> times;
    for (std::size_t plan = 0; plan < replays_.size(); ++plan) {
      Replay& replay = replays_[plan];
      if (request_.prepare) request_.prepare(plan, round);
      if (request_.cold_cache) sampler_.flusher_.flush();
      if (timer != nullptr) {
        times.push_back(timer->time_us(replay));
      } else {
        replay.enqueue();
        replay.finish();
      }
      sampler_.memory_.check_guards(replay.suspect());
    }
    return times;
  }

  Sampler& sampler_;
  const TimingRequest& request_;
  const SamplingRule& rule_;
  std::deque<Replay> replays_;
  int rounds_begun_ = 0;
  std::random_device chance_;
};

std::vector<Measured> Sampler::time(const TimingRequest& request) {
  if (request.plans.empty()) return {};
  card_.warn_if_shared();
  Session session(*this, request);
  // A library that waits for the card jams the gate, which says nothing about the next request.
  if (std::exchange(has_timed_library_, session.has_library())) gate_.forget_jams();
  if (trusts_cupti_) {
    try {
      return session.measure(*make_activity_timer(card_, gate_, session.has_overlaps()));
    } catch (const CuptiFailure& failure) {
      // Every sample so far is thrown away, so that no result mixes two timers.
      trusts_cupti_ = false;
      card_.warn(fmt::format("times come from CUDA events, which add a few µs to each: {}", failure.what()));
    }
  }
  return session.measure(*make_event_timer(card_, gate_));
}

}  // namespace warpsmith::gpu
