#include "harness/emulator/observers/races.hpp"

#include <fmt/core.h>

#include <cstring>

#include "harness/emulator/run/addresses.hpp"

namespace warpsmith::emulator {
namespace {

enum class Kind : std::uint8_t {
  none,
  read,
  strong_read,
  update,   ///< An atomic, or a strong store.
  rewrite,  ///< A store of the value that is there already. Only a change of that value can tell when it happened.
  write,
};

Kind kind_of(const Moment& moment) { return static_cast<Kind>(moment.kind); }

Moment as(Kind kind, Moment moment) {
  moment.kind = static_cast<unsigned>(kind) & 7;
  return moment;
}

Kind kind_of(const Access& access, const Kernel& kernel) {
  const Ordering ordering = access.instruction.ordering;
  if (access.kind == AccessKind::load) return ordering.is_strong ? Kind::strong_read : Kind::read;
  // With no fence anywhere, volatile shared memory is not a protocol but a hope that lanes run in lockstep.
  const bool is_hopeful = ordering.is_volatile && access.space == Space::shared && !kernel.synchronises_through_memory;
  return ordering.is_strong && !is_hopeful ? Kind::update : Kind::write;
}

/// Checks one request, a cell at a time.
class Request {
 public:
  Request(const Warp& warp, const Access& access, const HappensBefore& order, const Publications& publications)
      : warp_(warp),
        access_(access),
        order_(order),
        publications_(publications),
        kernel_(warp.block->grid.kernel),
        is_shared_(access.space == Space::shared),
        now_(as(kind_of(access, kernel_), order.now(warp))),
        cell_bytes_(is_shared_ ? kernel_.smallest_shared_store : kernel_.smallest_global_store) {
    now_.instruction = static_cast<std::uint32_t>(&access.instruction - kernel_.code.data()) & 0x7fffff;
  }

  [[nodiscard]] Kind kind() const { return kind_of(now_); }

  void check(Shadow& shadow) {
    const int shift = std::countr_zero(cell_bytes_);
    const Address origin = is_shared_ ? 0 : access_.origin;
    for (Mask rest = access_.lanes; rest != 0; rest &= ~now_.lanes) {
      const std::uint32_t first = access_.offsets[first_lane(rest)];
      now_.lanes = kind() == Kind::write ? rest & -rest : neighbours_at(first, rest);
      for (offset_ = first; offset_ - first < access_.instruction.bytes; offset_ += cell_bytes_) {
        if (Cell* cell = shadow.cell((origin + offset_) >> shift)) visit(*cell);
      }
    }
  }

 private:
  /// The next lanes, as far as they have one address.
  [[nodiscard]] Mask neighbours_at(std::uint32_t offset, Mask rest) const {
    if (access_.offsets.spread->step == 0) return rest;
    Mask others = rest & (rest - 1);
    while (others != 0 && access_.offsets[first_lane(others)] == offset) others &= others - 1;
    return rest & ~others;
  }

  /// An earlier block's shared memory was other memory.
  [[nodiscard]] bool is_settled(const Moment& earlier) const {
    return earlier.block == 0 || (is_shared_ && earlier.block != now_.block) || order_.precedes(earlier, now_.warp);
  }

  [[nodiscard]] bool is_simultaneous(const Moment& earlier) const {
    return earlier.block == now_.block && earlier.warp == now_.warp && earlier.time == now_.time;
  }

  void visit(Cell& cell) {
    if (kind() == Kind::write) return store(cell);
    if (!is_settled(cell.write)) require_order(cell.write, kind() != Kind::update);
    for (Moment& other : cell.others) {
      if (kind_of(other) == Kind::read && kind() != Kind::update) continue;
      if (conflicts(other) && !is_settled(other)) require_order(other);
      // Whoever sees the value of an atomic word comes after all that made it.
      if (kind_of(other) == Kind::update && access_.instruction.polls && kind() != Kind::read &&
          !is_simultaneous(other))
        other = {};
    }
    remember(cell, now_);
  }

  /// For an access that is not a plain store, against one that did not change the cell or did so atomically.
  [[nodiscard]] bool conflicts(const Moment& earlier) const {
    const Kind before = kind_of(earlier);
    if (before != Kind::update && kind() != Kind::update) return false;
    if (before == Kind::none || before == Kind::rewrite) return before == Kind::rewrite;
    const Ordering theirs = kernel_.code[earlier.instruction].ordering;
    const Ordering ours = access_.instruction.ordering;
    // Lock-free structures read plainly, and let a compare-and-swap find out whether that was stale.
    if (before == Kind::read || kind() == Kind::read) return is_shared_ || !(theirs.compares || ours.compares);
    return earlier.block != now_.block && (theirs.is_block_scoped || ours.is_block_scoped);
  }

  /// What the cell holds once the lanes before this one have stored.
  [[nodiscard]] const std::byte* present_value(const Cell& cell, unsigned lane) const {
    if (is_simultaneous(cell.write) && cell.write.instruction == now_.instruction) {
      for (const unsigned other : Lanes(cell.write.lanes & access_.lanes & ((Mask{1} << lane) - 1))) {
        if (access_.offsets[other] == access_.offsets[lane]) return stored_value(other);
      }
    }
    return access_.host + offset_;
  }

  [[nodiscard]] const std::byte* stored_value(unsigned lane) const {
    return access_.stored + std::size_t{lane} * access_.instruction.bytes + (offset_ - access_.offsets[lane]);
  }

  void store(Cell& cell) {
    const unsigned lane = first_lane(now_.lanes);
    if (std::memcmp(present_value(cell, lane), stored_value(lane), cell_bytes_) != 0) {
      for (const Moment* earlier : {&cell.write, &cell.others.front(), &cell.others.back()}) {
        if (!is_settled(*earlier)) require_order(*earlier);
      }
      cell = {now_};
    } else if (is_simultaneous(cell.write)) {
      cell.write.lanes |= now_.lanes;
    } else {
      // Which threads repeat a write is not kept, so from here on any reader may be one of them.
      if (!is_settled(cell.write)) cell.write.is_repeated = 1;
      remember(cell, as(Kind::rewrite, now_));
    }
  }

  void remember(Cell& cell, const Moment& moment) const {
    auto& [older, newer] = cell.others;
    if (is_simultaneous(newer) && newer.kind == moment.kind) {
      if ((moment.lanes & ~newer.lanes) != 0) newer.instruction = moment.instruction;
      newer.lanes |= moment.lanes;
      return;
    }
    // What is ordered before this access is covered by it, unless it conflicts with other things.
    const bool still_matters = !is_settled(newer) || (older.block == 0 && newer.kind != moment.kind);
    if (still_matters && (newer.block != moment.block || is_settled(older) || is_simultaneous(older))) older = newer;
    newer = moment;
  }

  /// All lanes of a write stored one value, so a reader needs to follow only one of them.
  void require_order(const Moment& earlier, bool reads_write = false) const {
    if (reads_write && earlier.is_repeated != 0) return;
    for (const unsigned lane : Lanes(now_.lanes)) {
      const Mask unordered = order_.unordered_lanes(earlier, now_.warp, lane);
      if (reads_write ? unordered == earlier.lanes : unordered != 0) report(earlier, first_lane(unordered), lane);
    }
  }

  [[noreturn]] void report(const Moment& earlier, unsigned their_lane, unsigned lane) const {
    const auto deed = [&](const Moment& moment, int line) {
      const Instruction& instruction = kernel_.code[moment.instruction];
      const bool reads = kind_of(moment) == Kind::read || kind_of(moment) == Kind::strong_read;
      return fmt::format("{} it at line {}",
                         reads                            ? "reads"
                         : instruction.ordering.is_atomic ? "atomically updates"
                                                          : "writes",
                         line);
    };
    const LaunchShape& shape = warp_.block->grid.shape;
    std::string other = "thread " + coordinates(earlier.warp * warp_size + their_lane, shape.block);
    const char* remedy = earlier.warp == now_.warp ? "no __syncwarp or __syncthreads" : "no __syncthreads";
    if (earlier.block != now_.block) {
      other += " of block " + coordinates(publications_.block_numbers[earlier.block], shape.grid);
      remedy = "no fence and flag";
    }
    fail(warp_, access_.instruction, lane, Verdict::race,
         fmt::format("has a race on {}: {} {} and this thread {}, with {} between them",
                     describe_place(warp_, access_, offset_), other,
                     deed(earlier, kernel_.code[earlier.instruction].line),
                     deed(now_, source_line(warp_, access_.instruction)), remedy));
  }

  const Warp& warp_;
  const Access& access_;
  const HappensBefore& order_;
  const Publications& publications_;
  const Kernel& kernel_;
  bool is_shared_;
  Moment now_;
  std::uint32_t cell_bytes_;
  std::uint32_t offset_ = 0;
};

class LaunchRaces final : public Checker {
 public:
  [[nodiscard]] std::vector<std::string> checks(const Settings& settings) const override {
    if (!settings.check_races) return {};
    return {"shared_races", "global_races"};
  }

  [[nodiscard]] bool begin_launch(const Grid& grid) override {
    history_ = {};
    return grid.settings.check_races;
  }

  [[nodiscard]] bool needs_one_thread() const override { return true; }
  [[nodiscard]] std::unique_ptr<Observer> make_observer() override { return std::make_unique<RaceChecker>(history_); }

 private:
  RaceHistory history_;
};

}  // namespace

std::unique_ptr<Checker> make_race_checker() { return std::make_unique<LaunchRaces>(); }

void Shadow::turn_to(std::uint64_t key) {
  std::unique_ptr<Page>& page = pages_[key];
  if (!page && page_count_ < most_pages) {
    page = std::make_unique<Page>();
    ++page_count_;
  }
  last_key_ = key;
  last_page_ = page.get();
}

void RaceChecker::access(const Warp& warp, const Access& access) {
  const Kernel& kernel = warp.block->grid.kernel;
  const bool is_shared = access.space == Space::shared;
  if (is_shared ? kernel.smallest_shared_store == 0
                : access.space != Space::global || kernel.smallest_global_store == 0)
    return;
  Shadow& shadow = is_shared ? shared_ : history_.global;
  const Ordering ordering = access.instruction.ordering;
  const bool synchronises = ordering.is_strong && kernel.synchronises_through_memory;
  const auto for_each_stamp = [&](auto visit) {
    for (const unsigned lane : Lanes(access.lanes)) {
      const Address start = (is_shared ? shared_window : access.origin) + access.offsets[lane];
      for (Address word = start / 4; word * 4 < start + access.instruction.bytes; ++word) visit(shadow.stamps[word]);
    }
  };

  if (synchronises && access.instruction.polls)
    for_each_stamp([&](std::uint32_t stamp) { order_.acquire(warp, stamp); });
  Request(warp, access, order_, history_.publications).check(shadow);
  if (!synchronises || access.kind == AccessKind::load) return;
  if (ordering.releases) order_.fence(warp, ordering.is_block_scoped);
  const std::uint32_t published = order_.publish(warp);
  for_each_stamp([&](std::uint32_t& stamp) { stamp = std::max(stamp, published); });
}

void RaceChecker::fence(const Warp& warp, Mask /*lanes*/, Ordering ordering) {
  if (ordering.releases) order_.fence(warp, ordering.is_block_scoped);
}

}  // namespace warpsmith::emulator
