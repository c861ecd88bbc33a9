// The literals that stand for a block's size elsewhere than in the launch, and so must change with it.

#include <algorithm>
#include <bit>
#include <ranges>

#include "agents/tuner/knob_kinds.hpp"

namespace warpsmith::agents {
namespace {

using TokenTexts = std::initializer_list<std::string_view>;

/// Whether these tokens come just before the one given, in a function's body.
bool follows(const Token& token, TokenTexts texts) {
  const Token* at = &token;
  return std::ranges::all_of(std::views::reverse(texts), [&](std::string_view text) { return *--at == text; });
}

bool precedes(const Token& token, TokenTexts texts) {
  const Token* at = &token;
  return std::ranges::all_of(texts, [&](std::string_view text) { return *++at == text; });
}

bool has_value(const Token& token, std::int64_t value) {
  const std::optional<Literal> literal = read_literal(token);
  return literal && literal->value == value;
}

bool has_literal(Tokens tokens, std::int64_t value) {
  return std::ranges::any_of(tokens, [&](const Token& token) { return has_value(token, value); });
}

/// Makes the token `knob * times / over + plus`.
void scale_with(const Token& token, std::size_t knob, Knobs& knobs, std::int64_t times, std::int64_t over,
                std::int64_t plus = 0) {
  knobs.derive(*read_literal(token), [=](const Knobs::Values& values) { return values[knob] * times / over + plus; });
}

/// The literals in the extents of its shared arrays.
std::set<const Token*> shared_extents(const CudaCode& code, Tokens body) {
  std::set<const Token*> extents;
  for (const Token& start : body) {
    for (const Token& token : start == "__shared__" ? up_to(code.after(start), {";"}) : Tokens()) {
      for (const Token& inner : token == "[" ? code.inside(token) : Tokens()) {
        if (read_literal(inner)) extents.insert(&inner);
      }
    }
  }
  return extents;
}

/// `i < 256; i += blockDim.x` says that 256 is a size of the problem, whatever the block's.
bool strides_over(const CudaCode& code, Tokens body, std::int64_t value) {
  return std::ranges::any_of(body, [&](const Token& token) {
    return has_value(token, value) && follows(token, {"<"}) && precedes(token, {";"}) &&
           mentions(up_to(code.after(token), {}), "blockDim");
  });
}

/// `int s = 128; s > 0; s >>= 1`.
bool starts_halving(const CudaCode& code, const Token& token) {
  if (!follows(token, {"="}) || !precedes(token, {";"})) return false;
  const Tokens rest = up_to(code.after(token), {});
  return rest.size() < 16 && rest.size() > 3 &&
         (follows(rest.back(), {">", ">", "="}) || follows(rest.back(), {"/", "="}));
}

/// `blockIdx.x * 256`, or a loop's `i += 256`.
bool is_step(const Token& token, std::size_t place) {
  const std::string_view axis = std::string_view("xyz").substr(place, 1);
  const auto multiplies = [&](std::string_view index) {
    return follows(token, {index, ".", axis, "*"}) || precedes(token, {"*", index, ".", axis});
  };
  return multiplies("blockIdx") || multiplies("gridDim") || (follows(token, {"+", "="}) && precedes(token, {")"}));
}

/// `/ 256`, `% 256`, or the last argument of a call such as `ceil_div(n, 256)`.
bool is_divisor(const Token& token, Tokens arithmetic) {
  const bool is_capped = std::ranges::any_of(arithmetic, [&](const Token& word) {
    if (!is_one_of(word.text, {"min", "max"}) || &word > &token) return false;
    const Tokens arguments = up_to({&word + 2, std::to_address(arithmetic.end())}, {});
    return !arguments.empty() && &arguments.back() == &token;
  });
  return follows(token, {"/"}) || follows(token, {"%"}) ||
         (follows(token, {","}) && precedes(token, {")"}) && !is_capped);
}

/// The block's own size, or else the multiple of it that each block covers. 0 if there is neither.
std::int64_t block_divisor(std::span<const Tokens> arithmetic, Tokens kernel_body, std::int64_t size) {
  std::int64_t multiple = 0;
  for (const Tokens part : arithmetic) {
    for (const Token& token : part) {
      const std::int64_t value = read_literal(token).value_or(Literal{}).value;
      if (value > 0 && value < 11 && follows(token, {">", ">"}) && (1 << value) == size) return size;
      if (value == 0 || value % size != 0 || !is_divisor(token, part)) continue;
      if (value == size) return size;
      if (size >= 32 && !has_literal(kernel_body, value)) multiple = value;
    }
  }
  return multiple;
}

}  // namespace

bool tie_kernel(const CudaCode& code, const CudaCode::Function& kernel, std::size_t axis, bool is_flat,
                std::size_t knob, Knobs& knobs) {
  const std::int64_t size = knobs.list[knob].value;
  const std::set<const Token*> extents = shared_extents(code, kernel.body);
  const auto has_extent = [&](std::int64_t value) {
    return std::ranges::any_of(extents, [&](const Token* token) { return has_value(*token, value); });
  };
  const auto steps_by_it = [&](const Token& token) { return has_value(token, size) && is_step(token, axis); };
  // Up to 32, a number may as well be the warp's size or a small count.
  const bool is_built_on_it =
      (size > 32 ? has_extent(size) || std::ranges::any_of(kernel.body, steps_by_it) : has_extent(size) && !is_flat) &&
      !strides_over(code, kernel.body, size);
  const std::int64_t warps = is_flat && size > 64 && size < 1024 && size % 32 == 0 ? size / 32 : 0;
  const bool counts_warps = warps > 0 && has_extent(warps);
  for (const Token& token : kernel.body) {
    const std::optional<Literal> literal = read_literal(token);
    if (!literal) continue;
    const std::int64_t value = literal->value;
    const bool is_extent = extents.contains(&token);
    if ((value == size && is_built_on_it) || steps_by_it(token)) {
      knobs.bind(*literal, knob);
    } else if (is_built_on_it && value == size + 1 && is_extent) {
      scale_with(token, knob, knobs, 1, 1, 1);
    } else if (is_built_on_it && value == size - 1 && follows(token, {"+"})) {
      scale_with(token, knob, knobs, 1, 1, -1);
    } else if (is_flat && size > 32 && 2 * value == size && starts_halving(code, token) && has_extent(size)) {
      scale_with(token, knob, knobs, 1, 2);
    } else if (counts_warps && value == warps && (is_extent || follows(token, {"<"}))) {
      scale_with(token, knob, knobs, 1, 32);
    }
  }
  return is_built_on_it;
}

void tie_grid(std::span<const Tokens> arithmetic, Tokens kernel_body, std::size_t knob, Knobs& knobs) {
  const std::int64_t size = knobs.list[knob].value;
  const std::int64_t divisor = block_divisor(arithmetic, kernel_body, size);
  if (divisor == 0) return;
  for (const Tokens part : arithmetic) {
    for (const Token& token : part) {
      const std::optional<Literal> literal = read_literal(token);
      if (!literal) continue;
      const bool is_added = follows(token, {"+"});
      if (literal->value == divisor && (is_added || is_divisor(token, part))) {
        scale_with(token, knob, knobs, divisor / size, 1);
      } else if (literal->value == divisor - 1 && is_added) {
        scale_with(token, knob, knobs, divisor / size, 1, -1);
      } else if (follows(token, {">", ">"}) && literal->value < 11 && (1 << literal->value) == size) {
        knobs.derive(*literal, [knob](const Knobs::Values& values) {
          return std::countr_zero(static_cast<std::uint64_t>(values[knob]));
        });
      }
    }
  }
}

}  // namespace warpsmith::agents
