#pragma once

#include "harness/emulator/observers/races/access_log.hpp"
#include "harness/emulator/observers/races/happens_before.hpp"
#include "harness/emulator/observers/races/zones.hpp"

// Each line of memory keeps the accesses that a later one could race with: a record for each piece of a warp's access,
// not for each cell. A store removes the records that come before it, so there may be many readers but few writers.
//
// Most accesses are reads of memory that nobody has written since the last barrier. Those are only logged, and are put
// into their lines if a store comes near them before the next barrier.
namespace warpsmith::emulator::races {

/// An access as the checker sees it.
struct Request {
  Moment moment;
  Sweep sweep;
  Zones zones = 0;
  std::uint64_t version = 0;  ///< Of its Spread.
};

struct Record {
  Moment moment;
  Pattern pattern;
};

struct Records {
  static constexpr std::uint32_t first_limit = 96;

  std::vector<Record> list;  ///< The oldest first.
  std::uint32_t limit = first_limit;
};

struct Line {
  ByAction<Cells> touched;  ///< At least the cells of its records.
  std::uint32_t epoch = 0;
  std::uint32_t team = 0;  ///< Of the last poll or update.
  bool has_teams = false;
  bool has_narrow = false;
  bool has_async = false;
  bool has_untested = false;  ///< Among its plain reads.
  bool has_lost_stores = false;
  Records stores;  ///< Those of one cell are not ordered with each other, and wrote one value.
  Records others;
  std::vector<std::byte> image;  ///< What the stores wrote.

  void reset(std::uint64_t /*key*/ = 0) {
    touched = {};
    has_teams = has_narrow = has_async = has_untested = has_lost_stores = false;
    stores.list.clear();
    others.list.clear();
    stores.limit = others.limit = Records::first_limit;
  }
};

class History {
 public:
  struct Traits {
    Grain grain;
    bool is_global = false;
    bool is_private = false;  ///< It sees one block's accesses only.
    std::uint32_t team_blocks = 1;
  };

  explicit History(const Traits& traits) : traits_(traits) {}

  [[nodiscard]] const Grain& grain() const { return traits_.grain; }

  /// After a race, it knows only part of the access.
  [[nodiscard]] const Race* access(const HappensBefore& order, const Request& request) {
    return defer(request) ? nullptr : check(order, request);
  }

  /// Takes an access that needs no check yet, or returns false.
  [[nodiscard]] bool defer(const Request& request) {
    const Moment& moment = request.moment;
    const bool can_wait = traits_.is_private && !moment.is_async() && (request.zones & rival_zones(moment)) == 0 &&
                          waiting_.size() < most_waiting;
    if (!can_wait) return false;
    waiting_.add(moment, request.sweep, request.version);
    waiting_zones_ |= request.zones;
    live_[moment.action] |= request.zones;
    return true;
  }

  /// After a barrier for all the block's threads.
  void settle(const HappensBefore& order);

  void clear();

 private:
  static constexpr std::size_t most_waiting = 1 << 16;
  static constexpr std::size_t most_in_flight = 1 << 12;

  struct InFlight {
    Moment moment;
    Mask lanes = 0;
    Zones zones = 0;
  };

  [[nodiscard]] Zones rival_zones(const Moment& moment) const {
    if (moment.action == Action::write || (moment.action == Action::update && moment.is_tested)) return ~Zones{0};
    return live_[Action::write] | live_[moment.action == Action::update ? Action::read : Action::update];
  }

  [[nodiscard]] const Race* check(const HappensBefore& order, const Request& request);
  void place_waiting(const HappensBefore& order);
  void note_in_flight(const Request& request);
  [[nodiscard]] Line& line_at(const HappensBefore& order, std::uint64_t number);
  void remember(Line& line, const Moment& moment, const Pattern& pattern);
  void make_room(Line& line, Records& records);

  Traits traits_;
  ByAction<Zones> live_;  ///< Where there may be accesses that the last barrier has not settled.
  Zones waiting_zones_ = 0;
  AccessLog waiting_;
  std::vector<InFlight> in_flight_;
  std::uint32_t epoch_ = 0;
  std::size_t room_given_ = 0;  ///< In records, to lines that outgrew their first limit.
  Table<Line> lines_;
  Race race_;
};

}  // namespace warpsmith::emulator::races
