#include "harness/measure/waste.hpp"

#include <algorithm>
#include <array>

namespace warpsmith {
namespace {

struct WasteWords {
  const char* kind;
  const char* title;
  const char* remedy;
};

/// In the order of Waste.
constexpr std::array<WasteWords, 15> waste_words{{
    {"uncoalesced", "uncoalesced", "let neighbouring lanes take neighbouring addresses, or go through a shared tile"},
    {"bank_conflicts", "bank conflicts", "pad the shared array's rows, or swizzle its columns"},
    {"divergence", "divergence", "give a warp's lanes the same path and the same amount of work"},
    {"spills", "spills", "keep fewer values alive, or allow more registers by __launch_bounds__"},
    {"local_memory", "local memory", "index the array by constants, as unrolling does, or put it in shared memory"},
    {"fp64", "fp64", "unless the precision is needed, write 0.5f for 0.5 and expf for exp"},
    {"atomic_contention", "atomic contention", "combine within a warp or block first, and use fewer blocks"},
    {"atomic_contention", "atomic contention", "combine within the warp first, or keep several copies"},
    {"narrow_accesses", "narrow accesses", "give each thread 16 bytes at a time, as with float4"},
    {"little_reuse", "little reuse", "compute a tile of 4×4 or more a thread from registers, fed from shared memory"},
    {"barriers", "barriers", "reduce within warps by shuffles, or do more between barriers"},
    {"low_occupancy", "low occupancy", "make room for twice as many warps"},
    {"small_grid", "small grid", "split the work over more blocks"},
    {"launch_overhead", "launch overhead", "fuse the kernels"},
    {"transfers", "transfers", "fold them into a kernel, and keep the host out of the call"},
}};
static_assert(waste_words.size() == static_cast<std::size_t>(Waste::transfers) + 1);

constexpr std::size_t most_other_lines = 7;
constexpr double least_part_of_heaviest = 0.1;

const WasteWords& words_for(Waste waste) { return waste_words.at(static_cast<std::size_t>(waste)); }

}  // namespace

Hotspot hotspot_of(Waste waste, const std::string& detail) {
  const WasteWords& words = words_for(waste);
  return {.message = words.title + (": " + detail), .kind = words.kind, .remedy = words.remedy};
}

bool is_of_kind(const Hotspot& spot, Waste waste) { return spot.kind == words_for(waste).kind; }

void place_on_lines(Hotspot& spot, const std::map<int, double>& weights) {
  std::vector<std::pair<int, double>> lines(weights.upper_bound(0), weights.end());
  if (lines.empty()) return;
  std::ranges::stable_sort(lines, std::greater(), &std::pair<int, double>::second);
  spot.line = lines[0].first;
  spot.other_lines.clear();
  for (std::size_t i = 1; i < std::min(lines.size(), most_other_lines + 1); ++i) {
    if (lines[i].second >= least_part_of_heaviest * lines[0].second) spot.other_lines.push_back(lines[i].first);
  }
}

void rank_hotspots(std::vector<Hotspot>& hotspots, double most_gain) {
  std::ranges::stable_sort(hotspots, std::greater(), &Hotspot::gain);
  for (Hotspot& spot : hotspots) spot.gain = std::max(std::min(spot.gain, most_gain), 1.0);
}

void add_to(NamedValues& totals, const std::string& name, double value) {
  const auto found = std::ranges::find(totals, name, &NamedValues::value_type::first);
  (found != totals.end() ? *found : totals.emplace_back(name, 0)).second += value;
}

}  // namespace warpsmith
