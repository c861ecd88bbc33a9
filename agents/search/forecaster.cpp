#include "agents/search/forecaster.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "agents/tuner/tuner.hpp"
#include "harness/base/hash.hpp"
#include "harness/measure/time_model.hpp"

namespace warpsmith::agents {
namespace {

constexpr std::size_t fewest_families_compared = 4;  // Tunings of one file share the model's error.
constexpr std::size_t most_files_compared = 64;
constexpr int fewest_pairs_ordered = 3;
constexpr double least_share_in_order = 0.8;
constexpr double least_margin = 1.5;  // A file that is a little slower may still be a step towards a faster one.
constexpr int checked_one_in = 4;

bool is_a_time(std::optional<double> time) { return time && std::isfinite(*time); }

}  // namespace

std::optional<double> Forecaster::modelled_time(const std::string& source, const std::stop_token& stop) {
  if (!is_available()) return std::nullopt;
  const std::string key = content_hash({source});
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = times_.find(key); known != times_.end()) return known->second;
  }
  Job job = search_job(ledger_.request(), source);
  job.sample_only = true;
  const std::optional<Evaluation> evaluation = ledger_.request().twin->evaluate(job, stop);
  if (!evaluation) return std::nullopt;
  std::optional<double> time;
  const Verdict verdict = evaluation->verdict();
  if (verdict == Verdict::compile_error || verdict == Verdict::launch_error) time = HUGE_VAL;
  if (verdict == Verdict::correct && !evaluation->workloads.empty()) time = overall_time_us(*evaluation);
  const std::scoped_lock lock(mutex_);
  return times_[key] = time;
}

void Forecaster::note(const Version& version, std::optional<double> modelled_us) {
  if (!version.speedup() || !is_a_time(modelled_us)) return;
  const std::scoped_lock lock(mutex_);
  record_[version.number] = {*modelled_us, version.speedup()->ratio, version.family};
  if (record_.size() > most_files_compared) record_.erase(record_.begin());
}

bool Forecaster::orders_well() const {
  int pairs = 0;
  int in_order = 0;
  for (const auto& [number, fast] : record_) {
    for (const auto& [other, slow] : record_) {
      if (slow.modelled_us < least_modelled_gain * fast.modelled_us) continue;
      ++pairs;
      in_order += static_cast<int>(fast.measured_speedup > slow.measured_speedup);
    }
  }
  return pairs >= fewest_pairs_ordered && in_order >= least_share_in_order * pairs;
}

std::optional<double> Forecaster::margin() const {
  const std::scoped_lock lock(mutex_);
  std::set<int> families;
  std::set<double> biases;
  for (const auto& [number, file] : record_) {
    families.insert(file.family);
    biases.insert(file.modelled_us * file.measured_speedup);
  }
  if (families.size() < fewest_families_compared || !orders_well()) return std::nullopt;
  // The largest factor by which a modelled ratio has missed the measured one. The next miss may well be worse.
  const double worst_miss = *biases.rbegin() / *biases.begin();
  return std::max(least_margin, least_modelled_gain * std::pow(worst_miss, 1.5));
}

std::optional<std::string> Forecaster::reason_to_skip(std::optional<double> modelled_us, const std::stop_token& stop) {
  const Version best = ledger_.fastest(1, 1).at(0);
  const std::optional<double> to_beat = modelled_time(best.source, stop);
  note(best, to_beat);
  const std::optional<double> needed = margin();
  // A file that does not build is judged, since its writer needs the finding.
  if (!is_a_time(modelled_us) || !is_a_time(to_beat) || !needed) return std::nullopt;
  const double slowdown = *modelled_us / *to_beat;
  if (slowdown <= *needed || found_slow_++ % checked_one_in == 0) return std::nullopt;
  return fmt::format("not run on the GPU: {:.1f}× slower than #{} (modelled), where the model's error explains {:.1f}×",
                     slowdown, best.number, *needed);
}

std::optional<Version> Forecaster::judge(const Version& version, const std::stop_token& stop) {
  const bool is_replay = ledger_.request().recording != nullptr;
  if (is_replay || !is_available()) return ledger_.judge(version, stop);
  const std::optional<double> modelled_us = modelled_time(version.source, stop);
  if (const auto reason = reason_to_skip(modelled_us, stop)) return ledger_.screen_out(version.number, *reason);
  std::optional<Version> judged = ledger_.judge(version, stop);
  if (judged) note(*judged, modelled_us);
  return judged;
}

}  // namespace warpsmith::agents
