#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "harness/emulator/checker.hpp"
#include "harness/emulator/ptx/syntax.hpp"

namespace warpsmith {

/// Which of one program's device code has run in the emulator.
class Coverage final : public emulator::Checker {
 public:
  explicit Coverage(const emulator::ptx::Unit& unit);

  /// Source lines that have instructions, none of which ran. Ascending.
  [[nodiscard]] std::vector<int> unreached_lines() const { return {unreached_.begin(), unreached_.end()}; }

  /// Whether such a line is left, or a store to global memory that never ran.
  [[nodiscard]] bool has_gaps() const;

  /// Grows whenever new code runs.
  [[nodiscard]] std::size_t progress() const { return progress_; }

  [[nodiscard]] bool begin_launch(const emulator::Grid& grid) override;
  [[nodiscard]] std::unique_ptr<emulator::Observer> make_observer() override;
  void end_launch() override;

 private:
  class Watcher;

  struct Reached {
    std::vector<bool> segments;
    bool has_unreached_store = true;
  };

  std::set<int> unreached_;
  std::map<std::string, Reached> kernels_;
  std::size_t progress_ = 0;
  const emulator::Grid* grid_ = nullptr;
  std::vector<const Watcher*> watchers_;
};

}  // namespace warpsmith
