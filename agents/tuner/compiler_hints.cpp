// Knobs: `#pragma unroll` and `__launch_bounds__`, where they stand and where they could.

#include <fmt/core.h>

#include <algorithm>

#include "agents/tuner/knob_kinds.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::agents {
namespace {

constexpr std::int64_t registers_per_sm = 65536;
constexpr std::int64_t most_threads_per_sm = 2048;
constexpr std::int64_t fewest_registers = 32;  // With these, an SM holds all the threads that it can.
constexpr double least_share_of_loop = 0.1;

/// The numbers of blocks for an SM that are worth asking for, by rising pressure on the registers.
std::vector<std::int64_t> block_counts_to_try(std::int64_t own, const KernelProfile* kernel) {
  std::set<std::int64_t> counts{1};
  if (own != Knob::none) counts.insert({std::max<std::int64_t>(own / 2, 1), std::max<std::int64_t>(own - 1, 1), own});
  if (kernel == nullptr && own != Knob::none) counts.insert({own + 1, 2 * own});
  if (kernel != nullptr && kernel->registers > fewest_registers && kernel->occupancy_limit == "registers") {
    const auto threads = static_cast<std::int64_t>(kernel->shape.block.count());
    const std::int64_t now = registers_per_sm / ((kernel->registers + 7) / 8 * 8 * threads);
    for (const std::int64_t more : {now + (now + 3) / 4, now + (now + 1) / 2, 2 * now}) {
      if (more > now && more * threads <= most_threads_per_sm) counts.insert(more);
    }
  }
  std::vector<std::int64_t> ordered(counts.begin(), counts.end());
  if (own == Knob::none) ordered.insert(ordered.begin() + 1, own);
  return ordered;
}

std::size_t add_block_count(const CudaCode::Function& function, std::int64_t own, const KernelProfile* kernel,
                            Knobs& knobs) {
  const std::string name(function.name->text);
  Knob knob{
      Knob::Kind::launch_bounds, fmt::format("min_blocks({})", name), own, block_counts_to_try(own, kernel), 0, name};
  if (kernel != nullptr && kernel->spill_bytes > 0) {
    knob.promise = 0.9;
    knob.lean = -1;
  } else if (kernel != nullptr && knob.values.back() != own) {
    knob.promise = kernel->occupancy <= 0.5 ? 0.7 : 0.3;
  }
  return knobs.add(std::move(knob));
}

void change_bounds(const CudaCode::Function& function, Tokens arguments, const BlockSize& size,
                   const KernelProfile* kernel, Knobs& knobs) {
  const std::vector<Tokens> parts = arguments_in(arguments);
  if (parts.empty()) return;
  const std::optional<Literal> threads = lone_literal(parts[0]);
  if (threads && size.threads && size.threads(knobs.own_values()) == threads->value) {
    knobs.derive(*threads, size.threads);
  }
  if (parts.size() > 1) {
    const std::optional<Literal> blocks = lone_literal(parts[1]);
    if (blocks && blocks->value > 0) knobs.bind(*blocks, add_block_count(function, blocks->value, kernel, knobs));
  } else if (kernel != nullptr) {
    const std::size_t knob = add_block_count(function, Knob::none, kernel, knobs);
    knobs.rewrite(arguments.back().end(), 0, [knob](const Knobs::Values& values) {
      return values[knob] == Knob::none ? std::nullopt : std::optional(fmt::format(", {}", values[knob]));
    });
  }
}

void offer_bounds(const CudaCode::Function& function, const BlockSize& size, const KernelProfile& kernel,
                  Knobs& knobs) {
  const std::size_t knob = add_block_count(function, Knob::none, &kernel, knobs);
  knobs.rewrite(function.name->offset, 0, [knob, size](const Knobs::Values& values) -> std::optional<std::string> {
    if (values[knob] == Knob::none) return std::nullopt;
    const std::string threads = size.name.empty() ? std::to_string(size.threads(values)) : size.name;
    return fmt::format("__launch_bounds__({}, {}) ", threads, values[knob]);
  });
}

struct Loop {
  const Token* start;
  Tokens header;  ///< Inside the brackets.
  Tokens whole;
  const Directive* pragma = nullptr;  ///< The `#pragma unroll` before it.
  bool has_other_directive = false;
};

Loop read_loop(const CudaCode& code, const Token& start) {
  const Tokens header = code.inside((&start)[1]);
  const Tokens rest = code.after(start);
  const Tokens statement = rest.subspan(std::min(header.size() + 2, rest.size()));
  const bool is_block = !statement.empty() && statement[0] == "{";
  const Tokens body = is_block ? code.inside(statement[0]) : up_to(statement, {";"});
  Loop loop{&start, header, {&start, std::to_address(body.end())}};
  for (const Directive& directive : code.outline.directives) {
    if (directive.offset() < (&start)[-1].offset || directive.offset() > start.offset) continue;
    if (directive.name() == "pragma" && directive.subject() == "unroll") {
      loop.pragma = &directive;
    } else {
      loop.has_other_directive = true;
    }
  }
  return loop;
}

/// The word before the first `=` of its header.
std::string_view counter_of(const Loop& loop) {
  const Tokens declared = up_to(loop.header, {"=", ";", ":"});
  return declared.empty() || declared.back().kind != Token::Kind::word ? "for" : declared.back().text;
}

/// Whether its header holds nothing but its counter, numbers and constants. Compilers unroll most such loops unasked.
bool has_fixed_count(const CudaCode& code, const Loop& loop, const Knobs& knobs) {
  return std::ranges::all_of(loop.header, [&](const Token& token) {
    return token.kind != Token::Kind::word || token == counter_of(loop) || is_integer_type(token.text) ||
           code.is_constant_before(token.text, token) || std::ranges::count(knobs.list, token.text, &Knob::name) > 0;
  });
}

/// By rising factor. With no number, a compiler takes about 4 for a count that it does not know.
std::vector<std::int64_t> factors_to_try(std::int64_t own, bool is_fixed) {
  if (own > 0) {
    const std::set<std::int64_t> factors{1, 2, 4, 8, 16, own};
    return {factors.begin(), factors.end()};
  }
  if (!is_fixed) return {1, 2, own, 8, 16};
  return own == Knob::full ? std::vector<std::int64_t>{1, 2, 4, own}
                           : std::vector<std::int64_t>{1, 2, 4, own, Knob::full};
}

std::string pragma_for(std::int64_t factor) {
  return factor == Knob::full ? "#pragma unroll" : fmt::format("#pragma unroll {}", factor);
}

std::string_view text_before_on_line(std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  return before.substr(before.rfind('\n') + 1);
}

class Unroller {
 public:
  Unroller(const CudaCode& code, const ProfileReader& profile, Knobs& knobs)
      : code_(code), profile_(profile), knobs_(knobs) {}

  void add(const CudaCode::Function& function, const Loop& loop) {
    const std::optional<double> share = profile_.share_of(loop.whole);
    if (loop.has_other_directive || share.value_or(1) < least_share_of_loop) return;
    const KernelProfile* kernel = function.is_kernel ? profile_.kernel(function.name->text) : profile_.main_kernel();
    const bool is_fixed = has_fixed_count(code_, loop, knobs_);
    const bool is_memory_bound = kernel != nullptr && kernel->bound == "memory";
    const bool spills = kernel != nullptr && kernel->spill_bytes > 0;
    const double promise = spills ? 0.6 : (is_fixed || is_memory_bound ? 0.15 : 0.6);
    Knob knob{.kind = Knob::Kind::unrolling,
              .name = fmt::format("unroll({}:{})", function.name->text, counter_of(loop)),
              .promise = promise * share.value_or(0.5),
              .kernel = std::string(function.is_kernel ? function.name->text : ""),
              .lean = spills ? -1 : 1};
    if (loop.pragma != nullptr) return change(*loop.pragma, std::move(knob), is_fixed);
    const bool is_innermost = !mentions(loop.whole.subspan(1), "for") && !mentions(loop.whole, "while");
    if (is_innermost && !mentions(loop.whole, "__syncthreads")) insert(*loop.start, std::move(knob), is_fixed);
  }

 private:
  std::size_t add_with(Knob knob, std::int64_t own, bool is_fixed) {
    knob.value = own;
    knob.values = factors_to_try(own, is_fixed);
    return knobs_.add(std::move(knob));
  }

  /// A factor that has a name is that constant's business.
  void change(const Directive& pragma, Knob knob, bool is_fixed) {
    const Tokens factor = pragma.tokens.subspan(3);
    if (const std::optional<Literal> literal = lone_literal(factor); literal && literal->value > 0) {
      knobs_.bind(*literal, add_with(std::move(knob), literal->value, is_fixed));
    } else if (factor.empty()) {
      knobs_.rewrite(pragma.end(), 0, [place = add_with(std::move(knob), Knob::full, is_fixed)](const auto& values) {
        return values[place] == Knob::full ? std::nullopt : std::optional(fmt::format(" {}", values[place]));
      });
    }
  }

  /// On a line of its own, indented as the file's other pragmas are.
  void insert(const Token& start, Knob knob, bool is_fixed) {
    const std::string_view margin = text_before_on_line(code_.text, start.offset);
    const Token& before = (&start)[-1];
    // A word or a bracket there may be a macro that stands for a pragma.
    if (!trim(margin).empty() || !is_one_of(before.text, {";", "{", "}", ")", "else"})) return;
    if (before == ")" && (&before)[-1].kind == Token::Kind::literal) return;
    const bool is_flush = std::ranges::any_of(code_.outline.directives, [&](const Directive& directive) {
      return directive.subject() == "unroll" && text_before_on_line(code_.text, directive.offset()).empty();
    });
    const std::size_t place = add_with(std::move(knob), Knob::none, is_fixed);
    knobs_.rewrite(
        start.offset - margin.size(), 0, [place, indent = std::string(is_flush ? "" : margin)](const auto& values) {
          return values[place] == Knob::none ? std::nullopt : std::optional(indent + pragma_for(values[place]) + "\n");
        });
  }

  const CudaCode& code_;
  const ProfileReader& profile_;
  Knobs& knobs_;
};

}  // namespace

void add_launch_bounds(const CudaCode& code, const BlockSizes& sizes, const ProfileReader& profile, Knobs& knobs) {
  for (const auto& [function, size] : sizes) {
    const KernelProfile* kernel = profile.kernel(function->name->text);
    const auto bounds = std::ranges::find(function->head, "__launch_bounds__", &Token::text);
    const auto first = static_cast<std::size_t>(function->head.data() - code.outline.code.data());
    if (bounds != function->head.end()) {
      change_bounds(*function, code.inside((&*bounds)[1]), size, kernel, knobs);
    } else if (kernel != nullptr && (size.threads || !size.name.empty()) && function->name[-1] != "::" &&
               !has_any(code.outline.words(first, first + function->head.size()),
                        {"__launch_bounds__", "__maxnreg__"})) {
      offer_bounds(*function, size, *kernel, knobs);
    }
  }
}

void add_unrolling(const CudaCode& code, const ProfileReader& profile, Knobs& knobs) {
  Unroller unroller(code, profile, knobs);
  for (const CudaCode::Function& function : code.functions) {
    for (const Token& token : function.runs_on_device ? function.body : Tokens()) {
      if (token == "for" && (&token)[1] == "(") unroller.add(function, read_loop(code, token));
    }
  }
}

}  // namespace warpsmith::agents
