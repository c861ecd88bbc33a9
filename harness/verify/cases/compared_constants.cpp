#include "harness/verify/cases/compared_constants.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "harness/base/text.hpp"
#include "harness/compile/tokens.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t most_constants = 256;
constexpr int deepest_nesting = 16;

void add(std::vector<ComparedConstant>& list, const ComparedConstant& constant) {
  if (!std::isfinite(constant.value) || list.size() == most_constants) return;
  if (std::ranges::count(list, constant) == 0) list.push_back(constant);
}

struct Number {
  double value = 0;
  bool is_float = false;
};

Number literal(std::string_view text) {
  const std::string digits = replace_all(lower_case(text), "'", "");
  const bool is_float = digits.find_first_of(digits.starts_with("0x") ? "p" : ".e") != std::string::npos;
  if (!is_float) return {static_cast<double>(std::strtoull(digits.c_str(), nullptr, 0))};
  return {std::strtod(digits.c_str(), nullptr), true};
}

class SourceScan {
 public:
  explicit SourceScan(std::string_view source) : tokens_(tokenize(source)) {}

  std::vector<ComparedConstant> run() {
    for (std::size_t i = 1; i < tokens_.size(); ++i) {
      note_definition(i);
      if (const std::size_t length = comparison_length(i); length > 0) {
        note_comparison(i, i + length);
        i += length - 1;
      }
    }
    return std::move(found_);
  }

 private:
  [[nodiscard]] bool is(std::size_t i, std::string_view text) const { return i < tokens_.size() && tokens_[i] == text; }

  /// In tokens; 0 if none starts here.
  [[nodiscard]] std::size_t comparison_length(std::size_t i) const {
    const bool orders = is(i, "<") || is(i, ">");
    if ((orders || is(i, "=") || is(i, "!")) && is(i + 1, "=")) return 2;
    const bool shifts = is(i + 1, tokens_[i].text) || is(i - 1, tokens_[i].text);
    return (orders && !shifts) || is(i, "%") || is(i, "case") ? 1 : 0;
  }

  void note_definition(std::size_t i) {
    const bool is_macro = is(i - 1, "define");
    const auto is_constant = [](const Token& token) { return token == "const" || token == "constexpr"; };
    const std::size_t back = std::min<std::size_t>(i, 4);
    const bool is_named = is(i + 1, "=") && !is(i + 2, "=") &&
                          std::ranges::any_of(std::span(tokens_).subspan(i - back, back), is_constant);
    if (!is_macro && !is_named) return;
    at_ = i + (is_macro ? 1 : 2);
    const std::optional<Number> value = shifted(0);
    if (value && (is_macro || is(at_, ";") || is(at_, ","))) names_[tokens_[i].text] = *value;
  }

  void note_comparison(std::size_t first, std::size_t end) {
    const bool is_equality = !is(first, "<") && !is(first, ">");
    const auto note = [&](const std::optional<Number>& number, std::size_t other) {
      if (!number) return;
      const bool is_name = other < tokens_.size() && tokens_[other].kind == Token::Kind::word;
      add(found_, {number->value, is_equality, number->is_float, std::string(is_name ? tokens_[other].text : "")});
    };
    at_ = end;
    note(shifted(0), first - 1);
    note(atom(first - 1), end);
  }

  [[nodiscard]] std::optional<Number> atom(std::size_t i) const {
    if (i >= tokens_.size()) return std::nullopt;
    if (tokens_[i].kind == Token::Kind::number) return literal(tokens_[i].text);
    const auto named = names_.find(tokens_[i].text);
    return named == names_.end() ? std::nullopt : std::optional(named->second);
  }

  // Each reads as much from `at_` on as is constant.
  std::optional<Number> factor(int depth) {
    if (depth > deepest_nesting) return std::nullopt;
    const std::size_t first = at_++;
    if (is(first, "-")) {
      std::optional<Number> number = factor(depth + 1);
      if (number) number->value = -number->value;
      return number;
    }
    if (!is(first, "(")) return atom(first);
    if (is(at_ + 1, ")") && !atom(at_)) {  // A cast.
      at_ += 2;
      return factor(depth + 1);
    }
    const std::optional<Number> inner = shifted(depth + 1);
    return is(at_++, ")") ? inner : std::nullopt;
  }

  std::optional<Number> product(int depth) {
    std::optional<Number> left = factor(depth);
    while (left && (is(at_, "*") || is(at_, "/"))) {
      const bool divides = is(at_++, "/");
      const std::optional<Number> right = factor(depth);
      if (!right) break;
      left = {divides ? left->value / right->value : left->value * right->value, left->is_float || right->is_float};
      if (!left->is_float) left->value = std::trunc(left->value);
    }
    return left;
  }

  std::optional<Number> sum(int depth) {
    std::optional<Number> left = product(depth);
    while (left && (is(at_, "+") || is(at_, "-"))) {
      const double sign = is(at_++, "-") ? -1 : 1;
      const std::optional<Number> right = product(depth);
      if (!right) break;
      left = {left->value + sign * right->value, left->is_float || right->is_float};
    }
    return left;
  }

  std::optional<Number> shifted(int depth) {
    std::optional<Number> left = sum(depth);
    if (!left || !is(at_, "<") || !is(at_ + 1, "<")) return left;
    at_ += 2;
    if (const std::optional<Number> right = sum(depth)) left->value *= std::exp2(right->value);
    return left;
  }

  std::vector<Token> tokens_;
  std::map<std::string_view, Number> names_;
  std::vector<ComparedConstant> found_;
  std::size_t at_ = 0;
};

double value_of(const emulator::ptx::Number& number) {
  using enum emulator::ptx::Number::Kind;
  if (number.kind == f32) return std::bit_cast<float>(static_cast<std::uint32_t>(number.bits));
  return number.kind == f64 ? std::bit_cast<double>(number.bits)
                            : static_cast<double>(static_cast<std::int64_t>(number.bits));
}

/// `statement` ends before its `=` or `;`.
bool is_lasting_variable(std::span<const Token> statement, bool is_in_function) {
  const auto has = [&](std::string_view word) { return std::ranges::count(statement, word, &Token::text) > 0; };
  constexpr std::array others{"(", "constexpr", "__shared__", "__constant__", "typedef", "using", "template"};
  if (statement.size() < 2 || std::ranges::any_of(others, has) || (has("const") && !has("*"))) return false;
  return !is_in_function || has("static");
}

/// The words of the declarations of variables that outlive a call.
std::set<std::string_view> lasting_names(const std::vector<Token>& tokens) {
  std::set<std::string_view> names;
  std::vector<Token> statement;
  int depth = 0;  // Of braces other than a namespace's.
  for (const Token& token : tokens) {
    if (token.directive != 0) continue;
    if ((token == ";" || token == "=") && is_lasting_variable(statement, depth > 0)) {
      for (const Token& word : statement) {
        if (word.kind == Token::Kind::word) names.insert(word.text);
      }
    }
    if (token == "{" && std::ranges::count(statement, "namespace", &Token::text) == 0) ++depth;
    if (token == "}") depth = std::max(depth - 1, 0);
    if (token == ";" || token == "{" || token == "}") {
      statement.clear();
    } else {
      statement.push_back(token);
    }
  }
  return names;
}

/// `++n`, `n--`, `n += 1`, `n + 1` and the like.
bool is_stepped(const std::vector<Token>& tokens, std::size_t name) {
  const auto is = [&](std::size_t i, std::string_view text) { return i < tokens.size() && tokens[i] == text; };
  return std::ranges::any_of(std::array{"+", "-"}, [&](std::string_view sign) {
    const bool comes_after = is(name + 1, sign) && (is(name + 2, sign) || is(name + 2, "=") || is(name + 2, "1"));
    return comes_after || (is(name - 1, sign) && is(name - 2, sign));
  });
}

}  // namespace

bool is_size(const ComparedConstant& constant) {
  return !constant.is_float && constant.value >= 0 && constant.value <= 0x1p40;
}

bool is_unusual(const ComparedConstant& constant) {
  if (!is_size(constant)) return constant.value != 0 && std::abs(constant.value) != 1;
  const auto value = static_cast<std::uint64_t>(constant.value);
  const bool is_round = value == 0 || std::has_single_bit(value) || std::has_single_bit(value + 1);
  return !is_round || (constant.is_equality && value > 64);
}

std::vector<ComparedConstant> constants_in_source(std::string_view source) { return SourceScan(source).run(); }

std::vector<ComparedConstant> constants_in_ptx(const emulator::ptx::Unit& unit) {
  std::vector<ComparedConstant> found;
  for (const auto& function : unit.functions) {
    for (const auto& statement : function.body) {
      if (statement.name != "setp" || statement.modifiers.empty()) continue;
      const bool is_equality = statement.modifiers[0].starts_with("eq") || statement.modifiers[0].starts_with("ne");
      for (const auto& argument : statement.arguments) {
        if (argument.kind != emulator::ptx::Argument::Kind::number) continue;
        add(found,
            {value_of(argument.number), is_equality, argument.number.kind != emulator::ptx::Number::Kind::integer});
      }
    }
  }
  return found;
}

bool declares_lasting_variable(std::string_view source) { return !lasting_names(tokenize(source)).empty(); }

SourceHints hints_in_source(std::string_view source) {
  const std::vector<Token> tokens = tokenize(source);
  const std::set<std::string_view> lasting = lasting_names(tokens);
  SourceHints hints;
  std::set<double, std::greater<>> numbers;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    hints.counts_calls |= lasting.contains(tokens[i].text) && is_stepped(tokens, i);
    if (tokens[i].kind != Token::Kind::number) continue;
    const auto [value, is_float] = literal(tokens[i].text);
    const bool is_round = std::fmod(value, 32) == 0 || std::fmod(value, 32) == 31;
    if (value < 100 || value > 0x1p32 || is_round) continue;
    numbers.insert(value);
    hints.hashes |= !is_float && value > 0x1p15 && std::fmod(value, 2) == 1;
  }
  hints.odd_numbers.assign(numbers.begin(), numbers.end());
  return hints;
}

}  // namespace warpsmith
