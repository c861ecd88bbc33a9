#include "harness/infer/reading/constants.hpp"

#include <algorithm>
#include <cmath>

#include "harness/base/text.hpp"
#include "harness/infer/reading/types.hpp"

namespace warpsmith::infer {
namespace {

struct NotConstant : std::exception {};

/// 0 for what is no binary operator.
int binding_strength(std::string_view sign) {
  const std::initializer_list<Words> levels{
      {"||"},       {"&&"},     {"|"},          {"^"}, {"&"}, {"==", "!="}, {"<", ">", "<=", ">="},
      {"<<", ">>"}, {"+", "-"}, {"*", "/", "%"}};
  const auto* level = std::ranges::find_if(levels, [&](Words signs) { return is_among(sign, signs); });
  return level == levels.end() ? 0 : static_cast<int>(level - levels.begin()) + 1;
}

Number truth(bool holds) { return {holds ? 1.0 : 0.0}; }

Number combine_bits(std::string_view sign, double left, double right) {
  if (!(std::abs(left) < 0x1p62 && std::abs(right) < 0x1p62)) throw NotConstant();
  const auto a = static_cast<std::int64_t>(left);
  const auto b = static_cast<std::int64_t>(right);
  if (sign == "<<" || sign == ">>") {
    const int places = static_cast<int>(std::clamp<std::int64_t>(b, 0, 64));
    return {std::floor(std::ldexp(left, sign == "<<" ? places : -places))};
  }
  if (sign == "%" && b == 0) throw NotConstant();
  return {static_cast<double>(sign == "%" ? a % b : sign == "&" ? a & b : sign == "|" ? a | b : a ^ b)};
}

Number combine(std::string_view sign, Number left, Number right) {
  const bool is_whole = left.is_whole && right.is_whole;
  const double a = left.value;
  const double b = right.value;
  if (sign == "+" || sign == "-") return {sign == "+" ? a + b : a - b, is_whole};
  if (sign == "*") return {a * b, is_whole};
  if (sign == "/") return {is_whole ? std::trunc(a / b) : a / b, is_whole};
  if (sign == "&&" || sign == "||") return truth(sign == "&&" ? a != 0 && b != 0 : a != 0 || b != 0);
  if (sign == "==" || sign == "!=") return truth((a == b) == (sign == "=="));
  if (sign == "<" || sign == ">=") return truth((a < b) == (sign == "<"));
  if (sign == ">" || sign == "<=") return truth((a > b) == (sign == ">"));
  return combine_bits(sign, a, b);
}

Number literal_value(std::string_view spelled) {
  const std::string text = lower_case(replace_all(spelled, "'", ""));
  const bool is_whole = text.starts_with("0x") || text.find_first_of(".e") == std::string::npos;
  if (is_whole) return {static_cast<double>(std::strtoull(text.c_str(), nullptr, 0))};
  return {std::strtod(text.c_str(), nullptr), false};
}

Number converted(Number number, DType dtype) {
  return info(dtype).is_float() ? Number{number.value, false} : Number{std::trunc(number.value)};
}

class Folder {
 public:
  Folder(Code code, const NameLookup& lookup) : code_(code), lookup_(lookup) {}

  Number whole() {
    constexpr std::size_t most_tokens = 400;
    if (code_.size() > most_tokens) throw NotConstant();
    const Number result = choice();
    if (at_ != code_.size() || !std::isfinite(result.value)) throw NotConstant();
    return result;
  }

 private:
  bool take(std::string_view text) {
    const bool found = is_at(code_, at_, {text});
    at_ += found ? 1 : 0;
    return found;
  }

  Code take_brackets() {
    if (!is_at(code_, at_, {"("})) throw NotConstant();
    const Code held = inside(code_, at_);
    at_ = partner_of(code_, at_) + 1;
    return held;
  }

  Number bracketed() { return Folder(take_brackets(), lookup_).whole(); }

  Number choice() {
    const Number condition = binary(1);
    if (!take("?")) return condition;
    const Number first = choice();
    if (!take(":")) throw NotConstant();
    const Number second = choice();
    return condition.value != 0 ? first : second;
  }

  Number binary(int weakest) {
    Number left = unary();
    while (at_ < code_.size()) {
      const bool shifts = code_[at_] == ">" && is_at(code_, at_ + 1, {">"});
      const std::string_view sign = shifts ? ">>" : code_[at_].text;
      if (binding_strength(sign) < weakest) break;
      at_ += shifts ? 2 : 1;
      left = combine(sign, left, binary(binding_strength(sign) + 1));
    }
    return left;
  }

  Number unary() {
    if (take("+")) return unary();
    if (take("-")) return combine("-", {}, unary());
    if (take("!")) return truth(unary().value == 0);
    if (!is_at(code_, at_, {"("})) return primary();
    const std::optional<DType> cast = plain_dtype(inside(code_, at_));
    if (!cast) return bracketed();
    take_brackets();
    return converted(unary(), *cast);
  }

  Number primary() {
    if (at_ >= code_.size()) throw NotConstant();
    const Token& token = code_[at_++];
    if (token.kind == Token::Kind::number) return literal_value(token.text);
    if (token == "true" || token == "false") return truth(token == "true");
    if (token == "sizeof") return {static_cast<double>(info(required(plain_dtype(take_brackets()))).bytes)};
    if (token == "static_cast") {
      const std::size_t end = end_of_angles(code_, at_);
      const DType dtype = required(plain_dtype(part_of(code_, at_ + 1, end)));
      at_ = end + 1;
      return converted(bracketed(), dtype);
    }
    if (is_at(code_, at_, {"("})) {
      const DType dtype = required(plain_dtype({&token, 1}));
      return converted(bracketed(), dtype);
    }
    std::string name(token.text);
    while (is_word_at(code_, at_ + 1) && take(".")) name.append(".").append(code_[at_++].text);
    return required(token.kind == Token::Kind::word ? lookup_(name) : std::nullopt);
  }

  template <class T>
  static T required(const std::optional<T>& known) {
    if (!known) throw NotConstant();
    return *known;
  }

  Code code_;
  const NameLookup& lookup_;
  std::size_t at_ = 0;
};

}  // namespace

std::optional<Number> value_of(Code code, const NameLookup& lookup) {
  try {
    return Folder(code, lookup).whole();
  } catch (const NotConstant&) {
    return std::nullopt;
  }
}

}  // namespace warpsmith::infer
