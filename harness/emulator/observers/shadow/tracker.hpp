#pragma once

#include <map>
#include <set>

#include "harness/emulator/checker.hpp"
#include "harness/emulator/observers/shadow/cells.hpp"
#include "harness/task/float_format.hpp"

namespace warpsmith::emulator::shadow {

/// Where a shadow had to start over from the real bits.
struct Loss {
  enum class Cause : std::uint8_t { bits_changed, read_by_host, unknown_instruction };

  Cause cause = Cause::bits_changed;
  int line = 0;  ///< Where the value was next used; may be 0.
};

/// Keeps an fp64 value beside every float that a call computes. Its emulator must have Settings::for_shadow, and no
/// other checker that follows values.
class Tracker final : public Checker {
 public:
  struct Rules {
    std::set<FloatFormat> deliberate;  ///< Conversions down to these are part of the formula.
    std::set<float> exact_constants;   ///< Stand for themselves, and for nothing simpler.
  };

  explicit Tracker(Rules rules) : rules_(std::move(rules)) {}

  /// Of the float of `bytes` at this address, whose bits have the value `real`.
  [[nodiscard]] double exact_at(Address address, std::size_t bytes, double real);

  /// The first, if there was any.
  [[nodiscard]] const std::optional<Loss>& loss() const { return loss_; }

  // For its followers.
  [[nodiscard]] MemoryCells& cells_at(Address address);
  [[nodiscard]] bool is_deliberate(FloatFormat format) const { return rules_.deliberate.contains(format); }
  [[nodiscard]] double value_of_constant(float constant);
  void note(const Loss& loss) { loss_ = loss_.value_or(loss); }

  /// Until a float has been computed there are no cells, and integer atomics need no following.
  void note_computing() { has_computed_ = true; }
  [[nodiscard]] bool has_computed() const { return has_computed_; }

  /// The cell's shadow if it still belongs to `real`, and else that.
  [[nodiscard]] double resolve(const Cell& cell, double real, int line);

  [[nodiscard]] bool begin_launch(const Grid& grid) override;
  [[nodiscard]] bool needs_one_thread() const override { return true; }
  [[nodiscard]] std::unique_ptr<Observer> make_observer() override;
  void release(Address address) noexcept override;
  void write(const Extent& to) override;
  void spoil(const Extent& to) override { write(to); }
  void read(const Extent& from) override;
  void copy(const Copy& copy) override;
  void begin_step(const warpsmith::Step& step) override;

 private:
  Rules rules_;
  std::map<std::uint64_t, MemoryCells> global_;  ///< By slot.
  std::map<std::uint32_t, double> constants_;    ///< By their bits.
  std::optional<Loss> loss_;
  const Grid* grid_ = nullptr;
  bool has_host_read_ = false;  ///< Floats that have shadows.
  bool has_computed_ = false;
};

}  // namespace warpsmith::emulator::shadow
