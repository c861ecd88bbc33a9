#pragma once

#include <map>
#include <string>

#include "harness/gpu/card.hpp"
#include "harness/launch/device.hpp"

namespace warpsmith::gpu {

/// Device memory with no guard zones. Throws EnvironmentError with the size needed; `purpose` follows "for".
class RawBuffer {
 public:
  RawBuffer(Card& card, std::size_t bytes, const std::string& purpose);
  RawBuffer(const RawBuffer&) = delete;
  RawBuffer& operator=(const RawBuffer&) = delete;
  ~RawBuffer();

  [[nodiscard]] Address address() const { return address_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  Card& card_;
  CUdeviceptr address_ = 0;
  std::size_t bytes_;
};

void enqueue(Card& card, const Fill& fill, CUstream stream);
void enqueue(Card& card, const Copy& copy, CUstream stream);
void enqueue(Card& card, const Rows& rows, CUstream stream);

/// Allocations with a guard zone right before the first byte and right after the last.
class GuardedMemory {
 public:
  static constexpr std::size_t guard_bytes = std::size_t{32} << 10;

  explicit GuardedMemory(Card& card) : card_(card) {}

  [[nodiscard]] Address allocate(std::size_t bytes, const std::string& name, std::size_t element_bytes);

  /// Wipes it first: the driver hands the same pages out again as they are.
  void release(Address address);

  /// Throws a `memory_error` that blames `suspect` if a zone was written, and mends them all.
  void check_guards(const std::string& suspect);

 private:
  struct Allocation {
    std::unique_ptr<RawBuffer> buffer;
    std::size_t bytes = 0;
    std::string name;
    std::size_t element_bytes = 1;
    std::uint32_t pattern = 0;
  };

  void paint(const Allocation& allocation);
  [[nodiscard]] const std::byte* fetch_guards();

  Card& card_;
  std::map<Address, Allocation> allocations_;
  std::uint32_t allocations_made_ = 0;
  Owned<void*> fetched_;
  std::size_t fetched_capacity_ = 0;  ///< In allocations.
};

/// Empties the L2 cache by writing over it.
class CacheFlusher {
 public:
  explicit CacheFlusher(Card& card) : card_(card) {}

  /// Has finished when it returns.
  void flush();

 private:
  Card& card_;
  std::optional<RawBuffer> scratch_;
};

}  // namespace warpsmith::gpu
