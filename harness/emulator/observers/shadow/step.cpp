#include "harness/emulator/observers/shadow/step.hpp"

#include <algorithm>

#include "harness/emulator/decode/decoder.hpp"
#include "harness/emulator/observers/shadow/follower.hpp"

namespace warpsmith::emulator::shadow {
namespace {

constexpr std::size_t result_operand = 3;

std::vector<Type> types_of(const ptx::Statement& statement) {
  std::vector<Type> types;
  for (const std::string_view modifier : statement.modifiers) {
    if (const std::optional<Type> type = ptx::type_named(modifier)) types.push_back(*type);
  }
  return types;
}

std::optional<FloatFormat> format_in(Type type) {
  if (type < Type::f16 || type > Type::e5m2x2) return std::nullopt;
  const std::string_view name = name_of(type);
  return format_named(name.ends_with("x2") ? name.substr(0, name.size() - 2) : name);
}

std::uint8_t elements_in(Type type) { return name_of(type).ends_with("x2") ? 2 : 1; }

Step::Kind kind_of_conversion(const ptx::Statement& statement, Type to, Type from) {
  if (!format_in(to) || has_one_of(statement, {"rni", "rzi", "rmi", "rpi"})) return Step::Kind::forgets;
  if (format_in(from)) return elements_in(to) > elements_in(from) ? Step::Kind::gathers : Step::Kind::computes;
  if (bytes_of(from) < 4) return Step::Kind::forgets;
  return is_signed(from) ? Step::Kind::from_signed : Step::Kind::from_unsigned;
}

Step step_for(const ptx::Statement& statement, std::uint8_t number, Type to, Type from) {
  const std::string_view name = statement.name;
  const auto format = [](Type type) { return static_cast<std::uint8_t>(format_in(type).value_or(FloatFormat::f64)); };
  const int addends = name == "add" || name == "sub" ? 0b011 : name == "fma" || name == "mad" ? 0b100 : 0;
  return {.kind = name == "cvt" ? kind_of_conversion(statement, to, from) : Step::Kind::computes,
          .operation = number,
          .from_format = format(from),
          .to_format = format(to),
          .elements = elements_in(to),
          .addends = static_cast<std::uint8_t>(addends),
          .saturates = has(statement, "sat"),
          .rectifies = has(statement, "relu"),
          .stays_finite = has(statement, "satfinite"),
          .keeps_nan = has(statement, "NaN"),
          .mixes_signs = has(statement, "xorsign")};
}

void run_step(Warp& warp, const Instruction& instruction, Mask lanes) {
  Follower::of(*warp.block).take_step(warp, instruction, lanes);
}

void emit_step(Decoder& decoder, const Step& step, Operand result, const std::vector<Operand>& sources) {
  Instruction& instruction = decoder.emit(run_step, {result}, {});
  std::ranges::copy(sources, instruction.in.begin());
  if (step.kind != Step::Kind::calls) instruction.in[result_operand] = result;
  instruction.immediate = step.packed();
  instruction.flow = Flow::numbers;
}

/// Copied if the instruction is about to overwrite it.
Operand lasting_source(Decoder& decoder, std::size_t index, Type type) {
  const Operand source = decoder.low_part(decoder.argument(index), type);
  if (decoder.argument(index).name != decoder.argument(0).name) return source;
  const Operand copy = decoder.temporary(source.width);
  decoder.copy(copy, source);
  return copy;
}

void decode_arithmetic(Decoder& decoder, const Step& step, Type from) {
  const unsigned count = step.kind == Step::Kind::forgets   ? 0
                         : step.kind == Step::Kind::gathers ? 2
                                                            : operation(step.operation).arity;
  std::vector<Operand> sources;
  for (std::size_t i = 1; i <= count; ++i) sources.push_back(lasting_source(decoder, i, from));
  if (step.kind == Step::Kind::gathers) std::ranges::reverse(sources);
  std::vector<Instruction>& code = decoder.kernel().code;
  const std::size_t first = code.size();
  decoder.decode();
  // The step reads their result, so no pass may merge or drop them.
  for (Instruction& instruction : std::span(code).subspan(first)) {
    instruction.flow = Flow::floats;
    instruction.is_copy = false;
    instruction.fusion = Fusion::none;
  }
  emit_step(decoder, step, code.back().out[0], sources);
}

void decode_call(Decoder& decoder) {
  const Type type = decoder.take_type();
  Step step = step_for(decoder.statement(), static_cast<std::uint8_t>(decoder.argument(3).number.bits), type, type);
  step.kind = Step::Kind::calls;
  emit_step(decoder, step, decoder.destination(0, type), {decoder.source(1, type), decoder.source(2, type)});
}

/// A float atomic has its Step as a further operand.
void decode_atomic(Decoder& decoder, const std::vector<Type>& types) {
  const ptx::Statement& statement = decoder.statement();
  std::vector<Instruction>& code = decoder.kernel().code;
  const std::size_t first = code.size();
  decoder.decode();
  const auto atomic = std::find_if(code.begin() + static_cast<std::ptrdiff_t>(first), code.end(),
                                   [](const Instruction& each) { return each.bytes > 0; });
  if (atomic == code.end() || has(statement, "async")) return;
  atomic->rows |= hazard_row;  // To be followed though it may name no register.
  if (types.empty() || !format_in(types[0])) return;
  const std::string_view name = has(statement, "min") ? "min" : has(statement, "max") ? "max" : "add";
  Step step = step_for(statement, operation_named(name, false).value(), types[0], types[0]);
  if (has(statement, "v8")) step.elements = 2;
  atomic->more = static_cast<std::uint32_t>(decoder.kernel().operand_lists.size());
  decoder.kernel().operand_lists.push_back({.in = {decoder.literal(step.packed(), Width::wide)}});
}

/// What these do to words, apart from loading and multiplying them, is to send their halves to other lanes.
void decode_matrix_instruction(Decoder& decoder) {
  std::vector<Instruction>& code = decoder.kernel().code;
  const std::size_t first = code.size();
  decoder.decode();
  for (Instruction& instruction : std::span(code).subspan(first)) {
    if (instruction.flow == Flow::none && !instruction.is_copy && instruction.out[0].width == Width::word &&
        instruction.in[0].width == Width::word) {
      instruction.flow = Flow::shuffles;
    }
  }
}

}  // namespace

void decode_with_steps(Decoder& decoder) {
  const ptx::Statement& statement = decoder.statement();
  const std::string_view name = statement.name;
  const std::vector<Type> types = types_of(statement);
  if (name == "maths") return decode_call(decoder);
  const Opcode* row = find_opcode(name);
  if (row == nullptr) decoder.refuse("");
  if (row->nature == Nature::atomic) return decode_atomic(decoder, types);
  if (name.ends_with("matrix") || name.ends_with("mma")) return decode_matrix_instruction(decoder);
  if (std::ranges::none_of(types, [](Type type) { return format_in(type).has_value(); })) return decoder.decode();
  const std::optional<std::uint8_t> number = operation_named(name, false);
  // Its rounded result would else pass for exact.
  if (!number && row->nature == Nature::arithmetic) decoder.refuse("it has no formula in fp64");
  if (!number) return decoder.decode();
  decode_arithmetic(decoder, step_for(statement, *number, types.front(), types.back()), types.back());
}

}  // namespace warpsmith::emulator::shadow
