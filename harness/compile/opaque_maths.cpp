#include "harness/compile/opaque_maths.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <set>

#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
#include "harness/compile/tokens.hpp"
#include "harness/emulator/observers/shadow/operations.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view hidden_instruction = "// warpsmith_maths.";

struct MathsFunction {
  int number = 0;
  unsigned arity = 1;
};

/// By its name for doubles. Empty if the emulator has none.
std::optional<MathsFunction> maths_function(std::string_view name) {
  const std::optional<std::uint8_t> number = emulator::shadow::operation_named(name, true);
  return number ? std::optional(MathsFunction{*number, emulator::shadow::operation(*number).arity}) : std::nullopt;
}

/// One overload of `warpsmith_maths` for each type.
std::string maths_instructions() {
  struct Carrier {
    std::string_view type, bits, constraint, in_ptx;
  };
  constexpr std::array carriers{Carrier{"float", "float", "f", "f32"},
                                Carrier{"double", "double", "d", "f64"},
                                Carrier{"struct __half", "unsigned short", "h", "f16"},
                                Carrier{"struct __half2", "unsigned", "r", "f16x2"},
                                Carrier{"struct __nv_bfloat16", "unsigned short", "h", "bf16"},
                                Carrier{"struct __nv_bfloat162", "unsigned", "r", "bf16x2"}};
  std::string text = "struct __half;\nstruct __half2;\nstruct __nv_bfloat16;\nstruct __nv_bfloat162;\n";
  for (const auto& [type, bits, constraint, in_ptx] : carriers) {
    text += fmt::format(R"(template <int warpsmith_f>
__device__ inline void warpsmith_maths({0}* warpsmith_r, const {0}* warpsmith_a, const {0}* warpsmith_b) {{
  asm("{4}{3} %0, %1, %2, %3;" : "={2}"(*({1}*)warpsmith_r)
      : "{2}"(*(const {1}*)warpsmith_a), "{2}"(*(const {1}*)warpsmith_b), "n"(warpsmith_f));
}}
)",
                        type, bits, constraint, in_ptx, hidden_instruction);
  }
  return text;
}

/// Its types are those that the real function would have.
std::string stand_in_for(std::string_view name, const MathsFunction& function, bool is_for_halves) {
  const bool has_two = function.arity == 2;
  const std::string call = fmt::format("{}(warpsmith_x{})", name, has_two ? ", warpsmith_y" : "");
  return fmt::format(R"(template <class warpsmith_A{0}>
{1}__device__ inline auto warpsmith_{2}(warpsmith_A warpsmith_x{3}) -> decltype({4}) {{
#ifdef __CUDA_ARCH__
  decltype({4}) warpsmith_r, warpsmith_a = warpsmith_x, warpsmith_b = {5};
  warpsmith_maths<{6}>(&warpsmith_r, &warpsmith_a, &warpsmith_b);
  return warpsmith_r;
#else
  return {4};
#endif
}}
)",
                     has_two ? ", class warpsmith_B" : "", is_for_halves ? "" : "__host__ ", name,
                     has_two ? ", warpsmith_B warpsmith_y" : "", call, has_two ? "warpsmith_y" : "warpsmith_x",
                     function.number);
}

/// For `sincos` and `sincospi`.
std::string stand_in_for_pair(std::string_view name, const MathsFunction& sine, const MathsFunction& cosine) {
  return fmt::format(R"(template <class warpsmith_A, class warpsmith_B>
__host__ __device__ inline void warpsmith_{0}(warpsmith_A warpsmith_x, warpsmith_B* warpsmith_s, warpsmith_B* warpsmith_c) {{
#ifdef __CUDA_ARCH__
  const warpsmith_B warpsmith_a = warpsmith_x;
  warpsmith_maths<{1}>(warpsmith_s, &warpsmith_a, &warpsmith_a);
  warpsmith_maths<{2}>(warpsmith_c, &warpsmith_a, &warpsmith_a);
#else
  {0}(warpsmith_x, warpsmith_s, warpsmith_c);
#endif
}}
)",
                     name, sine.number, cosine.number);
}

/// Empty unless it is a name such as `exp`, `expf`, `hexp` or `h2exp`.
std::optional<std::string> stand_in_named(std::string_view name) {
  for (const std::string_view plain : {name, name.substr(0, name.size() - (name.ends_with('f') ? 1 : 0))}) {
    if (const auto function = maths_function(plain)) return stand_in_for(name, *function, false);
    if (plain == "sincos") return stand_in_for_pair(name, maths_function("sin").value(), maths_function("cos").value());
    if (plain == "sincospi")
      return stand_in_for_pair(name, maths_function("sinpi").value(), maths_function("cospi").value());
  }
  if (!name.starts_with('h')) return std::nullopt;
  const auto function = maths_function(name.substr(name.starts_with("h2") ? 2 : 1));
  return function ? std::optional(stand_in_for(name, *function, true)) : std::nullopt;
}

/// One mention of a maths function, with the namespaces that qualify it.
struct MathsMention {
  std::size_t offset = 0;
  const Token* name = nullptr;
};

class MentionFinder {
 public:
  MentionFinder(const std::vector<Token>& tokens) : tokens_(tokens) {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      if (tokens[i].kind != Token::Kind::word || !is_used_as_function(i)) continue;
      std::optional<std::string> stand_in = stand_in_named(tokens[i].text);
      if (!stand_in) continue;
      stand_ins[tokens[i].text] = std::move(*stand_in);
      note(i);
    }
    // What the file declares under such a name is its own, and calls the library in turn.
    std::erase_if(mentions, [&](const MathsMention& mention) { return declared_.contains(mention.name->text); });
    std::erase_if(stand_ins, [&](const auto& entry) { return declared_.contains(entry.first); });
  }

  std::vector<MathsMention> mentions;
  std::map<std::string_view, std::string> stand_ins;

 private:
  [[nodiscard]] std::string_view before(std::size_t at, std::size_t distance) const {
    return at >= distance && tokens_[at - distance].directive == tokens_[at].directive ? tokens_[at - distance].text
                                                                                       : "";
  }

  /// A call, or all of a macro's body.
  [[nodiscard]] bool is_used_as_function(std::size_t at) const {
    const bool ends_directive = at + 1 == tokens_.size() || tokens_[at + 1].directive != tokens_[at].directive;
    return ends_directive ? before(at, 2) == "define" && tokens_[at].text.ends_with('f') : tokens_[at + 1] == "(";
  }

  void note(std::size_t name) {
    std::size_t first = name;
    while (before(first, 1) == "::" && (before(first, 2) == "std" || before(first, 2) == "cuda")) first -= 2;
    const bool is_qualified = before(first, 1) == "::";
    if (is_qualified) --first;
    const std::string_view previous = before(first, 1);
    const bool follows_name = !previous.empty() && tokens_[first - 1].kind == Token::Kind::word &&
                              previous != "return" && previous != "else" && before(first, 2) != "define";
    const bool is_member = previous == "." || (previous == ">" && before(first, 2) == "-");
    if (follows_name && !is_qualified) declared_.insert(tokens_[name].text);
    if (!follows_name && !is_member) mentions.push_back({tokens_[first].offset, &tokens_[name]});
  }

  const std::vector<Token>& tokens_;
  std::set<std::string_view> declared_;
};

/// Drops the `#line` directives, which would send the file the slow way, and puts the prelude after the first includes,
/// which may then be precompiled.
OpaqueSource with_prelude(std::string_view text, const std::string& prelude) {
  OpaqueSource made{.lines = {0}};
  const std::vector<Token> tokens = tokenize(text);
  int prelude_line = 0;
  for (std::size_t i = 0; i < tokens.size() && prelude_line == 0; ++i) {
    const bool goes_on = i > 0 && tokens[i].directive != 0 && tokens[i].directive == tokens[i - 1].directive;
    const bool leads =
        tokens[i] == "#" && i + 1 < tokens.size() && (tokens[i + 1] == "include" || tokens[i + 1] == "line");
    if (!goes_on && !leads) prelude_line = i > 0 ? tokens[i - 1].line + 1 : 1;
  }
  int own_line = 1;
  int number = 1;
  bool is_in_header = false;
  for (const std::string_view line : split_lines(text)) {
    if (number++ == prelude_line) {
      made.text += prelude;
      made.lines.insert(made.lines.end(), std::ranges::count(prelude, '\n'), 0);
    }
    if (constexpr std::string_view directive = "#line "; line.starts_with(directive)) {
      std::from_chars(line.data() + directive.size(), line.data() + line.size(), own_line);
      is_in_header = !line.ends_with(fmt::format("\"{}\"", compiled_file_name));
      continue;
    }
    made.text.append(line).append("\n");
    made.lines.push_back(is_in_header ? 0 : own_line++);
  }
  return made;
}

}  // namespace

std::optional<OpaqueSource> with_opaque_maths(std::string_view whole) {
  const std::vector<Token> tokens = tokenize(whole);
  const MentionFinder found(tokens);
  if (found.mentions.empty()) return std::nullopt;
  std::string text;
  std::size_t copied = 0;
  for (const auto& [offset, name] : found.mentions) {
    text.append(whole.substr(copied, offset - copied)).append("warpsmith_");
    copied = name->offset;
  }
  text.append(whole.substr(copied));
  std::string prelude = maths_instructions();
  for (const auto& [name, stand_in] : found.stand_ins) prelude += stand_in;
  return with_prelude(text, prelude);
}

std::string with_maths_instructions(std::string_view ptx) {
  return replace_all(std::string(ptx), hidden_instruction, "maths.");
}

}  // namespace warpsmith
