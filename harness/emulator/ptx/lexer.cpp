#include "harness/emulator/ptx/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "harness/base/finding.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::emulator::ptx {
namespace {

constexpr int deepest_expression = 64;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word_part(char c) { return is_digit(c) || ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || c == '$'; }

template <class T, class... Format>
bool read_all(std::string_view text, T& value, Format... format) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, format...);
  return error == std::errc{} && end == text.data() + text.size();
}

std::optional<Number> read_literal(std::string_view text) {
  Number number;
  const char prefix = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | 32) : '\0';
  if (prefix == 'f' || prefix == 'd') {
    number.kind = prefix == 'f' ? Number::Kind::f32 : Number::Kind::f64;
    return read_all(text.substr(2), number.bits, 16) ? std::optional(number) : std::nullopt;
  }
  if (text.ends_with('U')) text.remove_suffix(1);
  const int base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : text[0] == '0' ? 8 : 10;
  if (read_all(text.substr(base == 16 || base == 2 ? 2 : 0), number.bits, base)) return number;
  double real = 0;
  if (text.find_first_of(".eE") == std::string_view::npos || !read_all(text, real)) return std::nullopt;
  return Number{Number::Kind::f64, std::bit_cast<std::uint64_t>(real)};
}

struct Operator {
  std::string_view text;
  int strength;
  std::uint64_t (*apply)(std::uint64_t, std::uint64_t);
};

std::uint64_t quotient(std::uint64_t a, std::uint64_t b) {
  if (b == 0 || b == ~std::uint64_t{0}) return a * b;
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(a) / static_cast<std::int64_t>(b));
}

constexpr std::array<Operator, 9> operators{{
    {"|", 1, [](std::uint64_t a, std::uint64_t b) { return a | b; }},
    {"^", 2, [](std::uint64_t a, std::uint64_t b) { return a ^ b; }},
    {"&", 3, [](std::uint64_t a, std::uint64_t b) { return a & b; }},
    {"<<", 4, [](std::uint64_t a, std::uint64_t b) { return a << (b & 63); }},
    {">>", 4,
     [](std::uint64_t a, std::uint64_t b) {
       return static_cast<std::uint64_t>(static_cast<std::int64_t>(a) >> (b & 63));
     }},
    {"+", 5, [](std::uint64_t a, std::uint64_t b) { return a + b; }},
    {"-", 5, [](std::uint64_t a, std::uint64_t b) { return a - b; }},
    {"*", 6, [](std::uint64_t a, std::uint64_t b) { return a * b; }},
    {"/", 6, quotient},
}};

}  // namespace

void Lexer::skip_blanks() {
  while (position_ < text_.size()) {
    const std::string_view rest = text_.substr(position_);
    if (static_cast<unsigned char>(rest[0]) <= ' ') {
      ++position_;
    } else if (rest.starts_with("//")) {
      position_ += std::min(rest.find('\n'), rest.size());
    } else if (rest.starts_with("/*")) {
      position_ += std::min(rest.find("*/", 2), rest.size() - 2) + 2;
    } else {
      return;
    }
  }
}

std::size_t Lexer::end_of_word(std::size_t from) const {
  while (from < text_.size()) {
    if (is_word_part(text_[from])) {
      ++from;
    } else if (text_.substr(from).starts_with("::")) {
      from += 2;
    } else {
      break;
    }
  }
  return from;
}

std::size_t Lexer::end_of_number(std::size_t from) const {
  std::size_t end = end_of_word(from);
  if (end < text_.size() && text_[end] == '.') end = end_of_word(end + 1);
  const bool is_decimal = text_.substr(from, end - from).find_first_of("xXfFdD") == std::string_view::npos;
  const bool has_signed_exponent =
      is_decimal && (text_[end - 1] | 32) == 'e' && end < text_.size() && (text_[end] == '-' || text_[end] == '+');
  return has_signed_exponent ? end_of_word(end + 1) : end;
}

Token Lexer::next() {
  const Token passed = token_;
  skip_blanks();
  const std::size_t start = position_;
  if (start == text_.size()) {
    token_ = {Token::Kind::end, text_.substr(start)};
    return passed;
  }
  const char first = text_[start];
  Token::Kind kind = Token::Kind::punctuation;
  if (is_digit(first)) {
    kind = Token::Kind::number;
    position_ = end_of_number(start);
  } else if (is_word_part(first) || first == '%' || first == '.') {
    kind = first == '.' ? Token::Kind::dotted : Token::Kind::word;
    position_ = end_of_word(start + 1);
  } else if (first == '"') {
    kind = Token::Kind::string;
    for (++position_; position_ < text_.size() && text_[position_] != '"'; ++position_) {
      if (text_[position_] == '\\') ++position_;
    }
    position_ = std::min(position_ + 1, text_.size());
  } else {
    const std::string_view two = text_.substr(start, 2);
    position_ += two == "<<" || two == ">>" ? 2 : 1;
  }
  token_ = {kind, text_.substr(start, position_ - start)};
  return passed;
}

bool Lexer::accept(std::string_view text) {
  if (!at(text)) return false;
  next();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) fail(fmt::format("expected `{}`", text));
}

std::string_view Lexer::expect(Token::Kind kind, std::string_view what) {
  if (!at(kind)) fail(fmt::format("expected {}", what));
  return next().text;
}

void Lexer::fail(std::string_view problem) const {
  constexpr std::size_t reach = 80;
  const auto offset = static_cast<std::size_t>(token_.text.data() - text_.data());
  const std::string_view before = text_.substr(0, offset);
  const std::size_t column = offset - (before.rfind('\n') + 1);
  const std::size_t indent = std::min(column, reach);
  const std::string_view shown = text_.substr(offset - indent, indent + reach);
  throw Rejection(
      Verdict::unsupported,
      fmt::format("cannot read the PTX at line {}: {}\n  {}\n  {:>{}}", std::ranges::count(before, '\n') + 1, problem,
                  replace_all(shown.substr(0, shown.find_first_of("\r\n")), "\t", " "), "^", indent + 1));
}

Number Lexer::literal() {
  if (accept("WARP_SZ")) return {Number::Kind::integer, 32};
  const std::optional<Number> number = at(Token::Kind::number) ? read_literal(token_.text) : std::nullopt;
  if (!number) fail("expected a number");
  next();
  return *number;
}

Number Lexer::unary(int depth) {
  if (depth > deepest_expression) fail("the expression is nested too deeply");
  if (accept("+")) return unary(depth + 1);
  if (accept("~")) return {Number::Kind::integer, ~unary(depth + 1).bits};
  if (accept("-")) {
    const Number number = unary(depth + 1);
    if (number.kind == Number::Kind::integer) return {number.kind, -number.bits};
    return {number.kind, number.bits ^ (std::uint64_t{1} << (number.kind == Number::Kind::f32 ? 31 : 63))};
  }
  if (!accept("(")) return literal();
  const Number number = binary(0, depth + 1);
  expect(")");
  return number;
}

Number Lexer::binary(int weakest, int depth) {
  Number left = unary(depth);
  while (at(Token::Kind::punctuation)) {
    const auto* found = std::ranges::find(operators, token_.text, &Operator::text);
    if (found == operators.end() || found->strength <= weakest) break;
    next();
    const Number right = binary(found->strength, depth + 1);
    if (left.kind != Number::Kind::integer || right.kind != Number::Kind::integer) fail("expected integers");
    left.bits = found->apply(left.bits, right.bits);
  }
  return left;
}

}  // namespace warpsmith::emulator::ptx
