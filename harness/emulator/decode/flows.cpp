#include <algorithm>

#include "harness/emulator/decode/passes.hpp"
#include "harness/emulator/flow.hpp"

namespace warpsmith::emulator {
namespace {

using Names = std::initializer_list<std::string_view>;

bool is_one_of(std::string_view name, Names names) { return std::ranges::find(names, name) != names.end(); }

bool has_modifier(const ptx::Statement& statement, Names names) {
  return std::ranges::find_first_of(statement.modifiers, names) != statement.modifiers.end();
}

bool has_float_type(const ptx::Statement& statement) {
  return std::ranges::any_of(statement.modifiers, [](std::string_view modifier) {
    return modifier.starts_with("f16") || modifier.starts_with("bf16") || modifier.starts_with("e4m3") ||
           modifier.starts_with("e5m2") || is_one_of(modifier, {"f32", "f64", "tf32"});
  });
}

Flow flow_of_atomic(const ptx::Statement& statement) {
  return has_modifier(statement, {"exch"})  ? Flow::exchanges
         : has_modifier(statement, {"and"}) ? Flow::clears_bits
         : has_modifier(statement, {"or"})  ? Flow::sets_bits
                                            : Flow::combines;
}

/// `bits` is right for any pure function. The others are faster, or surer of a dependence that is hard to provoke.
Flow flow_of_function(const ptx::Statement& statement) {
  const std::string_view name = statement.name;
  if (name == "shfl") return Flow::shuffles;
  if (is_one_of(name, {"shl", "shr", "bfe", "bmsk"})) return Flow::shifts;
  const bool is_arithmetic = is_one_of(name, {"add", "sub", "mul", "fma", "mad", "div", "rcp", "sqrt", "rsqrt", "ex2",
                                              "lg2", "sin", "cos", "tanh", "min", "max", "neg", "abs"});
  if (is_arithmetic && has_modifier(statement, {"f32", "f64"})) return Flow::floats;
  return (is_arithmetic || name == "cvt") && has_float_type(statement) ? Flow::numbers : Flow::bits;
}

Flow flow_of(const Kernel& kernel, const ptx::Statement& statement, const Instruction& instruction) {
  if (instruction.run == nullptr || is_one_of(statement.name, {"cp", "mbarrier", "tensormap"})) return Flow::steers;
  const bool has_results = instruction.out[0].exists() || !kernel.operand_lists[instruction.more].out.empty();
  if (instruction.bytes == 0) return has_results ? flow_of_function(statement) : Flow::none;
  if (is_one_of(statement.name, {"atom", "red"})) return flow_of_atomic(statement);
  return has_results ? Flow::loads : Flow::stores;
}

}  // namespace

void find_flows(const Kernel& kernel, const ptx::Statement& statement, std::span<Instruction> code) {
  for (Instruction& instruction : code) {
    if (instruction.flow == Flow::none) instruction.flow = flow_of(kernel, statement, instruction);
  }
}

void sum_up_rows(Kernel& kernel, const Function& function) {
  for (const Segment& segment : std::span(kernel.segments).subspan(function.first_segment)) {
    for (Instruction& instruction : std::span(kernel.code).subspan(segment.first, segment.last + 1 - segment.first)) {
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
