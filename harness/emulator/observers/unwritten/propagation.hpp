#pragma once

#include "harness/emulator/observers/unwritten/register_taints.hpp"

namespace warpsmith::emulator {

/// Runs pure instructions, and passes the taints of their sources on to their results.
///
/// A result's bit is tainted if it changes when the instruction is run again with other values in the tainted bits.
/// So masks, selects, packing and the rows of a matrix need no rules, and neither does an instruction that is added
/// later. A rule for each opcode was rejected: every one that is too coarse is a false alarm.
class Propagator {
 public:
  void run(Warp& warp, const Instruction& instruction, Mask lanes, RegisterTaints& taints);

  /// The same for a shuffle, which also taints what it reads from a lane that does not take part.
  static void shuffle(Warp& warp, const Instruction& instruction, Mask lanes, RegisterTaints& taints,
                      const std::function<Origin()>& blame_absent_lane);

 private:
  struct Source {
    Operand operand;
    const RegisterTaint* taint = nullptr;
    RegisterImage value;
  };
  struct Result {
    Operand operand;
    RegisterImage value;
    RegisterImage changed;
  };

  [[nodiscard]] Mask find_origins(const Kernel& kernel, const Instruction& instruction, Mask lanes,
                                  const RegisterTaints& taints);
  void probe(Warp& warp, const Instruction& instruction, Mask lanes, const RegisterTaints& taints);
  void substitute(const Warp& warp, std::array<std::uint32_t, 2> patterns);
  void equate(const Warp& warp, const Instruction& instruction);
  void note_changes(Warp& warp, const Instruction& instruction, Mask lanes);

  PerLane<Origin> origins_;
  std::vector<Source> sources_;
  std::vector<Result> results_;
};

void clear_results(const Warp& warp, const Instruction& instruction, Mask lanes, RegisterTaints& taints);

}  // namespace warpsmith::emulator
