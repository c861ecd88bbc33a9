#include "harness/emulator/observers/races/reporter.hpp"

#include <fmt/core.h>

#include "harness/emulator/run/findings.hpp"

namespace warpsmith::emulator::races {
namespace {

struct Place {
  std::string name;         ///< "tile"
  std::string description;  ///< "byte 12 of shared `tile`"
};

Place place_of(const Grid& grid, Space space, Address address) {
  if (space != Space::shared) return {grid.memory.near(address)->name, describe_global(grid.memory, address)};
  return {unquoted(shared_variable_at(grid.kernel, address).name), describe_shared(grid.kernel, address)};
}

std::string thread_coordinates(const Grid& grid, const Witness& witness) {
  return coordinates(witness.moment.warp * warp_size + witness.lane, grid.shape.block);
}

std::string earlier_thread(const Grid& grid, const Race& race, const Circumstances& circumstances) {
  std::string thread = "thread " + thread_coordinates(grid, race.earlier);
  if (circumstances.earlier_block == circumstances.later_block) return thread;
  return thread + " of block " + coordinates(circumstances.earlier_block, grid.shape.grid);
}

std::string action_of(const Moment& moment) {
  const char* action = moment.reads() ? "reads it" : moment.is_atomic ? "atomically updates it" : "writes it";
  if (moment.is_async()) action = moment.reads() ? "starts a copy from it" : "starts a copy to it";
  if (moment.channel() == Channel::matrices) action = "starts a wgmma that reads it";
  return action + at_line(moment.line);
}

std::string wait_for(const Moment& moment) {
  switch (moment.channel()) {
    case Channel::copies:
      return "cp.async.wait_group";
    case Channel::bulk_reads:
      return "cp.async.bulk.wait_group.read";
    case Channel::bulk_writes:
      return "cp.async.bulk.wait_group (without .read)";
    case Channel::matrices:
      return "wgmma.wait_group";
    default:
      return "wait on the copy's mbarrier";
  }
}

std::string barrier_for(const Race& race, const Circumstances& circumstances) {
  if (circumstances.earlier_block != circumstances.later_block) {
    return circumstances.space == Space::shared ? "cluster barrier" : "fence and flag";
  }
  return race.earlier.moment.warp == race.later.moment.warp ? "__syncwarp or __syncthreads" : "__syncthreads";
}

/// Warps run in one order of many, so the access that came first here may be the one that was meant to come second.
std::string lack_of(const Race& race, const Circumstances& circumstances) {
  if (!circumstances.lack.empty()) return fmt::format("no {} between them", circumstances.lack);
  const Moment& earlier = race.earlier.moment;
  const Moment& later = race.later.moment;
  const std::string barrier = barrier_for(race, circumstances);
  const bool is_one_thread = circumstances.earlier_block == circumstances.later_block && earlier.warp == later.warp &&
                             race.earlier.lane == race.later.lane;
  const auto full_wait = [&](const Moment& moment) {
    const bool is_enough = is_one_thread || moment.channel() == Channel::signals;
    return is_enough ? wait_for(moment) : fmt::format("{} and then a barrier", wait_for(moment));
  };
  if (earlier.is_async()) {
    const bool may_be_reversed = later.is_async() && later.channel() != earlier.channel() && !is_one_thread;
    const std::string reverse = may_be_reversed ? full_wait(later) : barrier;
    const bool may_be_early = may_be_reversed || (!earlier.reads() && later.reads() && !is_one_thread);
    return fmt::format("no {} between them{}", full_wait(earlier),
                       may_be_early ? fmt::format(", nor a {} in the other order", reverse) : "");
  }
  if (later.is_async()) {
    return fmt::format("no {} or mbarrier between them, nor a {} in the other order", barrier, full_wait(later));
  }
  const auto is_strong = [](const Moment& moment) {
    return moment.action == Action::poll || moment.action == Action::update;
  };
  if (is_strong(earlier) && is_strong(later)) return "a scope too narrow for two blocks";
  return fmt::format("no {} between them", barrier);
}

}  // namespace

void Reporter::report(const Race& race, const Circumstances& circumstances) {
  send(race, circumstances,
       fmt::format("{} {} and this thread {}, with {}", earlier_thread(grid_, race, circumstances),
                   action_of(race.earlier.moment), action_of(race.later.moment), lack_of(race, circumstances)));
}

void Reporter::report_early_use(const Race& race, const Circumstances& circumstances) {
  send(race, circumstances,
       fmt::format("{} initialises that mbarrier{} and this thread uses it, with no {} between them",
                   earlier_thread(grid_, race, circumstances), at_line(race.earlier.moment.line),
                   barrier_for(race, circumstances)));
}

void Reporter::report_late_visit(const Race& race, const Circumstances& circumstances) {
  send(race, circumstances,
       fmt::format("this thread {} and block {}, whose memory it is, exits, with no cluster barrier between them",
                   action_of(race.later.moment), coordinates(circumstances.earlier_block, grid_.shape.grid)));
}

void Reporter::send(const Race& race, const Circumstances& circumstances, const std::string& what) {
  const Place place = place_of(grid_, circumstances.space, race.address);
  const std::scoped_lock lock(mutex_);
  if (accepted_.contains(place.name)) return;
  emulator::report(grid_.settings, {.verdict = Verdict::race,
                                    .message = fmt::format("kernel `{}` has a race on {}: {}; block {}, thread {}",
                                                           grid_.name, place.description, what,
                                                           coordinates(circumstances.later_block, grid_.shape.grid),
                                                           thread_coordinates(grid_, race.later)),
                                    .line = race.later.moment.line,
                                    .place = place.name});
  accepted_.insert(place.name);
}

}  // namespace warpsmith::emulator::races
