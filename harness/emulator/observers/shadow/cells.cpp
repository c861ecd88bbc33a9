#include "harness/emulator/observers/shadow/cells.hpp"

namespace warpsmith::emulator::shadow {

void RegisterCells::set(Operand operand, unsigned byte, Mask lanes, const Plane& from) {
  held(operand, byte) |= lanes;
  Plane& to = plane(operand, byte);
  if (lanes == all_lanes) {
    to = from;
    return;
  }
  for (const unsigned lane : Lanes(lanes)) {
    to.exact[lane] = from.exact[lane];
    to.real[lane] = from.real[lane];
  }
}

void MemoryCells::add_page(std::size_t page) {
  if (page >= pages_.size()) pages_.resize(page + 1);
  pages_[page] = std::make_unique<Page>();
  places_used_ |= 1U << page % 4;
}

template <class Visit>
void MemoryCells::for_each_place(std::uint64_t offset, std::uint64_t bytes, Visit visit) const {
  const std::uint64_t end = std::min<std::uint64_t>(offset + bytes, (pages_.size() + 3) / 4 * 4 * page_words);
  for (const unsigned place : Lanes(places_used_)) {
    for (std::uint64_t at = offset + (place - offset) % 4; at < end; at += 4) visit(at);
  }
}

void MemoryCells::copy(std::uint64_t to, const MemoryCells& source, std::uint64_t from, std::uint64_t bytes) {
  std::vector<std::pair<std::uint64_t, Cell>> moved;
  source.for_each_place(from, bytes, [&](std::uint64_t at) {
    if (const Cell cell = source.get(at); cell.is_set) moved.emplace_back(at - from + to, cell);
  });
  clear(to, bytes);
  for (const auto& [at, cell] : moved) set(at, cell);
}

void MemoryCells::clear(std::uint64_t offset, std::uint64_t bytes) {
  for_each_place(offset, bytes, [&](std::uint64_t at) { set(at, {}); });
}

void MemoryCells::clear() {
  pages_.clear();
  places_used_ = 0;
}

bool MemoryCells::adds_digits(std::uint64_t offset, std::uint64_t bytes) const {
  bool found = false;
  for_each_place(offset, bytes, [&](std::uint64_t at) { found |= get(at).adds_digits(); });
  return found;
}

}  // namespace warpsmith::emulator::shadow
