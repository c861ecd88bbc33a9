#include "harness/emulator/observers/shadow/tracker.hpp"

#include "harness/emulator/observers/shadow/follower.hpp"

namespace warpsmith::emulator::shadow {

MemoryCells& Tracker::cells_at(Address address) { return global_[slot_of(address)]; }

double Tracker::exact_at(Address address, std::size_t bytes, double real) {
  return resolve(cells_at(address).get(offset_in_allocation(address) + bytes - 1), real, 0);
}

double Tracker::resolve(const Cell& cell, double real, int line) {
  if (!cell.is_set) return real;
  if (const std::optional<double> exact = cell.exact_for(static_cast<float>(real))) return *exact;
  if (cell.adds_digits()) note({Loss::Cause::bits_changed, line});
  return real;
}

double Tracker::value_of_constant(float constant) {
  const auto [known, is_new] = constants_.try_emplace(std::bit_cast<std::uint32_t>(constant), constant);
  if (is_new && !rules_.exact_constants.contains(constant)) known->second = intended_value(constant);
  return known->second;
}

bool Tracker::begin_launch(const Grid& grid) {
  grid_ = &grid;
  return true;
}

std::unique_ptr<Observer> Tracker::make_observer() { return std::make_unique<Follower>(*grid_, *this); }

void Tracker::release(Address address) noexcept { global_.erase(slot_of(address)); }

void Tracker::write(const Extent& to) { cells_at(to.address).clear(offset_in_allocation(to.address), to.bytes); }

void Tracker::read(const Extent& from) {
  has_host_read_ = has_host_read_ || cells_at(from.address).adds_digits(offset_in_allocation(from.address), from.bytes);
}

// What the host has read matters only if it can come back.
void Tracker::begin_step(const warpsmith::Step& step) {
  const bool may_bring_floats =
      std::holds_alternative<Launch>(step.operation) || std::holds_alternative<Upload>(step.operation);
  if (has_host_read_ && may_bring_floats) note({Loss::Cause::read_by_host});
}

void Tracker::copy(const Copy& copy) {
  const auto [to, bytes] = copy.to;
  cells_at(to).copy(offset_in_allocation(to), cells_at(copy.from), offset_in_allocation(copy.from), bytes);
}

}  // namespace warpsmith::emulator::shadow
