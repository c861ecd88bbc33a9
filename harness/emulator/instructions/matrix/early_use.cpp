#include <algorithm>
#include <span>
#include <utility>

#include "harness/emulator/flow.hpp"
#include "harness/emulator/instructions/matrix/arithmetic.hpp"
#include "harness/emulator/instructions/matrix/warpgroup.hpp"
#include "harness/emulator/run/addresses.hpp"
#include "harness/emulator/run/findings.hpp"

// The compiler does not know that a wgmma runs on. It copies the results, keeps them in local memory, and moves
// arithmetic on them from after a wait to the end of the basic block before. ptxas puts all that right, so none of it
// is a use. Such copies and arithmetic hand on the number of the operation that they need.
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

/// The first register is about to get a value that is made from the second.
template <bool has_other_sources>
void note_source(Warp& warp, const Instruction& instruction, Mask /*lanes*/) {
  const auto [to, from] = std::bit_cast<Pair>(instruction.immediate);
  std::vector<uint32_t>& producers = producers_of(warp, {to, from});
  producers[to] = std::max(has_other_sources ? producers[to] : 0, producers[from]);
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
        is_watched_(register_count),
        varies_(register_count) {}

  void insert() {
    for (const Instruction& instruction : code_) {
      if (instruction.is_copy && !instruction.in[0].is_register()) continue;
      for_each_result(kernel_, instruction, [&](Operand result) {
        if (result.is_register()) varies_[result.offset] = true;
      });
    }
    while (watch_more()) {
    }
    kernel_.code.resize(start_);
    for (Segment& segment : segments_) {
      const auto first = static_cast<uint32_t>(kernel_.code.size());
      for (uint32_t at = segment.first; at <= segment.last; ++at) add(code_[at - start_], segment);
      segment.first = first;
      segment.last = static_cast<uint32_t>(kernel_.code.size() - 1);
    }
  }

 private:
  [[nodiscard]] bool is_watched(Operand operand) const { return operand.is_register() && is_watched_[operand.offset]; }

  [[nodiscard]] bool hands_on(const Instruction& instruction, const Segment& segment) const {
    if (instruction.is_copy) return is_watched(instruction.in[0]);
    const bool may_have_moved = instruction.flow >= Flow::floats && instruction.flow <= Flow::numbers &&
                                (segment.ending == Ending::jump || segment.ending == Ending::branch);
    const auto is_foreign = [&](Operand source) {
      return source.is_register() && varies_[source.offset] && !is_watched(source);
    };
    return may_have_moved && std::ranges::none_of(instruction.in, is_foreign) &&
           std::ranges::any_of(instruction.in, [&](Operand source) { return is_watched(source); });
  }

  /// The results of wgmma, and all that they are handed on to. False once there are no more.
  bool watch_more() {
    bool has_grown = false;
    for (const Segment& segment : segments_) {
      for (const Instruction& instruction :
           std::span(code_).subspan(segment.first - start_, segment.last - segment.first)) {
        if (!is_warpgroup_product(instruction) && !hands_on(instruction, segment)) continue;
        for_each_result(kernel_, instruction, [&](Operand result) {
          if (!result.is_register() || is_watched(result)) return;
          is_watched_[result.offset] = true;
          has_grown = true;
        });
      }
    }
    return has_grown;
  }

  void add_note(Handler handler, Pair pair, int line) {
    kernel_.code.push_back({.run = handler, .line = line, .immediate = std::bit_cast<std::uint64_t>(pair)});
  }

  void add(const Instruction& instruction, const Segment& segment) {
    if (hands_on(instruction, segment)) {
      for (const Operand result : instruction.out) add_sources(instruction, result);
    } else {
      if (instruction.locate != locator_for(Space::local, Width::wide, kernel_.uses_avx2)) add_checks(instruction);
      add_results(instruction);
    }
    kernel_.code.push_back(instruction);
  }

  void add_sources(const Instruction& instruction, Operand result) {
    if (!result.is_register()) return;
    bool has_others = std::ranges::find(instruction.in, result) != instruction.in.end();
    for (const Operand source : instruction.in) {
      if (!is_watched(source)) continue;
      add_note(std::exchange(has_others, true) ? note_source<true> : note_source<false>, {result.offset, source.offset},
               instruction.line);
    }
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
  std::vector<bool> varies_;  ///< False for a register that only ever holds a constant.
};

}  // namespace

void guard_matrix_results(Kernel& kernel, const Function& function, std::size_t register_count) {
  const auto code = std::span(kernel.code).subspan(kernel.segments[function.first_segment].first);
  if (std::ranges::any_of(code, is_warpgroup_product)) Guard(kernel, function, register_count).insert();
}

}  // namespace warpsmith::emulator
