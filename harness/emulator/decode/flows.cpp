#include <algorithm>

#include "harness/emulator/decode/decoder.hpp"
#include "harness/emulator/decode/passes.hpp"
#include "harness/emulator/flow.hpp"

namespace warpsmith::emulator {
namespace {

bool has_float_type(const ptx::Statement& statement) {
  return std::ranges::any_of(statement.modifiers, [](std::string_view modifier) {
    return modifier.starts_with("f16") || modifier.starts_with("bf16") || modifier.starts_with("e4m3") ||
           modifier.starts_with("e5m2") || ptx::is_one_of(modifier, {"f32", "f64", "tf32"});
  });
}

Flow flow_of_atomic(const ptx::Statement& statement) {
  return has(statement, "exch")  ? Flow::exchanges
         : has(statement, "and") ? Flow::clears_bits
         : has(statement, "or")  ? Flow::sets_bits
                                 : Flow::combines;
}

/// `bits` is right for any pure function. The others are faster, or surer of a dependence that is hard to provoke.
Flow flow_of_function(const ptx::Statement& statement, Nature nature) {
  if (nature == Nature::shuffle) return Flow::shuffles;
  if (nature == Nature::shift) return Flow::shifts;
  if (nature == Nature::arithmetic && has_one_of(statement, {"f32", "f64"})) return Flow::floats;
  const bool makes_numbers = nature == Nature::arithmetic || nature == Nature::conversion;
  return makes_numbers && has_float_type(statement) ? Flow::numbers : Flow::bits;
}

Flow flow_of(const Kernel& kernel, const ptx::Statement& statement, const Instruction& instruction) {
  const Opcode* row = find_opcode(statement.name);
  const Nature nature = row != nullptr ? row->nature : Nature::plain;
  if (instruction.run == nullptr || nature == Nature::steering) return Flow::steers;
  const bool has_results = instruction.out[0].exists() || !kernel.operand_lists[instruction.more].out.empty();
  if (instruction.bytes == 0) return has_results ? flow_of_function(statement, nature) : Flow::none;
  if (nature == Nature::atomic) return flow_of_atomic(statement);
  return has_results ? Flow::loads : Flow::stores;
}

}  // namespace

void find_flows(const Kernel& kernel, const ptx::Statement& statement, std::span<Instruction> code) {
  for (Instruction& instruction : code) {
    if (instruction.flow == Flow::none) instruction.flow = flow_of(kernel, statement, instruction);
  }
}

void sum_up_rows(Kernel& kernel, const Function& function) {
  for (const Segment& segment : segments_of(kernel, function)) {
    for (Instruction& instruction : code_of(kernel, segment)) {
      const auto add = [&](Operand operand) {
        if (operand.is_register()) instruction.rows |= std::uint64_t{1} << row_bit(operand);
      };
      for_each_source(kernel, instruction, add);
      for_each_result(kernel, instruction, add);
      if (instruction.flow == Flow::shuffles) instruction.rows |= hazard_row;
    }
    // Lanes may bring its operands from the registers of other instructions.
    if (segment.ending == Ending::collective) kernel.code[segment.last].rows |= ~hazard_row;
  }
}

}  // namespace warpsmith::emulator
