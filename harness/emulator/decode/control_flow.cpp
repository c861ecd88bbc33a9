#include <algorithm>
#include <limits>
#include <map>

#include "harness/base/finding.hpp"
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
  constexpr std::size_t most_entries = std::size_t{1} << 23;
  std::size_t entries = 0;
  Graph keys(predecessors.size());
  for (std::uint32_t header = 0; header < keys.size(); ++header) {
    keys[header].push_back(header);
    std::vector<std::uint32_t> pending = predecessors[header];
    while (!pending.empty()) {
      const std::uint32_t node = pending.back();
      pending.pop_back();
      if (node <= header || (!keys[node].empty() && keys[node].back() == header)) continue;
      if (++entries > most_entries)
        throw Rejection(Verdict::unsupported, "the kernel's loops are nested too deeply for the emulator");
      keys[node].push_back(header);
      pending.insert(pending.end(), predecessors[node].begin(), predecessors[node].end());
    }
  }
  return keys;
}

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

}  // namespace warpsmith::emulator
