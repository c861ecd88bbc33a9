#include <algorithm>
#include <limits>
#include <map>
#include <queue>
#include <utility>

#include "harness/base/finding.hpp"
#include "harness/emulator/decode/passes.hpp"

namespace warpsmith::emulator {
namespace {

constexpr std::uint32_t unassigned = std::numeric_limits<std::uint32_t>::max();

[[noreturn]] void refuse_registers() {
  throw Rejection(Verdict::unsupported, "the kernel keeps too many values alive at once for the emulator; unroll less");
}

/// The stretch of code outside which a register is dead.
struct Life {
  std::uint32_t first = unassigned;
  std::uint32_t last = 0;
  std::vector<std::uint32_t> written_in;     ///< Segments, in order.
  std::vector<std::uint32_t> read_first_in;  ///< Segments that read it before they write it.
  bool is_live_at_entry = false;

  void cover(std::uint32_t position) {
    first = std::min(first, position);
    last = std::max(last, position);
  }
};

std::vector<Life> find_uses(const Kernel& kernel, const Function& function, std::size_t register_count) {
  std::vector<Life> lives(register_count);
  for (std::uint32_t segment = function.first_segment; segment < function.end_segment; ++segment) {
    for (std::uint32_t at = kernel.segments[segment].first; at <= kernel.segments[segment].last; ++at) {
      for_each_source(kernel, kernel.code[at], [&](Operand source) {
        if (!source.is_register()) return;
        Life& life = lives[source.offset];
        life.cover(at);
        if (life.written_in.empty() || life.written_in.back() != segment) life.read_first_in.push_back(segment);
      });
      for_each_result(kernel, kernel.code[at], [&](Operand result) {
        if (!result.is_register()) return;
        lives[result.offset].cover(at);
        lives[result.offset].written_in.push_back(segment);
      });
    }
  }
  return lives;
}

/// Follows each read back along all paths to the writes that can feed it.
void extend_lives(const Kernel& kernel, const Function& function, std::vector<Life>& lives) {
  const std::uint32_t base = function.first_segment;
  std::vector<std::vector<std::uint32_t>> predecessors(function.end_segment - base);
  for (std::uint32_t segment = base; segment < function.end_segment; ++segment) {
    Segment::for_each_edge(kernel.segments[segment],
                           [&](const Edge& edge) { predecessors[edge.to - base].push_back(segment); });
  }
  constexpr std::uint64_t most_steps = 200'000'000;
  std::uint64_t steps = 0;
  std::vector<const Life*> visited_for(predecessors.size());
  for (Life& life : lives) {
    std::vector<std::uint32_t>& pending = life.read_first_in;
    while (!pending.empty()) {
      const std::uint32_t segment = pending.back();
      pending.pop_back();
      if (visited_for[segment - base] == &life) continue;
      visited_for[segment - base] = &life;
      if (++steps > most_steps) refuse_registers();
      life.cover(kernel.segments[segment].first);
      life.is_live_at_entry |= segment == base;
      for (const std::uint32_t before : predecessors[segment - base]) {
        life.cover(kernel.segments[before].last);
        if (!std::ranges::binary_search(life.written_in, before)) pending.push_back(before);
      }
    }
  }
}

/// Linear scan over the registers of one width, from `offset` on. Returns the offset after them.
/// Widths never share a row: a write in one lane would reach into another.
std::size_t place_width(Width width, std::size_t offset, const std::vector<Width>& registers,
                        const std::vector<Life>& lives, std::vector<Operand>& places) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> starts;
  for (std::uint32_t number = 0; number < registers.size(); ++number) {
    if (registers[number] == width && lives[number].first != unassigned)
      starts.emplace_back(lives[number].first, number);
  }
  std::ranges::sort(starts);
  using Tenancy = std::pair<std::uint32_t, std::size_t>;  // Until when, and where.
  std::priority_queue<Tenancy, std::vector<Tenancy>, std::greater<>> taken;
  std::vector<std::size_t> free;
  for (const auto& [start, number] : starts) {
    for (; !taken.empty() && taken.top().first < start; taken.pop()) free.push_back(taken.top().second);
    if (free.empty()) {
      free.push_back(offset);
      offset += storage_bytes(width);
    }
    places[number] = make_operand(Bank::registers, width, free.back());
    taken.emplace(lives[number].last, free.back());
    free.pop_back();
  }
  return offset;
}

}  // namespace

void find_kept_spreads(Kernel& kernel, const Function& function) {
  constexpr std::size_t most_remembered = 64;
  for (const Segment& segment : segments_of(kernel, function)) {
    std::map<std::uint16_t, Operand> measured_for;
    for (Instruction& instruction : std::span(kernel.code).subspan(segment.first, segment.last - segment.first)) {
      if (measured_for.size() > most_remembered) measured_for.clear();
      if (instruction.bytes > 0) {
        instruction.keeps_spread =
            std::exchange(measured_for[instruction.spread], instruction.in[0]) == instruction.in[0];
      }
      for_each_result(kernel, instruction, [&](Operand result) {
        if (result.exists()) std::erase_if(measured_for, [&](const auto& entry) { return entry.second == result; });
      });
    }
  }
}

void place_registers(Kernel& kernel, Function& function, const std::vector<Width>& registers) {
  std::vector<Life> lives = find_uses(kernel, function, registers.size());
  extend_lives(kernel, function, lives);
  std::vector<Operand> places(registers.size());
  std::size_t bytes = 0;
  for (const Width width : {Width::wide, Width::word, Width::predicate}) {
    bytes = place_width(width, bytes, registers, lives, places);
  }
  if (bytes / warp_size > largest_stack) refuse_registers();
  function.register_rows = static_cast<std::uint32_t>(bytes / sizeof(Row) + 1);

  for (std::size_t number = 0; number < lives.size(); ++number) {
    if (lives[number].is_live_at_entry) function.unset_registers.push_back(places[number]);
  }
  const auto place = [&](Operand& operand) {
    if (operand.is_register()) operand = places[operand.offset];
  };
  for (Instruction& instruction : code_of(kernel, function)) {
    for_each_source(kernel, instruction, place);
    for_each_result(kernel, instruction, place);
  }
}

}  // namespace warpsmith::emulator
