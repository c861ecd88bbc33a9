#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

/// PTX as written. Every string_view points into the text that was parsed.
namespace warpsmith::emulator::ptx {

enum class Type : std::uint8_t {
  // clang-format off
  pred, b8, b16, b32, b64, b128, u8, u16, u32, u64, s8, s16, s32, s64,
  f16, f16x2, bf16, bf16x2, tf32, f32, f64, e4m3x2, e5m2x2, u16x2, s16x2,
  // clang-format on
};

[[nodiscard]] std::optional<Type> type_named(std::string_view name);
[[nodiscard]] std::string_view name_of(Type type);
[[nodiscard]] std::uint32_t bytes_of(Type type);
[[nodiscard]] inline bool is_signed(Type type) { return type >= Type::s8 && type <= Type::s64; }
[[nodiscard]] inline bool is_integer(Type type) { return type >= Type::u8 && type <= Type::s64; }
[[nodiscard]] inline bool is_half(Type type) { return type >= Type::f16 && type <= Type::bf16x2; }

struct Number {
  enum class Kind : std::uint8_t { integer, f32, f64 };
  Kind kind = Kind::integer;
  std::uint64_t bits = 0;

  /// Its bits where a value of `type` is expected.
  [[nodiscard]] std::uint64_t bits_as(Type type) const;
};

struct Argument {
  enum class Kind : std::uint8_t {
    number,
    name,     ///< A register, variable, function or label, plus `number`.
    address,  ///< [name + number], where the name may be empty.
    vector,   ///< {a, b}
    list,     ///< (a, b)
    pair,     ///< a|b
  };
  Kind kind = Kind::number;
  bool negated = false;
  std::string_view name;
  Number number;
  std::vector<Argument> parts;
};

/// One element of an initialiser: a number, or a symbol's address plus that number.
struct Initial {
  Number number;
  std::string_view symbol;
  std::uint64_t byte_mask = 0;  ///< Picks one byte of the address, in a packed structure.
};

enum class Storage : std::uint8_t { reg, param, local, shared, global, constant };

struct Variable {
  std::string_view name;
  Storage storage = Storage::reg;
  Type type = Type::b32;
  std::uint32_t alignment = 1;
  std::uint32_t vector_size = 1;
  std::uint64_t bytes = 0;
  std::uint64_t range = 0;  ///< The 8 of `%r<8>`.
  bool is_extern = false;
  std::vector<Initial> initial;
};

struct Statement {
  enum class Kind : std::uint8_t { instruction, label, targets, declaration, open_scope, close_scope };
  Kind kind = Kind::instruction;
  std::string_view name;                    ///< The opcode or the label.
  std::vector<std::string_view> modifiers;  ///< Without their dots.
  std::vector<Argument> arguments;
  std::optional<Argument> guard;
  std::size_t variable = 0;  ///< A declaration's place in Function::variables.
  int line = 0;              ///< The innermost line in the file judged; 0 if there is none.
};

using Names = std::initializer_list<std::string_view>;

[[nodiscard]] bool has(const Statement& statement, std::string_view modifier);
[[nodiscard]] bool has_one_of(const Statement& statement, Names modifiers);
[[nodiscard]] bool is_one_of(std::string_view word, Names words);

struct Function {
  std::string_view name;
  bool is_kernel = false;
  bool has_body = false;
  std::array<std::uint32_t, 3> cluster{1, 1, 1};  ///< From `.reqnctapercluster`.
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  std::vector<Variable> variables;
  std::vector<Statement> body;
};

struct Unit {
  int target = 0;  ///< 90 for `.target sm_90a`.
  std::vector<Variable> variables;
  std::vector<Function> functions;
};

/// Throws Rejection(unsupported), with the line of PTX and a caret.
[[nodiscard]] Unit parse(std::string_view text);

}  // namespace warpsmith::emulator::ptx
