#include "agents/tuner/constants.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "harness/base/text.hpp"

namespace warpsmith::agents {
namespace {

using Words = std::initializer_list<std::string_view>;

bool mentions_any(std::string_view name, Words parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(name, part); });
}

/// "blocksize" for BLOCK_SIZE and blockSize.
std::string squeezed(std::string_view name) { return lower_case(replace_all(name, "_", "")); }

bool is_specifier(std::string_view word) {
  return is_integer_type(word) ||
         is_one_of(word, {"const", "constexpr", "static", "inline", "std", "cuda", "::", "__device__", "__constant__"});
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

  [[nodiscard]] std::size_t next_at_this_depth(std::size_t at, Words wanted) const {
    return at + up_to(between(at, tokens_.size()), wanted).size();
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
    same->sites.push_back(*literal);
    same->lines_used.merge(lines_using(name, scope));
  }

  std::vector<Token> tokens_;
  std::span<const std::string> flags_;
  std::vector<Constant> constants_;
};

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

bool counts_threads(std::string_view spelling, std::int64_t value) {
  const std::string name = squeezed(spelling);
  const bool by_name = (contains(name, "threads") && !mentions_any(name, {"perrow", "threadsx", "threadsy"})) ||
                       is_one_of(name, {"block", "blocksize", "kblock", "kblocksize", "blockdim"});
  return by_name && value > 32 && value <= 1024;
}

bool is_padding(std::string_view name) { return mentions_any(squeezed(name), {"pad", "skew"}); }

std::vector<std::int64_t> sensible_values(std::string_view name, std::int64_t own) {
  std::set<std::int64_t> values{own};
  if (own == 0 || is_padding(name)) {
    values.insert({0, 1, 2, 4, 8});
  } else if (own <= 8 && mentions_any(squeezed(name), {"stages", "log2", "shift"})) {
    values.insert({std::max<std::int64_t>(own - 2, 1), std::max<std::int64_t>(own - 1, 1), own + 1, own + 2});
  } else {
    // A multiple of the SM count or of 3 stays one; a round decimal number also gets the powers of two around it.
    const auto power = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(own)));
    for (std::int64_t factor = 1; factor <= 32; factor *= 2) {
      const std::int64_t from = own % 5 == 0 ? power : own;
      values.insert({from * factor, from % factor == 0 ? from / factor : std::max<std::int64_t>(power / factor, 1)});
    }
  }
  if (counts_threads(name, own)) std::erase_if(values, [](std::int64_t value) { return value < 32 || value > 1024; });
  return {values.begin(), values.end()};
}

double promise_of(std::string_view spelling) {
  const std::string name = squeezed(spelling);
  if (mentions_any(name, {"per", "unroll", "items", "coarse", "pad"})) return 1;
  if (mentions_any(name, {"block", "tile", "thread", "grid", "warps", "chunk", "stages"})) return 0.8;
  if (mentions_any(name, {"bins", "radius", "halo", "mask", "bits", "channels", "classes", "lanes", "warp"})) return 0;
  return name.size() == 2 ? 0.8 : 0.4;  // BM, TN and the like are tile sizes.
}

}  // namespace warpsmith::agents
