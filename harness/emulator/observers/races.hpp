#pragma once

#include <memory>

#include "harness/emulator/checker.hpp"
#include "harness/emulator/observers/address_map.hpp"
#include "harness/emulator/observers/happens_before.hpp"

// Finds conflicting accesses that nothing orders, in shared and global memory.
//
// Memory is shadowed in cells as large as the kernel's smallest store. A cell keeps its last write and two later
// accesses that are not ordered with each other: whoever writes next conflicts with at least one of them. Keeping
// every reader was rejected for its cost; forgetting one can hide a race, but cannot invent one.
namespace warpsmith::emulator {

struct Cell {
  Moment write;
  std::array<Moment, 2> others;  ///< The older first.
};

/// The cells of one space, made a page at a time.
class Shadow {
 public:
  /// Null for memory first touched after the shadow has reached its largest size.
  [[nodiscard]] Cell* cell(std::uint64_t number) {
    if (number / page_cells + 1 != last_key_) turn_to(number / page_cells + 1);
    return last_page_ != nullptr ? &(*last_page_)[number % page_cells] : nullptr;
  }

  /// What strong writes have published, by the word's address.
  AddressMap<std::uint32_t> stamps;

 private:
  static constexpr std::uint64_t page_cells = 128;
  static constexpr std::uint64_t most_pages = (std::uint64_t{1} << 23) / page_cells;
  using Page = std::array<Cell, page_cells>;

  void turn_to(std::uint64_t key);

  AddressMap<std::unique_ptr<Page>> pages_;
  std::uint64_t page_count_ = 0;
  std::uint64_t last_key_ = 0;
  Page* last_page_ = nullptr;
};

/// What the checkers of a launch's blocks share. So those blocks must all run on one host thread.
struct RaceHistory {
  Shadow global;
  Publications publications;
};

class RaceChecker final : public Observer {
 public:
  explicit RaceChecker(RaceHistory& history) : history_(history), order_(history.publications) {}

  void begin_block(const Block& block) override { order_.begin_block(block); }
  void access(const Warp& warp, const Access& access) override;
  void fence(const Warp& warp, Mask lanes, Ordering ordering) override;
  void sync_lanes(const Warp& warp, Mask lanes) override { order_.sync_lanes(warp, lanes); }
  void arrive(const Warp& warp, unsigned barrier) override { order_.arrive(warp, barrier); }
  void pass_barrier(const Block& block, unsigned barrier, Mask waiting_warps) override {
    order_.pass_barrier(block, barrier, waiting_warps);
  }

 private:
  RaceHistory& history_;
  HappensBefore order_;
  Shadow shared_;
};

[[nodiscard]] std::unique_ptr<Checker> make_race_checker();

}  // namespace warpsmith::emulator
