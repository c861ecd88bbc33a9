#include "harness/emulator/observers/unwritten/fork.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "harness/emulator/flow.hpp"

namespace warpsmith::emulator {
namespace {

constexpr std::size_t most_segments = 64;

}  // namespace

std::optional<Fork> Fork::after(const Kernel& kernel, const Segment& branch) {
  Fork fork;
  std::map<std::uint32_t, Edge> ways;  // By rank, which is the order in which lanes would catch up with each other.
  const auto follow = [&](const Edge& edge) { ways.emplace(edge.rank, edge); };
  Segment::for_each_edge(branch, follow);
  while (ways.size() > 1) {
    const Edge first = ways.extract(ways.begin()).mapped();
    if (first.is_backward || !fork.add(kernel, kernel.segments[first.to])) return std::nullopt;
    Segment::for_each_edge(kernel.segments[first.to], follow);
  }
  return fork;
}

bool Fork::add(const Kernel& kernel, const Segment& segment) {
  if (segment.ending != Ending::jump && segment.ending != Ending::branch) return false;
  for (const Instruction& instruction : std::span(kernel.code).subspan(segment.first, segment.last - segment.first)) {
    if (instruction.flow < Flow::floats || instruction.flow == Flow::multiplies) return false;
    for_each_result(kernel, instruction, [&](Operand result) {
      if (result.exists()) results_.push_back(result);
    });
  }
  stretches_.emplace_back(&kernel.code[segment.first], &kernel.code[segment.last]);
  return stretches_.size() <= most_segments;
}

bool Fork::contains(const Instruction& instruction) const {
  return std::ranges::any_of(
      stretches_, [&](const auto& stretch) { return &instruction >= stretch.first && &instruction <= stretch.second; });
}

}  // namespace warpsmith::emulator
