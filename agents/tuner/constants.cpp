#include "agents/tuner/constants.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <map>
#include <optional>

#include "harness/base/text.hpp"
#include "harness/compile/tokens.hpp"

namespace warpsmith::agents {
namespace {

/// Above this, a number is a mask, a seed or a limit.
constexpr std::int64_t largest_size = 1 << 20;

using Words = std::initializer_list<std::string_view>;

bool is_one_of(std::string_view word, Words words) { return std::ranges::find(words, word) != words.end(); }

bool mentions_any(std::string_view name, Words parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(name, part); });
}

/// "blocksize" for BLOCK_SIZE and blockSize.
std::string squeezed(std::string_view name) { return lower_case(replace_all(name, "_", "")); }

bool is_integer_type(std::string_view word) {
  const bool is_sized = (word.starts_with("int") || word.starts_with("uint")) && word.ends_with("_t");
  return is_sized ||
         is_one_of(word, {"int", "unsigned", "signed", "long", "short", "uint", "size_t", "ptrdiff_t", "auto"});
}

bool is_specifier(std::string_view word) {
  return is_integer_type(word) ||
         is_one_of(word, {"const", "constexpr", "static", "inline", "std", "cuda", "::", "__device__", "__constant__"});
}

struct Literal {
  std::int64_t value;
  Constant::Site site;
};

std::optional<Literal> read_literal(const Token& token) {
  if (token.kind != Token::Kind::number) return std::nullopt;
  const std::string text = lower_case(token.text.substr(0, token.text.find_last_not_of("uUlLzZ") + 1));
  const auto [prefix, base] = [&]() -> std::pair<std::size_t, int> {
    if (text.starts_with("0x")) return {2, 16};
    if (text.starts_with("0b")) return {2, 2};
    return text.size() > 1 && text[0] == '0' ? std::pair{1, 8} : std::pair{0, 10};
  }();
  const std::string digits = replace_all(text.substr(prefix), "'", "");
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  if (error != std::errc() || end != digits.data() + digits.size() || value > largest_size) return std::nullopt;
  return Literal{value, {token.offset + prefix, text.size() - prefix, base}};
}

/// A literal in any number of brackets, and nothing else.
std::optional<Literal> lone_literal(std::span<const Token> tokens) {
  const auto is_wrapped = [&](std::string_view open, std::string_view close) {
    return tokens.size() > 2 && tokens.front() == open && tokens.back() == close;
  };
  while (is_wrapped("(", ")") || is_wrapped("{", "}")) tokens = tokens.subspan(1, tokens.size() - 2);
  return tokens.size() == 1 ? read_literal(tokens[0]) : std::nullopt;
}

class Finder {
 public:
  Finder(std::string_view source, std::span<const std::string> flags) : tokens_(tokenize(source)), flags_(flags) {}

  std::vector<Constant> find() && {
    for (std::size_t at = 0; at < tokens_.size(); ++at) {
      if (tokens_[at].directive != 0) {
        at = read_directive(at) - 1;
      } else if (at == 0 || tokens_[at - 1].directive != 0 ||
                 is_one_of(tokens_[at - 1].text, {";", "{", "}", ":", "]"})) {
        read_declaration(at);
      }
    }
    std::erase_if(constants_, [](const Constant& constant) { return constant.lines_used.empty(); });
    return std::move(constants_);
  }

 private:
  [[nodiscard]] std::span<const Token> between(std::size_t first, std::size_t end) const {
    return std::span(tokens_).subspan(first, end - first);
  }

  /// Returns its end.
  std::size_t read_directive(std::size_t first) {
    std::size_t end = first;
    while (end < tokens_.size() && tokens_[end].directive == tokens_[first].directive) ++end;
    const std::size_t name = first + 2;
    if (name + 1 < end && tokens_[first + 1] == "define" && !is_set_by_flag(tokens_[name].text, flags_)) {
      add(name, lone_literal(between(name + 1, end)), between(0, tokens_.size()));
    }
    return end;
  }

  void read_declaration(std::size_t at) {
    bool is_constant = false;
    bool is_integer = false;
    for (; at < tokens_.size() && is_specifier(tokens_[at].text); ++at) {
      is_constant = is_constant || is_one_of(tokens_[at].text, {"const", "constexpr"});
      is_integer = is_integer || is_integer_type(tokens_[at].text);
    }
    while (is_constant && is_integer && at + 1 < tokens_.size() && tokens_[at].kind == Token::Kind::word) {
      const std::size_t value = tokens_[at + 1] == "=" ? at + 2 : at + 1;
      const std::size_t end = next_at_this_depth(value, {",", ";"});
      add(at, lone_literal(between(value, end)), scope_of(at));
      if (end == tokens_.size() || tokens_[end] != ",") return;
      at = end + 1;
    }
  }

  /// The first of `wanted` outside brackets, or else the bracket that closes around `at`.
  [[nodiscard]] std::size_t next_at_this_depth(std::size_t at, Words wanted) const {
    for (int depth = 0; at < tokens_.size(); ++at) {
      const std::string_view text = tokens_[at].text;
      if (depth == 0 && is_one_of(text, wanted)) break;
      if (is_one_of(text, {"(", "[", "{"})) ++depth;
      if (is_one_of(text, {")", "]", "}"}) && --depth < 0) break;
    }
    return at;
  }

  /// The rest of the block for a function's own constant; all of the file for any other.
  [[nodiscard]] std::span<const Token> scope_of(std::size_t name) const {
    int depth = 0;
    for (std::size_t at = name; at > 1; --at) {
      if (tokens_[at - 1] == "}") ++depth;
      if (tokens_[at - 1] != "{" || depth-- > 0) continue;
      if (tokens_[at - 2] == ")") return between(name, next_at_this_depth(name, {}));
      depth = 0;
    }
    return between(0, tokens_.size());
  }

  /// Lines of code and of macros' bodies. `#if` and its kin choose a program, not a size.
  [[nodiscard]] static std::set<int> lines_using(const Token& name, std::span<const Token> scope) {
    std::set<int> lines;
    std::size_t directive_start = 0;
    for (std::size_t at = 1; at < scope.size(); ++at) {
      if (scope[at].directive != scope[at - 1].directive) directive_start = at;
      if (scope[at] != name.text || &scope[at] == &name) continue;
      const bool in_body = at > directive_start + 2 && is_one_of(scope[directive_start + 1].text, {"define", "pragma"});
      if (scope[at].directive == 0 || in_body) lines.insert(scope[at].line);
    }
    return lines;
  }

  void add(std::size_t name_at, const std::optional<Literal>& literal, std::span<const Token> scope) {
    const Token& name = tokens_[name_at];
    if (!literal || (literal->value == 32 && squeezed(name.text).ends_with("warpsize"))) return;
    auto same = std::ranges::find_if(
        constants_, [&](const Constant& other) { return other.name == name.text && other.value == literal->value; });
    if (same == constants_.end()) same = constants_.insert(same, {std::string(name.text), literal->value});
    same->sites.push_back(literal->site);
    same->lines_used.merge(lines_using(name, scope));
  }

  std::vector<Token> tokens_;
  std::span<const std::string> flags_;
  std::vector<Constant> constants_;
};

bool counts_threads(const Constant& constant) {
  const std::string name = squeezed(constant.name);
  const bool by_name = (contains(name, "threads") && !mentions_any(name, {"perrow", "threadsx", "threadsy"})) ||
                       is_one_of(name, {"block", "blocksize", "kblock", "kblocksize", "blockdim"});
  return by_name && constant.value > 32 && constant.value <= 1024;
}

}  // namespace

bool is_set_by_flag(std::string_view name, std::span<const std::string> flags) {
  std::string_view previous;
  for (const std::string& flag : flags) {
    std::string_view definition = is_one_of(previous, {"-D", "--define-macro"}) ? flag : std::string_view();
    for (const std::string_view option : {"-D", "--define-macro="}) {
      if (flag.starts_with(option)) definition = trim(std::string_view(flag).substr(option.size()));
    }
    if (definition.substr(0, definition.find('=')) == name) return true;
    previous = flag;
  }
  return false;
}

std::vector<Constant> find_constants(std::string_view source, std::span<const std::string> compile_flags) {
  return Finder(source, compile_flags).find();
}

std::string with_values(std::string_view source, std::span<const Constant> constants,
                        std::span<const std::int64_t> values) {
  std::map<std::size_t, std::pair<std::size_t, std::string>, std::greater<>> edits;  // The last first.
  for (std::size_t i = 0; i < constants.size(); ++i) {
    if (values[i] == constants[i].value) continue;
    for (const Constant::Site& site : constants[i].sites) {
      std::array<char, 64> digits{};
      std::to_chars(digits.data(), &digits.back(), values[i], site.base);
      edits[site.offset] = {site.length, digits.data()};
    }
  }
  std::string edited(source);
  for (const auto& [offset, edit] : edits) edited.replace(offset, edit.first, edit.second);
  return edited;
}

std::vector<std::int64_t> sensible_values(const Constant& constant) {
  const std::int64_t own = constant.value;
  std::set<std::int64_t> values{own};
  if (own == 0 || mentions_any(squeezed(constant.name), {"pad", "skew"})) {
    values.insert({0, 1, 2, 4, 8});
  } else if (own <= 8 && mentions_any(squeezed(constant.name), {"stages", "log2", "shift"})) {
    values.insert({std::max<std::int64_t>(own - 2, 1), std::max<std::int64_t>(own - 1, 1), own + 1, own + 2});
  } else {
    // A multiple of the SM count or of 3 stays one; a round decimal number also gets the powers of two around it.
    const auto power = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(own)));
    for (std::int64_t factor = 1; factor <= 32; factor *= 2) {
      const std::int64_t from = own % 5 == 0 ? power : own;
      values.insert({from * factor, from % factor == 0 ? from / factor : std::max<std::int64_t>(power / factor, 1)});
    }
  }
  if (counts_threads(constant)) std::erase_if(values, [](std::int64_t value) { return value < 32 || value > 1024; });
  return {values.begin(), values.end()};
}

double promise_of(const Constant& constant) {
  const std::string name = squeezed(constant.name);
  if (mentions_any(name, {"per", "unroll", "items", "coarse", "pad"})) return 1;
  if (mentions_any(name, {"block", "tile", "thread", "grid", "warps", "chunk", "stages"})) return 0.8;
  if (mentions_any(name, {"bins", "radius", "halo", "mask", "bits", "channels", "classes", "lanes", "warp"})) return 0;
  return name.size() == 2 ? 0.8 : 0.4;  // BM, TN and the like are tile sizes.
}

}  // namespace warpsmith::agents
