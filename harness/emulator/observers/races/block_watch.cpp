#include "harness/emulator/observers/races/block_watch.hpp"

#include <algorithm>

namespace warpsmith::emulator::races {
namespace {

constexpr unsigned proxy_granule = 16;

Moment moment_of(const Warp& warp, const Instruction& instruction, Action action) {
  Moment moment{.line = instruction.line != 0 ? instruction.line : source_line(warp, instruction),
                .warp = static_cast<std::uint8_t>(warp.index),
                .action = action};
  if (action == Action::poll || action == Action::update) {
    const Ordering ordering = instruction.ordering;
    moment.is_atomic = ordering.is_atomic;
    moment.compares = ordering.compares;
    moment.is_narrow = ordering.is_block_scoped;
    moment.is_tested = ordering.is_tested && instruction.polls;
  } else if (action == Action::read) {
    moment.is_tested = instruction.ordering.is_tested;
  }
  return moment;
}

/// Older code puts no fence after a volatile read or an atomic, as NVIDIA's samples do not. Code that names a memory
/// order is taken at its word.
bool needs_fence_to_acquire(Ordering ordering) {
  if (ordering.acquires) return false;
  return ordering.is_atomic ? ordering.releases : ordering.is_strong && !ordering.is_volatile;
}

template <class T>
bool holds(const std::vector<T>& values, const T& value) {
  return std::ranges::find(values, value) != values.end();
}

}  // namespace

BlockWatch::BlockWatch(LaunchWatch& launch)
    : launch_(launch),
      shared_({.grain = Grain(launch.grid.kernel.smallest_shared_store),
               .is_private = launch.team_blocks == 1,
               .team_blocks = launch.team_blocks}),
      global_({.grain = launch.global.grain(), .is_global = true, .is_private = true}),
      footprint_(std::make_unique<Footprint>(launch.global.grain())),
      last_stores_(launch.has_wgmma ? shared_bytes_of(launch.grid) / proxy_granule + 1 : 0) {}

void BlockWatch::begin_block(const Block& block) {
  block_ = &block;
  const auto serial = static_cast<std::uint32_t>(launch_.block_numbers.size());
  if (launch_.is_linked) launch_.block_numbers.push_back(block.number);
  order_.begin_block(serial, serial / launch_.team_blocks, block.warps.size());
  shared_.clear();
  global_.clear();
  if (launch_.grid.kernel.synchronises_through_memory) shared_flags_.clear();
  visits_.clear();
  initialisers_.clear();
  ++proxy_fences_;
}

void BlockWatch::end_block(const Block& block) {
  for (const Visit& visit : visits_) {
    if (order_.is_known_to_any(visit.moment, visit.lanes)) continue;
    launch_.reporter.report_late_visit({Witness(), {visit.moment, first_lane(visit.lanes)}, visit.offset},
                                       {Space::shared, block.number, number_of(visit.moment)});
  }
  if (!launch_.is_linked) launch_.ledger.hand_in(block.number, footprint_);
}

inline BlockWatch& BlockWatch::watch_of(const Block* owner) {
  if (owner == nullptr || owner == block_) return *this;
  const auto index = std::ranges::find(block_->observers, this) - block_->observers.begin();
  return static_cast<BlockWatch&>(*owner->observers[index]);
}

std::uint64_t BlockWatch::number_of(const Moment& moment) const {
  return launch_.is_linked ? launch_.block_numbers[moment.block] : block_->number;
}

void BlockWatch::report(Space space, const Race& race, std::string_view lack) {
  launch_.reporter.report(race, {space, number_of(race.earlier.moment), number_of(race.later.moment), lack});
  if (space == Space::shared) {
    variables_accepted_.push_back(&shared_variable_at(launch_.grid.kernel, race.address));
  } else {
    slots_accepted_.push_back(slot_of(race.address));
  }
}

inline void BlockWatch::check_global(const Request& request) {
  if (!slots_accepted_.empty() && holds(slots_accepted_, slot_of(request.sweep.first))) return;
  if (const Race* race = (launch_.is_linked ? launch_.global : global_).access(order_, request)) {
    return report(Space::global, *race);
  }
  if (!launch_.is_linked) footprint_->add(request);
}

void BlockWatch::note_visit(const Request& request) {
  const Moment& moment = request.moment;
  for (Visit& visit : visits_) {
    const bool is_same = visit.moment.block == moment.block && visit.moment.actor == moment.actor;
    if (is_same) visit.lanes &= ~request.sweep.lanes;
  }
  std::erase_if(visits_, [](const Visit& visit) { return visit.lanes == 0; });
  visits_.push_back({moment, request.sweep.lanes, request.sweep.first});
}

// Any fence of the block counts for every store before it: the writers may fence, or the reader after a barrier.
void BlockWatch::check_proxy(const Request& request) {
  const Moment& moment = request.moment;
  if (moment.reads() && moment.channel() != Channel::matrices) return;
  for (const unsigned lane : Lanes(request.sweep.lanes)) {
    const Address start = request.sweep.at(lane);
    for (Address granule = start / proxy_granule; granule * proxy_granule < start + request.sweep.bytes; ++granule) {
      LastStore& last = last_stores_[granule];
      if (!moment.reads()) {
        last = {{moment, lane}, moment.has_values && !moment.is_async() ? proxy_fences_ : 0};
      } else if (last.proxy_fences == proxy_fences_) {
        return report(Space::shared, {last.witness, {moment, lane}, granule * proxy_granule}, "fence.proxy.async");
      }
    }
  }
}

inline Zones BlockWatch::zones_of(Space space, const Sweep& sweep, std::int32_t lowest, std::int32_t highest) const {
  if (space == Space::global) return Zones{1} << slot_of(sweep.first) % zone_count;
  const auto first = static_cast<std::int64_t>(sweep.first);
  return launch_.shared_zones.between(first + lowest, first + highest + sweep.bytes - 1);
}

inline void BlockWatch::check(Space space, const Block* owner, const Request& request) {
  if (space == Space::global) return check_global(request);
  const Address first = request.sweep.first;
  if (!variables_accepted_.empty() && holds(variables_accepted_, &shared_variable_at(launch_.grid.kernel, first)))
    return;
  BlockWatch& host = watch_of(owner);
  if (const Race* race = host.shared_.access(order_, request)) return report(Space::shared, *race);
  if (&host != this) {
    host.note_visit(request);
  } else if (launch_.has_wgmma) {
    check_proxy(request);
  }
}

void BlockWatch::synchronise_through(const Access& access, const Request& request) {
  const Ordering ordering = access.instruction.ordering;
  const unsigned warp = request.moment.warp;
  const Sweep& sweep = request.sweep;
  const bool is_shared = access.space == Space::shared;
  AddressMap<Flag>& flags = is_shared ? watch_of(access.owner).shared_flags_ : launch_.flags;
  const unsigned cell_bytes = (is_shared ? shared_ : global_).grain().cell_bytes();
  const auto for_each_cell = [&](unsigned lane, auto visit) {
    const Address start = sweep.at(lane);
    for (Address cell = start / cell_bytes; cell * cell_bytes < start + sweep.bytes; ++cell) visit(cell + 1);
  };
  const auto acquire = [&](unsigned lane, Mask lanes) {
    if (!access.instruction.polls) return;
    for_each_cell(lane, [&](std::uint64_t key) {
      if (const Flag* flag = flags.find(key)) order_.acquire(warp, lanes, *flag, needs_fence_to_acquire(ordering));
    });
  };

  const bool reads_one = request.moment.reads() && sweep.step == 0;
  for (const unsigned lane : Lanes(reads_one ? sweep.lanes & -sweep.lanes : sweep.lanes)) {
    acquire(lane, reads_one ? sweep.lanes : Mask{1} << lane);
  }
  check(access.space, access.owner, request);
  if (request.moment.reads()) return;

  if (ordering.releases) order_.fence(warp, sweep.lanes, ordering);
  // An atomic carries on what was published before it, to the next lane too. A store starts afresh.
  for (const unsigned lane : Lanes(ordering.is_atomic ? 0 : sweep.lanes)) {
    for_each_cell(lane, [&](std::uint64_t key) {
      if (Flag* flag = flags.find(key)) *flag = {};
    });
  }
  for (const unsigned lane : Lanes(order_.has_fenced() ? sweep.lanes : 0)) {
    if (lane != first_lane(sweep.lanes)) acquire(lane, Mask{1} << lane);
    for_each_cell(lane, [&](std::uint64_t key) { order_.publish(warp, lane, flags[key]); });
  }
}

inline Request BlockWatch::request_for(const Warp& warp, const Access& access, Action action) {
  const Instruction& instruction = access.instruction;
  const Spread& spread = *access.offsets.spread;
  const bool has_values = action == Action::write && access.stored != nullptr;
  Request request{moment_of(warp, instruction, action),
                  {.first = (access.space == Space::global ? access.origin : 0) + access.offsets.first,
                   .lanes = access.lanes,
                   .bytes = instruction.bytes,
                   .step = is_one_lane(access.lanes) ? 0 : spread.step,
                   .distances = spread.distances.data(),
                   .stored = has_values ? access.stored + first_lane(access.lanes) * instruction.bytes : nullptr}};
  request.version = spread.version;
  request.zones = zones_of(access.space, request.sweep, spread.lowest, spread.highest);
  request.moment.has_values = has_values;
  order_.date(request.moment, access.lanes, access.completion);
  return request;
}

[[gnu::noinline]] void BlockWatch::watch(const Warp& warp, const Access& access) {
  if (access.is_warp_wide) order_.sync_lanes(warp, warp.alive);
  const Action action = launch_.action_of(access);
  const Request request = request_for(warp, access, action);
  const bool may_synchronise = (action == Action::poll || action == Action::update) &&
                               launch_.grid.kernel.synchronises_through_memory &&
                               (launch_.is_linked || access.space == Space::shared);
  if (may_synchronise) return synchronise_through(access, request);
  check(access.space, access.owner, request);
  if (access.is_warp_wide) order_.sync_lanes(warp, warp.alive);
}

/// The commonest access, in a function of its own so that its request stays in registers.
[[gnu::noinline, gnu::flatten]] void BlockWatch::watch_shared_load(const Warp& warp, const Access& access) {
  if (!shared_.defer(request_for(warp, access, Action::read))) watch(warp, access);
}

void BlockWatch::access(const Warp& warp, const Access& access) {
  const bool loads = access.kind == AccessKind::load;
  if (access.space == Space::shared) {
    const bool is_plain = !access.instruction.polls && !access.instruction.ordering.is_strong && !access.is_warp_wide;
    return loads && is_plain ? watch_shared_load(warp, access) : watch(warp, access);
  }
  if (access.space != Space::global) return;
  if (!loads || access.instruction.polls || launch_.may_be_written(access.origin)) watch(warp, access);
}

void BlockWatch::transfer(const Warp& warp, const Stretch& stretch) {
  const bool loads = stretch.kind == AccessKind::load;
  const bool matters = stretch.space == Space::shared ||
                       (stretch.space == Space::global && (!loads || launch_.may_be_written(stretch.start)));
  if (!matters || stretch.bytes == 0) return;
  const Action action = loads ? Action::read : stretch.kind == AccessKind::store ? Action::write : Action::update;
  Request request{moment_of(warp, stretch.instruction, action),
                  {.first = stretch.start,
                   .lanes = Mask{1} << stretch.lane,
                   .bytes = stretch.bytes,
                   .stored = action == Action::write ? stretch.stored : nullptr}};
  request.moment.has_values = request.sweep.stored != nullptr;
  if (stretch.completion == Completion::signal) {
    check_initialised(warp, request.sweep.lanes, stretch.signal);
    order_.date(request.moment, stretch.signal, watch_of(stretch.signal.owner).order_);
  } else {
    order_.date(request.moment, request.sweep.lanes, stretch.completion);
  }
  request.zones = zones_of(stretch.space, request.sweep, 0, 0);
  check(stretch.space, stretch.owner, request);
  if (stretch.space == Space::shared && stretch.completion == Completion::at_once && !loads) {
    watch_of(stretch.owner).initialisers_[static_cast<std::uint32_t>(stretch.start)] = {request.moment, stretch.lane};
  }
}

void BlockWatch::check_initialised(const Warp& warp, Mask lanes, const Signal& signal) {
  auto& initialisers = watch_of(signal.owner).initialisers_;
  const auto found = initialisers.find(signal.offset);
  if (found == initialisers.end()) return;
  const Witness initialiser = found->second;
  lanes &= ~(order_.finished_lanes(initialiser.moment, warp.index) & Mask{1} << initialiser.lane);
  if (has_lane(order_.known_lanes(initialiser.moment, warp.index, lanes), initialiser.lane)) return;
  for (const unsigned lane : Lanes(lanes)) {
    if (has_lane(order_.known_lanes(initialiser.moment, warp.index, Mask{1} << lane), initialiser.lane)) continue;
    const Witness user{{.line = initialiser.moment.line, .warp = static_cast<std::uint8_t>(warp.index)}, lane};
    launch_.reporter.report_early_use({initialiser, user, signal.offset},
                                      {Space::shared, number_of(initialiser.moment), block_->number});
    initialisers.erase(found);
    return;
  }
}

void BlockWatch::arrive(const Warp& warp, unsigned barrier) {
  const Kernel& kernel = launch_.grid.kernel;
  const Instruction& instruction = kernel.code[kernel.segments[warp.groups.front().segment].last];
  if (static_cast<BarrierKind>(instruction.immediate) == BarrierKind::arrive) order_.arrive(warp, barrier);
}

void BlockWatch::pass_barrier(const Block& block, unsigned barrier, Mask waiting_warps) {
  if (!order_.pass_barrier(block, barrier, waiting_warps)) return;
  shared_.settle(order_);
  global_.settle(order_);
}

void BlockWatch::signal(const Warp& warp, Mask lanes, const Signal& signal) {
  check_initialised(warp, lanes, signal);
  order_.signal(warp.index, lanes, signal, watch_of(signal.owner).order_);
}

void BlockWatch::signal_copies(const Warp& warp, Mask lanes, const Signal& signal) {
  check_initialised(warp, lanes, signal);
  order_.signal_copies(warp.index, lanes, signal, watch_of(signal.owner).order_);
}

void BlockWatch::await(const Warp& warp, Mask lanes, const Signal& signal) {
  check_initialised(warp, lanes, signal);
  order_.await(warp.index, lanes, signal, watch_of(signal.owner).order_);
}

}  // namespace warpsmith::emulator::races
