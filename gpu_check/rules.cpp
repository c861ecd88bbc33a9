#include "gpu_check/rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "harness/base/text.hpp"
#include "harness/measure/timing.hpp"

namespace warpsmith::gpu_check {
namespace {

constexpr double counter_tolerance = 0.05;
constexpr double model_factor = 2;
constexpr double self_tolerance = 0.01;
constexpr double ncu_tolerance = 0.03;
constexpr double shortest_for_ncu_us = 20;
constexpr double seconds_per_evaluation = 2;

Outcome outcome(Status status, std::string detail, const Json& figures) {
  return {status, std::move(detail), json_text(figures)};
}

/// JSON holds an infinity or a NaN as null.
double number(const Json& object, const char* key) {
  return object.at(key).is_number() ? object[key].get<double>() : std::nan("");
}

std::string text(const Json& object, const char* key) { return object.at(key); }

std::vector<double> column(const Json& rows, const char* key) {
  std::vector<double> values;
  for (const Json& row : rows) values.push_back(number(row, key));
  return values;
}

/// The test driver's clock follows no model, and it runs kernels at the emulator's pace.
Outcome on_hardware_only(bool holds, const std::string& detail, const Json& figures) {
  return figures.value("hardware", true) ? outcome(ok_if(holds), detail, figures)
                                         : outcome(Status::skipped, "needs hardware; " + detail, figures);
}

std::string expected_verdict(const Subject& subject) {
  if (subject.kind != Subject::Kind::guilty) return "correct";
  const std::map<std::string, std::string> by_tool{
      {"memcheck", "memory_error"}, {"racecheck", "race"}, {"synccheck", "sync_error"}};
  return by_tool.at(subject.tool);
}

/// The median time of the `index`th of a kernel's `per_call` launches.
double ncu_time(const LaunchTimes& times, const std::string& symbol, std::size_t index, std::size_t per_call) {
  const auto found = times.find(symbol);
  if (found == times.end() || found->second.size() % per_call != 0) {
    throw std::runtime_error("ncu did not time every launch of " + symbol);
  }
  std::vector<double> own;
  for (std::size_t i = index; i < found->second.size(); i += per_call) own.push_back(found->second[i]);
  return median(own);
}

}  // namespace

Outcome judge_card(const Json& card) {
  const bool is_measured =
      std::ranges::all_of(std::array{"dram_gb_per_s", "l2_gb_per_s", "fp32_tflops", "fp64_tflops", "launch_us"},
                          [&](const char* ceiling) { return number(card, ceiling) > 0; });
  std::string detail =
      fmt::format("{}, {}: {:.4g} GB/s; {:.3g} fp32, {:.3g} fp64 and {:.3g} tensor TFLOP/s", text(card, "name"),
                  text(card, "architecture"), number(card, "dram_gb_per_s"), number(card, "fp32_tflops"),
                  number(card, "fp64_tflops"), number(card, "tensor_fp16_tflops"));
  for (const Json& warning : card.at("warnings")) detail += "; " + warning.get<std::string>();
  return outcome(ok_if(is_measured), detail, card);
}

Outcome judge_outputs(const Json& outputs) {
  bool identical = true;
  for (const Json& tensor : outputs.at("tensors")) {
    if (const std::size_t differing = tensor.at("differing"); differing > 0) {
      return outcome(Status::failed,
                     fmt::format("{} elements differ: {}", differing, tensor.at("examples").at(0).get<std::string>()),
                     outputs);
    }
    identical = identical && tensor.at("identical").get<bool>();
  }
  return outcome(Status::ok, identical ? "the same bits" : "the same but for rounding", outputs);
}

Outcome judge_counters(const Json& counters, const std::string& subject) {
  const Json& emulator = counters.at("emulator");
  const Json& card = counters.at("card");
  if (card.is_null()) return outcome(Status::skipped, join(counters.at("warnings"), "; "), counters);
  std::vector<std::string> held{"global_load_requests", "global_load_sectors", "global_store_requests",
                                "global_store_sectors"};
  if (emulator.contains(subject)) held.push_back(subject);
  std::vector<std::string> faults;
  bool equal = true;
  for (const std::string& name : held) {
    const double ours = emulator.at(name);
    const double theirs = card.value(name, std::nan(""));
    equal = equal && ours == theirs;
    if (std::abs(ours - theirs) <= counter_tolerance * theirs) continue;
    faults.push_back(fmt::format("{} {:.0f} emulated, {:.0f} on the card", name, ours, theirs));
  }
  if (!faults.empty()) return outcome(Status::failed, join(faults, "; "), counters);
  return outcome(Status::ok, equal ? "equal" : fmt::format("within {:.0f}%", 100 * counter_tolerance), counters);
}

Outcome judge_model(const Json& model) {
  const double ratio = number(model, "modelled_us") / number(model, "measured_us");
  return on_hardware_only(ratio <= model_factor && ratio >= 1 / model_factor,
                          fmt::format("{:.2f}: {:.1f} µs modelled, {:.1f} µs measured, at {}", ratio,
                                      number(model, "modelled_us"), number(model, "measured_us"), text(model, "shape")),
                          model);
}

Outcome judge_verdict(const Subject& subject, const Json& verified) {
  std::string detail = text(verified, "verdict");
  if (detail == expected_verdict(subject)) return outcome(Status::ok, detail, verified);
  detail += ", and should be " + expected_verdict(subject);
  if (verified.contains("finding")) detail += ": " + text(verified["finding"], "message");
  return outcome(Status::failed, detail, verified);
}

Outcome judge_sanitizer(const Subject& subject, const Json& verified,
                        const std::map<std::string, std::string>& faults) {
  const Json figures{{"verdict", verified.at("verdict")}, {"faults", faults}};
  const std::string theirs =
      faults.empty() ? "compute-sanitizer finds nothing" : faults.begin()->first + ": " + faults.begin()->second;
  const std::string ours = text(verified, "verdict");
  const bool agree = ours == expected_verdict(subject) && faults.empty() == (ours == "correct");
  return outcome(ok_if(agree), fmt::format("we say {}; {}", ours, theirs), figures);
}

Outcome judge_self(const Json& evaluations) {
  const Json& runs = evaluations.at("runs");
  const auto ties = std::ranges::count_if(runs, [](const Json& run) {
    return number(run, "low") <= 1 && number(run, "high") >= 1 && std::abs(number(run, "ratio") - 1) <= self_tolerance;
  });
  const Json& last = runs.back();
  return outcome(ok_if(2 * ties > std::ssize(runs)),
                 fmt::format("a tie in {} of {} timings, the last {:.4f} ({:.4f} to {:.4f})", ties, runs.size(),
                             number(last, "ratio"), number(last, "low"), number(last, "high")),
                 evaluations);
}

Outcome judge_pace(const Json& evaluations) {
  const Json& runs = evaluations.at("runs");
  const std::vector<double> seconds = column(runs, "seconds");
  const double usual = median({seconds.begin() + 1, seconds.end()});
  const double kernel_us = median(column(runs, "measured_us"));
  const double target = seconds_per_evaluation * std::max(kernel_us / 1e3, 1.0);
  return on_hardware_only(usual < target,
                          fmt::format("{:.2f} s an evaluation (target {:.1f}, the first {:.1f}) of a {:.0f} µs call",
                                      usual, target, seconds.front(), kernel_us),
                          evaluations);
}

Outcome judge_ncu(const Json& kernels, const LaunchTimes& alike, const LaunchTimes& flushed) {
  Json figures = kernels;
  std::map<std::string, std::size_t> per_call;
  std::map<std::string, std::size_t> seen;
  for (const Json& launch : kernels.at("launches")) ++per_call[text(launch, "symbol")];
  double worst = -1;
  std::string detail = fmt::format("no kernel takes over {:.0f} µs", shortest_for_ncu_us);
  for (Json& launch : figures["launches"]) {
    const std::string symbol = text(launch, "symbol");
    const std::size_t index = seen[symbol]++;
    const double ours = number(launch, "measured_us");
    const double theirs = ncu_time(alike, symbol, index, per_call[symbol]);
    const double theirs_flushed = ncu_time(flushed, symbol, index, per_call[symbol]);
    launch["ncu_us"] = theirs;
    launch["ncu_own_flush_us"] = theirs_flushed;
    const double gap = ours / theirs - 1;
    if (std::max(ours, theirs) <= shortest_for_ncu_us || std::abs(gap) <= worst) continue;
    worst = std::abs(gap);
    detail = fmt::format("{:+.1f}%: {:.1f} µs by {}, {:.1f} by ncu ({:.1f} with its own cache flush)", 100 * gap, ours,
                         text(launch, "timer"), theirs, theirs_flushed);
  }
  return outcome(worst < 0 ? Status::skipped : ok_if(worst <= ncu_tolerance), detail, figures);
}

Outcome judge_optimize(const Json& optimized) {
  if (optimized.contains("finding")) {
    return outcome(Status::failed, "the baseline was rejected: " + text(optimized["finding"], "message"), optimized);
  }
  const int tried = optimized.at("tunings");
  if (tried == 0) {
    return outcome(Status::skipped, "no candidate was tried; stopped by " + text(optimized, "stopped_by"), optimized);
  }
  if (text(optimized, "basis") != "measured") return outcome(Status::failed, "its times were not measured", optimized);
  if (!std::filesystem::is_regular_file(text(optimized, "output"))) {
    return outcome(Status::failed, "it wrote no file", optimized);
  }
  const double speedup = number(optimized, "speedup");
  const bool lacks_finish = speedup > 1 && !optimized.value("had_finish", false);
  return outcome(ok_if(speedup >= 1),
                 fmt::format("{:.2f}× measured{}, of {} tried; stopped by {}", speedup,
                             lacks_finish ? " (no time for Finish)" : "", tried, text(optimized, "stopped_by")),
                 optimized);
}

}  // namespace warpsmith::gpu_check
