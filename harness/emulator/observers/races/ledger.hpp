#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "harness/emulator/observers/races/history.hpp"

// Races between blocks that cannot synchronise with each other.
//
// Nothing orders such blocks, so it is enough to know which cells each has touched. A block notes that by itself, on
// any host thread. Its footprint is then entered in the launch's ledger in the order of the blocks' numbers, so that
// the race that is found does not depend on the threads.
namespace warpsmith::emulator::races {

/// The cells of one line that have been touched.
struct Marks {
  Cells read = 0;  ///< Before the same block wrote them.
  Cells updated = 0;
  Cells written = 0;
  Cells varied = 0;  ///< Written with more than one value, or one that is not known.
};

/// What one block has done to global memory.
class Footprint {
 public:
  explicit Footprint(Grain grain) : grain_(grain) {}

  void add(const Request& request);
  [[nodiscard]] bool empty() const { return log_.size() == 0; }

 private:
  friend class Ledger;

  struct MarkedLine {
    std::uint64_t number = 0;
    Marks marks;
    std::array<std::byte, Grain::largest_line> image;

    void reset(std::uint64_t key) {
      number = key;
      marks = {};
    }
  };

  Grain grain_;
  Table<MarkedLine> lines_;
  AccessLog log_;  ///< The first access of each kind to each cell, to name the thread.
};

class Ledger {
 public:
  /// Is given a race and the numbers of its earlier and later blocks. If it returns, the allocation is watched no more.
  using Report = std::function<void(const Race&, std::uint64_t, std::uint64_t)>;

  void begin_launch(Grain grain, Report report);

  /// Takes a finished block's footprint and gives back an empty one. For any host thread.
  void hand_in(std::uint64_t block, std::unique_ptr<Footprint>& footprint);

  /// Enters the blocks that waited for one that was never run.
  void end_launch();

 private:
  struct Page {
    static constexpr unsigned lines = 16;

    std::array<Marks, lines> marks;
    std::vector<std::byte> images;

    void reset(std::uint64_t /*key*/) { marks = {}; }
  };

  [[nodiscard]] Marks& marks_at(std::uint64_t line) { return pages_[line / Page::lines].marks[line % Page::lines]; }
  [[nodiscard]] std::byte* image_at(std::uint64_t line);
  void enter(std::uint64_t block, Footprint& footprint);
  void check(std::uint64_t block, const Footprint& footprint, const Footprint::MarkedLine& line);
  void keep_witnesses(std::uint64_t block, const Footprint& footprint, bool is_all_new);

  Grain grain_;
  Report report_;
  Table<Page> pages_;
  AccessLog log_;
  std::vector<std::uint64_t> block_numbers_;  ///< By the `block` of the log's moments.
  std::vector<std::uint64_t> slots_accepted_;

  std::mutex mutex_;  ///< For the rest. The above belong to the thread that is entering.
  bool is_entering_ = false;
  std::uint64_t next_block_ = 0;
  std::map<std::uint64_t, std::unique_ptr<Footprint>> early_;  ///< Null for a block that touched nothing.
  std::vector<std::unique_ptr<Footprint>> spare_;
};

}  // namespace warpsmith::emulator::races
