#pragma once

#include <forward_list>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "harness/emulator/code.hpp"
#include "harness/emulator/ptx/syntax.hpp"

namespace warpsmith::emulator {

class FunctionBuilder;
struct Symbol;
using ptx::Type;

using Operands = std::initializer_list<Operand>;

/// An address, as base + displacement.
struct Reference {
  Operand base;
  std::uint64_t displacement = 0;
  Space space = Space::generic;
};

/// One PTX instruction while its row of the table decodes it. The row takes the modifiers and operands that it
/// knows, in any order, and emits one or more Instructions. Whatever it leaves makes the instruction unsupported.
class Decoder {
 public:
  Decoder(FunctionBuilder& function, const ptx::Statement& statement);

  /// Finds the row and runs it.
  void decode();

  [[noreturn]] void refuse(std::string_view why) const;
  [[noreturn]] void refuse(Type type) const;

  [[nodiscard]] std::string_view opcode() const { return statement_.name; }
  [[nodiscard]] const ptx::Statement& statement() const { return statement_; }
  [[nodiscard]] FunctionBuilder& function() { return function_; }
  [[nodiscard]] Kernel& kernel() { return kernel_; }

  // Modifiers.
  bool take(std::string_view modifier);
  std::optional<std::size_t> take_one_of(std::initializer_list<std::string_view> modifiers);
  [[nodiscard]] std::size_t require_one_of(std::initializer_list<std::string_view> modifiers);
  [[nodiscard]] Type take_type();  ///< The first that is left.
  [[nodiscard]] std::optional<Type> peek_type() const;

  // Operands.
  [[nodiscard]] std::size_t argument_count() const { return statement_.arguments.size(); }
  const ptx::Argument& argument(std::size_t index);
  [[nodiscard]] Operand source(std::size_t index, Type type) { return source(argument(index), type); }
  [[nodiscard]] Operand source(const ptx::Argument& argument, Type type);
  [[nodiscard]] Operand destination(std::size_t index, Type type) { return destination(argument(index), type); }
  [[nodiscard]] Operand destination(const ptx::Argument& argument, Type type);
  [[nodiscard]] Operand guard();
  [[nodiscard]] Reference reference(std::size_t index, Space space);

  /// The parts of `{a, b}`, or of a vector register; for a count of 1, also a plain operand.
  [[nodiscard]] std::vector<ptx::Argument> elements(std::size_t index, std::size_t count);

  /// The two sides of `a|b`. The second is null if there is only one.
  [[nodiscard]] std::pair<const ptx::Argument*, const ptx::Argument*> sides(std::size_t index);

  /// Loads, stores and conversions may name a register that is wider than their type.
  [[nodiscard]] Operand low_part(const ptx::Argument& argument, Type type);
  [[nodiscard]] std::uint64_t register_bytes(const ptx::Argument& argument);

  [[nodiscard]] Operand literal(std::uint64_t bits, Width width = Width::word);
  [[nodiscard]] Operand flag(bool holds) { return literal(holds ? 1 : 0, Width::predicate); }
  [[nodiscard]] Operand temporary(Width width);

  // Output.
  Instruction& emit(Handler handler, Operands out, Operands in);

  /// Gives the last instruction further operands.
  void add_operands(OperandList more);

  /// `widths` and `types` are what the handler expects: of its result, then of its sources.
  void emit_checked(Handler handler, Operand to, Operands from, std::initializer_list<Width> widths);
  void emit_as_written(Handler handler, std::initializer_list<Type> types);

  [[nodiscard]] Instruction& last_emitted() { return kernel_.code.back(); }
  void copy(Operand to, Operand from);

  /// Like `copy`, but if `value` is the temporary that was just computed, has it computed in place.
  void assign(Operand to, Operand value);

  /// Assigns a value of `type` to a register that may be wider. An 8- or 16-bit value is already extended to a word.
  void assign_extended(const ptx::Argument& argument, Operand value, Type type);

  Cost cost;

 private:
  [[nodiscard]] Symbol symbol(std::string_view name);
  [[nodiscard]] Operand address_value(const Symbol& symbol, std::uint64_t displacement, Width width);
  [[nodiscard]] Operand checked(Operand operand, Width width, std::string_view name) const;

  FunctionBuilder& function_;
  Kernel& kernel_;
  const ptx::Statement& statement_;
  std::vector<std::string_view> modifiers_;
  std::size_t arguments_taken_ = 0;
  std::optional<std::uint32_t> last_temporary_;
  std::forward_list<std::string> element_names_;
};

/// What the checkers that follow values must know of an opcode, beyond its operands.
enum class Nature : std::uint8_t {
  plain,       ///< Right for any function of its operands, and any load or store.
  arithmetic,  ///< On floats, all of its result depends on all of each source.
  conversion,
  shift,  ///< By the amounts in the sources after the first.
  shuffle,
  atomic,
  steering,  ///< Its sources are addresses and sizes, and it tells followers itself what it moves.
};

/// A row of the instruction table.
struct Opcode {
  std::string_view name;
  void (*decode)(Decoder&);
  Nature nature = Nature::plain;
};

/// Null if the table has no such row.
[[nodiscard]] const Opcode* find_opcode(std::string_view name);

}  // namespace warpsmith::emulator
