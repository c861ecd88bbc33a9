#include <algorithm>
#include <span>
#include <utility>

#include "harness/emulator/flow.hpp"
#include "harness/emulator/instructions/matrix/arithmetic.hpp"
#include "harness/emulator/instructions/matrix/warpgroup.hpp"
#include "harness/emulator/run/warp.hpp"

// Compilers copy the results of a running wgmma from register to register, and ptxas removes those copies. So a copy
// is no use of a result: it hands on the number of the operation that produces it.
namespace warpsmith::emulator {
namespace {

using std::uint32_t;

/// Two registers' numbers, as Instruction::immediate.
struct Pair {
  uint32_t first = 0;
  uint32_t second = 0;
};

/// Long enough for both registers.
std::vector<uint32_t>& producers_of(Warp& warp, Pair pair) {
  std::vector<uint32_t>& producers = matrix_queue(warp).producers;
  producers.resize(std::max<std::size_t>(producers.size(), std::max(pair.first, pair.second) + 1));
  return producers;
}

/// The registers from the first to the second are about to get results of the newest operation, or ordinary ones.
template <bool is_running>
void note_results(Warp& warp, const Instruction& instruction, Mask /*lanes*/) {
  const auto range = std::bit_cast<Pair>(instruction.immediate);
  std::vector<uint32_t>& producers = producers_of(warp, range);
  std::fill_n(&producers[range.first], range.second + 1 - range.first, is_running ? matrix_queue(warp).issued : 0);
}

void note_copy(Warp& warp, const Instruction& instruction, Mask /*lanes*/) {
  const auto [to, from] = std::bit_cast<Pair>(instruction.immediate);
  std::vector<uint32_t>& producers = producers_of(warp, {to, from});
  producers[to] = producers[from];
}

void check_use(Warp& warp, const Instruction& instruction, Mask lanes) {
  const auto used = std::bit_cast<Pair>(instruction.immediate);
  const uint32_t producer = producers_of(warp, used)[used.first];
  const MatrixQueue& queue = matrix_queue(warp);
  if (producer <= queue.finished) return;
  const bool is_committed = !queue.running_groups.empty() && producer <= queue.running_groups.back();
  report(warp, instruction, first_lane(lanes), Verdict::race, "the accumulators of wgmma",
         std::string("uses the result of a wgmma that may still be running: ") +
             (is_committed ? "no wgmma.wait_group has covered its group yet"
                           : "it needs a wgmma.commit_group, and then a wgmma.wait_group"));
}

bool is_warpgroup_product(const Instruction& instruction) {
  return instruction.flow == Flow::multiplies && Product::unpacked(instruction.immediate).unit == Unit::warpgroup;
}

class Guard {
 public:
  Guard(Kernel& kernel, const Function& function, std::size_t register_count)
      : kernel_(kernel),
        segments_(std::span(kernel.segments).subspan(function.first_segment)),
        start_(segments_.front().first),
        code_(kernel.code.begin() + start_, kernel.code.end()),
        is_watched_(register_count) {}

  void insert() {
    find_watched();
    kernel_.code.resize(start_);
    for (Segment& segment : segments_) {
      const auto first = static_cast<uint32_t>(kernel_.code.size());
      for (uint32_t at = segment.first; at <= segment.last; ++at) add(code_[at - start_]);
      segment.first = first;
      segment.last = static_cast<uint32_t>(kernel_.code.size() - 1);
    }
  }

 private:
  [[nodiscard]] bool is_watched(Operand operand) const { return operand.is_register() && is_watched_[operand.offset]; }

  /// The results of wgmma, and all that they are copied to.
  void find_watched() {
    for (bool has_grown = true; std::exchange(has_grown, false);) {
      for (const Instruction& instruction : code_) {
        if (!is_warpgroup_product(instruction) && !(instruction.is_copy && is_watched(instruction.in[0]))) continue;
        for_each_result(kernel_, instruction, [&](Operand result) {
          if (!result.is_register() || is_watched(result)) return;
          is_watched_[result.offset] = true;
          has_grown = true;
        });
      }
    }
  }

  void add_note(Handler handler, Pair pair, int line) {
    kernel_.code.push_back({.run = handler, .line = line, .immediate = std::bit_cast<std::uint64_t>(pair)});
  }

  void add(const Instruction& instruction) {
    if (instruction.is_copy && is_watched(instruction.in[0])) {
      add_note(note_copy, {instruction.out[0].offset, instruction.in[0].offset}, instruction.line);
    } else {
      add_checks(instruction);
      add_results(instruction);
    }
    kernel_.code.push_back(instruction);
  }

  void add_checks(const Instruction& instruction) {
    const auto check = [&](Operand source) {
      if (is_watched(source)) add_note(check_use, {source.offset, source.offset}, instruction.line);
    };
    if (!is_warpgroup_product(instruction)) return for_each_source(kernel_, instruction, check);
    // The next wgmma may add to sums that are still running.
    const OperandList& operands = kernel_.operand_lists[instruction.more];
    std::ranges::for_each(std::span(operands.in).first(operands.in.size() - operands.out.size()), check);
  }

  void add_results(const Instruction& instruction) {
    std::vector<Pair> ranges;
    for_each_result(kernel_, instruction, [&](Operand result) {
      if (!is_watched(result)) return;
      if (ranges.empty() || ranges.back().second + 1 != result.offset) ranges.push_back({result.offset});
      ranges.back().second = result.offset;
    });
    const Handler note = is_warpgroup_product(instruction) ? note_results<true> : note_results<false>;
    for (const Pair range : ranges) add_note(note, range, instruction.line);
  }

  Kernel& kernel_;
  std::span<Segment> segments_;
  uint32_t start_;
  std::vector<Instruction> code_;
  std::vector<bool> is_watched_;
};

}  // namespace

void guard_matrix_results(Kernel& kernel, const Function& function, std::size_t register_count) {
  const auto code = std::span(kernel.code).subspan(kernel.segments[function.first_segment].first);
  if (std::ranges::any_of(code, is_warpgroup_product)) Guard(kernel, function, register_count).insert();
}

}  // namespace warpsmith::emulator
