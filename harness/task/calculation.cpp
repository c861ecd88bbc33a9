#include "harness/task/calculation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numbers>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/tokens.hpp"
#include "harness/task/limits.hpp"

namespace warpsmith {
namespace {

/// Holds any result of two 64-bit numbers, so that one test finds every overflow.
using Wide = __int128_t;

std::int64_t low_bits(double value) { return std::abs(value) < 0x1p63 ? static_cast<std::int64_t>(value) : 0; }

}  // namespace

struct Calculation::Operator {
  std::string_view spelling;
  int binding;  ///< How tightly a sign holds its two operands; 0 for a function.
  std::size_t operands;
  double (*real)(double, double);
  Wide (*whole)(Wide, Wide) = nullptr;

  static const std::vector<Operator>& all() {
    // clang-format off
    static const std::vector<Operator> operators{
        {"<<", 5, 2, [](double a, double b) { return a * std::exp2(b); },
                     [](Wide a, Wide b) { return b < 0 || b > 63 ? Wide{1} << 64 : a * (Wide{1} << b); }},
        {">>", 5, 2, [](double a, double b) { return std::floor(a * std::exp2(-b)); },
                     [](Wide a, Wide b) { return b < 0 || b > 63 ? Wide{1} << 64 : a >> b; }},
        {"*", 7, 2, [](double a, double b) { return a * b; }, [](Wide a, Wide b) { return a * b; }},
        {"/", 7, 2, [](double a, double b) { return a / b; }, [](Wide a, Wide b) { return a / b; }},
        {"%", 7, 2, [](double a, double b) { return std::fmod(a, b); }, [](Wide a, Wide b) { return a % b; }},
        {"+", 6, 2, [](double a, double b) { return a + b; }, [](Wide a, Wide b) { return a + b; }},
        {"-", 6, 2, [](double a, double b) { return a - b; }, [](Wide a, Wide b) { return a - b; }},
        {"<=", 4, 2, [](double a, double b) -> double { return a <= b; }},
        {">=", 4, 2, [](double a, double b) -> double { return a >= b; }},
        {"<", 4, 2, [](double a, double b) -> double { return a < b; }},
        {">", 4, 2, [](double a, double b) -> double { return a > b; }},
        {"==", 3, 2, [](double a, double b) -> double { return a == b; }},
        {"!=", 3, 2, [](double a, double b) -> double { return a != b; }},
        {"&", 2, 2, [](double a, double b) { return static_cast<double>(low_bits(a) & low_bits(b)); }},
        {"|", 1, 2, [](double a, double b) { return static_cast<double>(low_bits(a) | low_bits(b)); }},
        {"?", 0, 3, nullptr},
        {"min", 0, 2, [](double a, double b) { return std::min(a, b); }, [](Wide a, Wide b) { return std::min(a, b); }},
        {"max", 0, 2, [](double a, double b) { return std::max(a, b); }, [](Wide a, Wide b) { return std::max(a, b); }},
        {"pow", 0, 2, [](double a, double b) { return std::pow(a, b); }},
        {"abs", 0, 1, [](double a, double) { return std::abs(a); }},
        {"floor", 0, 1, [](double a, double) { return std::floor(a); }},
        {"ceil", 0, 1, [](double a, double) { return std::ceil(a); }},
        {"round", 0, 1, [](double a, double) { return std::round(a); }},
        {"sqrt", 0, 1, [](double a, double) { return std::sqrt(a); }},
        {"exp", 0, 1, [](double a, double) { return std::exp(a); }},
        {"log", 0, 1, [](double a, double) { return std::log(a); }},
        {"log2", 0, 1, [](double a, double) { return std::log2(a); }},
        {"sin", 0, 1, [](double a, double) { return std::sin(a); }},
        {"cos", 0, 1, [](double a, double) { return std::cos(a); }},
        {"tanh", 0, 1, [](double a, double) { return std::tanh(a); }}};
    // clang-format on
    return operators;
  }

  static const Operator* spelled(std::string_view spelling) {
    return &*std::ranges::find(all(), spelling, &Operator::spelling);
  }
};

class Calculation::Parser {
 public:
  Parser(const Calculation& owner, const std::vector<std::string>& names, Numbers numbers)
      : owner_(owner), tokens_(tokenize(owner.text_)), names_(names), is_real_(numbers == Numbers::real) {}

  Node all() {
    const std::string& text = owner_.text_;
    // The tokenizer would take Python's division for a comment.
    if (contains(text, "//")) {
      owner_.fail(is_real_ ? "write floor(a / b) for `//`" : "write `/` for `//`: division already rounds down");
    }
    if (contains(text, "**") || contains(text, "^")) {
      owner_.fail(is_real_ ? "write pow(a, b) for a power" : "write a power as a product, or as 1 << n");
    }
    if (tokens_.size() > max_expression_terms || text.size() > max_expression_bytes) {
      owner_.fail(fmt::format("it is over the limit of {} terms or {} bytes; make a part of it an axis of its own",
                              max_expression_terms, max_expression_bytes));
    }
    Node node = choice();
    if (next_ < tokens_.size()) owner_.fail(fmt::format("unexpected `{}`", tokens_[next_].text));
    return node;
  }

 private:
  [[nodiscard]] bool is_usable(const Operator& applied) const { return is_real_ || applied.whole != nullptr; }

  /// Each character of a sign is a token.
  bool take(std::string_view sign) {
    const bool is_found = next_ < tokens_.size() && tokens_[next_].text.size() == 1 &&
                          std::string_view(owner_.text_).substr(tokens_[next_].offset).starts_with(sign);
    if (is_found) next_ += sign.size();
    return is_found;
  }

  void expect(std::string_view sign) {
    if (!take(sign)) owner_.fail(fmt::format("`{}` is missing", sign));
  }

  Node choice() {
    Node node = chain(1);
    if (!is_real_ || !take("?")) return node;
    Node if_true = choice();
    expect(":");
    return {Operator::spelled("?"), {std::move(node), std::move(if_true), choice()}};
  }

  /// Operands joined by signs that bind at least this tightly.
  Node chain(int binding) {
    for (Node left = operand();;) {
      const std::size_t before = next_;
      const auto sign = std::ranges::find_if(Operator::all(), [&](const Operator& each) {
        return each.binding > 0 && is_usable(each) && take(each.spelling);
      });
      if (sign == Operator::all().end() || sign->binding < binding) {
        next_ = before;
        return left;
      }
      left = {&*sign, {std::move(left), chain(sign->binding + 1)}};
    }
  }

  Node operand() {
    if (take("-")) return {Operator::spelled("-"), {Node(), operand()}};
    if (take("(")) {
      Node node = choice();
      expect(")");
      return node;
    }
    if (next_ >= tokens_.size()) owner_.fail("it ends where a number or an axis should be");
    const Token& token = tokens_[next_++];
    if (token.kind != Token::Kind::word) return number(token.text);
    return take("(") ? function(token.text) : name(token.text);
  }

  [[nodiscard]] Node number(std::string_view text) const {
    Node node;
    const auto [end, error] = is_real_ ? std::from_chars(text.begin(), text.end(), node.real)
                                       : std::from_chars(text.begin(), text.end(), node.whole);
    if (error != std::errc() || end != text.end()) {
      owner_.fail(fmt::format("`{}` is not a {}number", text, is_real_ ? "" : "whole "));
    }
    return node;
  }

  [[nodiscard]] Node name(std::string_view text) const {
    const auto found = std::ranges::find(names_, text);
    if (found != names_.end()) return {.name = static_cast<int>(found - names_.begin())};
    if (is_real_ && text == "pi") return {.real = std::numbers::pi};
    owner_.fail(fmt::format("`{}` is not an axis{}; {}", text, is_real_ ? " or one of `indices`" : "",
                            suggestion(text, names_)));
  }

  Node function(std::string_view text) {
    std::vector<std::string> known;
    for (const Operator& each : Operator::all()) {
      if (each.binding == 0 && each.real != nullptr && is_usable(each)) known.emplace_back(each.spelling);
    }
    if (std::ranges::count(known, text) == 0) {
      owner_.fail(fmt::format("`{}` is not a function here; {}", text, suggestion(text, known)));
    }
    Node node{Operator::spelled(text), {choice()}};
    while (node.operands.size() < node.applied->operands) {
      expect(",");
      node.operands.push_back(choice());
    }
    expect(")");
    return node;
  }

  const Calculation& owner_;
  std::vector<Token> tokens_;
  const std::vector<std::string>& names_;
  bool is_real_;
  std::size_t next_ = 0;
};

Calculation::Calculation(std::string text, const std::vector<std::string>& names, Numbers numbers)
    : text_(std::move(text)), root_(Parser(*this, names, numbers).all()) {}

void Calculation::fail(const std::string& problem) const {
  throw InputError(fmt::format("in the expression \"{}\": {}", text_.substr(0, 100), problem));
}

std::int64_t Calculation::whole(const Axes& axes) const { return whole(root_, axes); }

std::int64_t Calculation::whole(const Node& node, const Axes& axes) const {
  if (node.applied == nullptr) return node.name < 0 ? node.whole : axes[node.name].value;
  const std::int64_t left = whole(node.operands[0], axes);
  const std::int64_t right = whole(node.operands[1], axes);
  if (right == 0 && (node.applied->spelling == "/" || node.applied->spelling == "%")) {
    fail("division by zero at " + describe(axes));
  }
  const Wide result = node.applied->whole(left, right);
  if (result < INT64_MIN || result > INT64_MAX) fail("the result does not fit 64 bits; use smaller numbers");
  return static_cast<std::int64_t>(result);
}

double Calculation::real(std::span<const double> values) const { return real(root_, values); }

double Calculation::real(const Node& node, std::span<const double> values) {
  if (node.applied == nullptr) return node.name < 0 ? node.real : values[node.name];
  const double first = real(node.operands[0], values);
  if (node.applied->real == nullptr) return real(node.operands[first != 0 ? 1 : 2], values);
  return node.applied->real(first, node.operands.size() > 1 ? real(node.operands[1], values) : 0);
}

}  // namespace warpsmith
