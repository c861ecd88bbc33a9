#include "harness/emulator/decode/decoder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/emulator/decode/function_builder.hpp"
#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/run/warp.hpp"

namespace warpsmith::emulator {
namespace {

using Kind = ptx::Argument::Kind;

void copy_predicate(Warp& warp, const Instruction& instruction, Mask lanes) {
  warp.set_predicate(instruction.out[0], lanes,
                     warp.predicate(instruction.in[0]) ^ static_cast<Mask>(instruction.immediate));
}

void frame_address(Warp& warp, const Instruction& instruction, Mask lanes) {
  for (const unsigned lane : Lanes(lanes)) {
    warp.row<std::uint64_t>(instruction.out[0])[lane] = warp.frame->local_start + instruction.immediate;
  }
}

}  // namespace

Decoder::Decoder(FunctionBuilder& function, const ptx::Statement& statement)
    : function_(function), kernel_(function.owner().kernel()), statement_(statement), modifiers_(statement.modifiers) {}

void Decoder::decode() {
  const Opcode* row = find_opcode(opcode());
  if (row == nullptr) refuse("");
  row->decode(*this);
  if (!modifiers_.empty()) refuse(fmt::format("the modifier `.{}` is unknown here", modifiers_.front()));
  if (arguments_taken_ < argument_count()) refuse("it has too many operands");
}

void Decoder::refuse(std::string_view why) const {
  std::string spelling(opcode());
  for (const std::string_view modifier : statement_.modifiers) spelling += fmt::format(".{}", modifier);
  throw Rejection(
      Verdict::unsupported,
      fmt::format("the emulator does not support the instruction `{}`{}{}", spelling, why.empty() ? "" : ": ", why),
      statement_.line);
}

void Decoder::refuse(Type type) const { refuse(fmt::format("the type `.{}` is unknown here", name_of(type))); }

bool Decoder::take(std::string_view modifier) { return std::erase(modifiers_, modifier) > 0; }

std::optional<std::size_t> Decoder::take_one_of(std::initializer_list<std::string_view> modifiers) {
  const auto found = std::ranges::find_first_of(modifiers_, modifiers);
  if (found == modifiers_.end()) return std::nullopt;
  const std::size_t index = std::ranges::find(modifiers, *found) - modifiers.begin();
  modifiers_.erase(found);
  return index;
}

std::size_t Decoder::require_one_of(std::initializer_list<std::string_view> modifiers) {
  const std::optional<std::size_t> index = take_one_of(modifiers);
  if (!index) refuse(fmt::format("it needs a modifier such as `.{}`", *modifiers.begin()));
  return *index;
}

std::optional<Type> Decoder::peek_type() const {
  for (const std::string_view modifier : modifiers_) {
    if (const std::optional<Type> type = ptx::type_named(modifier)) return type;
  }
  return std::nullopt;
}

Type Decoder::take_type() {
  const std::optional<Type> type = peek_type();
  if (!type) refuse("it has no type that the emulator knows");
  if (*type == Type::b128) refuse(*type);
  modifiers_.erase(std::ranges::find(modifiers_, name_of(*type)));
  return *type;
}

const ptx::Argument& Decoder::argument(std::size_t index) {
  if (index >= argument_count()) refuse("it has too few operands");
  arguments_taken_ = std::max(arguments_taken_, index + 1);
  return statement_.arguments[index];
}

Symbol Decoder::symbol(std::string_view name) {
  const std::optional<Symbol> found = function_.find(name);
  if (!found) refuse(fmt::format("the {} `{}` is unknown", name.starts_with('%') ? "register" : "name", name));
  return *found;
}

Operand Decoder::checked(Operand operand, Width width, std::string_view name) const {
  if (operand.width != width) refuse(fmt::format("`{}` has the wrong size", name));
  return operand;
}

Operand Decoder::address_value(const Symbol& symbol, std::uint64_t displacement, Width width) {
  if (symbol.space != Space::frame || function_.is_kernel()) return literal(symbol.address + displacement, width);
  const Operand address = temporary(Width::wide);
  emit(frame_address, {address}, {}).immediate = symbol.address + displacement;
  return width == Width::wide ? address : checked(narrowed(*this, address), width, "the address");
}

Operand Decoder::source(const ptx::Argument& argument, Type type) {
  const Width width = width_of(type);
  if (argument.kind != Kind::number && argument.kind != Kind::name) refuse("an operand is not a register or a number");
  Operand operand;
  if (argument.kind == Kind::number) {
    operand = literal(argument.number.bits_as(type), width);
  } else if (const Symbol named = symbol(argument.name); named.operand.exists()) {
    if (argument.number.bits != 0) refuse("a register has an offset");
    operand = checked(named.operand, width, argument.name);
  } else {
    operand = address_value(named, argument.number.bits, width);
  }
  if (!argument.negated) return operand;
  const Operand opposite = temporary(Width::predicate);
  emit(copy_predicate, {opposite}, {checked(operand, Width::predicate, argument.name)}).immediate = all_lanes;
  return opposite;
}

Operand Decoder::destination(const ptx::Argument& argument, Type type) {
  if (argument.kind == Kind::name && argument.name == "_") return temporary(width_of(type));
  const Operand operand = argument.kind == Kind::name ? symbol(argument.name).operand : Operand{};
  if (!operand.is_register() || argument.negated) refuse("its result does not go to a register");
  return checked(operand, width_of(type), argument.name);
}

Operand Decoder::guard() {
  ptx::Argument plain = statement_.guard.value();
  plain.negated = false;
  return source(plain, Type::pred);
}

Reference Decoder::reference(std::size_t index, Space space) {
  const ptx::Argument& address = argument(index);
  if (address.kind != Kind::address || !address.parts.empty()) refuse("an operand is not a plain address");
  Reference reference{literal(0, Width::wide), address.number.bits, space};
  if (address.name.empty()) return reference;
  const Symbol named = symbol(address.name);
  if (named.operand.exists()) {
    if (named.operand.width == Width::predicate) refuse("a predicate is not an address");
    reference.base = named.operand;
    return reference;
  }
  reference.displacement += named.address;
  if (named.space == Space::frame && space != Space::parameter) {
    reference.base = address_value(named, -named.address, Width::wide);
    if (space == Space::generic) reference.space = Space::local;
  } else if (space == Space::generic || named.space == Space::frame) {
    reference.space = named.space;
  }
  return reference;
}

std::vector<ptx::Argument> Decoder::elements(std::size_t index, std::size_t count) {
  const ptx::Argument& whole = argument(index);
  if (whole.kind == Kind::vector && whole.parts.size() == count) return whole.parts;
  if (count == 1) return {whole};
  if (whole.kind != Kind::name || count > 4) refuse(fmt::format("an operand is not a vector of {}", count));
  std::vector<ptx::Argument> parts;
  parts.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    parts.push_back(
        {.kind = Kind::name, .name = element_names_.emplace_front(fmt::format("{}.{}", whole.name, "xyzw"[i]))});
  }
  return parts;
}

std::pair<const ptx::Argument*, const ptx::Argument*> Decoder::sides(std::size_t index) {
  const ptx::Argument& whole = argument(index);
  if (whole.kind != Kind::pair) return {&whole, nullptr};
  return {&whole.parts.front(), &whole.parts.back()};
}

std::uint64_t Decoder::register_bytes(const ptx::Argument& argument) {
  if (argument.kind != Kind::name || argument.name == "_") return 0;
  const Symbol named = symbol(argument.name);
  return named.operand.is_register() ? named.bytes : 0;
}

Operand Decoder::low_part(const ptx::Argument& argument, Type type) {
  if (bytes_of(type) == 8 || register_bytes(argument) != 8) return source(argument, type);
  return narrowed(*this, source(argument, Type::b64));
}

Operand Decoder::literal(std::uint64_t bits, Width width) { return function_.owner().literal(bits, width); }

Operand Decoder::temporary(Width width) {
  const Operand operand = function_.new_register(width);
  last_temporary_ = operand.offset;
  return operand;
}

Instruction& Decoder::emit(Handler handler, Operands out, Operands in) {
  Instruction& instruction = kernel_.code.emplace_back(Instruction{.run = handler, .line = statement_.line});
  std::ranges::copy(out, instruction.out.begin());
  std::ranges::copy(in, instruction.in.begin());
  return instruction;
}

void Decoder::add_operands(OperandList more) {
  last_emitted().more = static_cast<std::uint32_t>(kernel_.operand_lists.size());
  kernel_.operand_lists.push_back(std::move(more));
}

void Decoder::emit_checked(Handler handler, Operand to, Operands from, std::initializer_list<Width> widths) {
  const bool fits = to.width == *widths.begin() && std::ranges::equal(from, std::span(widths).subspan(1), {},
                                                                      [](Operand operand) { return operand.width; });
  if (!fits) refuse("an operand has the wrong size");
  emit(handler, {to}, from);
}

void Decoder::emit_as_written(Handler handler, std::initializer_list<Type> types) {
  decltype(Instruction::in) sources{};
  for (std::size_t i = 1; i < types.size(); ++i) sources.at(i - 1) = source(i, types.begin()[i]);
  emit(handler, {destination(0, *types.begin())}, {}).in = sources;
}

void Decoder::copy(Operand to, Operand from) {
  if (to.width == Width::predicate) {
    emit(copy_predicate, {to}, {checked(from, to.width, "an operand")});
  } else {
    emit_move(*this, to, from);
  }
  last_emitted().is_copy = true;
}

void Decoder::assign(Operand to, Operand value) {
  const bool is_fresh =
      value.is_register() && last_temporary_ == value.offset && !kernel_.code.empty() && last_emitted().out[0] == value;
  if (!is_fresh) return copy(to, value);
  last_emitted().out[0] = checked(to, value.width, "the result");
  last_temporary_.reset();
}

void Decoder::assign_extended(const ptx::Argument& argument, Operand value, Type type) {
  if (bytes_of(type) == 8 || register_bytes(argument) != 8) return assign(destination(argument, type), value);
  assign(destination(argument, Type::b64), widened(*this, value, is_signed(type)));
}

}  // namespace warpsmith::emulator
