#pragma once

#include "harness/emulator/observers/unwritten/marks.hpp"
#include "harness/emulator/run/warp.hpp"

namespace warpsmith::emulator {

/// A register's contents, or something about each of its bits, laid out as the register is.
struct alignas(64) RegisterImage {
  std::array<std::uint32_t, 2 * warp_size> words;

  [[nodiscard]] std::uint64_t lane(Width width, std::size_t lane) const {
    if (width == Width::predicate) return words[0] >> lane & 1;
    return width == Width::word ? words[lane] : words[2 * lane] | std::uint64_t{words[2 * lane + 1]} << 32;
  }

  void set_lane(Width width, std::size_t lane, std::uint64_t bits) {
    if (width == Width::predicate) {
      words[0] = (words[0] & ~(Mask{1} << lane)) | static_cast<Mask>(bits & 1) << lane;
    } else if (width == Width::word) {
      words[lane] = static_cast<std::uint32_t>(bits);
    } else {
      words[2 * lane] = static_cast<std::uint32_t>(bits);
      words[2 * lane + 1] = static_cast<std::uint32_t>(bits >> 32);
    }
  }

  /// Those with any bit set.
  [[nodiscard]] Mask lanes(Width width) const;
};

[[nodiscard]] constexpr std::size_t words_in(Width width) { return storage_bytes(width) / sizeof(std::uint32_t); }

struct RegisterTaint {
  RegisterImage bits{};  ///< Clear outside `lanes`.
  PerLane<Origin> origins;
  Mask lanes = 0;
};

/// The taints of one warp's registers, in the frame that it has entered. Keeps Warp::followed_rows up to date.
class RegisterTaints {
 public:
  /// For a warp that starts.
  void reset(Warp& warp);

  /// Whether instructions that touch no tainted register are followed too.
  void follow_all(bool does);

  /// For a frame that opens.
  void clear_frame();

  /// Null unless one of the lanes is tainted. Valid until `reset`.
  [[nodiscard]] const RegisterTaint* find(Operand operand, Mask lanes) const;
  [[nodiscard]] Taint get(Operand operand, unsigned lane) const;

  void clear(Operand operand, Mask lanes);
  void set(Operand operand, unsigned lane, const Taint& taint);
  void set(Operand operand, Mask lanes, const RegisterImage& bits, const PerLane<Origin>& origins);

  /// Taints every bit.
  void fill(Operand operand, Mask lanes, const PerLane<Origin>& origins);

 private:
  struct Entry : RegisterTaint {
    Operand operand;
  };

  /// A frame's entries, by their registers' offsets in words. The exchange bank has a table too, with no frame.
  struct Table {
    const Frame* frame = nullptr;
    std::vector<Entry*> entries;
  };

  [[nodiscard]] const Frame* frame_of(Operand operand) const;
  [[nodiscard]] Entry* entry_of(Operand operand) const;
  [[nodiscard]] Entry& require(Operand operand);
  void set_lanes(Entry& entry, Mask lanes);
  void clear(Entry& entry, Mask lanes);

  Warp* warp_ = nullptr;
  std::vector<Table> tables_;
  std::vector<std::unique_ptr<Entry>> entries_;
  std::array<std::uint32_t, 64> tainted_by_bit_{};
  std::uint64_t tainted_rows_ = 0;
  std::uint64_t other_rows_ = 0;  ///< That are followed anyway.
};

}  // namespace warpsmith::emulator
