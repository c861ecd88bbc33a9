#pragma once

#include "harness/emulator/run/async_state.hpp"

namespace warpsmith::emulator {

/// One thread's bulk copy to one destination, while it is issued: shows its accesses, and sends its pieces.
class BulkCopy {
 public:
  /// With no mbarrier, it belongs to the thread's next bulk group. With no reducer, it overwrites.
  BulkCopy(const Actor& actor, Mbarrier* barrier, Mover reducer);

  [[nodiscard]] AccessKind write_kind() const { return reducer_ != nullptr ? AccessKind::atomic : AccessKind::store; }

  void show_read(const Located& from, std::uint32_t bytes) const;
  void show_write(const Located& to, std::uint32_t bytes, const std::byte* stored = nullptr) const;

  /// `mover` is for a copy that converts.
  void move(const Located& to, const Located& from, std::uint32_t bytes, Mover mover = move_bytes) const;
  void fill(const Located& to, const std::byte* pattern, std::uint32_t bytes) const;

 private:
  void show_access(AccessKind kind, const Located& place, std::uint32_t bytes, const std::byte* stored) const;

  const Actor& actor_;
  Mbarrier* barrier_;
  Mover reducer_;
  CopyQueue& queue_;
};

[[nodiscard]] inline Located operator+(Located place, std::uint64_t bytes) {
  return {place.space, place.owner, place.start + bytes, place.host + bytes};
}

/// Checks a range at a generic address, which must lie in `space`.
[[nodiscard]] Located locate_in(const Actor& actor, Space space, Address address, std::uint32_t bytes,
                                std::uint32_t alignment, AccessKind kind);

/// Where a copy to shared memory goes, and the mbarrier there that counts its bytes.
struct Receiver {
  Located to;
  Mbarrier* barrier = nullptr;
};

/// One, or with a `multicast` operand one for each block that it names.
[[nodiscard]] std::vector<Receiver> receivers_of(const Actor& actor, const Located& to, Operand barrier,
                                                 Operand multicast);

}  // namespace warpsmith::emulator
