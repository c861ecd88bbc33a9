#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "harness/emulator/code.hpp"
#include "harness/emulator/observers/shadow/operations.hpp"

// A shadow rides on the top byte of its number, which holds the sign and the exponent. So it needs no type to go
// through packing, splitting and copies, and a bf16 that is shifted up is an fp32 with the same shadow. It remembers
// the real value that it was made for, and counts only while the bits still have that value. A float with none is
// exact.
namespace warpsmith::emulator::shadow {

struct Cell {
  double exact = 0;
  float real = 0;  ///< Of an fp64, the nearest.
  bool is_set = false;

  /// For bits that now have this value, which may differ in its sign. Empty if they have been changed otherwise.
  [[nodiscard]] std::optional<double> exact_for(float now) const {
    constexpr std::uint32_t sign = 1U << 31;
    const std::uint32_t changed = std::bit_cast<std::uint32_t>(now) ^ std::bit_cast<std::uint32_t>(real);
    if ((changed & ~sign) != 0) return std::nullopt;
    return changed == 0 ? exact : -exact;
  }

  [[nodiscard]] bool adds_digits() const { return is_set && (exact < real || exact > real); }
};

/// The cells on one byte of a register, for each lane.
struct Plane {
  Values exact;
  PerLane<float> real;
};

[[nodiscard]] constexpr unsigned bytes_in(Width width) {
  return width == Width::wide ? 8 : width == Width::word ? 4 : 0;
}

/// For one bank of rows.
class RegisterCells {
 public:
  /// Makes room, and keeps what there is.
  void reserve(std::size_t rows) {
    if (4 * rows <= held_.size()) return;
    held_.resize(4 * rows);
    planes_.resize(4 * rows);
  }

  /// The lanes that have a cell.
  [[nodiscard]] Mask& held(Operand operand, unsigned byte) { return held_[index_of(operand, byte)]; }

  [[nodiscard]] Plane& plane(Operand operand, unsigned byte) {
    std::unique_ptr<Plane>& plane = planes_[index_of(operand, byte)];
    if (!plane) plane = std::make_unique<Plane>();
    return *plane;
  }

  [[nodiscard]] Cell get(Operand operand, unsigned byte, unsigned lane) {
    if (!has_lane(held(operand, byte), lane)) return {};
    const Plane& cells = plane(operand, byte);
    return {cells.exact[lane], cells.real[lane], true};
  }

  void set(Operand operand, unsigned byte, unsigned lane, const Cell& cell) {
    Mask& lanes = held(operand, byte);
    lanes &= ~(Mask{1} << lane);
    if (!cell.is_set) return;
    lanes |= Mask{1} << lane;
    Plane& cells = plane(operand, byte);
    cells.exact[lane] = cell.exact;
    cells.real[lane] = cell.real;
  }

  void set(Operand operand, unsigned byte, Mask lanes, const Plane& from);

  void clear() { std::ranges::fill(held_, 0); }

 private:
  [[nodiscard]] static std::size_t index_of(Operand operand, unsigned byte) {
    return operand.offset / sizeof(Row) * 4 + byte;
  }

  std::vector<Mask> held_;
  std::vector<std::unique_ptr<Plane>> planes_;
};

/// For one allocation, one block's shared memory or one warp's stacks. It takes room only where there are cells.
class MemoryCells {
 public:
  /// False if there is surely none on this byte of any aligned element of `bytes`.
  [[nodiscard]] bool may_hold(unsigned byte, unsigned bytes) const {
    return (places_used_ & (bytes >= 4 ? 1U << byte % 4 : bytes == 2 ? 0b101U << byte : 0b1111U)) != 0;
  }

  [[nodiscard]] Cell get(std::uint64_t offset) const {
    const std::size_t page = page_of(offset);
    return page < pages_.size() && pages_[page] ? (*pages_[page])[offset / 4 % page_words] : Cell();
  }

  void set(std::uint64_t offset, const Cell& cell) {
    const std::size_t page = page_of(offset);
    if (page >= pages_.size() || !pages_[page]) {
      if (!cell.is_set) return;
      add_page(page);
    }
    (*pages_[page])[offset / 4 % page_words] = cell;
  }

  /// The ranges may overlap.
  void copy(std::uint64_t to, const MemoryCells& source, std::uint64_t from, std::uint64_t bytes);
  void clear(std::uint64_t offset, std::uint64_t bytes);
  void clear();
  [[nodiscard]] bool adds_digits(std::uint64_t offset, std::uint64_t bytes) const;

 private:
  static constexpr std::size_t page_words = 256;

  /// One byte of each of so many words.
  using Page = std::array<Cell, page_words>;

  [[nodiscard]] static std::size_t page_of(std::uint64_t offset) { return offset / (4 * page_words) * 4 + offset % 4; }
  void add_page(std::size_t page);

  /// Calls `visit(offset)` for the bytes of a range that may have a cell.
  template <class Visit>
  void for_each_place(std::uint64_t offset, std::uint64_t bytes, Visit visit) const;

  std::vector<std::unique_ptr<Page>> pages_;
  unsigned places_used_ = 0;  ///< A bit for each byte of a word.
};

}  // namespace warpsmith::emulator::shadow
