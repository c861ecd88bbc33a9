#include "harness/verify/oracle/arithmetic.hpp"

#include <algorithm>
#include <initializer_list>
#include <unordered_map>

#include "harness/base/finding.hpp"
#include "harness/emulator/ptx/syntax.hpp"

namespace warpsmith {
namespace {

namespace ptx = emulator::ptx;

/// Sixteen 16-bit additions in a chain are a sum; a stencil or a tree of shuffles has fewer. A product counts for
/// less, so that only a loop gets there, such as one that rescales its sum.
constexpr int addition_weight = 4;
constexpr int long_chain = 16 * addition_weight;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_16_bit(FloatFormat format) { return format == FloatFormat::f16 || format == FloatFormat::bf16; }

/// Those that an instruction names, in order.
std::vector<FloatFormat> formats_of(const ptx::Statement& statement) {
  std::vector<FloatFormat> formats;
  for (std::string_view modifier : statement.modifiers) {
    if (modifier.ends_with("x2")) modifier.remove_suffix(2);
    if (is_one_of(modifier, {"f64", "f32", "tf32", "f16", "bf16", "e4m3", "e5m2"})) {
      formats.push_back(*format_named(modifier));
    }
  }
  return formats;
}

/// Follows values through one function's registers, with no regard to its branches.
class FunctionScan {
 public:
  FunctionScan(const ptx::Function& function, Arithmetic& found) : function_(function), found_(found) {}

  void run() {
    for (const ptx::Statement& statement : function_.body) {
      // Inline assembly declares the same few names again and again.
      if (statement.kind == ptx::Statement::Kind::declaration) ids_.erase(function_.variables[statement.variable].name);
      if (statement.kind == ptx::Statement::Kind::instruction && statement.arguments.size() > 1) visit(statement);
    }
    find_long_sums();
  }

 private:
  struct Register {
    bool is_constant = false;
    bool is_narrowed = false;  ///< Holds a result that was rounded to 16 bits.
    bool is_coarse = false;    ///< An fp32 whose low bits are gone.
    int chain = 0;             ///< The weight of the 16-bit roundings that it has been through.
  };

  /// `from` is a term or a factor of `to`, or all of it.
  struct Term {
    std::size_t from;
    std::size_t to;
    std::optional<FloatFormat> rounding;
    int weight;
    int line;
  };

  using Ids = std::vector<std::size_t>;

  void collect(const ptx::Argument& argument, Ids& ids) {
    for (const ptx::Argument& part : argument.parts) collect(part, ids);
    if (argument.kind != ptx::Argument::Kind::name) return;
    const auto [entry, is_new] = ids_.try_emplace(argument.name, registers_.size());
    if (is_new) registers_.emplace_back();
    ids.push_back(entry->second);
  }

  /// In the arguments from `first` to before `end`.
  Ids registers_of(const ptx::Statement& statement, std::size_t first, std::size_t end = SIZE_MAX) {
    Ids ids;
    for (std::size_t i = first; i < std::min(end, statement.arguments.size()); ++i)
      collect(statement.arguments[i], ids);
    return ids;
  }

  [[nodiscard]] bool any(const Ids& ids, bool Register::*flag) const {
    return std::ranges::any_of(ids, [&](std::size_t id) { return registers_[id].*flag; });
  }

  [[nodiscard]] bool are_constant(const Ids& ids) const {
    return std::ranges::all_of(ids, [&](std::size_t id) { return registers_[id].is_constant; });
  }

  void define(const ptx::Statement& statement, const Register& value, const Ids& terms,
              std::optional<FloatFormat> rounding = {}, const Ids& factors = {}) {
    if (rounding && !is_16_bit(*rounding)) rounding.reset();
    for (const std::size_t to : registers_of(statement, 0, 1)) {
      registers_[to] = value;
      for (const std::size_t from : terms) terms_.push_back({from, to, rounding, addition_weight, statement.line});
      for (const std::size_t from : factors) terms_.push_back({from, to, rounding, 1, statement.line});
    }
  }

  void visit(const ptx::Statement& statement) {
    const std::string_view name = statement.name;
    if (name == "st" || name == "stmatrix") {
      found_.narrows_operands |= any(registers_of(statement, 1), &Register::is_narrowed);
      return;
    }
    if (is_one_of(name, {"mov", "selp", "shfl", "prmt", "and", "shl"})) return visit_move(statement);
    const std::vector<FloatFormat> formats = formats_of(statement);
    if (formats.empty()) return define(statement, {}, {});
    if (name == "cvt") return visit_conversion(statement, formats);
    if (name == "mma" || has(statement, "mma") || has(statement, "mma_async")) return visit_product(statement, formats);
    if (is_one_of(name, {"atom", "red", "cp"}) && has(statement, "add")) return visit_atomic(statement, formats[0]);
    if (is_one_of(name, {"add", "sub", "mul", "fma", "mad", "div", "rcp", "sqrt", "rsqrt", "ex2", "lg2", "sin", "cos",
                         "tanh"})) {
      return visit_operation(statement, formats[0]);
    }
    define(statement, {}, {});
  }

  void visit_move(const ptx::Statement& statement) {
    const bool has_two = statement.name == "selp" || statement.name == "prmt";
    const Ids sources = registers_of(statement, 1, has_two ? 3 : 2);
    const bool drops_bits = is_one_of(statement.name, {"and", "shl", "prmt"}) || !statement.arguments[1].parts.empty();
    define(statement,
           {.is_constant = statement.name == "mov" && are_constant(sources),
            .is_narrowed = any(sources, &Register::is_narrowed),
            .is_coarse = drops_bits || any(sources, &Register::is_coarse)},
           sources);
  }

  void visit_conversion(const ptx::Statement& statement, const std::vector<FloatFormat>& formats) {
    const Ids sources = registers_of(statement, 1);
    found_.has_curves |= std::ranges::any_of(statement.modifiers, [](std::string_view modifier) {
      return is_one_of(modifier, {"rni", "rzi", "rmi", "rpi"});
    });
    if (formats.size() < 2 || are_constant(sources))
      return define(statement, {.is_constant = are_constant(sources)}, {});
    const FloatFormat to = formats[0];
    found_.computes_narrowly |= any(sources, &Register::is_narrowed);
    if (roundoff(to) <= roundoff(formats[1])) return define(statement, {.is_coarse = to < formats[1]}, sources);
    found_.rounded.emplace(to, statement.line);
    define(statement, {.is_narrowed = is_16_bit(to), .is_coarse = to == FloatFormat::tf32}, sources, to);
  }

  void visit_product(const ptx::Statement& statement, const std::vector<FloatFormat>& formats) {
    // wmma leaves its f16 operands unnamed.
    found_.multiplied.emplace(formats.size() > 2 ? formats[1] : FloatFormat::f16, statement.line);
    if (is_16_bit(formats[0])) found_.summed.emplace(formats[0], statement.line);
    found_.narrows_operands |= any(registers_of(statement, 1, 3), &Register::is_narrowed);
    define(statement, {}, {});
  }

  void visit_atomic(const ptx::Statement& statement, FloatFormat format) {
    found_.adds_atomically = true;
    found_.rounded.emplace(format, statement.line);
    found_.operated.emplace(format, statement.line);
    if (is_16_bit(format)) found_.summed.emplace(format, statement.line);
  }

  void visit_operation(const ptx::Statement& statement, FloatFormat format) {
    found_.rounded.emplace(format, statement.line);
    found_.operated.emplace(format, statement.line);
    found_.computes_narrowly |= is_16_bit(format);
    found_.has_curves |= !is_one_of(statement.name, {"add", "sub", "mul", "fma", "mad"});
    found_.splits |= statement.name == "sub" && any(registers_of(statement, 2), &Register::is_coarse);
    Ids terms;
    if (statement.name == "add" || statement.name == "sub") terms = registers_of(statement, 1);
    if (statement.name == "fma" || statement.name == "mad") terms = registers_of(statement, 3);
    const bool multiplies = is_one_of(statement.name, {"mul", "fma", "mad"});
    define(statement, {.is_narrowed = is_16_bit(format)}, terms, format,
           multiplies ? registers_of(statement, 1, 3) : Ids());
  }

  /// A loop lengthens its chain with each pass, so it too comes to count as long.
  void find_long_sums() {
    if (std::ranges::none_of(terms_, [](const Term& term) { return term.rounding.has_value(); })) return;
    for (bool grew = true; grew;) {
      grew = false;
      for (const Term& term : terms_) {
        const int chain = registers_[term.from].chain + (term.rounding ? term.weight : 0);
        if (chain <= registers_[term.to].chain) continue;
        if (chain >= long_chain) {
          found_.summed.emplace(*term.rounding, term.line);
          return;
        }
        registers_[term.to].chain = chain;
        grew = true;
      }
    }
  }

  const ptx::Function& function_;
  Arithmetic& found_;
  std::unordered_map<std::string_view, std::size_t> ids_;
  std::vector<Register> registers_;
  std::vector<Term> terms_;
};

}  // namespace

Arithmetic scan_arithmetic(std::string_view ptx) {
  Arithmetic found;
  try {
    for (const ptx::Function& function : ptx::parse(ptx).functions) FunctionScan(function, found).run();
  } catch (const Rejection&) {
    found.rounded.emplace(FloatFormat::f32, 0);
    found.has_curves = true;
  }
  return found;
}

}  // namespace warpsmith
