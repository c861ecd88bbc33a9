#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "harness/emulator/memory.hpp"
#include "harness/emulator/observer.hpp"
#include "harness/emulator/observers/unwritten/origins.hpp"

namespace warpsmith::emulator {

/// The bits of up to 8 bytes that stem from something never written.
struct Taint {
  std::uint64_t bits = 0;
  Origin origin;
};

/// A thread that stored a tainted value.
struct Writer {
  std::uint32_t site = 0;
  std::array<std::uint16_t, 3> thread{};
  Dim3 block;
};

/// Which bytes of some memory hold no written value, at a bit for each. A marked byte is either blank, as it has been
/// from the start, or carries a tainted value that was stored there. Only the second kind has more kept about it.
class Marks {
 public:
  /// Gives the origin of a blank byte, from its offset.
  using Blame = std::function<Origin(std::uint64_t)>;

  /// With `is_global`, several host threads may work on different bytes.
  Marks(std::uint64_t bytes, bool is_global);

  [[nodiscard]] std::uint64_t size() const { return bytes_; }

  /// True only if no byte is marked. Global memory keeps no count, which threads would fight over.
  [[nodiscard]] bool is_known_empty() const { return count_ == 0; }

  [[nodiscard]] bool any(std::uint64_t offset, std::uint64_t bytes) const;
  void clear(std::uint64_t offset, std::uint64_t bytes);
  void blank(std::uint64_t offset, std::uint64_t bytes);

  // The same for the lanes of an access, whose offsets count from `base`.
  [[nodiscard]] bool any(std::uint64_t base, const Access& access) const;
  [[nodiscard]] Mask marked_lanes(std::uint64_t base, const Access& access) const;
  void clear_lanes(std::uint64_t base, const Access& access);

  /// For an element that is aligned to its size, or lies within a word.
  [[nodiscard]] Taint read(std::uint64_t offset, std::uint32_t bytes, const Blame& blame) const;
  void write(std::uint64_t offset, std::uint32_t bytes, const Taint& taint, const Writer& writer);

  /// Blank bytes arrive as carried ones. With `combines`, the marks that are here stay too.
  void copy(std::uint64_t to, const Marks& source, std::uint64_t from, std::uint64_t bytes, const Blame& blame,
            const Writer& writer, bool combines = false);

  /// Blank bytes arrive as blank. For one host thread only.
  void move(std::uint64_t to, const Marks& source, std::uint64_t from, std::uint64_t bytes);

  struct Carried {
    std::uint64_t offset = 0;
    Origin origin;
    Writer writer;
  };

  /// The first word that carries a value from each site, in order.
  [[nodiscard]] std::vector<Carried> carried() const;

 private:
  static constexpr std::uint64_t page_bytes = 128;

  struct Word {
    Origin origin;
    Writer writer;
    std::array<std::uint8_t, 4> bits{};  ///< Of those bytes that are marked. None, for one that is blank.
  };
  using Page = std::array<Word, page_bytes / 4>;

  [[nodiscard]] std::atomic_ref<std::uint64_t> cell(std::uint64_t index) const {
    return std::atomic_ref(reinterpret_cast<std::uint64_t*>(cells_.data())[index]);
  }
  [[nodiscard]] bool is_marked(std::uint64_t offset) const;
  void set_bits(std::uint64_t index, std::uint64_t bits);
  void set(std::uint64_t offset, std::uint64_t bytes);
  [[nodiscard]] std::unique_lock<std::mutex> lock_pages() const;

  /// Null if nothing near it was ever carried.
  [[nodiscard]] const Word* word_at(std::uint64_t offset) const;

  std::uint64_t bytes_;
  bool is_global_;
  std::uint64_t count_;
  ZeroPages cells_;
  mutable std::mutex mutex_;  ///< For the pages.
  std::unordered_map<std::uint64_t, Page> pages_;
};

}  // namespace warpsmith::emulator
