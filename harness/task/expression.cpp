#include "harness/task/expression.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/tokens.hpp"

namespace warpsmith {
namespace {

class Calculator {
 public:
  Calculator(const std::string& text, const Axes& axes) : text_(text), tokens_(tokenize(text)), axes_(axes) {}

  std::int64_t whole() {
    // The tokenizer would take Python's division for a comment.
    if (contains(text_, "//")) fail("write `/` for `//`: division already rounds down");
    if (tokens_.size() > 200) fail("it has more than 200 terms");
    const std::int64_t result = sum();
    if (next_ < tokens_.size()) fail(fmt::format("unexpected `{}`", tokens_[next_].text));
    return result;
  }

 private:
  [[noreturn]] void fail(const std::string& problem) const {
    throw InputError(fmt::format("in the expression \"{}\": {}", text_.substr(0, 100), problem));
  }

  bool take(std::string_view symbol) {
    const bool found = next_ < tokens_.size() && tokens_[next_] == symbol;
    if (found) ++next_;
    return found;
  }

  void expect(std::string_view symbol) {
    if (!take(symbol)) fail(fmt::format("`{}` is missing", symbol));
  }

  void check(bool overflowed) const {
    if (overflowed) fail("the result does not fit 64 bits");
  }

  std::int64_t sum() {
    for (std::int64_t left = product();;) {
      if (take("+")) {
        check(__builtin_add_overflow(left, product(), &left));
      } else if (take("-")) {
        check(__builtin_sub_overflow(left, product(), &left));
      } else {
        return left;
      }
    }
  }

  std::int64_t product() {
    for (std::int64_t left = factor();;) {
      if (take("*")) {
        check(__builtin_mul_overflow(left, factor(), &left));
      } else if (const bool divide = take("/"); divide || take("%")) {
        const std::int64_t right = factor();
        if (right == 0) fail("division by zero at " + describe(axes_));
        check(left == INT64_MIN && right == -1);
        left = divide ? left / right : left % right;
      } else {
        return left;
      }
    }
  }

  std::int64_t factor() {
    std::int64_t value = 0;
    if (take("-")) {
      check(__builtin_sub_overflow(0, factor(), &value));
      return value;
    }
    if (take("(")) {
      value = sum();
      expect(")");
      return value;
    }
    if (next_ == tokens_.size()) fail("it ends where a number or an axis should be");
    const Token& token = tokens_[next_++];
    if ((token == "min" || token == "max") && take("(")) {
      const std::int64_t first = sum();
      expect(",");
      const std::int64_t second = sum();
      expect(")");
      return token == "min" ? std::min(first, second) : std::max(first, second);
    }
    if (token.kind == Token::Kind::word) return axis(token.text);
    const auto [end, error] = std::from_chars(token.text.begin(), token.text.end(), value);
    if (error != std::errc() || end != token.text.end()) fail(fmt::format("`{}` is not a whole number", token.text));
    return value;
  }

  [[nodiscard]] std::int64_t axis(std::string_view name) const {
    std::vector<std::string> known;
    for (const AxisValue& each : axes_) {
      if (each.name == name) return each.value;
      known.push_back(each.name);
    }
    fail(fmt::format("`{}` is not an axis; {}", name, suggestion(name, known)));
  }

  const std::string& text_;
  std::vector<Token> tokens_;
  const Axes& axes_;
  std::size_t next_ = 0;
};

}  // namespace

std::int64_t Expression::value(const Axes& axes) const { return Calculator(text, axes).whole(); }

bool Expression::mentions(std::string_view axis) const {
  return std::ranges::any_of(tokenize(text), [&](const Token& token) { return token == axis; });
}

}  // namespace warpsmith
