#include "harness/emulator/observers/races/happens_before.hpp"

#include <algorithm>
#include <utility>

namespace warpsmith::emulator::races {
namespace {

constexpr std::array waited_channels{Channel::copies, Channel::bulk_reads, Channel::bulk_writes};

std::size_t waited_index(Channel channel) {
  return static_cast<std::size_t>(channel) - static_cast<std::size_t>(waited_channels.front());
}

Mask lanes_known(const Knowledge& knowledge, const Moment& earlier) {
  const std::span<const Fact> facts = knowledge.about(earlier.block);
  if (facts.empty()) return 0;
  const Mask lanes = lanes_in(facts, earlier.actor, earlier.time);
  if (earlier.is_async()) return lanes;
  return lanes | lanes_in(facts, whole_block, earlier.time) |
         (earlier.reads() ? lanes_in(facts, actor_of(Channel::accesses, earlier.warp), earlier.time) : 0);
}

void add_facts(std::vector<Fact>& facts, std::uint32_t actor, const PerLane<std::uint32_t>& times, Mask lanes) {
  for (const unsigned lane : Lanes(lanes)) {
    if (times[lane] == 0) continue;
    const bool continues = !facts.empty() && facts.back().actor == actor && facts.back().time == times[lane];
    if (!continues) facts.push_back({actor, times[lane]});
    facts.back().lanes |= Mask{1} << lane;
  }
}

}  // namespace

/// Collects what lanes that synchronise have to pass on.
class HappensBefore::Gathering {
 public:
  explicit Gathering(HappensBefore& order) : order_(order), now_(++order.clock_) {}

  void add(unsigned warp, Mask lanes, Share share) {
    const WarpState& state = order_.warps_[warp];
    for (const Party& party : state.parties) {
      if ((party.lanes & lanes) != 0) view_.join(party.view);
    }
    if (state.own) add_private(warp, state, lanes, share);
    if (share == Share::reads) known_.push_back({actor_of(Channel::reads, warp), now_, lanes});
    if (share != Share::everything) return;
    known_.push_back({actor_of(Channel::accesses, warp), now_, lanes});
    if (order_.barrier_at_ > 0) known_.push_back({whole_block, order_.barrier_at_, all_lanes});
    if (lanes == all_lanes) return;
    if (state.synced_at > 0) known_.push_back({actor_of(Channel::accesses, warp), state.synced_at, all_lanes});
    if (state.met_at > state.synced_at) known_.push_back({actor_of(Channel::reads, warp), state.met_at, all_lanes});
  }

  [[nodiscard]] View finish() {
    view_.join({{order_.block_, std::move(known_)},
                {order_.block_, std::move(for_block_)},
                {order_.block_, std::move(for_device_)}});
    return std::move(view_);
  }

 private:
  void add_private(unsigned warp, const WarpState& state, Mask lanes, Share share) {
    const std::uint32_t actor = actor_of(Channel::accesses, warp);
    add_facts(for_block_, actor, state.own->fenced_for_block, lanes & state.have_fenced);
    add_facts(for_device_, actor, state.own->fenced_for_device, lanes & state.have_fenced);
    if (share == Share::reads) return;
    for (const Channel channel : waited_channels) {
      add_facts(known_, actor_of(channel, warp), state.own->waited[waited_index(channel)], lanes & state.have_waited);
    }
  }

  const HappensBefore& order_;
  std::uint32_t now_;
  View view_;
  std::vector<Fact> known_;
  std::vector<Fact> for_block_;
  std::vector<Fact> for_device_;
};

void View::join(const View& other) {
  known.join(other.known);
  for_block.join(other.for_block);
  for_device.join(other.for_device);
  after_fence.join(other.after_fence);
}

void HappensBefore::begin_block(std::uint32_t block, std::uint32_t team, std::size_t warps) {
  block_ = block;
  team_ = team;
  clock_ = barrier_at_ = 0;
  has_news_ = has_fenced_ = false;
  known_to_all_ = {};
  warps_.resize(warps);
  for (WarpState& state : warps_) {
    state.synced_at = state.met_at = state.have_read = 0;
    if (state.parties.size() == 1 && !state.own && state.parties[0].view == View()) continue;
    state = {.parties = {{all_lanes}}};
  }
  for (unsigned barrier = 0; barrier < Barrier::count; ++barrier) {
    if (std::exchange(arrived_warps_[barrier], 0) != 0) arrivals_[barrier] = {};
  }
  phases_.clear();
  signal_actors_.clear();
}

HappensBefore::Private& HappensBefore::private_of(unsigned warp) {
  std::unique_ptr<Private>& own = warps_[warp].own;
  if (!own) own = std::make_unique<Private>();
  return *own;
}

View HappensBefore::gathered(unsigned warp, Mask lanes, Share share) {
  Gathering gathering(*this);
  gathering.add(warp, lanes, share);
  return gathering.finish();
}

void HappensBefore::learn(unsigned warp, Mask lanes, const View& view) {
  std::vector<Party>& parties = warps_[warp].parties;
  has_news_ = true;
  has_fenced_ |= !view.for_block.empty();
  for (std::size_t i = 0, count = parties.size(); i < count; ++i) {
    Party learners{parties[i].lanes & lanes};
    if (learners.lanes == 0) continue;
    learners.view = parties[i].view;
    learners.view.join(view);
    parties[i].lanes &= ~lanes;
    const auto alike = std::ranges::find(parties, learners.view, &Party::view);
    if (alike == parties.end()) {
      parties.push_back(std::move(learners));
    } else {
      alike->lanes |= learners.lanes;
    }
  }
  std::erase_if(parties, [](const Party& party) { return party.lanes == 0; });
}

void HappensBefore::sync_lanes(const Warp& warp, Mask lanes) {
  WarpState& state = warps_[warp.index];
  state.have_read &= ~lanes;
  if (lanes != warp.alive) return learn(warp.index, lanes, gathered(warp.index, lanes, Share::everything));
  if (state.parties.size() > 1 || (state.have_waited | state.have_fenced) != 0) {
    state.parties.assign(1, {all_lanes, gathered(warp.index, all_lanes, Share::unsettled)});
    state.have_waited = state.have_fenced = 0;
  }
  state.synced_at = state.met_at = ++clock_;
}

// A lane cannot take part before its loads have returned or the flag that it waits for has come, but the compiler may
// move its stores.
void HappensBefore::meet_lanes(const Warp& warp, Mask lanes) {
  WarpState& state = warps_[warp.index];
  const bool have_one_view =
      std::ranges::any_of(state.parties, [&](const Party& party) { return (lanes & ~party.lanes) == 0; });
  const bool is_whole = lanes == warp.alive;
  if (!have_one_view || ((state.have_fenced | (is_whole ? 0 : state.have_read)) & lanes) != 0) {
    learn(warp.index, lanes, gathered(warp.index, lanes, Share::reads));
    if (is_whole) state.have_fenced = 0;
  }
  if (is_whole && state.have_read != 0) state.met_at = ++clock_;
  state.have_read &= ~lanes;
}

void HappensBefore::arrive(const Warp& warp, unsigned barrier) {
  arrivals_[barrier].join(gathered(warp.index, all_lanes, Share::everything));
  arrived_warps_[barrier] |= Mask{1} << warp.index;
}

void HappensBefore::pass_full_barrier() {
  if (std::exchange(has_news_, false)) {
    Gathering gathering(*this);
    for (unsigned warp = 0; warp < warps_.size(); ++warp) gathering.add(warp, all_lanes, Share::unsettled);
    const View view = gathering.finish();
    known_to_all_ = view.known;
    for (WarpState& state : warps_) {
      state.parties.assign(1, {all_lanes, view});
      state.have_waited = state.have_fenced = 0;
    }
  }
  barrier_at_ = ++clock_;
}

bool HappensBefore::pass_barrier(const Block& block, unsigned barrier, Mask waiting_warps) {
  // A barrier for all counts a warp that has exited as one that has arrived.
  const std::uint32_t expected = block.barriers[barrier].expected_warps;
  const bool is_for_all = expected == 0 || expected == warps_.size();
  const Mask arrived = std::exchange(arrived_warps_[barrier], 0);
  if (is_for_all && arrived == 0) {
    pass_full_barrier();
    return true;
  }
  Gathering gathering(*this);
  const Mask all_warps = all_lanes >> (warp_size - warps_.size());
  for (const unsigned warp : Lanes(is_for_all ? all_warps & ~arrived : waiting_warps)) {
    gathering.add(warp, all_lanes, Share::everything);
  }
  View view = gathering.finish();
  view.join(std::exchange(arrivals_[barrier], {}));
  for (const unsigned warp : Lanes(waiting_warps)) learn(warp, all_lanes, view);
  return false;
}

void HappensBefore::date_in_group(Moment& moment, Completion completion) {
  if (completion == Completion::matrix_group) {
    moment.actor = actor_of(Channel::matrices, moment.warp / warpgroup_warps);
    moment.time = private_of(moment.warp).matrix_groups;
  } else if (completion == Completion::bulk_group) {
    moment.actor = actor_of(moment.reads() ? Channel::bulk_reads : Channel::bulk_writes, moment.warp);
  } else {
    moment.actor = actor_of(Channel::copies, moment.warp);
  }
}

void HappensBefore::commit_group(unsigned warp, Mask lanes, Completion kind) {
  Private& own = private_of(warp);
  if (kind == Completion::matrix_group) {
    ++own.matrix_groups;
  } else {
    own.groups[kind == Completion::bulk_group ? 1 : 0].push_back({lanes, ++clock_});
  }
}

void HappensBefore::wait_groups(unsigned warp, Mask lanes, Completion kind, std::uint32_t newest, bool only_reads) {
  Private& own = private_of(warp);
  if (kind == Completion::matrix_group) {
    if (own.matrix_groups <= newest) return;
    const Fact ended{actor_of(Channel::matrices, warp / warpgroup_warps), own.matrix_groups - newest, all_lanes};
    return learn(warp, all_lanes, {{block_, {ended}}});
  }
  const bool is_bulk = kind == Completion::bulk_group;
  std::vector<CommittedGroup>& groups = own.groups[is_bulk ? 1 : 0];
  Times& first = own.waited[waited_index(is_bulk ? Channel::bulk_reads : Channel::copies)];
  Times& last = is_bulk && !only_reads ? own.waited[waited_index(Channel::bulk_writes)] : first;
  Times passed{};
  constexpr std::size_t most_in_flight = 1024;  // Spares lanes that never commit a walk through all groups.
  const std::size_t oldest = groups.size() - std::min(groups.size(), most_in_flight);
  for (std::size_t i = groups.size(); i-- > oldest && lanes != 0;) {
    for (const unsigned lane : Lanes(groups[i].lanes & lanes)) {
      if (passed[lane]++ < newest) continue;
      first[lane] = std::max(first[lane], groups[i].time);
      last[lane] = std::max(last[lane], groups[i].time);
      lanes &= ~(Mask{1} << lane);
      warps_[warp].have_waited |= Mask{1} << lane;
    }
  }
  has_news_ = true;
}

View& HappensBefore::open_phase(const Signal& signal) {
  Phases& phases = phases_[signal.offset];
  if (signal.phase > phases.open) {
    phases.open = signal.phase;
    phases.before_open = phases.with_open;
  }
  return phases.with_open;
}

void HappensBefore::date(Moment& moment, const Signal& signal, HappensBefore& owner) {
  const auto next_actor = static_cast<std::uint16_t>(whole_block + 1 + signal_actors_.size());
  SignalActor& copies =
      signal_actors_.try_emplace({signal.owner, signal.offset}, SignalActor{next_actor}).first->second;
  if (std::exchange(copies.phase, signal.phase) != signal.phase) ++clock_;
  moment.block = block_;
  moment.time = clock_;
  moment.actor = copies.actor;
  if (std::exchange(copies.announced, clock_ + 1) == clock_ + 1) return;
  owner.open_phase(signal).known.join({block_, {{copies.actor, copies.announced, all_lanes}}});
}

void HappensBefore::signal(unsigned warp, Mask lanes, const Signal& signal, HappensBefore& owner) {
  owner.open_phase(signal).join(gathered(warp, lanes, Share::everything));
}

void HappensBefore::signal_copies(unsigned warp, Mask lanes, const Signal& signal, HappensBefore& owner) {
  owner.open_phase(signal).known.join({block_, {{actor_of(Channel::copies, warp), ++clock_, lanes}}});
}

void HappensBefore::await(unsigned warp, Mask lanes, const Signal& signal, HappensBefore& owner) {
  const Phases& phases = owner.phases_[signal.offset];
  learn(warp, lanes, signal.phase >= phases.open ? phases.with_open : phases.before_open);
}

void HappensBefore::fence(unsigned warp, Mask lanes, Ordering ordering) {
  WarpState& state = warps_[warp];
  std::vector<Fact> common{{whole_block, barrier_at_, all_lanes},
                           {actor_of(Channel::accesses, warp), state.synced_at, all_lanes},
                           {actor_of(Channel::reads, warp), state.met_at, all_lanes}};
  Private& own = private_of(warp);
  for (const Channel channel : waited_channels) {
    add_facts(common, actor_of(channel, warp), own.waited[waited_index(channel)], lanes & state.have_waited);
  }
  const Knowledge known_to_warp(block_, std::move(common));
  for (const Party& party : std::vector(state.parties)) {
    if ((party.lanes & lanes) == 0) continue;
    View view{party.view.known};
    if (ordering.acquires) view.known.join(party.view.after_fence);
    if (ordering.releases) {
      view.for_block = view.known;
      view.for_block.join(known_to_warp);
      if (!ordering.is_block_scoped) view.for_device = view.for_block;
    }
    learn(warp, party.lanes & lanes, view);
  }
  if (!ordering.releases) return;
  ++clock_;
  state.have_fenced |= lanes;
  for (const unsigned lane : Lanes(lanes)) {
    own.fenced_for_block[lane] = clock_;
    if (!ordering.is_block_scoped) own.fenced_for_device[lane] = clock_;
  }
}

void HappensBefore::acquire(unsigned warp, Mask lanes, const Flag& flag, bool needs_fence) {
  Knowledge seen = flag.for_device;
  if (flag.team == team_) seen.join(flag.for_block);
  if (seen.empty()) return;
  learn(warp, lanes, needs_fence ? View{.after_fence = seen} : View{seen, seen, flag.for_device});
}

void HappensBefore::publish(unsigned warp, unsigned lane, Flag& flag) const {
  if (std::exchange(flag.team, team_) != team_) flag.for_block = {};
  const WarpState& state = warps_[warp];
  const auto party = std::ranges::find_if(state.parties, [&](const Party& one) { return has_lane(one.lanes, lane); });
  flag.for_block.join(party->view.for_block);
  flag.for_device.join(party->view.for_device);
  if (!has_lane(state.have_fenced, lane)) return;
  const auto own_accesses = [&](const Times& fenced) {
    return Knowledge(block_, {{actor_of(Channel::accesses, warp), fenced[lane], Mask{1} << lane}});
  };
  flag.for_device.join(own_accesses(state.own->fenced_for_device));
  if (state.own->fenced_for_block[lane] > state.own->fenced_for_device[lane]) {
    flag.for_block.join(own_accesses(state.own->fenced_for_block));
  }
}

Mask HappensBefore::learnt_lanes(const Moment& earlier, unsigned warp, Mask lanes) const {
  Mask known = all_lanes;
  for (const Party& party : warps_[warp].parties) {
    if ((party.lanes & lanes) != 0) known &= lanes_known(party.view.known, earlier);
  }
  return known;
}

Mask HappensBefore::waited_lanes(const Moment& earlier) const {
  const Private* own = warps_[earlier.warp].own.get();
  if (own == nullptr || earlier.channel() > waited_channels.back()) return 0;
  const Times& waited = own->waited[waited_index(earlier.channel())];
  Mask lanes = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) lanes |= earlier.time < waited[lane] ? lane_bits<Mask>[lane] : 0;
  return lanes;
}

bool HappensBefore::is_settled(const Moment& earlier, Mask lanes) const {
  return earlier.is_async() ? (lanes & ~lanes_known(known_to_all_, earlier)) == 0 : earlier.time < barrier_at_;
}

bool HappensBefore::is_known_to_any(const Moment& earlier, Mask lanes) const {
  for (const WarpState& state : warps_) {
    for (const Party& party : state.parties) lanes &= ~lanes_known(party.view.known, earlier);
  }
  return lanes == 0;
}

}  // namespace warpsmith::emulator::races
