#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "agents/tuner/literal.hpp"

namespace warpsmith::agents {

/// One number of a source that the tuner may change, in all the places where it stands.
struct Knob {
  enum class Kind { constant, template_argument, block_size, grid_size, unrolling, launch_bounds };

  // Values of a hint to the compiler that are no number.
  static constexpr std::int64_t none = -1;
  static constexpr std::int64_t full = -2;

  Kind kind;
  std::string name;  ///< Unique in its file.
  std::int64_t value;
  std::vector<std::int64_t> values;  ///< Worth trying, in order, its own among them.
  double promise;                    ///< From 0 to 1: how likely it is that it is free to change, and matters.
  std::string kernel;                ///< Empty unless it affects just one.
  std::set<int> lines_used;
  int lean = 1;  ///< The way along `values` to try first.

  /// A hint cannot change a result, so it never has to move with another knob.
  [[nodiscard]] bool is_hint() const { return kind == Kind::unrolling || kind == Kind::launch_bounds; }
};

/// "4", "none" or "full".
[[nodiscard]] std::string value_text(std::int64_t value);

/// A source's knobs, and the stretches of its text that follow them.
class Knobs {
 public:
  using Values = std::vector<std::int64_t>;  ///< One for each knob.
  using Formula = std::function<std::int64_t(const Values&)>;

  /// The new text of a stretch; empty to leave it.
  using Spelling = std::function<std::optional<std::string>(const Values&)>;

  explicit Knobs(std::string source) : source_(std::move(source)) {}

  std::vector<Knob> list;

  /// Returns its place in `list`.
  std::size_t add(Knob knob);

  // Each of these leaves a stretch to the first that claims it.
  void bind(const Literal& literal, std::size_t knob);
  void derive(const Literal& literal, Formula formula);
  void rewrite(std::size_t offset, std::size_t length, Spelling spelling);

  /// The knob that the literal was bound to.
  [[nodiscard]] std::optional<std::size_t> owner_of(const Literal& literal) const;

  /// Notes that the formula gives the threads of a block.
  void add_block(Formula threads) { blocks_.push_back(std::move(threads)); }

  [[nodiscard]] Values own_values() const;

  /// False if a block would be larger than any GPU allows, or would shrink below a warp.
  [[nodiscard]] bool are_plausible(const Values& values) const;

  /// With no other byte changed.
  [[nodiscard]] std::string source_with(const Values& values) const;

 private:
  struct Stretch {
    std::size_t length;
    Spelling spelling;
    std::optional<std::size_t> owner;
  };

  std::string source_;
  std::map<std::size_t, Stretch, std::greater<>> stretches_;  ///< By offset, the last first.
  std::vector<Formula> blocks_;
};

}  // namespace warpsmith::agents
