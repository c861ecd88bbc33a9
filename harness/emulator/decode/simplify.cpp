#include <algorithm>
#include <optional>

#include "harness/emulator/decode/passes.hpp"
#include "harness/emulator/instructions/scaled_sum.hpp"

// An instruction costs about the same whatever it does, so these passes leave fewer. Counters are not affected.
namespace warpsmith::emulator {
namespace {

template <class Test>
void erase_instructions(Kernel& kernel, const Function& function, Test is_needless) {
  std::uint32_t kept = kernel.segments[function.first_segment].first;
  for (Segment& segment : segments_of(kernel, function)) {
    const std::uint32_t first = kept;
    for (std::uint32_t at = segment.first; at <= segment.last; ++at) {
      if (at == segment.last || !is_needless(kernel.code[at])) kernel.code[kept++] = kernel.code[at];
    }
    segment.first = first;
    segment.last = kept - 1;
  }
  kernel.code.resize(kept);
}

/// Erases those that pass the test and whose one result nothing reads.
template <class Test>
void erase_unread(Kernel& kernel, const Function& function, std::size_t register_count, Test may_go) {
  std::vector<bool> is_read(register_count);
  for (const Instruction& instruction : code_of(kernel, function)) {
    for_each_source(kernel, instruction, [&](Operand source) {
      if (source.is_register()) is_read[source.offset] = true;
    });
  }
  erase_instructions(kernel, function, [&](const Instruction& instruction) {
    return may_go(instruction) && !is_read[instruction.out[0].offset];
  });
}

/// Calls `visit` with each instruction, and with a function that gives the one that made an operand. That gives null
/// unless it is in the same segment and its first source still holds what it read.
template <class Visit>
void for_each_with_makers(Kernel& kernel, const Function& function, std::size_t register_count, Visit visit) {
  std::vector<const Instruction*> last_writers(register_count);
  const auto writer_of = [&](Operand operand) {
    return operand.is_register() ? last_writers[operand.offset] : nullptr;
  };
  for (const Segment& segment : segments_of(kernel, function)) {
    const auto maker_of = [&](Operand operand) -> const Instruction* {
      const Instruction* maker = writer_of(operand);
      if (maker == nullptr || maker < &kernel.code[segment.first]) return nullptr;
      const Instruction* changer = writer_of(maker->in[0]);
      return changer == nullptr || changer < maker ? maker : nullptr;
    };
    for (Instruction& instruction : code_of(kernel, segment)) {
      visit(instruction, maker_of);
      for_each_result(kernel, instruction, [&](Operand result) {
        if (result.is_register()) last_writers[result.offset] = &instruction;
      });
    }
  }
}

/// Where a register only ever holds a literal, a parameter or a special register, has its readers read that.
void read_constants_directly(Kernel& kernel, const Function& function, std::size_t register_count) {
  std::vector<std::uint32_t> writes(register_count);
  for (const Instruction& instruction : code_of(kernel, function)) {
    for_each_result(kernel, instruction, [&](Operand result) {
      if (result.is_register()) ++writes[result.offset];
    });
  }
  std::vector<Operand> originals(register_count);
  const auto original_of = [&](Operand operand) {
    return operand.is_register() && originals[operand.offset].exists() ? originals[operand.offset] : operand;
  };
  for (const Instruction& instruction : code_of(kernel, function)) {
    if (!instruction.is_copy || writes[instruction.out[0].offset] != 1) continue;
    const Operand source = original_of(instruction.in[0]);
    if (!source.is_register()) originals[instruction.out[0].offset] = source;
  }
  for (Instruction& instruction : code_of(kernel, function)) {
    for_each_source(kernel, instruction, [&](Operand& source) { source = original_of(source); });
  }
}

/// A launch's own values are still 0 here, so a row that holds anything else in every lane is a literal.
std::optional<std::uint64_t> nonzero_literal(const Kernel& kernel, Operand operand) {
  if (operand.bank != Bank::launch || operand.width != Width::word) return std::nullopt;
  const PerLane<std::uint32_t>& words = kernel.launch_bank[operand.offset / sizeof(Row)].words;
  if (words[0] == 0 || std::ranges::count(words, words[0]) != warp_size) return std::nullopt;
  return words[0];
}

/// By how much the instruction shifts its first source, if that is all it does.
std::optional<std::uint64_t> shift_of(const Kernel& kernel, const Instruction& instruction, Form form) {
  if (form == Form::widens_signed || form == Form::widens) return 0;
  const std::optional<std::uint64_t> amount = nonzero_literal(kernel, instruction.in[1]);
  if (!amount) return std::nullopt;
  if (form == Form::shifts && *amount < 32) return amount;
  const bool multiplies = form == Form::multiplies_wide_signed || form == Form::multiplies_wide;
  if (multiplies && std::has_single_bit(*amount) && *amount < 1U << 31) return std::countr_zero(*amount);
  return std::nullopt;
}

}  // namespace

std::span<Instruction> code_of(Kernel& kernel, const Function& function) {
  return std::span(kernel.code).subspan(kernel.segments[function.first_segment].first);
}

void note_form(const ptx::Statement& statement, std::span<const Instruction> code, Forms& forms) {
  struct Spelling {
    std::string_view name;
    std::vector<std::string_view> modifiers;
    Form form;
  };
  static const std::vector<Spelling> spellings{{"add", {"s32"}, Form::adds},
                                               {"add", {"s64"}, Form::adds},
                                               {"shl", {"b32"}, Form::shifts},
                                               {"shl", {"b64"}, Form::shifts},
                                               {"mul", {"wide", "s32"}, Form::multiplies_wide_signed},
                                               {"mul", {"wide", "u32"}, Form::multiplies_wide},
                                               {"cvt", {"s64", "s32"}, Form::widens_signed},
                                               {"cvt", {"u64", "u32"}, Form::widens}};
  if (code.size() != 1) return;
  for (const auto& [name, modifiers, form] : spellings) {
    if (statement.name == name && statement.modifiers == modifiers) forms[code.front().run] = form;
  }
}

void remove_copies(Kernel& kernel, const Function& function, std::size_t register_count) {
  read_constants_directly(kernel, function, register_count);
  for_each_with_makers(kernel, function, register_count, [&](Instruction& instruction, const auto& maker_of) {
    // Instructions with many results write some before they have read all their sources.
    if (instruction.more != 0) return;
    for (Operand& source : instruction.in) {
      const Instruction* maker = maker_of(source);
      const bool is_result = maker != nullptr && std::ranges::count(instruction.out, maker->in[0]) > 0;
      if (maker != nullptr && maker->is_copy && !is_result) source = maker->in[0];
    }
  });
  erase_unread(kernel, function, register_count, [](const Instruction& instruction) { return instruction.is_copy; });
}

void fuse_scaled_sums(Kernel& kernel, const Function& function, std::size_t register_count, const Forms& forms) {
  const auto form_of = [&](const Instruction& instruction) {
    const auto found = forms.find(instruction.run);
    return found != forms.end() ? found->second : Form::other;
  };
  for_each_with_makers(kernel, function, register_count, [&](Instruction& sum, const auto& maker_of) {
    for (std::size_t side = 0; side < 2 && form_of(sum) == Form::adds; ++side) {
      const Instruction* maker = maker_of(sum.in[side]);
      const Form form = maker != nullptr ? form_of(*maker) : Form::other;
      const std::optional<std::uint64_t> shift = maker != nullptr ? shift_of(kernel, *maker, form) : std::nullopt;
      if (!shift) continue;
      const bool is_signed = form == Form::widens_signed || form == Form::multiplies_wide_signed;
      sum.run = scaled_sum(maker->in[0].width, is_signed, sum.out[0].width, kernel.uses_avx2);
      sum.in = {maker->in[0], sum.in[1 - side]};
      sum.immediate = *shift;
    }
  });
  erase_unread(kernel, function, register_count,
               [&](const Instruction& instruction) { return form_of(instruction) != Form::other; });
}

}  // namespace warpsmith::emulator
