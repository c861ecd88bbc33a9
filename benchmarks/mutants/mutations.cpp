#include "benchmarks/mutants/mutations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "harness/base/text.hpp"
#include "harness/compile/outline.hpp"

namespace warpsmith::mutants {
namespace {

using Swaps = std::map<std::string_view, std::string_view>;

// cuda_fp16.h's own type makes mixed arithmetic ambiguous.
constexpr const char* half_type = R"(struct Half {
  float v;
  Half() = default;
  __device__ Half(float x) { asm("{.reg .b16 h; cvt.rn.f16.f32 h, %1; cvt.f32.f16 %0, h;}" : "=f"(v) : "f"(x)); }
  __device__ operator float() const { return v; }
  __device__ void operator+=(float x) { *this = v + x; }
};
)";

class Mutator {
 public:
  explicit Mutator(std::string_view source) : source_(source), outline_(source), code_(outline_.code) {}

  std::vector<Mutant> run() {
    for (const Declaration& function : outline_.declarations) {
      if (function.kind != Declaration::Kind::function) continue;
      const Swaps siblings = neighbouring_integers(function);
      for (std::size_t i = function.body + 1; i + 2 < function.end; ++i) {
        drop_order(i);
        shift_bound(i);
        swap_index(i, siblings);
        narrow_type(i);
        change_arithmetic(i);
      }
    }
    return std::move(mutants_);
  }

 private:
  /// Puts `text` in place of the tokens from `first` to `last`.
  void add(const char* kind, std::size_t first, std::size_t last, std::string_view text) {
    std::string source(source_);
    source.replace(code_[first].offset, code_[last].end() - code_[first].offset, text);
    const int line = code_[first].line;
    mutants_.push_back({kind, line, std::string(trim(split_lines(source).at(line - 1))), source});
  }

  void swap_token(const char* kind, std::size_t i, const Swaps& swaps) {
    if (const auto found = swaps.find(code_[i].text); found != swaps.end()) add(kind, i, i, found->second);
  }

  [[nodiscard]] std::string_view between(std::size_t open, std::size_t close) const {
    return source_.substr(code_[open].end(), code_[close].offset - code_[open].end());
  }

  /// The shipped kernels put spaces round binary operators, and none round a template's brackets.
  [[nodiscard]] bool follows_space(std::size_t i) const { return code_[i - 1].end() < code_[i].offset; }
  [[nodiscard]] bool is_binary(std::size_t i) const { return follows_space(i) && follows_space(i + 1); }

  /// For each integer, the one declared just before it; for the first, the second.
  [[nodiscard]] Swaps neighbouring_integers(const Declaration& function) const {
    std::vector<std::string_view> names;
    for (std::size_t i = function.parameters; i + 1 < function.end; ++i) {
      const Token& next = code_[i + 1];
      if (code_[i] == "int" && next.kind == Token::Kind::word && std::ranges::count(names, next.text) == 0) {
        names.push_back(next.text);
      }
    }
    Swaps swaps;
    for (std::size_t i = 0; i < names.size() && names.size() > 1; ++i) swaps[names[i]] = names[i == 0 ? 1 : i - 1];
    return swaps;
  }

  void drop_order(std::size_t i) {
    if (code_[i + 1] != "(") return;
    const std::size_t close = closing_bracket(code_, i + 1);
    if (code_[i] == "__syncthreads") {
      add("drop a barrier", i, close, "");
      add("drop a barrier", i, i, "__syncwarp");
    } else if (code_[i] == "atomicAdd") {
      add("drop an atomic or a memset", i, i, "[](auto* to, auto value) { *to += value; }");
    } else if (code_[i] == "cudaMemsetAsync") {
      add("drop an atomic or a memset", i, close, "");
    }
  }

  void shift_bound(std::size_t i) {
    const char* kind = "shift a bound";
    if ((code_[i] == "<" || code_[i] == ">") && is_binary(i)) {
      for (const char* text : {"{}=", "+ 1 {}", "{} 1 +"})
        add(kind, i, i, fmt::format(fmt::runtime(text), code_[i].text));
    } else if (code_[i] == ">" && code_[i + 1] == "=") {
      for (const char* text : {">", "+ 1 >="}) add(kind, i, i + 1, text);
    } else if (code_[i].kind == Token::Kind::number) {
      swap_token(kind, i, {{"0", "1"}, {"1", "2"}, {"2", "4"}});
    }
  }

  void swap_index(std::size_t i, const Swaps& siblings) {
    const char* kind = "swap an index";
    if (code_[i - 1] == ".") return swap_token(kind, i, {{"x", "y"}, {"y", "x"}, {"z", "y"}});
    if (code_[i - 1] != "int") swap_token(kind, i, siblings);
    swap_token(kind, i, {{"blockIdx", "threadIdx"}, {"gridDim", "blockDim"}});
    if (code_[i] != "[") return;
    const std::size_t middle = closing_bracket(code_, i);
    if (code_[middle + 1] != "[") return;
    const std::size_t last = closing_bracket(code_, middle + 1);
    if (between(i, middle) == between(middle + 1, last)) return;
    add(kind, i, last, fmt::format("[{}][{}]", between(middle + 1, last), between(i, middle)));
  }

  void narrow_type(std::size_t i) {
    const char* kind = "narrow a type";
    swap_token(kind, i, {{"int", "short"}, {"size_t", "short"}});
    if (code_[i] != "float" || code_[i + 1].kind != Token::Kind::word) return;
    add(kind, i, i, "Half");
    mutants_.back().source.insert(0, half_type);
  }

  void change_arithmetic(std::size_t i) {
    const char* kind = "change the arithmetic";
    if (is_binary(i)) swap_token(kind, i, {{"+", "-"}, {"-", "+"}, {"*", "+"}, {"%", "/"}});
    if (code_[i] == "+" && code_[i + 1] == "=") add(kind, i, i, "");
    swap_token(kind, i, {{"fmaxf", "fminf"}, {"INFINITY", "0.0f"}, {"0.0f", "1e-3f"}});
  }

  std::string_view source_;
  Outline outline_;
  const std::vector<Token>& code_;
  std::vector<Mutant> mutants_;
};

}  // namespace

std::vector<Mutant> mutants_of(std::string_view source) { return Mutator(source).run(); }

}  // namespace warpsmith::mutants
