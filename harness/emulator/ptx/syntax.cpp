#include "harness/emulator/ptx/syntax.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace warpsmith::emulator::ptx {
namespace {

struct TypeRow {
  std::string_view name;
  std::uint32_t bytes;
};

constexpr std::array<TypeRow, 25> types{{{"pred", 1},  {"b8", 1},     {"b16", 2},    {"b32", 4},   {"b64", 8},
                                         {"b128", 16}, {"u8", 1},     {"u16", 2},    {"u32", 4},   {"u64", 8},
                                         {"s8", 1},    {"s16", 2},    {"s32", 4},    {"s64", 8},   {"f16", 2},
                                         {"f16x2", 4}, {"bf16", 2},   {"bf16x2", 4}, {"tf32", 4},  {"f32", 4},
                                         {"f64", 8},   {"e4m3x2", 2}, {"e5m2x2", 2}, {"u16x2", 4}, {"s16x2", 4}}};

double value_of(const Number& number) {
  if (number.kind == Number::Kind::integer) return static_cast<double>(static_cast<std::int64_t>(number.bits));
  if (number.kind == Number::Kind::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(number.bits));
  return std::bit_cast<double>(number.bits);
}

}  // namespace

std::optional<Type> type_named(std::string_view name) {
  const auto* found = std::ranges::find(types, name, &TypeRow::name);
  if (found == types.end()) return std::nullopt;
  return static_cast<Type>(found - types.begin());
}

std::string_view name_of(Type type) { return types.at(static_cast<std::size_t>(type)).name; }

std::uint32_t bytes_of(Type type) { return types.at(static_cast<std::size_t>(type)).bytes; }

std::uint64_t Number::bits_as(Type type) const {
  if (kind == Kind::integer && type != Type::f32 && type != Type::f64) return bits;
  if (bytes_of(type) == 8) return kind == Kind::f64 ? bits : std::bit_cast<std::uint64_t>(value_of(*this));
  return kind == Kind::f32 ? bits : std::bit_cast<std::uint32_t>(static_cast<float>(value_of(*this)));
}

bool has(const Statement& statement, std::string_view modifier) {
  return std::ranges::count(statement.modifiers, modifier) > 0;
}

bool has_one_of(const Statement& statement, Names modifiers) {
  return std::ranges::find_first_of(statement.modifiers, modifiers) != statement.modifiers.end();
}

bool is_one_of(std::string_view word, Names words) { return std::ranges::find(words, word) != words.end(); }

}  // namespace warpsmith::emulator::ptx
