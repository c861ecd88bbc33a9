#pragma once

#include <optional>

#include "harness/emulator/observers/races/lines.hpp"
#include "harness/emulator/observers/races/moment.hpp"

namespace warpsmith::emulator::races {

/// One thread's part in a race.
struct Witness {
  Moment moment;
  unsigned lane = 0;
};

/// Two accesses to one address that nothing orders.
struct Race {
  Witness earlier;
  Witness later;
  Address address = 0;  ///< In global memory, or an offset in shared memory.
};

/// Whole warps' accesses, without their values, kept for the few that will be needed again.
class AccessLog {
 public:
  /// Sweeps with one `version` other than 0 must have the same distances.
  void add(const Moment& moment, const Sweep& sweep, std::uint64_t version = 0) {
    if (sweep.step == 0 && extends_last(moment, sweep)) return;
    const std::int32_t step = sweep.step >= 0 ? sweep.step : keep(sweep.distances, version);
    // Field by field: a whole Entry goes through the stack, and waits there for its own narrow stores.
    Entry& entry = entries_.emplace_back();
    entry.moment = moment;
    entry.first = sweep.first;
    entry.lanes = sweep.lanes;
    entry.bytes = sweep.bytes;
    entry.step = step;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const Entry& entry : entries_) {
      const std::int32_t* distances = entry.step < 0 ? spreads_[~entry.step].distances.data() : nullptr;
      visit(entry.moment, Sweep{entry.first, entry.lanes, entry.bytes, entry.step, distances});
    }
  }

  /// The first to do this to some byte of a cell.
  [[nodiscard]] std::optional<Witness> find(Action action, Address cell, unsigned cell_bytes) const {
    std::optional<Witness> found;
    for_each([&](const Moment& moment, const Sweep& sweep) {
      for (const unsigned lane : Lanes(moment.action == action ? sweep.lanes : 0)) {
        if (!found && sweep.at(lane) < cell + cell_bytes && cell < sweep.at(lane) + sweep.bytes) found = {moment, lane};
      }
    });
    return found;
  }

  [[nodiscard]] std::size_t size() const { return entries_.size(); }

  void clear() {
    entries_.clear();
    spreads_.clear();
  }

 private:
  struct Entry {
    Moment moment;
    Address first = 0;
    Mask lanes = 0;
    std::uint32_t bytes = 0;
    std::int32_t step = 0;  ///< Or the complement of an index in `spreads_`.
  };

  struct KeptSpread {
    PerLane<std::int32_t> distances;
    std::uint64_t version = 0;
  };

  /// One thread that walks through memory takes one entry.
  bool extends_last(const Moment& moment, const Sweep& sweep) {
    constexpr std::uint32_t longest = 1 << 30;
    if (entries_.empty() || !is_one_lane(sweep.lanes)) return false;
    Entry& last = entries_.back();
    const bool extends = last.first + last.bytes == sweep.first && last.lanes == sweep.lanes && last.moment == moment &&
                         last.bytes < longest;
    if (extends) last.bytes += sweep.bytes;
    return extends;
  }

  std::int32_t keep(const std::int32_t* distances, std::uint64_t version) {
    std::uint32_t& index = recent_[version % recent_.size()];
    const bool is_kept = index < spreads_.size() && (version != 0 ? spreads_[index].version == version
                                                                  : std::equal(distances, distances + warp_size,
                                                                               spreads_[index].distances.begin()));
    if (!is_kept) index = add_spread(distances, version);
    return ~static_cast<std::int32_t>(index);
  }

  [[gnu::noinline]] std::uint32_t add_spread(const std::int32_t* distances, std::uint64_t version) {
    KeptSpread& kept = spreads_.emplace_back();
    std::copy_n(distances, warp_size, kept.distances.begin());
    kept.version = version;
    return static_cast<std::uint32_t>(spreads_.size() - 1);
  }

  std::vector<Entry> entries_;
  std::vector<KeptSpread> spreads_;
  std::array<std::uint32_t, 32> recent_{};
};

}  // namespace warpsmith::emulator::races
