#include "tests/emulator/random_program.hpp"

#include <fmt/core.h>

#include <array>
#include <string_view>

#include "harness/base/random.hpp"

namespace warpsmith::emulator {
namespace {

// In a pattern, @ stands for an expression of its own type, # for one of any type, % for an integer one, ? for a
// condition, T for the type, W for an unsigned type at least as wide as it and as int, and $ for statements.
// A backslash takes the next character as it is.
constexpr std::array types{"i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f32", "f64"};
constexpr std::size_t integer_types = 8;

constexpr std::array integer_patterns{"T(W(@) + W(@))",
                                      "T(W(@) - W(@))",
                                      "T(W(@) * W(@))",
                                      "T(W(@) * W(@) + W(@))",
                                      "T(0 - W(@))",
                                      "T(@ & @)",
                                      "T(@ | @)",
                                      "T(@ ^ @)",
                                      "T(~@)",
                                      "T(@ ^ (@ & ~@))",
                                      "T(W(@) << (% & (8 * sizeof(W) - 1)))",
                                      "T(@ >> (% & (8 * sizeof(W) - 1)))",
                                      "T(@ >> 3 & 29)",
                                      "quotient<T>(@, @)",
                                      "rest<T>(@, @)",
                                      "T(@ / 7)",
                                      "T(@ \\% 10)",
                                      "T(u64(@) * u64(@) >> 32)",
                                      "T(rotated(W(@), %))",
                                      "lesser<T>(@, @)",
                                      "T(? \\? @ : @)",
                                      "T(?)",
                                      "to<T>(#)",
                                      "to<T>(#)",
                                      "T(%)",
                                      "T(bits(#))",
                                      "called<T>(@, @)"};

constexpr std::array float_patterns{"(@ + @)",       "(@ - @)",         "(@ * @)",       "(@ / @)", "(-(@))",
                                    "fma(@, @, @)",  "sqrt(fabs(@))",   "floor(@)",      "ceil(@)", "trunc(@)",
                                    "rint(@)",       "lesser<T>(@, @)", "(? \\? @ : @)", "T(#)",    "T(#)",
                                    "(@ * T(0.37))", "called<T>(@, @)"};

constexpr std::array conditions{"(@ < @)",       "(@ >= @)",      "(@ != @)",      "(!(@ > @))",
                                "(@ <= @ && ?)", "(@ == @ || ?)", "((% & 4) != 0)"};

constexpr std::array simple_statements{"v_T = @;", "v_T = @;", "w_T = @;", "array_T[% & 3] = @;"};
constexpr std::array compound_statements{
    "if (?) { $ }",
    "if (?) { $ } else { $ }",
    "for (u32 i = 0, n = % & 3; i < n; ++i) { w_u32 += i; $ if (?) continue; $ }",
    "{ u32 left = 3; do { $ if (?) break; } while (--left); }",
    "switch (% & 7) { case 0: $ break; case 1: $ case 2: case 5: $ break; default: $ }",
    "if ((% & 31) == 3) return bits(@);"};

class Writer {
 public:
  explicit Writer(std::uint64_t seed) : random_(seed) {}

  std::string statement(int depth) {
    const bool is_simple = depth == 0 || random_.below(3) != 0;
    const char* pattern = is_simple ? random_.pick(simple_statements) : random_.pick(compound_statements);
    return expanded(pattern, any_type(), is_simple ? 3 : 1, depth - 1) + "\n";
  }

 private:
  std::size_t any_type() { return random_.below(types.size()); }

  std::string expression(std::size_t type, int depth) {
    if (depth > 0 && random_.below(5) != 0) {
      return expanded(type < integer_types ? random_.pick(integer_patterns) : random_.pick(float_patterns), type,
                      depth - 1);
    }
    if (random_.below(6) != 0) {
      return expanded(random_.pick(std::array{"v_T", "w_T", "array_T[v_u8 & 3]"}), type, 0);
    }
    const std::uint64_t bits = random_.bits();
    return fmt::format("{}({}ull)", types.at(type), bits >> random_.below(64));
  }

  std::string condition(int depth) {
    const char* pattern = depth > 0 ? random_.pick(conditions) : conditions.at(random_.below(4));
    return expanded(pattern, any_type(), depth - 1);
  }

  std::string meaning_of(char mark, std::size_t type, int depth, int nesting) {
    if (mark == '@') return expression(type, depth);
    if (mark == '#') return expression(any_type(), depth);
    if (mark == '%') return expression(random_.below(integer_types), depth);
    if (mark == '?') return condition(depth);
    if (mark == '$') return statement(nesting);
    if (mark == 'T') return types.at(type);
    if (mark == 'W') return type < 6 ? "u32" : "u64";
    return std::string(1, mark);
  }

  std::string expanded(std::string_view pattern, std::size_t type, int depth, int nesting = 0) {
    std::string text;
    for (std::size_t i = 0; i < pattern.size(); ++i) {
      text += pattern[i] == '\\' ? std::string(1, pattern[++i]) : meaning_of(pattern[i], type, depth, nesting);
    }
    return text;
  }

  Random random_;
};

}  // namespace

std::string random_program(std::uint64_t seed) {
  constexpr int statements = 10;
  std::string body;
  std::string ending = "u64 sum = 0;\n";
  for (std::size_t i = 0; i < types.size(); ++i) {
    body += fmt::format(
        "{0} v_{0} = as<{0}>(a >> {1} | b << {2}), w_{0} = {0}(i16(b >> {1})), array_{0}[4] = {{v_{0}, w_{0}, "
        "as<{0}>(c), 1}};\n",
        types.at(i), 5 * (9 - i), 63 - 5 * (9 - i));
    ending += fmt::format("sum = mixed(mixed(mixed(sum, bits(v_{0})), bits(w_{0})), bits(array_{0}[c >> 9 & 3]));\n",
                          types.at(i));
  }
  Writer writer(seed);
  for (int i = 0; i < statements; ++i) body += writer.statement(2);
  return body + ending + "return sum;";
}

}  // namespace warpsmith::emulator
