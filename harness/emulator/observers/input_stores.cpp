#include <fmt/core.h>

#include <algorithm>

#include "harness/emulator/observers/checkers.hpp"
#include "harness/emulator/run/findings.hpp"

namespace warpsmith::emulator {
namespace {

std::string store_to_input(const Memory& memory, Address address) {
  return fmt::format("stores to {}, which is an input; only outputs and scratch may be written",
                     describe_global(memory, address));
}

class InputWatch final : public Observer {
 public:
  explicit InputWatch(const std::vector<Address>& inputs) {
    for (const Address input : inputs) slots_.push_back(slot_of(input));
  }

  void access(const Warp& warp, const Access& access) override {
    if (access.kind == AccessKind::load || access.space != Space::global) return;
    check(warp, access.instruction, first_lane(access.lanes), access.origin + access.offsets.first);
  }

  void transfer(const Warp& warp, const Stretch& stretch) override {
    if (stretch.kind == AccessKind::load || stretch.space != Space::global || stretch.bytes == 0) return;
    check(warp, stretch.instruction, stretch.lane, stretch.start);
  }

 private:
  void check(const Warp& warp, const Instruction& instruction, unsigned lane, Address address) {
    if (std::ranges::find(slots_, slot_of(address)) == slots_.end()) return;
    const Memory& memory = warp.block->grid.memory;
    report(warp, instruction, lane, Verdict::rule_violation, memory.near(address)->name,
           store_to_input(memory, address));
    std::erase(slots_, slot_of(address));
  }

  std::vector<std::uint64_t> slots_;  ///< But for those where a store has been accepted.
};

class InputChecker final : public Checker {
 public:
  InputChecker(const Memory& memory, const Settings& settings) : memory_(memory), settings_(settings) {}

  [[nodiscard]] bool begin_launch(const Grid& /*grid*/) override { return !settings_.inputs.empty(); }
  [[nodiscard]] std::unique_ptr<Observer> make_observer() override {
    return std::make_unique<InputWatch>(settings_.inputs);
  }

  void write(const Extent& to) override {
    if (to.bytes == 0 || std::ranges::count(settings_.inputs, slot_of(to.address), slot_of) == 0) return;
    report(settings_, {.verdict = Verdict::rule_violation,
                       .message = "a memset or copy " + store_to_input(memory_, to.address),
                       .place = memory_.near(to.address)->name});
  }
  void copy(const Copy& copy) override { write(copy.to); }

 private:
  const Memory& memory_;
  const Settings& settings_;
};

}  // namespace

std::unique_ptr<Checker> make_input_checker(const Memory& memory, const Settings& settings) {
  return std::make_unique<InputChecker>(memory, settings);
}

}  // namespace warpsmith::emulator
