#include "harness/emulator/observers/checkers.hpp"
#include "harness/emulator/observers/races/block_watch.hpp"

namespace warpsmith::emulator {
namespace {

class RaceChecker final : public Checker {
 public:
  [[nodiscard]] std::vector<std::string> checks(const Settings& settings) const override {
    if (!settings.check_races) return {};
    return {"shared_races", "global_races"};
  }

  [[nodiscard]] bool begin_launch(const Grid& grid) override {
    launch_.reset();
    const bool is_one_thread = grid.shape.grid.count() == 1 && grid.shape.block.count() == 1;
    if (!grid.settings.check_races || (is_one_thread && !grid.kernel.has_copies)) return false;
    launch_.emplace(grid, ledger_);
    return true;
  }

  [[nodiscard]] bool needs_one_thread() const override { return launch_->is_linked; }

  [[nodiscard]] std::unique_ptr<Observer> make_observer() override {
    return std::make_unique<races::BlockWatch>(*launch_);
  }

  void end_launch() override { ledger_.end_launch(); }

 private:
  races::Ledger ledger_;
  std::optional<races::LaunchWatch> launch_;
};

}  // namespace

std::unique_ptr<Checker> make_race_checker(const Memory& /*memory*/, const Settings& /*settings*/) {
  return std::make_unique<RaceChecker>();
}

}  // namespace warpsmith::emulator
