#pragma once

#include <string>
#include <utility>
#include <vector>

#include "harness/emulator/run/copy_queue.hpp"
#include "harness/emulator/run/findings.hpp"

namespace warpsmith::emulator {

/// One thread at one instruction.
struct Actor {
  Warp& warp;
  const Instruction& instruction;
  unsigned lane = 0;

  [[nodiscard]] std::uint64_t value(Operand operand) const { return warp.value(operand, lane); }
  [[nodiscard]] std::uint32_t word(Operand operand) const { return warp.words(operand)[lane]; }
  [[noreturn]] void fail(Verdict verdict, const std::string& what) const {
    emulator::fail(warp, instruction, lane, verdict, what);
  }
};

/// An mbarrier. Its eight bytes of shared memory only say which one it is, so that overwriting them is noticed.
///
/// A copy's bytes are counted when it is issued, and land when a thread first sees their phase complete. A GPU may
/// count them that early too, so whatever goes wrong here can go wrong there.
class Mbarrier {
 public:
  Mbarrier(Block& owner, std::uint32_t offset) : owner_(&owner), offset_(offset) {}

  /// These take a generic address.
  static void initialise(const Actor& actor, Address address, std::uint32_t arrivals);
  static void invalidate(const Actor& actor, Address address);
  [[nodiscard]] static Mbarrier& at(const Actor& actor, Address address);

  /// The one at the same place in another block of the cluster.
  [[nodiscard]] Mbarrier& twin_in(const Actor& actor, Block& block) const { return find(actor, block, offset_); }

  /// Gives the state that `pending_in` and `parity_in` read.
  std::uint64_t arrive(const Actor& actor, std::uint32_t count, bool drops);
  void expect_bytes(const Actor& actor, std::uint32_t bytes);
  void complete_bytes(const Actor& actor, std::uint32_t bytes);

  /// Whether the last phase of this parity is complete. If so, the lanes have seen it.
  [[nodiscard]] bool test(const Warp& warp, Mask lanes, std::uint32_t parity);

  /// Copies that land with the open phase.
  [[nodiscard]] CopyQueue& copies() { return copies_; }
  void tie(CopyQueue& queue) { ties_.emplace_back(&queue, queue.end()); }

  [[nodiscard]] Block& owner() const { return *owner_; }
  [[nodiscard]] Signal open_phase() const { return {owner_, offset_, phase_}; }
  [[nodiscard]] std::string name() const;

  /// What the open phase still needs.
  [[nodiscard]] std::string shortfall() const;

  /// Of several mbarriers that never complete, the one with the most of this is the likeliest cause.
  [[nodiscard]] int progress() const { return pending_ == 0 ? 2 : pending_ < expected_ || bytes_due_ != 0 ? 1 : 0; }

  [[nodiscard]] static std::uint32_t pending_in(std::uint64_t state) { return static_cast<std::uint32_t>(state >> 1); }
  [[nodiscard]] static std::uint32_t parity_in(std::uint64_t state) { return state & 1; }

 private:
  [[nodiscard]] static Mbarrier& find(const Actor& actor, Block& owner, std::uint32_t offset);
  void check_count(const Actor& actor, std::uint32_t count, const char* unit) const;
  void settle(const Actor& actor);
  void land();

  Block* owner_;
  std::uint32_t offset_;
  bool is_valid_ = false;
  bool is_unseen_ = false;  ///< A phase is complete, and no wait has seen it yet.
  std::uint32_t expected_ = 0;
  std::uint32_t pending_ = 0;
  std::int64_t bytes_due_ = 0;
  std::int64_t bytes_expected_ = 0;  ///< In the open phase.
  std::uint64_t phase_ = 0;
  std::uint64_t first_phase_ = 0;  ///< Since it was last initialised. Always even.
  CopyQueue copies_;
  std::vector<std::pair<CopyQueue*, std::uint64_t>> ties_;
};

}  // namespace warpsmith::emulator
