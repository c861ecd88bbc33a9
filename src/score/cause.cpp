#include "src/score/cause.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "harness/base/text.hpp"
#include "harness/compile/tokens.hpp"
#include "harness/measure/waste.hpp"

namespace warpsmith::score {
namespace {

// Those that people know best come first, as they do in a message.
constexpr std::array watched{"global_load_sectors", "global_store_sectors", "shared_bank_conflicts",
                             "thread_instructions", "global_load_requests", "global_atomic_operations",
                             "shared_wavefronts",   "local_requests",       "barriers",
                             "warp_instructions",   "fp32_instructions",    "fp64_instructions",
                             "fp16_instructions",   "special_instructions", "shuffle_instructions",
                             "tensor_instructions", "constant_wavefronts",  "l2_load_sectors",
                             "dram_load_sectors",   "dram_store_sectors",   "global_round_trips"};

/// Roughly what one count takes of a resource of the time model, beside the others that use it.
struct Use {
  std::string_view resource;
  const char* counter;
  double cost = 1;
};

constexpr std::array uses{Use{"DRAM", "dram_load_sectors"},
                          Use{"DRAM", "dram_store_sectors"},
                          Use{"L2", "l2_load_sectors"},
                          Use{"L2", "global_store_sectors"},
                          Use{"L2", "global_atomic_operations", 0.25},
                          Use{"path to L2", "l2_load_sectors"},
                          Use{"path to L2", "global_store_sectors"},
                          Use{"L1 and shared memory", "shared_wavefronts"},
                          Use{"L1 and shared memory", "global_load_sectors", 0.25},
                          Use{"L1 and shared memory", "global_store_sectors", 0.25},
                          Use{"L1 and shared memory", "local_requests"},
                          Use{"L1 and shared memory", "shuffle_instructions"},
                          Use{"constant cache", "constant_wavefronts"},
                          Use{"atomics on one address", "global_atomic_operations"},
                          Use{"instruction issue", "warp_instructions"},
                          Use{"integer", "warp_instructions"},
                          Use{"fp32", "fp32_instructions"},
                          Use{"fp64", "fp64_instructions"},
                          Use{"fp16", "fp16_instructions"},
                          Use{"special functions", "special_instructions"},
                          Use{"tensor cores", "tensor_instructions"},
                          Use{"latency", "warp_instructions"},
                          Use{"latency", "barriers", 5},
                          Use{"latency", "global_round_trips", 100}};

/// A counter that is nearer to what the code says, and is named instead if it grew by this much for each of the
/// other's.
struct Root {
  std::string_view effect;
  const char* counter;
  double least = 0.5;
};

constexpr std::array roots{
    Root{"dram_load_sectors", "global_load_sectors"},   Root{"l2_load_sectors", "global_load_sectors"},
    Root{"dram_store_sectors", "global_store_sectors"}, Root{"shared_wavefronts", "shared_bank_conflicts"},
    Root{"global_round_trips", "global_load_requests"}, Root{"warp_instructions", "thread_instructions", 16}};

CounterShift shift_of(const std::string& name, const NamedValues& before, const NamedValues& after) {
  return {name, value_named(before, name).value_or(0), value_named(after, name).value_or(0)};
}

double growth(const CounterShift& shift) { return shift.after - shift.before; }

/// Each present kernel's saved self. One that was renamed, or got other template arguments, takes the next that is
/// gone.
std::vector<KernelCounts> saved_kernels(const WorkloadScore& saved, const WorkloadScore& now) {
  const auto is_gone = [&](const KernelCounts& old) {
    return std::ranges::count(now.kernels, old.name, &KernelCounts::name) == 0;
  };
  std::vector<KernelCounts> selves;
  auto next_gone = saved.kernels.begin();
  for (const KernelCounts& kernel : now.kernels) {
    auto self = std::ranges::find(saved.kernels, kernel.name, &KernelCounts::name);
    if (self == saved.kernels.end()) {
      self = std::find_if(next_gone, saved.kernels.end(), is_gone);
      next_gone = self == saved.kernels.end() ? self : self + 1;
    }
    selves.push_back(self == saved.kernels.end() ? KernelCounts() : *self);
  }
  return selves;
}

/// For each counter, about how much of the kernel's present time comes of its growth. As in the time model, the busiest
/// resources count for most.
NamedValues shares_explained(const KernelCounts& before, const KernelCounts& after) {
  double all_weights = 0;
  for (const auto& [resource, us] : after.limits_us) all_weights += resource == "launch" ? 0 : us * us * us;
  NamedValues loads;
  for (const Use& use : uses)
    add_to(loads, std::string(use.resource), use.cost * value_named(after.counters, use.counter).value_or(0));
  NamedValues shares;
  for (const Use& use : uses) {
    const double grown = use.cost * growth(shift_of(use.counter, before.counters, after.counters));
    const double weight = std::pow(value_named(after.limits_us, use.resource).value_or(0), 3);
    if (grown > 0 && weight > 0)
      add_to(shares, use.counter, weight / all_weights * grown / value_named(loads, use.resource).value());
  }
  return shares;
}

CounterShift root_of(const std::string& counter, const KernelCounts& before, const KernelCounts& after) {
  CounterShift shift = shift_of(counter, before.counters, after.counters);
  const auto* root = std::ranges::find(roots, counter, &Root::effect);
  if (root == roots.end()) return shift;
  const CounterShift nearer = shift_of(root->counter, before.counters, after.counters);
  return growth(nearer) >= root->least * growth(shift) ? nearer : shift;
}

/// The likeliest to cost time first.
std::vector<CounterShift> launch_shifts(const KernelCounts& before, const KernelCounts& after) {
  std::vector<CounterShift> shifts;
  for (const std::string name :
       {"launches", "spill_bytes", "threads", "blocks", "occupancy", "registers", "shared_bytes"}) {
    const CounterShift shift = shift_of(name, before.launch, after.launch);
    const bool may_go_either_way = name == "threads" || name == "blocks";
    if (name == "occupancy" ? growth(shift) < 0 : growth(shift) > 0 || (may_go_either_way && growth(shift) < 0)) {
      shifts.push_back(shift);
    }
  }
  return shifts;
}

void name_counters(Cause& cause, const KernelCounts& before, const KernelCounts& after) {
  constexpr double least_explained = 0.25;
  constexpr double least_growth = 1.05;
  constexpr std::size_t most_others = 4;
  std::vector<CounterShift> shifts = launch_shifts(before, after);
  if (const NamedValues shares = shares_explained(before, after); !shares.empty()) {
    const auto [counter, share] = std::ranges::max(shares, {}, &NamedValues::value_type::second);
    const bool explains = share >= least_explained * (1 - before.time_us / after.time_us);
    shifts.insert(explains ? shifts.begin() : shifts.end(), root_of(counter, before, after));
  }
  for (const char* name : watched) {
    const CounterShift shift = shift_of(name, before.counters, after.counters);
    if (shift.after > least_growth * shift.before && std::ranges::count(shifts, name, &CounterShift::name) == 0)
      shifts.push_back(shift);
  }
  if (shifts.empty()) return;
  shifts.resize(std::min(shifts.size(), 1 + most_others));
  cause.counter = shifts.front();
  cause.others.assign(shifts.begin() + 1, shifts.end());
}

/// From 0 to 1 by the tokens that two lines share, and more for the same tokens in order or the same counts.
double likeness(const LineCounts& one, const std::vector<Token>& ours, const LineCounts& other,
                const std::vector<Token>& theirs) {
  const double for_counts = one.counters == other.counters ? 1 : 0;
  if (std::ranges::equal(ours, theirs, {}, &Token::text, &Token::text)) return 3 + for_counts;
  std::multiset<std::string_view> left;
  for (const Token& token : ours) left.insert(token.text);
  double shared = 0;
  for (const Token& token : theirs) shared += left.extract(token.text).empty() ? 0 : 2;
  return shared / static_cast<double>(ours.size() + theirs.size()) + for_counts;
}

/// What each present line counted when it was saved; nothing, if it is new. The likest are paired first.
std::vector<NamedValues> saved_line_counters(const std::vector<LineCounts>& saved, const std::vector<LineCounts>& now) {
  constexpr double least_likeness = 0.4;
  struct Pair {
    double likeness;
    std::size_t saved;
    std::size_t now;
  };
  std::vector<Pair> pairs;
  std::vector<std::vector<Token>> tokens;
  tokens.reserve(now.size());
  for (const LineCounts& line : now) tokens.push_back(tokenize(line.line.code));
  for (std::size_t i = 0; i < saved.size(); ++i) {
    const std::vector<Token> own = tokenize(saved[i].line.code);
    for (std::size_t j = 0; j < now.size(); ++j) {
      if (const double like = likeness(saved[i], own, now[j], tokens[j]); like >= least_likeness)
        pairs.push_back({like, i, j});
    }
  }
  std::ranges::stable_sort(pairs, std::greater(), &Pair::likeness);
  std::vector<NamedValues> counters(now.size());
  std::vector<bool> is_taken(saved.size());
  std::vector<bool> is_paired(now.size());
  for (const Pair& pair : pairs) {
    if (is_taken[pair.saved] || is_paired[pair.now]) continue;
    is_taken[pair.saved] = is_paired[pair.now] = true;
    counters[pair.now] = saved[pair.saved].counters;
  }
  return counters;
}

void name_line(Cause& cause, const WorkloadScore& saved, const WorkloadScore& now) {
  // A line that several kernels run is listed under one of them.
  const auto weight = [&](const LineCounts& line) { return line.kernel == cause.kernel ? 1 : 0.1; };
  if (now.lines.empty()) return;
  cause.line = std::ranges::max(now.lines, {}, [&](const LineCounts& line) { return weight(line) * line.share; }).line;
  if (!cause.counter) return;
  const std::vector<NamedValues> before = saved_line_counters(saved.lines, now.lines);
  double most = 0;
  for (std::size_t i = 0; i < now.lines.size(); ++i) {
    const CounterShift shift = shift_of(cause.counter->name, before[i], now.lines[i].counters);
    if (weight(now.lines[i]) * growth(shift) <= most) continue;
    most = weight(now.lines[i]) * growth(shift);
    cause.line = now.lines[i].line;
    cause.on_line = shift;
  }
}

/// What is left for memsets, copies and waits. Nothing, if the kernels' shares are not known.
double transfers_us(const WorkloadScore& workload) {
  double kernels_us = 0;
  for (const KernelCounts& kernel : workload.kernels) kernels_us += kernel.time_us;
  return kernels_us > 0 || workload.kernels.empty()
             ? std::max(std::round(100 * (workload.time_us - kernels_us)) / 100, 0.0)
             : 0;
}

std::string grouped(double count) {
  if (count != std::floor(count)) return fmt::format("{:.3g}", count);
  std::string digits = fmt::format("{:.0f}", count);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

std::string from_to(const CounterShift& shift) {
  if (shift.name == "occupancy") return fmt::format("{:.0f}% → {:.0f}%", 100 * shift.before, 100 * shift.after);
  return fmt::format("{} → {}", grouped(shift.before), grouped(shift.after));
}

}  // namespace

std::span<const char* const> watched_counters() { return watched; }

Cause find_cause(const WorkloadScore& saved, const WorkloadScore& now) {
  const std::vector<KernelCounts> before = saved_kernels(saved, now);
  const auto lost_us = [&](std::size_t i) { return now.kernels[i].time_us - before[i].time_us; };
  std::size_t worst = 0;
  for (std::size_t i = 0; i < before.size(); ++i) worst = lost_us(i) > lost_us(worst) ? i : worst;
  const CounterShift transfers{"transfers_us", transfers_us(saved), transfers_us(now)};
  if (before.empty() || growth(transfers) > std::max(lost_us(worst), 0.0)) return {.counter = transfers};

  const KernelCounts& kernel = now.kernels[worst];
  Cause cause{.kernel = kernel.name};
  if (!kernel.limits_us.empty())
    cause.bottleneck = std::ranges::max(kernel.limits_us, {}, &NamedValues::value_type::second).first;
  name_counters(cause, before[worst], kernel);
  name_line(cause, saved, now);
  return cause;
}

std::string describe(const Cause& cause) {
  if (cause.kernel.empty())
    return "Memsets, copies and waits take longer: transfers_us " + from_to(cause.counter.value()) + ".";
  std::string text =
      fmt::format("In the kernel {}, {}", cause.kernel,
                  cause.counter ? cause.counter->name + " " + from_to(*cause.counter) : "no counter moved");
  if (cause.on_line) {
    text += fmt::format(", most of all on line {} ({})", cause.line.number, from_to(*cause.on_line));
  } else if (cause.line.number > 0) {
    text += fmt::format("; its costliest line is {}", cause.line.number);
  }
  text += cause.bottleneck.empty() ? "." : fmt::format(". It is limited by {}.", cause.bottleneck);
  std::vector<std::string> others;
  others.reserve(cause.others.size());
  for (const CounterShift& shift : cause.others) others.push_back(shift.name + " " + from_to(shift));
  return others.empty() ? text : fmt::format("{}\nAlso {}.", text, join(others, "; "));
}

}  // namespace warpsmith::score
