#include "harness/emulator/observers/races/history.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

namespace warpsmith::emulator::races {
namespace {

constexpr std::size_t most_records_in_a_line = 1024;
constexpr std::size_t most_extra_records = std::size_t{1} << 21;

/// Whether two patterns can overlap only where a lane meets itself.
bool are_lanewise(const Pattern& a, const Pattern& b) {
  if (a.step != b.step) return false;
  if (a.step == 0) return a.lanes == b.lanes && is_one_lane(a.lanes);
  return std::max(a.base + a.bytes, b.base + b.bytes) - std::min(a.base, b.base) <= a.step;
}

void drop_empty(Records& records) {
  std::erase_if(records.list, [](const Record& record) { return record.pattern.cells == 0; });
}

/// Checks one piece of an access against its line, and removes the records that it stands in for.
class Check {
 public:
  Check(const History::Traits& traits, const HappensBefore& order, const Moment& moment, const Piece& piece, Race& race)
      : traits_(traits), grain_(traits.grain), order_(order), moment_(moment), piece_(piece), race_(race) {}

  /// False if there is a race.
  [[nodiscard, gnu::noinline]] bool passes(Line& line) {
    if (moment_.action == Action::write) return store(line);
    if ((cells() & line.touched[Action::write]) != 0) {
      const auto all = [](const Moment& /*earlier*/) { return true; };
      if (!(moment_.reads() ? follows_a_store(line) : follows_all(line.stores, all))) return false;
    }
    if ((cells() & rival_cells(line)) != 0 &&
        !follows_all(line.others, [&](const Moment& earlier) { return conflicts(earlier); })) {
      return false;
    }
    const bool observes = moment_.is_tested && moment_.action != Action::read;
    if (observes && (cells() & line.touched[Action::update]) != 0) observe_updates(line);
    return true;
  }

 private:
  [[nodiscard]] Cells cells() const { return piece_.pattern.cells; }

  /// The quick test, for all lanes at once. If it fails, they may yet be ordered one by one.
  [[nodiscard]] bool plainly_follows(const Record& record) const {
    Mask ordered =
        are_lanewise(record.pattern, piece_.pattern) ? order_.finished_lanes(record.moment, moment_.warp) : 0;
    if ((record.pattern.lanes & ~ordered) != 0) {
      ordered |= order_.known_lanes(record.moment, moment_.warp, piece_.pattern.lanes);
    }
    return (record.pattern.lanes & ~ordered) == 0;
  }

  /// The record's lanes that come before this lane.
  [[nodiscard]] Mask followed_lanes(const Record& record, unsigned lane) const {
    const Mask self = Mask{1} << lane;
    return order_.known_lanes(record.moment, moment_.warp, self) |
           (order_.finished_lanes(record.moment, moment_.warp) & self);
  }

  /// Of these cells, where some lane of the record does not come before this lane.
  [[nodiscard]] Cells unordered_cells(const Record& record, unsigned lane, Cells among) const {
    const Cells common = grain_.cells_of(piece_.pattern, Mask{1} << lane) & record.pattern.cells & among;
    if (common == 0) return 0;
    const Mask unordered = grain_.lanes_around(record.pattern, common) & ~followed_lanes(record, lane);
    return grain_.cells_of(record.pattern, unordered) & common;
  }

  [[nodiscard]] Cells unordered_cells(const Record& record) const {
    const Cells common = record.pattern.cells & cells();
    if (common == 0 || plainly_follows(record)) return 0;
    Cells unordered = 0;
    for (const unsigned lane : Lanes(grain_.lanes_around(piece_.pattern, common))) {
      if ((unordered |= unordered_cells(record, lane, common)) == common) break;
    }
    return unordered;
  }

  /// Always false.
  [[gnu::noinline]] bool fail(const Record& record, Cells unordered, Mask among = all_lanes) {
    const Cells cell = unordered & -unordered;
    for (const unsigned lane : Lanes(piece_.pattern.lanes & among)) {
      if (unordered_cells(record, lane, cell) == 0) continue;
      const unsigned theirs = first_lane(grain_.lanes_around(record.pattern, cell) & ~followed_lanes(record, lane));
      race_ = {{record.moment, theirs}, {moment_, lane}, grain_.address_of(piece_.line, cell)};
      break;
    }
    return false;
  }

  template <class Matters>
  [[nodiscard]] bool follows_all(const Records& records, Matters matters) {
    for (const Record& record : records.list) {
      if ((record.pattern.cells & cells()) == 0 || !matters(record.moment)) continue;
      if (const Cells unordered = unordered_cells(record); unordered != 0) return fail(record, unordered);
    }
    return true;
  }

  /// The stores of a cell all wrote one value, so a reader needs to come after only one of them.
  [[nodiscard]] bool follows_a_store(const Line& line) {
    Cells doubtful = 0;
    Cells followed = 0;
    for (const Record& record : line.stores.list) {
      const Cells common = record.pattern.cells & cells() & ~followed;
      if (common != 0) (plainly_follows(record) ? followed : doubtful) |= common;
    }
    doubtful &= ~followed;
    if (doubtful == 0 || line.has_lost_stores) return true;
    for (const unsigned lane : Lanes(grain_.lanes_around(piece_.pattern, doubtful))) {
      Cells open = grain_.cells_of(piece_.pattern, Mask{1} << lane) & doubtful;
      for (const Record& record : line.stores.list) {
        if ((record.pattern.cells & open) == 0) continue;
        const Mask near = grain_.lanes_around(record.pattern, record.pattern.cells & open);
        open &= ~grain_.cells_of(record.pattern, near & followed_lanes(record, lane));
      }
      for (const Record& record : line.stores.list) {
        if ((record.pattern.cells & open) != 0) return fail(record, record.pattern.cells & open, Mask{1} << lane);
      }
    }
    return true;
  }

  /// Lock-free structures test a plain read, and let a compare-and-swap find out whether that was stale.
  [[nodiscard]] bool forgives_reads(const Moment& update) const { return update.compares && traits_.is_global; }

  [[nodiscard]] std::uint32_t team_of(const Moment& moment) const { return moment.block / traits_.team_blocks; }

  /// For an access that is no plain store, where the line's others may conflict with it.
  [[nodiscard]] Cells rival_cells(const Line& line) const {
    if (moment_.action == Action::read) return line.touched[Action::update];
    const bool updates = moment_.action == Action::update;
    const Cells rivals = updates && (line.has_untested || !forgives_reads(moment_)) ? line.touched[Action::read] : 0;
    const bool scopes_matter =
        (moment_.is_narrow || line.has_narrow) && (line.has_teams || line.team != team_of(moment_));
    return scopes_matter ? rivals | line.touched[Action::update] | (updates ? line.touched[Action::poll] : 0) : rivals;
  }

  [[nodiscard]] bool conflicts(const Moment& earlier) const {
    if (earlier.reads() && moment_.reads()) return false;
    if (earlier.action == Action::read) return !(forgives_reads(moment_) && earlier.is_tested);
    if (moment_.action == Action::read) return !(forgives_reads(earlier) && moment_.is_tested);
    return (earlier.is_narrow || moment_.is_narrow) && team_of(earlier) != team_of(moment_);
  }

  /// Whoever tests an atomic word comes after all that made its value, and so may reset it with a plain store.
  void observe_updates(Line& line) const {
    for (Record& record : line.others.list) {
      if (record.moment.action == Action::update) record.pattern.cells &= ~cells();
    }
    drop_empty(line.others);
    line.touched[Action::update] &= ~cells();
  }

  [[nodiscard]] bool lanes_agree() {
    const Mask lanes = piece_.pattern.lanes;
    if (piece_.pattern.step != 0 || is_one_lane(lanes)) return true;
    const unsigned first = first_lane(lanes);
    for (const unsigned lane : Lanes(lanes & (lanes - 1))) {
      const std::byte* stored = piece_.stored;
      if (stored != nullptr && std::memcmp(stored, stored + (lane - first) * piece_.bytes, piece_.bytes) == 0) continue;
      race_ = {{moment_, first}, {moment_, lane}, grain_.address_of(piece_.line, cells())};
      return false;
    }
    return true;
  }

  /// What memory held before counts for nothing: only the store of another thread can be repeated.
  [[nodiscard]] Cells changed_cells(const Line& line, const Moment& earlier, Cells among) const {
    const bool are_comparable = earlier.has_values && moment_.has_values && earlier.is_async() == moment_.is_async();
    return are_comparable ? grain_.differing(line.image.data(), piece_, among) : among;
  }

  [[nodiscard]] bool store(Line& line) {
    if (!lanes_agree()) return false;
    Cells repeated = 0;
    if ((cells() & line.touched[Action::write]) != 0) {
      bool has_empty = false;
      for (Record& record : line.stores.list) {
        if ((record.pattern.cells & cells()) == 0) continue;
        const Cells unordered = unordered_cells(record);
        const Cells changed = unordered != 0 ? changed_cells(line, record.moment, unordered) : 0;
        if (changed != 0) return fail(record, changed);
        repeated |= unordered;
        has_empty |= (record.pattern.cells &= ~cells() | unordered) == 0;
        if (repeated == cells()) break;  // The rest wrote this value too.
      }
      if (has_empty) drop_empty(line.stores);
    }
    const Cells fresh = cells() & ~repeated;
    if ((fresh & (line.touched[Action::read] | line.touched[Action::poll] | line.touched[Action::update])) != 0) {
      for (Record& record : line.others.list) {
        if ((record.pattern.cells & fresh) == 0) continue;
        if (const Cells unordered = unordered_cells(record) & fresh; unordered != 0) return fail(record, unordered);
        record.pattern.cells &= ~fresh;
      }
      drop_empty(line.others);
      for (const Action action : {Action::read, Action::poll, Action::update}) line.touched[action] &= ~fresh;
    }
    // A store that repeats another's may meet reads, but no updates.
    return (repeated & line.touched[Action::update]) == 0 ||
           follows_all(line.others, [](const Moment& earlier) { return earlier.action == Action::update; });
  }

  const History::Traits& traits_;
  const Grain& grain_;
  const HappensBefore& order_;
  const Moment& moment_;
  const Piece& piece_;
  Race& race_;
};

/// The same for accesses of which the later stands in for the earlier.
auto identity_of(const Record& record) {
  const Moment& moment = record.moment;
  return std::tuple(record.pattern, moment.block, moment.actor, moment.warp, Action{moment.action},
                    bool{moment.compares}, bool{moment.is_narrow}, bool{moment.is_tested});
}

void drop_repeats(Records& records) {
  std::vector<Record>& list = records.list;
  std::vector<std::uint32_t> sorted(list.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  std::ranges::sort(sorted, {}, [&](std::uint32_t i) { return std::pair(identity_of(list[i]), i); });
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    Record& before = list[sorted[i - 1]];
    const Record& after = list[sorted[i]];
    if (identity_of(before) == identity_of(after) && before.moment.time <= after.moment.time) before.pattern.cells = 0;
  }
  drop_empty(records);
}

/// Keeps, for each cell and action, the first record and the last two.
void thin_out(Records& records) {
  std::vector<bool> is_first(records.list.size());
  ByAction<Cells> seen;
  for (std::size_t i = 0; i < is_first.size(); ++i) {
    const Record& record = records.list[i];
    is_first[i] = (record.pattern.cells & ~seen[record.moment.action]) != 0;
    seen[record.moment.action] |= record.pattern.cells;
  }
  ByAction<Cells> once;
  ByAction<Cells> twice;
  for (std::size_t i = is_first.size(); i-- > 0;) {
    Cells& cells = records.list[i].pattern.cells;
    const Action action = records.list[i].moment.action;
    if (!is_first[i] && (cells & ~twice[action]) == 0) cells = 0;
    twice[action] |= once[action] & cells;
    once[action] |= cells;
  }
  drop_empty(records);
}

}  // namespace

void History::clear() {
  live_ = {};
  waiting_zones_ = 0;
  waiting_.clear();
  in_flight_.clear();
  room_given_ = 0;
  lines_.clear();
}

void History::settle(const HappensBefore& order) {
  if (!traits_.is_private) return;
  ++epoch_;
  waiting_.clear();
  waiting_zones_ = 0;
  if (in_flight_.size() == most_in_flight) return;  // Some are missing, so all zones stay live.
  live_ = {};
  std::erase_if(in_flight_, [&](const InFlight& copy) { return order.is_settled(copy.moment, copy.lanes); });
  for (const InFlight& copy : in_flight_) live_[copy.moment.action] |= copy.zones;
}

[[gnu::noinline]] void History::note_in_flight(const Request& request) {
  if (!in_flight_.empty() && in_flight_.back().moment == request.moment) {
    in_flight_.back().lanes |= request.sweep.lanes;
    in_flight_.back().zones |= request.zones;
  } else if (in_flight_.size() < most_in_flight) {
    in_flight_.push_back({request.moment, request.sweep.lanes, request.zones});
  }
}

inline Line& History::line_at(const HappensBefore& order, std::uint64_t number) {
  Line& line = lines_[number];
  if (std::exchange(line.epoch, epoch_) == epoch_) return line;
  if (!line.has_async) {
    line.reset();
    return line;
  }
  line.touched = {};
  for (Records* records : {&line.stores, &line.others}) {
    std::erase_if(records->list, [&](const Record& old) { return order.is_settled(old.moment, old.pattern.lanes); });
    for (const Record& record : records->list) line.touched[record.moment.action] |= record.pattern.cells;
  }
  return line;
}

[[gnu::noinline]] void History::make_room(Line& line, Records& records) {
  drop_repeats(records);
  if (records.list.size() > (room_given_ < most_extra_records ? most_records_in_a_line : records.limit / 2)) {
    const std::size_t before = records.list.size();
    thin_out(records);
    line.has_lost_stores |= &records == &line.stores && records.list.size() < before;
  }
  const auto limit = std::max(records.limit, static_cast<std::uint32_t>(2 * records.list.size()));
  room_given_ += limit - std::exchange(records.limit, limit);
}

inline void History::remember(Line& line, const Moment& moment, const Pattern& pattern) {
  if (!traits_.is_private && (moment.action == Action::poll || moment.action == Action::update)) {
    const std::uint32_t team = moment.block / traits_.team_blocks;
    line.has_teams |= std::exchange(line.team, team) != team && !line.others.list.empty();
    line.has_narrow |= moment.is_narrow;
  }
  line.touched[moment.action] |= pattern.cells;
  line.has_async |= moment.is_async();
  line.has_untested |= moment.action == Action::read && !moment.is_tested;
  Records& records = moment.action == Action::write ? line.stores : line.others;
  if (!records.list.empty()) {
    Pattern& last = records.list.back().pattern;
    const bool has_same_lanes = last.lanes == pattern.lanes && last.step == pattern.step && last.base == pattern.base;
    if (has_same_lanes && last.bytes == pattern.bytes && records.list.back().moment == moment) {
      last.cells |= pattern.cells;
      return;
    }
    if (records.list.size() >= records.limit) make_room(line, records);
  }
  Record& record = records.list.emplace_back();
  record.moment = moment;
  record.pattern = pattern;
}

[[gnu::noinline, gnu::flatten]] void History::place_waiting(const HappensBefore& order) {
  waiting_.for_each([&](const Moment& moment, const Sweep& sweep) {
    std::ignore = grain().cut(sweep, [&](const Piece& piece) {
      remember(line_at(order, piece.line), moment, piece.pattern);
      return true;
    });
  });
  waiting_.clear();
  waiting_zones_ = 0;
}

[[gnu::flatten]] const Race* History::check(const HappensBefore& order, const Request& request) {
  const Moment& moment = request.moment;
  if ((request.zones & waiting_zones_) != 0 || waiting_.size() >= most_waiting) place_waiting(order);
  live_[moment.action] |= request.zones;
  if (moment.is_async() && traits_.is_private) note_in_flight(request);
  const bool passes = grain().cut(request.sweep, [&](const Piece& piece) {
    Line& line = line_at(order, piece.line);
    const Cells touched = line.touched[Action::write] | line.touched[Action::update] |
                          (moment.reads() ? 0 : line.touched[Action::read] | line.touched[Action::poll]);
    const bool lanes_meet = piece.pattern.step == 0 && !is_one_lane(piece.pattern.lanes);
    if ((touched & piece.pattern.cells) != 0 || (lanes_meet && moment.action == Action::write)) {
      if (!Check(traits_, order, moment, piece, race_).passes(line)) return false;
    }
    Pattern pattern = piece.pattern;
    // Lanes update one word in turn, so the last has seen the others.
    if (moment.is_tested && moment.is_atomic && pattern.step == 0) pattern.lanes = std::bit_floor(pattern.lanes);
    remember(line, moment, pattern);
    if (moment.has_values) {
      line.image.resize(grain().line_bytes());
      Grain::put(line.image.data(), piece);
    }
    return true;
  });
  return passes ? nullptr : &race_;
}

}  // namespace warpsmith::emulator::races
