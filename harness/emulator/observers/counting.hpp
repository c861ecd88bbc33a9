#pragma once

#include "harness/emulator/counters.hpp"
#include "harness/emulator/observers/address_map.hpp"
#include "harness/emulator/run/warp.hpp"

namespace warpsmith::emulator {

/// A product on tensor cores uses up the budget as the fused multiply-adds would that it stands for.
inline constexpr unsigned tensor_operations_per_instruction = 2 * warp_size;

/// What the counted launch took of Settings::instruction_budget.
[[nodiscard]] std::uint64_t work_of(const Counters& counters);

/// The instruction counts and flops, from how often each segment ran.
[[nodiscard]] Counters count_briefly(const Kernel& kernel, const std::vector<Tally>& tallies);

/// All counters that do not depend on addresses.
void count_by_line(const Kernel& kernel, const std::vector<Tally>& tallies, std::map<int, Counters>& by_line);

/// Counts requests, sectors and wavefronts.
class TrafficCounter final : public Observer {
 public:
  explicit TrafficCounter(const Kernel& kernel);

  void begin_block(const Block& /*block*/) override { ++block_; }
  void access(const Warp& /*warp*/, const Access& access) override { count_(*this, access); }
  void transfer(const Warp& warp, const Stretch& stretch) override;

  void merge(const TrafficCounter& other);
  void report(LaunchCounters& counters) const;

 private:
  /// A bit for each of 64 neighbouring sectors.
  struct Sectors {
    std::uint64_t loaded = 0;
    std::uint64_t stored = 0;
    std::uint64_t loaded_by_block = 0;
    std::uint64_t block = 0;
  };

  /// Neighbouring bytes that a request touches, counted from its first lane's address.
  struct Run {
    std::int32_t first = 0;
    std::int32_t last = 0;
  };

  /// An instruction, and what followed from the last spread that it had.
  struct Site {
    Counters* counters = nullptr;
    std::uint64_t global_version = 0;
    std::vector<Run> runs;  ///< In ascending order.
    std::uint32_t distinct_bytes = 0;
    std::uint64_t shared_version = 0;
    std::uint32_t phase = 0;  ///< The first lane's byte within its bank.
    std::uint32_t wavefronts = 0;
    std::uint32_t fewest_wavefronts = 0;
  };

  static void count(TrafficCounter& self, const Access& access);
  [[nodiscard]] Site& site_of(const Instruction& instruction);
  static void find_runs(const Access& access, Site& site);
  static void count_shared(const Access& access, Site& site);
  void count_global(const Access& access, Site& site);
  void mark_sectors(Address line, std::uint64_t sectors, AccessKind kind);

  const Kernel& kernel_;
  void (*count_)(TrafficCounter&, const Access&);
  std::vector<std::uint32_t> site_numbers_;  ///< By instruction; 0 until it has run.
  std::vector<Site> sites_{1};
  std::map<int, Counters> by_line_;
  AddressMap<Sectors> sectors_;
  AddressMap<std::uint64_t> atomics_;
  std::uint64_t block_ = 0;
  std::uint64_t block_load_sectors_ = 0;
};

}  // namespace warpsmith::emulator
