#pragma once

#include "harness/emulator/counters.hpp"
#include "harness/emulator/observer.hpp"
#include "harness/emulator/observers/address_map.hpp"

namespace warpsmith::emulator {

inline constexpr std::uint32_t bank_bytes = 4;

/// How many different values the lanes have.
[[nodiscard]] std::uint32_t count_distinct(const PerLane<std::uint32_t>& values, Mask lanes);

/// The cycles for which the 32 banks of shared memory and L1 serve one request.
struct Wavefronts {
  std::uint32_t taken = 0;
  std::uint32_t fewest = 0;
  std::uint32_t replays = 0;  ///< Those taken because lanes update one word.
};

/// If each lane accessed this many bytes.
[[nodiscard]] Wavefronts wavefronts_of(const Access& access, std::uint32_t bytes);

/// Counts one block's requests to shared memory, as the PTX has them and as ptxas leaves them. It makes one wide access
/// of neighbouring ones where it can prove the alignment, often only after it has unrolled a loop. So this goes by the
/// addresses that a warp uses between two barriers, and takes an alignment that all lanes have as proven.
class SharedCounter {
 public:
  /// What followed from the last spread of one instruction.
  struct Site {
    std::uint64_t version = 0;
    std::uint32_t phase = 0;  ///< The first lane's byte within its bank.
    Wavefronts plain;
    std::uint32_t widest = 0;           ///< In bytes: the alignment that the lanes have in common.
    std::array<Wavefronts, 5> widened;  ///< By the logarithm of the bytes.
    std::uint64_t pattern = 0;          ///< A hash of the spread.
    bool moves_fragments = false;
  };

  void begin_block();
  void end_stretch() { ++stretch_; }
  void count(const Warp& warp, const Access& access, Site& site, Counters& counters);

 private:
  /// Aligned bytes of each lane, of which some have been accessed.
  struct Chunk {
    std::uint64_t stretch = 0;
    std::uint32_t bytes = 0;  ///< A bit for each.
    Wavefronts paid;
    Counters* single = nullptr;  ///< Where it was counted as a single wavefront.
  };

  static void study(const Access& access, Site& site);
  [[nodiscard]] bool merge(const Access& access, const Site& site, Counters& counters);

  AddressMap<Chunk> chunks_;
  std::size_t chunks_opened_ = 0;
  std::uint64_t stretch_ = 1;
  const Warp* warp_ = nullptr;
  AccessKind kind_ = AccessKind::load;
};

}  // namespace warpsmith::emulator
