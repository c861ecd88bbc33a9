#include "harness/emulator/observers/touch_map.hpp"

#include <algorithm>

namespace warpsmith::emulator {
namespace {

/// About 100 MB. Past it, touches are still compared with those held.
constexpr std::size_t most_runs = 1 << 20;

}  // namespace

void TouchMap::add(const Extent& range, const Touch& touch, const Visit& visit, const Test& covers) {
  const Address end = range.address + range.bytes;
  const auto is_alike = [&](const Touch& other) { return other.step == touch.step && other.kind == touch.kind; };
  Address known_to = range.address;
  for (auto run = first_reaching(range.address); run != runs_.end() && run->first < end; ++run) {
    for (const Touch& earlier : run->second.touches) visit(std::max(run->first, range.address), earlier);
    if (run->first <= known_to && std::ranges::any_of(run->second.touches, is_alike)) known_to = run->second.end;
  }
  if (known_to >= end || runs_.size() > most_runs) return;

  split_at(end);
  auto run = split_at(range.address);
  for (Address at = range.address; at < end; at = (run++)->second.end) {
    if (run == runs_.end() || run->first > at) {
      run = runs_.emplace_hint(run, at, Run{run == runs_.end() ? end : std::min(end, run->first)});
    }
    std::vector<Touch>& touches = run->second.touches;
    if (std::ranges::any_of(touches, is_alike)) continue;
    std::erase_if(touches, std::cref(covers));
    touches.push_back(touch);
  }
  merge_around(runs_.find(range.address), end);
}

void TouchMap::forget(const Extent& whole) {
  runs_.erase(first_reaching(whole.address), runs_.lower_bound(whole.address + whole.bytes));
}

TouchMap::Runs::iterator TouchMap::first_reaching(Address address) {
  const auto next = runs_.upper_bound(address);
  return next != runs_.begin() && std::prev(next)->second.end > address ? std::prev(next) : next;
}

TouchMap::Runs::iterator TouchMap::split_at(Address address) {
  const auto run = first_reaching(address);
  if (run == runs_.end() || run->first >= address) return run;
  const auto rest = runs_.emplace_hint(std::next(run), address, run->second);
  run->second.end = address;
  return rest;
}

void TouchMap::merge_around(Runs::iterator first, Address end) {
  auto run = first == runs_.begin() ? first : std::prev(first);
  for (auto next = std::next(run); next != runs_.end() && next->first <= end; next = std::next(run)) {
    if (run->second.end == next->first && run->second.touches == next->second.touches) {
      run->second.end = next->second.end;
      runs_.erase(next);
    } else {
      run = next;
    }
  }
}

}  // namespace warpsmith::emulator
