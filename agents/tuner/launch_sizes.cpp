// Knobs: the literal sizes of blocks and grids.

#include <fmt/core.h>

#include <algorithm>

#include "agents/tuner/constants.hpp"
#include "agents/tuner/host_reader.hpp"
#include "agents/tuner/knob_kinds.hpp"

namespace warpsmith::agents {
namespace {

/// Powers of two that a block can have along one axis, and the extent's own value.
std::vector<std::int64_t> extents_to_try(std::int64_t own, bool is_flat) {
  std::set<std::int64_t> values{own};
  for (std::int64_t value = is_flat ? 32 : 1; value <= 1024; value *= 2) values.insert(value);
  return {values.begin(), values.end()};
}

/// In long steps while it is far from filling a device.
std::vector<std::int64_t> grids_to_try(std::int64_t own) {
  std::set<std::int64_t> values{own};
  for (std::int64_t value = own; value % 2 == 0 && value > std::max<std::int64_t>(own / 8, 64);)
    values.insert(value /= 2);
  for (std::int64_t value = own; value < std::max<std::int64_t>(own * 8, 4096);)
    values.insert(value *= value < 128 ? 8 : 2);
  return {values.begin(), values.end()};
}

class LaunchReader {
 public:
  LaunchReader(const CudaCode& code, const CudaCode::Launch& launch, bool may_edit_kernel, Knobs& knobs)
      : code_(code), launch_(launch), host_(code, *launch.host), may_edit_kernel_(may_edit_kernel), knobs_(knobs) {}

  /// `tied` holds the knobs of earlier launches of the same kernel, by axis and value.
  using Tied = std::map<std::pair<std::size_t, std::int64_t>, std::size_t>;

  /// Returns its block's size, and the knobs and numbers that this is the product of.
  std::pair<BlockSize, std::string> read_block(Tied& tied) {
    extents_ = host_.extents_of(launch_.block, block_names_);
    extents_.resize(std::min<std::size_t>(extents_.size(), 3));
    std::vector<std::size_t> factors;
    std::int64_t fixed = 1;
    bool is_known = true;
    for (std::size_t axis = 0; axis < extents_.size(); ++axis) {
      const Tokens origin = host_.origin_of(extents_[axis], block_names_);
      if (const std::optional<std::size_t> knob = knob_for(axis, origin, tied)) {
        factors.push_back(*knob);
        tie(axis, *knob, tied);
      } else if (const std::optional<Literal> literal = lone_literal(origin)) {
        fixed *= literal->value;
      } else {
        is_known = false;
      }
    }
    if (std::ranges::any_of(block_names_, [&](std::string_view name) { return host_.is_assigned_again(name); }))
      return {};
    BlockSize size{name_of_size()};
    if (!is_known) return {size, size.name};
    size.threads = [factors, fixed](const Knobs::Values& values) {
      std::int64_t threads = fixed;
      for (const std::size_t knob : factors) threads *= values[knob];
      return threads;
    };
    knobs_.add_block(size.threads);
    std::string product = std::to_string(fixed);
    for (const std::size_t knob : factors) product += "*" + knobs_.list[knob].name;
    return {size, product};
  }

  /// `<<<128, 256>>>` or `min(blocks, 1024)`, for a kernel that strides over its work.
  void read_grid() {
    if (!mentions(launch_.kernel->body, "gridDim")) return;
    Names names;
    const std::vector<Tokens> extents = host_.extents_of(launch_.grid, names);
    if (extents.size() != 1) return;
    Tokens origin = host_.origin_of(extents[0], names);
    if (origin.size() == 1) mark_as_grid_size(origin[0]);
    if (origin.size() > 2 && origin[0] == "std") origin = origin.subspan(2);
    const bool is_capped = origin.size() > 2 && origin[0] == "min" && origin[1] == "(";
    for (const Tokens part : is_capped ? arguments_in(code_.inside(origin[1])) : std::vector{origin}) {
      const std::optional<Literal> literal = lone_literal(part);
      if (!literal || literal->value == 0 || knobs_.owner_of(*literal)) continue;
      knobs_.bind(*literal, knobs_.add({Knob::Kind::grid_size, fmt::format("grid({})", kernel_name()), literal->value,
                                        grids_to_try(literal->value), 0.8, kernel_name()}));
    }
  }

 private:
  /// `<<<BLOCKS, 256>>>`. As a mere constant it would be taken for a tile's size, and lowered to fill the device.
  void mark_as_grid_size(const Token& origin) {
    const std::optional<Literal> literal = read_literal(origin);
    const std::optional<std::size_t> owner = literal ? knobs_.owner_of(*literal) : std::nullopt;
    const auto knob = owner ? knobs_.list.begin() + *owner : std::ranges::find(knobs_.list, origin.text, &Knob::name);
    if (knob == knobs_.list.end() || knob->kind != Knob::Kind::constant || knob->value == 0) return;
    if (block_names_.contains(knob->name)) return;
    knob->kind = Knob::Kind::grid_size;
    knob->values = grids_to_try(knob->value);
  }

  [[nodiscard]] std::string kernel_name() const { return std::string(launch_.kernel->name->text); }

  [[nodiscard]] bool is_flat() const {
    return std::ranges::all_of(std::span(extents_).subspan(1),
                               [](Tokens extent) { return lone_literal(extent).value_or(Literal{}).value == 1; });
  }

  /// "TILE * TILE", if the kernel can see all that the block's size is written with.
  [[nodiscard]] std::string name_of_size() const {
    std::string product;
    for (const Tokens extent : extents_) {
      Names names;
      const Tokens origin = host_.origin_of(extent, names);
      const auto is_visible = [&](const Token& token) {
        return token.kind != Token::Kind::word ||
               (host_.definition_of(token).empty() && code_.is_constant_before(token.text, launch_.kernel->head[0]));
      };
      if (lone_literal(origin).value_or(Literal{}).value == 1) continue;
      if (origin.empty() || lone_literal(origin) || !std::ranges::all_of(origin, is_visible)) return "";
      const std::string_view text = code_.text.substr(origin[0].offset, origin.back().end() - origin[0].offset);
      const bool needs_brackets = origin.size() > 1 && !is_flat();
      product += fmt::format("{}{}", product.empty() ? "" : " * ",
                             needs_brackets ? fmt::format("({})", text) : std::string(text));
    }
    return product;
  }

  /// `k<256><<<grid, 256>>>` says one thing twice.
  [[nodiscard]] std::optional<std::size_t> template_argument_of(std::int64_t threads) const {
    for (const Tokens argument : arguments_in(launch_.template_arguments)) {
      const std::optional<Literal> literal = lone_literal(argument);
      if (literal && literal->value == threads && threads > 32) return knobs_.owner_of(*literal);
    }
    const auto found = std::ranges::find_if(knobs_.list, [&](const Knob& knob) {
      return knob.kind == Knob::Kind::template_argument && knob.kernel == kernel_name() && knob.value == threads &&
             counts_threads(knob.name, threads);
    });
    return found == knobs_.list.end() ? std::nullopt : std::optional<std::size_t>(found - knobs_.list.begin());
  }

  std::optional<std::size_t> knob_for(std::size_t axis, Tokens origin, const Tied& tied) {
    const std::optional<Literal> literal = lone_literal(origin);
    if (!literal) {
      if (origin.size() != 1 || !code_.is_constant_before(origin[0].text, origin[0])) return std::nullopt;
      const auto named = std::ranges::find(knobs_.list, origin[0].text, &Knob::name);
      if (named == knobs_.list.end() || named->kind != Knob::Kind::constant) return std::nullopt;
      return named - knobs_.list.begin();
    }
    if (const auto owner = knobs_.owner_of(*literal)) return owner;
    const bool has_threads = has_any(code_.outline.words(0, code_.outline.code.size()), {"threadIdx", "thread_rank"});
    if (literal->value <= 1 || !has_threads) return std::nullopt;
    const auto earlier = tied.find({axis, literal->value});
    std::optional<std::size_t> knob = earlier != tied.end() ? earlier->second : template_argument_of(literal->value);
    if (!knob) {
      const std::string name =
          fmt::format("block{}({})", is_flat() ? "" : fmt::format(".{}", "xyz"[axis]), kernel_name());
      knob = knobs_.add({Knob::Kind::block_size,
                         name,
                         literal->value,
                         extents_to_try(literal->value, is_flat()),
                         0.8,
                         kernel_name(),
                         {origin[0].line}});
    }
    knobs_.bind(*literal, *knob);
    return knob;
  }

  void tie(std::size_t axis, std::size_t knob, Tied& tied) {
    Knob& own = knobs_.list[knob];
    if (own.value == 0) return;
    if (own.kernel != kernel_name()) own.kernel.clear();
    own.promise = std::max(own.promise, 0.8);
    tied.try_emplace({axis, own.value}, knob);
    // A kernel that knows the size by name means something else by the same number.
    const bool is_named = own.kind != Knob::Kind::block_size && mentions(launch_.kernel->body, own.name);
    if (may_edit_kernel_ && !is_named && tie_kernel(code_, *launch_.kernel, axis, is_flat(), knob, knobs_)) {
      for (std::size_t later = axis + 1; later < extents_.size(); ++later) tied.try_emplace({later, own.value}, knob);
    }
    Names grid_names;
    const std::vector<Tokens> grid = host_.extents_of(launch_.grid, grid_names);
    if (axis < grid.size()) {
      const std::vector<Tokens> arithmetic = host_.arithmetic_of(grid[axis]);
      if (!uses_block(arithmetic)) tie_grid(arithmetic, launch_.kernel->body, knob, knobs_);
    }
    if (const std::vector<Tokens> bytes = host_.arithmetic_of(launch_.shared_bytes); !uses_block(bytes)) {
      for (const Tokens part : bytes) {
        for (const Token& token : part) {
          const std::optional<Literal> literal = read_literal(token);
          if (literal && literal->value == own.value && own.value >= 16) knobs_.bind(*literal, knob);
        }
      }
    }
  }

  [[nodiscard]] bool uses_block(std::span<const Tokens> arithmetic) const {
    return std::ranges::any_of(arithmetic, [&](Tokens part) {
      return std::ranges::any_of(part, [&](const Token& token) { return block_names_.contains(token.text); });
    });
  }

  const CudaCode& code_;
  const CudaCode::Launch& launch_;
  HostReader host_;
  bool may_edit_kernel_;
  Knobs& knobs_;
  std::vector<Tokens> extents_;
  Names block_names_;  ///< The variables and constants that the block's size is known by.
};

}  // namespace

BlockSizes add_launch_sizes(const CudaCode& code, const KnobContext& context, Knobs& knobs) {
  BlockSizes sizes;
  for (const CudaCode::Function& kernel : code.functions) {
    const bool is_private = std::ranges::count(context.names_used_outside, kernel.name->text) == 0;
    LaunchReader::Tied tied;
    std::map<std::string, BlockSize> different;
    for (const CudaCode::Launch& launch : code.launches) {
      if (launch.kernel != &kernel) continue;
      LaunchReader reader(code, launch, is_private, knobs);
      auto [size, product] = reader.read_block(tied);
      different.emplace(std::move(product), std::move(size));
      reader.read_grid();
    }
    if (is_private && !different.empty())
      sizes[&kernel] = different.size() == 1 ? different.begin()->second : BlockSize();
  }
  return sizes;
}

}  // namespace warpsmith::agents
