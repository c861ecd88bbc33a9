#include "harness/verify/checks/coverage.hpp"

#include <algorithm>

#include "harness/emulator/run/warp.hpp"

namespace warpsmith {

/// Only finds where a runner keeps its tallies.
class Coverage::Watcher : public emulator::Observer {
 public:
  void begin_block(const emulator::Block& block) override { block_ = &block; }
  [[nodiscard]] bool ran(std::size_t segment) const { return block_ != nullptr && block_->tallies[segment].warps > 0; }

 private:
  const emulator::Block* block_ = nullptr;
};

Coverage::Coverage(const emulator::ptx::Unit& unit) {
  for (const auto& function : unit.functions) {
    for (const auto& statement : function.body) {
      // Compilers put jumps and moves of their own at any line nearby.
      const bool is_glue = statement.name == "bra" || statement.name == "mov" || statement.name == "ret";
      if (statement.kind == emulator::ptx::Statement::Kind::instruction && statement.line > 0 && !is_glue) {
        unreached_.insert(statement.line);
      }
    }
  }
}

bool Coverage::has_gaps() const {
  return !unreached_.empty() ||
         std::ranges::any_of(kernels_, [](const auto& kernel) { return kernel.second.has_unreached_store; });
}

bool Coverage::begin_launch(const emulator::Grid& grid) {
  grid_ = &grid;
  watchers_.clear();
  std::vector<bool>& reached = kernels_[grid.name].segments;
  reached.resize(grid.kernel.segments.size());
  return std::ranges::count(reached, false) > 0;
}

std::unique_ptr<emulator::Observer> Coverage::make_observer() {
  auto watcher = std::make_unique<Watcher>();
  watchers_.push_back(watcher.get());
  return watcher;
}

void Coverage::end_launch() {
  auto& [reached, has_unreached_store] = kernels_[grid_->name];
  const std::size_t before = progress_;
  for (std::size_t i = 0; i < reached.size(); ++i) {
    if (reached[i] || std::ranges::none_of(watchers_, [&](const Watcher* watcher) { return watcher->ran(i); }))
      continue;
    reached[i] = true;
    ++progress_;
  }
  if (progress_ == before) return;
  has_unreached_store = false;
  for (const emulator::Charge& charge : grid_->kernel.charges) {
    if (reached[charge.runs_in]) unreached_.erase(charge.line);
    has_unreached_store |= charge.cost.stores_global && !reached[charge.runs_in];
  }
}

}  // namespace warpsmith
