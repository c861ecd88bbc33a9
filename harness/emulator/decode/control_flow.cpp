#include <algorithm>
#include <limits>
#include <map>

#include "harness/emulator/decode/passes.hpp"

namespace warpsmith::emulator {
namespace {

constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

/// A function's segments, numbered from 0.
using Graph = std::vector<std::vector<std::uint32_t>>;

/// The nodes that the first one reaches, each before its successors, backward edges aside.
std::vector<std::uint32_t> reverse_postorder(Graph successors) {
  std::vector<std::uint32_t> order;
  std::vector<bool> seen(successors.size());
  std::vector<std::uint32_t> path{0};
  seen[0] = true;
  while (!path.empty()) {
    std::vector<std::uint32_t>& left = successors[path.back()];
    if (left.empty()) {
      order.push_back(path.back());
      path.pop_back();
      continue;
    }
    const std::uint32_t next = left.back();
    left.pop_back();
    if (!seen[next]) path.push_back(next);
    seen[next] = true;
  }
  std::ranges::reverse(order);
  return order;
}

/// For each position, those of the headers of the loops around it, outermost first, and then its own.
Graph nesting_keys(const Graph& predecessors) {
  Graph keys(predecessors.size());
  for (std::uint32_t header = 0; header < keys.size(); ++header) {
    keys[header].push_back(header);
    std::vector<std::uint32_t> pending = predecessors[header];
    while (!pending.empty()) {
      const std::uint32_t node = pending.back();
      pending.pop_back();
      if (node <= header || (!keys[node].empty() && keys[node].back() == header)) continue;
      keys[node].push_back(header);
      pending.insert(pending.end(), predecessors[node].begin(), predecessors[node].end());
    }
  }
  return keys;
}

/// When a register's value is ready, from the start of a basic block.
struct Ready {
  std::uint32_t round_trips = 0;
  std::uint32_t cycles = 0;

  void wait_for(const Ready& other) {
    round_trips = std::max(round_trips, other.round_trips);
    cycles = std::max(cycles, other.cycles);
  }
};

}  // namespace

void rank_edges(Kernel& kernel, const Function& function) {
  const std::uint32_t base = function.first_segment;
  Graph successors(function.end_segment - base);
  for (std::uint32_t node = 0; node < successors.size(); ++node) {
    Segment::for_each_edge(kernel.segments[base + node],
                           [&](Edge& edge) { successors[node].push_back(edge.to - base); });
    std::ranges::sort(successors[node]);
  }
  const std::vector<std::uint32_t> order = reverse_postorder(successors);
  std::vector<std::uint32_t> positions(successors.size(), none);
  for (std::uint32_t position = 0; position < order.size(); ++position) positions[order[position]] = position;
  Graph predecessors(order.size());
  for (const std::uint32_t node : order) {
    for (const std::uint32_t next : successors[node]) predecessors[positions[next]].push_back(positions[node]);
  }

  const Graph keys = nesting_keys(predecessors);
  std::map<std::vector<std::uint32_t>, std::vector<Edge*>> edges_by_key;
  for (const std::uint32_t node : order) {
    Segment::for_each_edge(kernel.segments[base + node], [&](Edge& edge) {
      std::vector<std::uint32_t> key = keys[positions[edge.to - base]];
      edge.is_backward = positions[edge.to - base] <= positions[node];
      if (edge.is_backward) key.push_back(none);
      edges_by_key[key].push_back(&edge);
    });
  }
  std::uint32_t rank = 0;
  for (const auto& [key, edges] : edges_by_key) {
    ++rank;
    for (Edge* edge : edges) edge->rank = rank;
  }
}

void find_critical_paths(const Kernel& kernel, std::span<Charge> charges, std::size_t register_count) {
  std::vector<Ready> registers(register_count);
  std::vector<std::uint32_t> written;
  Ready longest;
  Ready last_store;
  for (Charge& charge : charges) {
    if (charge.starts_basic_block) {
      for (const std::uint32_t number : written) registers[number] = {};
      written.clear();
      longest = last_store = {};
    }
    const auto code = std::span(kernel.code).subspan(charge.first, charge.end - charge.first);
    Ready ready = charge.cost.follows_stores ? last_store : Ready{};
    for (const Instruction& instruction : code) {
      for_each_source(kernel, instruction, [&](Operand source) {
        if (source.is_register()) ready.wait_for(registers[source.offset]);
      });
    }
    if (charge.cost.stores_global) last_store.wait_for(ready);
    ready = {ready.round_trips + (charge.cost.waits_for_global ? 1 : 0), ready.cycles + charge.cost.latency};
    for (const Instruction& instruction : code) {
      for_each_result(kernel, instruction, [&](Operand result) {
        if (!result.is_register()) return;
        registers[result.offset] = ready;
        written.push_back(result.offset);
      });
    }
    const Ready before = longest;
    longest.wait_for(ready);
    charge.round_trips = longest.round_trips - before.round_trips;
    charge.cycles = longest.cycles - before.cycles;
  }
}

}  // namespace warpsmith::emulator
