#include "harness/emulator/observers/unwritten/marks.hpp"

#include <algorithm>
#include <map>

namespace warpsmith::emulator {
namespace {

constexpr std::uint64_t cell_bytes = 64;  // That one cell has the marks of.
constexpr std::uint64_t all_bits = ~std::uint64_t{0};
constexpr auto relaxed = std::memory_order_relaxed;

/// Beyond this, looking at each lane is quicker than looking at all that lies between them.
constexpr std::int32_t widest_span = 512;

/// std::popcount is a library call on the oldest x86-64.
std::uint64_t count_of(std::uint64_t bits) {
  bits -= bits >> 1 & 0x5555555555555555;
  bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
  return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

/// Each of 8 bits, as a byte.
std::uint64_t whole_bytes(std::uint64_t bits) {
  const std::uint64_t apart = bits * 0x0101010101010101 & 0x8040201008040201;
  return ((apart + 0x7f7f7f7f7f7f7f7f) >> 7 & 0x0101010101010101) * 0xff;
}

/// Calls `visit` with the index of each cell that a range touches, and the range's bits in it, until it gives true.
template <class Visit>
inline bool any_cell(std::uint64_t offset, std::uint64_t bytes, Visit visit) {
  if (bytes == 0) return false;
  const std::uint64_t last = offset + bytes - 1;
  std::uint64_t bits = all_bits << offset % cell_bytes;
  for (std::uint64_t index = offset / cell_bytes; index < last / cell_bytes; ++index, bits = all_bits) {
    if (visit(index, bits)) return true;
  }
  return visit(last / cell_bytes, bits & all_bits >> (cell_bytes - 1 - last % cell_bytes));
}

/// Calls `visit` for the pieces of a copy in which neither side crosses a word.
template <class Visit>
void for_each_piece(std::uint64_t to, std::uint64_t from, std::uint64_t bytes, Visit visit) {
  for (std::uint64_t done = 0; done < bytes;) {
    const std::uint64_t piece = std::min({4 - (to + done) % 4, 4 - (from + done) % 4, bytes - done});
    visit(to + done, from + done, static_cast<std::uint32_t>(piece));
    done += piece;
  }
}

}  // namespace

Marks::Marks(std::uint64_t bytes, bool is_global)
    : bytes_(bytes),
      is_global_(is_global),
      count_(is_global ? 1 : 0),
      cells_((bytes / cell_bytes + 1) * sizeof(std::uint64_t)) {}

bool Marks::is_marked(std::uint64_t offset) const {
  return (cell(offset / cell_bytes).load(relaxed) >> offset % cell_bytes & 1) != 0;
}

bool Marks::any(std::uint64_t offset, std::uint64_t bytes) const {
  return !is_known_empty() && any_cell(offset, bytes, [&](std::uint64_t index, std::uint64_t bits) {
    return (cell(index).load(relaxed) & bits) != 0;
  });
}

void Marks::clear(std::uint64_t offset, std::uint64_t bytes) {
  any_cell(offset, bytes, [&](std::uint64_t index, std::uint64_t bits) {
    const std::uint64_t old = cell(index).load(relaxed);
    if ((old & bits) == 0) return false;
    if (!is_global_) count_ -= count_of(old & bits);
    if (is_global_ && bits != all_bits) {
      cell(index).fetch_and(~bits, relaxed);
    } else {
      cell(index).store(old & ~bits, relaxed);
    }
    return false;
  });
}

inline void Marks::set_bits(std::uint64_t index, std::uint64_t bits) {
  const std::uint64_t old = cell(index).load(relaxed);
  if (!is_global_) count_ += count_of(~old & bits);
  if (is_global_ && bits != all_bits) {
    cell(index).fetch_or(bits, relaxed);
  } else {
    cell(index).store(old | bits, relaxed);
  }
}

void Marks::set(std::uint64_t offset, std::uint64_t bytes) {
  any_cell(offset, bytes, [&](std::uint64_t index, std::uint64_t bits) {
    set_bits(index, bits);
    return false;
  });
}

void Marks::blank(std::uint64_t offset, std::uint64_t bytes) {
  const std::uint64_t end = offset + bytes;
  const std::uint64_t first_cell = (offset + cell_bytes - 1) / cell_bytes;
  if (is_global_ && first_cell < end / cell_bytes) {
    set(offset, first_cell * cell_bytes - offset);
    cells_.fill(first_cell * sizeof(std::uint64_t), (end / cell_bytes - first_cell) * sizeof(std::uint64_t),
                std::byte{0xff});
    set(end - end % cell_bytes, end % cell_bytes);
  } else {
    set(offset, bytes);
  }
  if (pages_.empty()) return;
  if (bytes == bytes_) return pages_.clear();
  for (std::uint64_t number = offset / page_bytes; number * page_bytes < end; ++number) {
    const auto page = pages_.find(number);
    if (page == pages_.end()) continue;
    for (std::uint64_t at = std::max(offset, number * page_bytes); at < std::min(end, (number + 1) * page_bytes);
         ++at) {
      page->second[at % page_bytes / 4].bits[at % 4] = 0;
    }
  }
}

bool Marks::any(std::uint64_t base, const Access& access) const {
  const Spread& spread = *access.offsets.spread;
  const std::uint64_t first = base + access.offsets.first;
  const std::int32_t span = spread.highest - spread.lowest;
  std::uint64_t seen = 0;
  if (span <= widest_span) {
    any_cell(first + spread.lowest, span + access.instruction.bytes, [&](std::uint64_t index, std::uint64_t bits) {
      seen |= cell(index).load(relaxed) & bits;
      return false;
    });
    if (seen == 0) return false;
  }
  seen = 0;
#pragma GCC unroll 8
  for (const std::int32_t distance : spread.distances) {
    const std::uint64_t offset = first + distance;
    seen |= cell(offset / cell_bytes).load(relaxed) >> offset % cell_bytes;
  }
  return seen << (cell_bytes - access.instruction.bytes) != 0;
}

Mask Marks::marked_lanes(std::uint64_t base, const Access& access) const {
  if (!any(base, access)) return 0;
  // An access is aligned to its size, so no lane's bytes straddle two cells.
  const std::uint64_t bits = all_bits >> (cell_bytes - access.instruction.bytes);
  Mask marked = 0;
  for (const unsigned lane : Lanes(access.lanes)) {
    const std::uint64_t offset = base + access.offsets[lane];
    marked |= Mask{(cell(offset / cell_bytes).load(relaxed) >> offset % cell_bytes & bits) != 0} << lane;
  }
  return marked;
}

[[gnu::flatten]] void Marks::clear_lanes(std::uint64_t base, const Access& access) {
  const std::int32_t bytes = access.instruction.bytes;
  const Spread& spread = *access.offsets.spread;
  if (spread.step == bytes) return clear(base + access.offsets.first, warp_size * bytes);
  if (spread.run_step == bytes) {
    for (unsigned lane = 0; lane < warp_size; lane += Spread::run_lanes) {
      clear(base + access.offsets[lane], Spread::run_lanes * bytes);
    }
    return;
  }
  if (!any(base, access)) return;
  for (const unsigned lane : Lanes(access.lanes)) clear(base + access.offsets[lane], bytes);
}

std::unique_lock<std::mutex> Marks::lock_pages() const {
  return is_global_ ? std::unique_lock(mutex_) : std::unique_lock<std::mutex>();
}

const Marks::Word* Marks::word_at(std::uint64_t offset) const {
  if (pages_.empty()) return nullptr;
  const auto page = pages_.find(offset / page_bytes);
  return page != pages_.end() ? &page->second[offset % page_bytes / 4] : nullptr;
}

Taint Marks::read(std::uint64_t offset, std::uint32_t bytes, const Blame& blame) const {
  const std::uint64_t marked = cell(offset / cell_bytes).load(relaxed) >> offset % cell_bytes & ((1U << bytes) - 1);
  if (marked == 0) return {};
  const auto lock = lock_pages();
  const std::uint64_t first = offset + std::countr_zero(marked);
  const Word* word = word_at(first);
  if (word == nullptr) return {whole_bytes(marked), blame(first)};
  Taint taint{0, word->bits[first % 4] != 0 ? word->origin : blame(first)};
  for (const unsigned byte : Lanes(static_cast<Mask>(marked))) {
    const std::uint64_t at = offset + byte;
    const std::uint64_t carried = word[at / 4 - first / 4].bits[at % 4];
    taint.bits |= (carried != 0 ? carried : 0xff) << 8 * byte;
  }
  return taint;
}

void Marks::write(std::uint64_t offset, std::uint32_t bytes, const Taint& taint, const Writer& writer) {
  clear(offset, bytes);
  if (taint.bits == 0) return;
  const auto lock = lock_pages();
  Page& page = pages_[offset / page_bytes];
  std::uint64_t marked = 0;
  for (std::uint32_t byte = 0; byte < bytes; ++byte) {
    const auto bits = static_cast<std::uint8_t>(taint.bits >> 8 * byte);
    if (bits == 0) continue;
    Word& word = page[(offset + byte) % page_bytes / 4];
    word.origin = taint.origin;
    word.writer = writer;
    word.bits[(offset + byte) % 4] = bits;
    marked |= 1U << byte;
  }
  set_bits(offset / cell_bytes, marked << offset % cell_bytes);
}

void Marks::copy(std::uint64_t to, const Marks& source, std::uint64_t from, std::uint64_t bytes, const Blame& blame,
                 const Writer& writer, bool combines) {
  if (!source.any(from, bytes)) return combines ? void() : clear(to, bytes);
  for_each_piece(to, from, bytes, [&](std::uint64_t here, std::uint64_t there, std::uint32_t piece) {
    const Taint taint = source.read(there, piece, blame);
    if (taint.bits != 0 || !combines) write(here, piece, taint, writer);
  });
}

void Marks::move(std::uint64_t to, const Marks& source, std::uint64_t from, std::uint64_t bytes) {
  if (!source.any(from, bytes)) return clear(to, bytes);
  for_each_piece(to, from, bytes, [&](std::uint64_t here, std::uint64_t there, std::uint32_t piece) {
    const Word* found = source.word_at(there);
    const Word word = found != nullptr ? *found : Word{};
    for (std::uint32_t i = 0; i < piece; ++i) {
      const std::uint8_t carried = word.bits[(there + i) % 4];
      if (!source.is_marked(there + i)) {
        clear(here + i, 1);
      } else if (carried == 0) {
        blank(here + i, 1);
      } else {
        write(here + i, 1, {carried, word.origin}, word.writer);
      }
    }
  });
}

std::vector<Marks::Carried> Marks::carried() const {
  std::map<std::uint32_t, Carried> by_site;
  for (const auto& [number, page] : pages_) {
    for (std::uint64_t at = number * page_bytes; at < std::min((number + 1) * page_bytes, bytes_); ++at) {
      const Word& word = page[at % page_bytes / 4];
      if (word.bits[at % 4] == 0 || !is_marked(at)) continue;
      const Carried here{at, word.origin, word.writer};
      Carried& first = by_site.try_emplace(word.origin.site(), here).first->second;
      if (at < first.offset) first = here;
    }
  }
  std::vector<Carried> found;
  found.reserve(by_site.size());
  for (const auto& [site, first] : by_site) found.push_back(first);
  std::ranges::sort(found, {}, &Carried::offset);
  return found;
}

}  // namespace warpsmith::emulator
