#pragma once

#include <span>
#include <unordered_map>

#include "harness/emulator/code.hpp"
#include "harness/emulator/ptx/syntax.hpp"

/// What is worked out for a function once its instructions are decoded, in the order in which it is done.
namespace warpsmith::emulator {

/// The function that is being decoded is the last in the kernel.
[[nodiscard]] std::span<Instruction> code_of(Kernel& kernel, const Function& function);

[[nodiscard]] inline std::span<Segment> segments_of(Kernel& kernel, const Function& function) {
  return std::span(kernel.segments).subspan(function.first_segment);
}

/// With its last instruction.
[[nodiscard]] inline std::span<Instruction> code_of(Kernel& kernel, const Segment& segment) {
  return std::span(kernel.code).subspan(segment.first, segment.last + 1 - segment.first);
}

/// What a handler does, for the few that are fused.
enum class Form : std::uint8_t { other, adds, shifts, multiplies_wide, multiplies_wide_signed, widens, widens_signed };
using Forms = std::unordered_map<Handler, Form>;

void note_form(const ptx::Statement& statement, std::span<const Instruction> code, Forms& forms);

/// Gives a Flow to those of a statement's instructions that have none yet.
void find_flows(const Kernel& kernel, const ptx::Statement& statement, std::span<Instruction> code);

/// Finds which loads may be of flags, and where the addresses of global stores come from, for the race checker.
void find_memory_roles(Kernel& kernel, std::span<const Charge> charges, std::size_t register_count);

/// Ranks segments so that each comes after all that can lead to it, loops are unbroken, and a loop's backward edges
/// come after its body. Lanes that run lowest rank first then meet where a GPU's would, however the compiler has
/// laid out the code.
void rank_edges(Kernel& kernel, const Function& function);

/// Has the readers of a copy read the original, where that is sure to be the same.
void remove_copies(Kernel& kernel, const Function& function, std::size_t register_count);

/// Makes one instruction of a sum and the shift or widening that feeds it.
void fuse_scaled_sums(Kernel& kernel, const Function& function, std::size_t register_count, const Forms& forms);

/// Makes an fma of a sum and a product that nothing else reads, where PTX lets ptxas do so.
void fuse_products(Kernel& kernel, const Function& function, std::size_t register_count);

/// Finds the accesses that need not look at their address register's spread again.
void find_kept_spreads(Kernel& kernel, const Function& function);

/// Lets registers that are never live together share a row. PTX has thousands, which would not fit in a cache.
void place_registers(Kernel& kernel, Function& function, const std::vector<Width>& registers);

/// Fills in Instruction::rows.
void sum_up_rows(Kernel& kernel, const Function& function);

}  // namespace warpsmith::emulator
