#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

#include "harness/gpu/card.hpp"

namespace warpsmith::gpu {

/// Holds the main stream back while the host enqueues, so that a sample has none of the host's launch latency in it.
/// The stream waits for a word of host memory, which unlike a spinning kernel leaves no activity record.
class Gate {
 public:
  /// The gate, closed until `open` or destruction.
  class Hold {
   public:
    explicit Hold(Gate& gate);
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold() { open(); }

    void open();

   private:
    Gate& gate_;
    std::uint32_t ticket_;
    std::jthread watchdog_;
  };

  explicit Gate(Card& card);

  /// Closes the gate again from now on, after work that blocked behind it for reasons of its own.
  void forget_jams() { jams_ = 0; }

 private:
  void close(std::uint32_t ticket);
  void admit(std::uint32_t ticket);

  Card& card_;
  Owned<void*> word_;  ///< The last ticket admitted.
  CUdeviceptr word_on_card_ = 0;
  std::uint32_t tickets_ = 0;
  std::atomic<int> jams_ = 0;
};

}  // namespace warpsmith::gpu
