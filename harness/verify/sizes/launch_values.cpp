#include "harness/verify/sizes/launch_values.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <unordered_map>

namespace warpsmith {
namespace {

namespace ptx = emulator::ptx;
using ptx::Type;
using Word = std::uint64_t;
using Known = std::optional<Word>;
using Operands = std::array<Word, 3>;
__extension__ using Wide = __int128;

bool is_float(Type type) { return type == Type::f32 || type == Type::f64; }
unsigned bits_of(Type type) { return type == Type::pred ? 1 : std::min(8 * ptx::bytes_of(type), 64U); }
Wide integer(Word word, Type type) {
  const unsigned spare = 64 - bits_of(type);
  return ptx::is_signed(type) ? Wide{static_cast<std::int64_t>(word << spare) >> spare} : Wide{word << spare >> spare};
}

double number(Word word, Type type) {
  if (type == Type::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(word));
  return type == Type::f64 ? std::bit_cast<double>(word) : static_cast<double>(integer(word, type));
}

Word word_of(double value, Type type) {
  if (type == Type::f32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (type == Type::f64) return std::bit_cast<Word>(value);
  return std::abs(value) < 0x1p62 ? static_cast<Word>(static_cast<std::int64_t>(value)) : 0;
}

bool compares(const ptx::Statement& statement, double a, double b) {
  const std::string_view test = statement.modifiers.front().substr(0, 2);
  if (a == b) return test == "eq" || test == "le" || test == "ge" || test == "ls" || test == "hs";
  if (test == "ne") return true;
  return a < b ? test.starts_with('l') : test.starts_with('g') || test.starts_with('h');
}

Known float_result(std::string_view name, Type type, const Operands& in) {
  const double a = number(in[0], type);
  const double b = number(in[1], type);
  if (name == "add") return word_of(a + b, type);
  if (name == "sub") return word_of(a - b, type);
  if (name == "mul") return word_of(a * b, type);
  if (name == "fma") return word_of(a * b + number(in[2], type), type);
  if (name == "div") return word_of(a / b, type);
  if (name == "min") return word_of(std::min(a, b), type);
  if (name == "max") return word_of(std::max(a, b), type);
  return std::nullopt;
}

Known bits_result(std::string_view name, Type type, const Operands& in) {
  const Wide a = integer(in[0], type);
  const Word shift = std::min<Word>(in[1] & UINT32_MAX, 63);
  if (name == "and") return in[0] & in[1];
  if (name == "or") return in[0] | in[1];
  if (name == "xor") return in[0] ^ in[1];
  if (name == "not") return ~in[0];
  if (name == "shl") return in[0] << shift;
  if (name == "shr") return a >> shift;
  if (name == "bfe") return a >> shift & ((Wide{1} << std::min<Word>(in[2], 64)) - 1);
  if (name == "clz") return bits_of(type) - std::bit_width(static_cast<Word>(a));
  if (name == "popc") return std::popcount(static_cast<Word>(a));
  return std::nullopt;
}

Known integer_result(const ptx::Statement& statement, Type type, const Operands& in) {
  const std::string_view name = statement.name;
  const Wide a = integer(in[0], type);
  const Wide b = integer(in[1], type);
  if (name == "mul" || name == "mad") {
    Wide product = 0;
    static_cast<void>(__builtin_mul_overflow(a, b, &product));
    return static_cast<Word>(has(statement, "hi") ? product >> bits_of(type) : product) + in[2];
  }
  if (name == "add") return a + b;
  if (name == "sub") return a - b;
  if (name == "neg") return -a;
  if (name == "abs") return std::max(a, -a);
  if (name == "div") return b == 0 ? 0 : a / b;
  if (name == "rem") return b == 0 ? 0 : a % b;
  if (name == "min") return std::min(a, b);
  if (name == "max") return std::max(a, b);
  return bits_result(name, type, in);
}

class LaunchValueReader {
 public:
  LaunchValueReader(const ptx::Function& kernel, const Launch& launch) : kernel_(kernel), launch_(launch) {
    const auto set = [&](const std::array<std::string_view, 3>& names, const Dim3& size, Word less) {
      registers_[names[0]] = size.x - less;
      registers_[names[1]] = size.y - less;
      registers_[names[2]] = size.z - less;
    };
    set({"%tid.x", "%tid.y", "%tid.z"}, {1, 1, 1}, 1);
    set({"%ntid.x", "%ntid.y", "%ntid.z"}, launch.shape.block, 0);
    set({"%ctaid.x", "%ctaid.y", "%ctaid.z"}, launch.shape.grid, 1);
    set({"%nctaid.x", "%nctaid.y", "%nctaid.z"}, launch.shape.grid, 0);
  }

  std::vector<std::int64_t> run() {
    std::vector<std::int64_t> values;
    for (const ptx::Statement& statement : kernel_.body) {
      if (statement.kind != ptx::Statement::Kind::instruction || statement.arguments.size() < 2) continue;
      const ptx::Argument& target = statement.arguments[0];
      if (target.kind != ptx::Argument::Kind::name) continue;
      const Known value = result(statement);
      if (value) {
        registers_[target.name] = value;
        values.push_back(static_cast<std::int64_t>(*value));
      } else {
        registers_.erase(target.name);
      }
    }
    return values;
  }

 private:
  [[nodiscard]] Known parameter(const ptx::Argument& address, Type type) const {
    const std::size_t index =
        std::ranges::find(kernel_.parameters, address.name, &ptx::Variable::name) - kernel_.parameters.begin();
    if (index >= std::min(kernel_.parameters.size(), launch_.arguments.size())) return std::nullopt;
    const Bytes& argument = launch_.arguments[index];
    const std::size_t bytes = bits_of(type) / 8;
    if (address.number.bits >= argument.size() || argument.size() - address.number.bits < bytes) return std::nullopt;
    Word word = 0;
    std::memcpy(&word, &argument[address.number.bits], bytes);
    return word;
  }

  [[nodiscard]] Known operand(const ptx::Argument& argument, Type type) const {
    if (argument.kind == ptx::Argument::Kind::number) return argument.number.bits_as(type);
    if (argument.kind == ptx::Argument::Kind::address) return parameter(argument, type);
    const auto found = registers_.find(argument.name);
    return found != registers_.end() ? found->second : std::nullopt;
  }

  [[nodiscard]] Known result(const ptx::Statement& statement) const {
    Operands in{};
    const std::vector<std::string_view>& modifiers = statement.modifiers;
    if (modifiers.empty() || statement.arguments.size() > in.size() + 1) return std::nullopt;
    const std::optional<Type> type = ptx::type_named(modifiers.back());
    if (!type) return std::nullopt;
    const Type from = *type;
    for (std::size_t i = 1; i < statement.arguments.size(); ++i) {
      const Known value = operand(statement.arguments[i], from);
      if (!value) return std::nullopt;
      in.at(i - 1) = *value;
    }
    if (statement.name == "setp") return compares(statement, number(in[0], from), number(in[1], from)) ? 1 : 0;
    const bool converts = statement.name == "cvt" && modifiers.size() > 1;
    const Type to = converts ? ptx::type_named(modifiers.end()[-2]).value_or(from) : from;
    const Known word = unrounded(statement, to, from, in);
    return !word || has(statement, "wide") ? word : Known(integer(*word, to));
  }

  [[nodiscard]] static Known unrounded(const ptx::Statement& statement, Type to, Type from, const Operands& in) {
    const std::string_view name = statement.name;
    if (name == "mov" || name == "ld") return in[0];
    if (name == "selp") return (in[2] & 1) != 0 ? in[0] : in[1];
    if (name == "cvt" && !is_float(to) && !is_float(from)) return integer(in[0], from);
    if (name == "cvt")
      return word_of(has(statement, "rmi") ? std::floor(number(in[0], from)) : number(in[0], from), to);
    return is_float(from) ? float_result(name, from, in) : integer_result(statement, from, in);
  }

  const ptx::Function& kernel_;
  const Launch& launch_;
  std::unordered_map<std::string_view, Known> registers_;
};

}  // namespace

std::vector<std::int64_t> launch_values(const ptx::Unit& unit, const Launch& launch) {
  const auto kernel = std::ranges::find_if(unit.functions, [&](const ptx::Function& function) {
    return function.has_body && function.name == launch.kernel->symbol;
  });
  return kernel == unit.functions.end() ? std::vector<std::int64_t>() : LaunchValueReader(*kernel, launch).run();
}

}  // namespace warpsmith
