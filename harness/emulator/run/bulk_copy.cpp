#include "harness/emulator/run/bulk_copy.hpp"

#include <fmt/core.h>

#include "harness/emulator/run/findings.hpp"
#include "harness/emulator/run/follower.hpp"

namespace warpsmith::emulator {
namespace {

Place place_at(const Located& located) {
  return {located.space == Space::shared ? located.owner : nullptr, located.start};
}

}  // namespace

BulkCopy::BulkCopy(const Actor& actor, Mbarrier* barrier, Mover reducer)
    : actor_(actor),
      barrier_(barrier),
      reducer_(reducer),
      queue_(barrier != nullptr ? barrier->copies()
                                : actor.warp.block->async->bulk_stores[thread_of(actor.warp, actor.lane)]) {
  ++actor.warp.block->changes;
}

void BulkCopy::show_access(AccessKind kind, const Located& place, std::uint32_t bytes, const std::byte* stored) const {
  const bool signals = barrier_ != nullptr;
  show(actor_.warp,
       {actor_.instruction, actor_.lane, kind, place.space, place.owner, place.start, bytes, place.host, stored,
        signals ? Completion::signal : Completion::bulk_group, signals ? barrier_->open_phase() : Signal{}});
}

void BulkCopy::show_read(const Located& from, std::uint32_t bytes) const {
  show_access(AccessKind::load, from, bytes, nullptr);
}

void BulkCopy::show_write(const Located& to, std::uint32_t bytes, const std::byte* stored) const {
  show_access(write_kind(), to, bytes, reducer_ != nullptr ? nullptr : stored);
}

void BulkCopy::move(const Located& to, const Located& from, std::uint32_t bytes, Mover mover) const {
  follow_copy(actor_.warp, actor_.instruction, actor_.lane, place_at(to), place_at(from), bytes, reducer_ != nullptr);
  send(actor_.warp, queue_, {to.host, from.host, bytes, reducer_ != nullptr ? reducer_ : mover});
}

void BulkCopy::fill(const Located& to, const std::byte* pattern, std::uint32_t bytes) const {
  follow_fill(actor_.warp, place_at(to), bytes);
  send(actor_.warp, queue_, {to.host, pattern, bytes});
}

Located locate_in(const Actor& actor, Space space, Address address, std::uint32_t bytes, std::uint32_t alignment,
                  AccessKind kind) {
  const Located place =
      locate_range(actor.warp, actor.instruction, actor.lane, Space::generic, address, bytes, alignment, kind);
  if (place.space == space) return place;
  actor.fail(Verdict::memory_error, fmt::format("gives a bulk copy an address that is not in {} memory",
                                                space == Space::shared ? "shared" : "global"));
}

std::vector<Receiver> receivers_of(const Actor& actor, const Located& to, Operand barrier, Operand multicast) {
  Mbarrier& named = Mbarrier::at(actor, actor.value(barrier));
  if (!multicast.exists()) {
    if (&named.owner() == to.owner) return {{to, &named}};
    actor.fail(Verdict::sync_error,
               fmt::format("counts a copy on {}, but the bytes go to block {}; both must be in one block", named.name(),
                           coordinates(to.owner->number, to.owner->grid.shape.grid)));
  }
  const std::span<Block* const> cluster = actor.warp.block->cluster;
  const Mask ranks = actor.word(multicast) & 0xffff;
  if (ranks >> cluster.size() != 0) {
    actor.fail(Verdict::memory_error,
               fmt::format("multicasts to the blocks {:#06x} of a cluster that has {}", ranks, cluster.size()));
  }
  std::vector<Receiver> receivers;
  for (const unsigned rank : Lanes(ranks)) {
    Block& block = *cluster[rank];
    receivers.push_back({{Space::shared, &block, to.start, block.shared + to.start}, &named.twin_in(actor, block)});
  }
  return receivers;
}

}  // namespace warpsmith::emulator
