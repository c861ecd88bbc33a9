#pragma once

#include <cstring>
#include <deque>

#include "harness/emulator/observer.hpp"
#include "harness/emulator/observers/address_map.hpp"

// Memory is watched in lines of 64 cells. A cell is as large as the kernel's smallest store, and at most a word, so
// two accesses of which one writes overlap exactly if their cells do, and one AND compares a whole warp's.
namespace warpsmith::emulator::races {

using Cells = std::uint64_t;  ///< A bit for each cell of a line.

[[nodiscard]] constexpr bool is_one_lane(Mask lanes) { return (lanes & (lanes - 1)) == 0; }

/// The addresses of one warp's access.
struct Sweep {
  Address first = 0;  ///< Of the first lane that is on.
  Mask lanes = 0;
  std::uint32_t bytes = 0;                  ///< Of each lane.
  std::int32_t step = 0;                    ///< From lane to lane; if negative, `distances` says.
  const std::int32_t* distances = nullptr;  ///< From `first`.
  const std::byte* stored = nullptr;        ///< `bytes` for each lane, from the first that is on.

  [[nodiscard]] Address at(unsigned lane) const {
    return first + (step < 0 ? distances[lane] : std::int64_t{step} * (lane - first_lane(lanes)));
  }
};

/// Which lanes touch which cells of a line.
struct Pattern {
  Cells cells = 0;
  Mask lanes = 0;
  std::int16_t base = 0;   ///< Where in the line lane 0 would start, in bytes.
  std::uint8_t step = 0;   ///< If 0, every lane touches every cell.
  std::uint8_t bytes = 0;  ///< Of each lane, if there is a step.

  auto operator<=>(const Pattern&) const = default;
};

/// Neighbouring lanes of a sweep that are evenly spaced within one line.
struct Piece {
  Pattern pattern;
  std::uint64_t line = 0;
  std::uint32_t offset = 0;  ///< Of its first lane, in the line.
  std::uint32_t bytes = 0;   ///< Of each lane, in the line.
  const std::byte* stored = nullptr;
};

/// The size of cells and lines in one memory space.
class Grain {
 public:
  static constexpr unsigned line_cells = 64;
  static constexpr unsigned largest_cell = 4;
  static constexpr unsigned largest_line = line_cells * largest_cell;

  explicit Grain(std::uint32_t smallest_store = 0) : shift_(std::countr_zero(smallest_store | largest_cell)) {}

  [[nodiscard]] unsigned cell_bytes() const { return 1U << shift_; }
  [[nodiscard]] unsigned line_bytes() const { return line_cells << shift_; }
  [[nodiscard]] Address address_of(std::uint64_t line, Cells cells) const {
    return (line * line_cells + std::countr_zero(cells)) << shift_;
  }

  [[nodiscard]] Cells cells_at(std::uint32_t offset, std::uint32_t bytes) const {
    return ~Cells{0} << (offset >> shift_) & ~Cells{0} >> (line_cells - 1 - ((offset + bytes - 1) >> shift_));
  }

  /// Those of a pattern's cells that some of its lanes touch.
  [[nodiscard]] Cells cells_of(const Pattern& pattern, Mask lanes) const {
    lanes &= pattern.lanes;
    if (pattern.step == 0 || lanes == pattern.lanes) return lanes != 0 ? pattern.cells : 0;
    Cells cells = 0;
    for (const unsigned lane : Lanes(lanes)) cells |= cells_at(pattern.base + lane * pattern.step, pattern.bytes);
    return cells & pattern.cells;
  }

  /// The lanes of a pattern from the one at the first of these cells, which it must have, to the one at the last.
  [[nodiscard]] Mask lanes_around(const Pattern& pattern, Cells cells) const {
    if (pattern.step == 0) return pattern.lanes;
    const int low = (std::countr_zero(cells) << shift_) - pattern.base - pattern.bytes;
    const int high = (static_cast<int>(std::bit_width(cells)) << shift_) - 1 - pattern.base;
    const int last = std::min<int>(high / pattern.step, warp_size - 1);
    return pattern.lanes & all_lanes << (low < 0 ? 0 : low / pattern.step + 1) & all_lanes >> (warp_size - 1 - last);
  }

  /// Shows `visit` the pieces of a sweep in the order of their lanes, while it returns true.
  template <class Visit>
  [[nodiscard]] bool cut(const Sweep& sweep, Visit visit) const {
    if (sweep.lanes == all_lanes && sweep.step > 0 && sweep.bytes == static_cast<std::uint32_t>(sweep.step)) {
      return cut_dense(sweep, visit);
    }
    Piece piece;
    for (Mask rest = sweep.lanes; rest != 0; rest &= ~piece.pattern.lanes) {
      const unsigned lane = first_lane(rest);
      const Address address = sweep.at(lane);
      piece.line = address / line_cells >> shift_;
      piece.offset = address & (line_bytes() - 1);
      piece.stored = sweep.stored ? sweep.stored + std::size_t{lane - first_lane(sweep.lanes)} * sweep.bytes : nullptr;
      // Only one thread's range is longer than a line, or crosses into the next.
      for (std::uint32_t left = sweep.bytes;; ++piece.line, piece.offset = 0) {
        piece.bytes = std::min(left, line_bytes() - piece.offset);
        piece.pattern = pattern_from(sweep, rest, piece);
        if (!visit(piece)) return false;
        if ((left -= piece.bytes) == 0) break;
        if (piece.stored != nullptr) piece.stored += piece.bytes;
      }
    }
    return true;
  }

  /// Writes a store's values into the image of its line.
  static void put(std::byte* image, const Piece& piece) {
    const unsigned count = piece.pattern.step == 0 ? 1 : run_length(piece.pattern.lanes);
    if (count == 1 && piece.bytes == largest_cell) {
      std::memcpy(image + piece.offset, piece.stored, largest_cell);
    } else if (count == warp_size && piece.pattern.step == largest_cell && piece.bytes == largest_cell) {
      std::memcpy(image + piece.offset, piece.stored, warp_size * largest_cell);
    } else if (count == 1 || piece.pattern.step == piece.bytes) {
      std::memcpy(image + piece.offset, piece.stored, count * piece.bytes);
    } else {
      for (unsigned i = 0; i < count; ++i) {
        std::memcpy(image + piece.offset + i * piece.pattern.step, piece.stored + i * piece.bytes, piece.bytes);
      }
    }
  }

  /// Those of these cells in which two images of a line differ.
  [[nodiscard]] Cells differing(const std::byte* a, const std::byte* b, Cells cells) const {
    Cells found = 0;
    for (; cells != 0; cells &= cells - 1) {
      const unsigned start = std::countr_zero(cells) << shift_;
      for (unsigned i = start; i < start + cell_bytes(); ++i) found |= a[i] != b[i] ? cells & -cells : 0;
    }
    return found;
  }

  /// The same, between an image and a store.
  [[nodiscard, gnu::noinline]] Cells differing(const std::byte* image, const Piece& piece, Cells cells) const {
    std::array<std::byte, largest_line> stored;
    put(stored.data(), piece);
    return differing(image, stored.data(), cells);
  }

 private:
  static constexpr std::int32_t longest_step = 255;

  [[nodiscard]] static unsigned run_length(Mask lanes) { return std::countr_one(lanes >> first_lane(lanes)); }

  /// The commonest sweep: a whole warp's, without gaps.
  template <class Visit>
  [[nodiscard]] bool cut_dense(const Sweep& sweep, Visit visit) const {
    const std::uint32_t bytes = sweep.bytes;
    std::uint64_t line = sweep.first / line_cells >> shift_;
    std::uint32_t offset = sweep.first & (line_bytes() - 1);
    for (unsigned lane = 0; lane < warp_size; ++line, offset = 0) {
      const unsigned count = std::min(warp_size - lane, (line_bytes() - offset) >> std::countr_zero(bytes));
      const Pattern pattern{cells_at(offset, count * bytes), all_lanes >> (warp_size - count) << lane,
                            static_cast<std::int16_t>(offset - lane * bytes), static_cast<std::uint8_t>(bytes),
                            static_cast<std::uint8_t>(bytes)};
      if (!visit(Piece{pattern, line, offset, bytes, sweep.stored ? sweep.stored + lane * bytes : nullptr}))
        return false;
      lane += count;
    }
    return true;
  }

  [[nodiscard]] Pattern pattern_from(const Sweep& sweep, Mask rest, const Piece& piece) const {
    const unsigned lane = first_lane(rest);
    unsigned count = piece.bytes == sweep.bytes ? run_length(rest) : 1;
    const std::int32_t step =
        sweep.step >= 0 || count == 1 ? sweep.step : sweep.distances[lane + 1] - sweep.distances[lane];
    const std::uint32_t room = line_bytes() - piece.offset - piece.bytes;
    if (count == 1 || step < 0 || step > std::min<std::int32_t>(longest_step, room)) {
      return {cells_at(piece.offset, piece.bytes), Mask{1} << lane};
    }
    if (step * (count - 1) > room) count = room / step + 1;
    for (unsigned i = 2; sweep.step < 0 && i < count; ++i) {
      if (sweep.distances[lane + i] - sweep.distances[lane + i - 1] != step) count = i;
    }
    const Mask lanes = all_lanes >> (warp_size - count) << lane;
    if (step == 0) return {cells_at(piece.offset, piece.bytes), lanes};
    Pattern pattern{cells_at(piece.offset, step * (count - 1) + piece.bytes), lanes,
                    static_cast<std::int16_t>(piece.offset - lane * step), static_cast<std::uint8_t>(step),
                    static_cast<std::uint8_t>(piece.bytes)};
    if (static_cast<unsigned>(step) > std::max(piece.bytes, cell_bytes())) {
      pattern.cells = 0;
      for (unsigned i = 0; i < count; ++i) pattern.cells |= cells_at(piece.offset + i * step, piece.bytes);
    }
    return pattern;
  }

  int shift_;
};

/// Values by the number of a line or a page, made when first asked for. Emptying it keeps their memory.
template <class Value>
class Table {
 public:
  /// A new value has been `reset(key)`.
  [[nodiscard]] Value& operator[](std::uint64_t key) {
    if (key == last_key_) return *last_;
    Value*& found = index_[key + 1];
    if (found == nullptr) {
      if (used_ == values_.size()) add_value();
      found = values_[used_++];
      found->reset(key);
    }
    last_key_ = key;
    return *(last_ = found);
  }

  /// In the order of their making.
  [[nodiscard]] std::span<Value* const> values() const { return {values_.data(), used_}; }

  void clear() {
    if (used_ == 0) return;
    index_.clear();
    used_ = 0;
    last_key_ = no_key;
  }

 private:
  static constexpr std::uint64_t no_key = ~std::uint64_t{0};

  [[gnu::noinline]] void add_value() { values_.push_back(&pool_.emplace_back()); }

  std::uint64_t last_key_ = no_key;
  Value* last_ = nullptr;
  AddressMap<Value*> index_;
  std::vector<Value*> values_;
  std::size_t used_ = 0;
  std::deque<Value> pool_;
};

}  // namespace warpsmith::emulator::races
