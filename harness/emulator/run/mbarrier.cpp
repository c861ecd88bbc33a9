#include "harness/emulator/run/mbarrier.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "harness/emulator/run/async_state.hpp"
#include "harness/emulator/run/findings.hpp"
#include "harness/emulator/run/follower.hpp"

namespace warpsmith::emulator {
namespace {

constexpr std::uint32_t mbarrier_bytes = 8;
constexpr std::uint32_t largest_count = (1U << 20) - 1;
constexpr std::uint64_t signature = 0x6d62'6172'0000'0000;  // The mbarrier's number in its block is added.

Located locate_mbarrier(const Actor& actor, Address address) {
  const Located place = locate_range(actor.warp, actor.instruction, actor.lane, Space::generic, address, mbarrier_bytes,
                                     mbarrier_bytes, AccessKind::load);
  if (place.space != Space::shared) actor.fail(Verdict::memory_error, "uses an mbarrier outside shared memory");
  return place;
}

std::string name_of(const Block& owner, std::uint32_t offset) {
  const std::string block =
      owner.cluster.size() > 1 ? " in block " + coordinates(owner.number, owner.grid.shape.grid) : "";
  return "the mbarrier at " + describe_shared(owner.grid.kernel, offset) + block;
}

}  // namespace

void Mbarrier::initialise(const Actor& actor, Address address, std::uint32_t arrivals) {
  const Located place = locate_mbarrier(actor, address);
  const auto offset = static_cast<std::uint32_t>(place.start);
  std::deque<Mbarrier>& all = place.owner->async->mbarriers;
  const auto number = static_cast<std::size_t>(std::ranges::find(all, offset, &Mbarrier::offset_) - all.begin());
  Mbarrier& barrier = number < all.size() ? all[number] : all.emplace_back(*place.owner, offset);
  if (arrivals - 1 >= largest_count) {
    actor.fail(Verdict::sync_error, fmt::format("initialises {} for {} arrivals; valid range is 1..{}", barrier.name(),
                                                arrivals, largest_count));
  }

  const std::uint64_t mark = signature + number;
  show(actor.warp, {actor.instruction, actor.lane, AccessKind::store, Space::shared, place.owner, offset,
                    mbarrier_bytes, place.host, reinterpret_cast<const std::byte*>(&mark)});
  std::memcpy(place.host, &mark, sizeof mark);
  follow_fill(actor.warp, {place.owner, offset}, mbarrier_bytes);

  const std::uint64_t first_phase = barrier.phase_ == barrier.first_phase_ ? barrier.phase_ : (barrier.phase_ | 1) + 1;
  barrier = Mbarrier(*place.owner, offset);
  barrier.is_valid_ = true;
  barrier.expected_ = barrier.pending_ = arrivals;
  barrier.phase_ = barrier.first_phase_ = first_phase;
  ++actor.warp.block->changes;
}

void Mbarrier::invalidate(const Actor& actor, Address address) {
  const Located place = locate_mbarrier(actor, address);
  for (Mbarrier& barrier : place.owner->async->mbarriers) barrier.is_valid_ &= barrier.offset_ != place.start;
}

Mbarrier& Mbarrier::at(const Actor& actor, Address address) {
  const Located place = locate_mbarrier(actor, address);
  return find(actor, *place.owner, static_cast<std::uint32_t>(place.start));
}

Mbarrier& Mbarrier::find(const Actor& actor, Block& owner, std::uint32_t offset) {
  std::uint64_t mark = 0;
  std::memcpy(&mark, owner.shared + offset, sizeof mark);
  std::deque<Mbarrier>& all = owner.async->mbarriers;
  const std::uint64_t number = mark - signature;
  if (number < all.size() && all[number].offset_ == offset && all[number].is_valid_) return all[number];

  const auto known = std::ranges::find(all, offset, &Mbarrier::offset_);
  const char* cause = known == all.end() ? "is not initialised: mbarrier.init and then a barrier must come first"
                      : known->is_valid_ ? "an ordinary store has overwritten"
                                         : "has been invalidated";
  actor.fail(Verdict::sync_error, fmt::format("uses {}, which {}", name_of(owner, offset), cause));
}

std::string Mbarrier::name() const { return name_of(*owner_, offset_); }

void Mbarrier::check_count(const Actor& actor, std::uint32_t count, const char* unit) const {
  if (count <= largest_count) return;
  actor.fail(Verdict::sync_error,
             fmt::format("counts {} {} on {}, which holds {} at most", count, unit, name(), largest_count));
}

std::uint64_t Mbarrier::arrive(const Actor& actor, std::uint32_t count, bool drops) {
  if (count > pending_ || (is_unseen_ && !drops)) {
    const std::string excess = count > pending_ ? fmt::format("this counts {} where {} are left", count, pending_)
                                                : "this one comes after a phase that no thread has waited for";
    actor.fail(Verdict::sync_error, fmt::format("makes too many arrivals at {}: it expects {} in each phase, and {}",
                                                name(), expected_, excess));
  }
  const std::uint64_t state = std::uint64_t{pending_} << 1 | (phase_ & 1);
  expected_ -= drops ? count : 0;
  pending_ -= count;
  settle(actor);
  return state;
}

void Mbarrier::expect_bytes(const Actor& actor, std::uint32_t bytes) {
  check_count(actor, bytes, "bytes");
  bytes_due_ += bytes;
  bytes_expected_ += bytes;
}

void Mbarrier::complete_bytes(const Actor& actor, std::uint32_t bytes) {
  check_count(actor, bytes, "bytes");
  if (is_unseen_ && bytes > 0) {
    actor.fail(Verdict::sync_error,
               fmt::format("copies {} bytes that {} does not expect: its phase is complete already, and no thread has "
                           "waited for it. expect_tx must count all of a phase's bytes, before its last arrival",
                           bytes, name()));
  }
  bytes_due_ -= bytes;
  settle(actor);
}

void Mbarrier::settle(const Actor& actor) {
  ++actor.warp.block->changes;
  if (pending_ > 0 || bytes_due_ > 0) return;
  if (bytes_due_ < 0)
    actor.fail(Verdict::sync_error, fmt::format("leaves {} unable to complete: {}", name(), shortfall()));
  ++phase_;
  pending_ = expected_;
  bytes_expected_ = 0;
  is_unseen_ = true;
}

std::string Mbarrier::shortfall() const {
  const std::string bytes = fmt::format("expect_tx has announced {} bytes and copies bring {}", bytes_expected_,
                                        bytes_expected_ - bytes_due_);
  if (pending_ == 0) return "its transaction count never reaches zero, since " + bytes;
  return fmt::format("its phase {} (parity {}) has {} of its {} arrivals{}", phase_ - first_phase_, phase_ & 1,
                     expected_ - pending_, expected_, bytes_due_ != 0 ? ", and " + bytes : "");
}

void Mbarrier::land() {
  copies_.land_all();
  for (const auto& [queue, end] : ties_) queue->land_until(end);
  ties_.clear();
}

bool Mbarrier::test(const Warp& warp, Mask lanes, std::uint32_t parity) {
  if ((phase_ & 1) == (parity & 1)) return false;
  if (std::exchange(is_unseen_, false)) land();
  if (phase_ == first_phase_) return true;
  for (Observer* observer : warp.block->observers) observer->await(warp, lanes, {owner_, offset_, phase_ - 1});
  return true;
}

}  // namespace warpsmith::emulator
