#pragma once

#include "harness/emulator/observer.hpp"
#include "harness/emulator/observers/touch_map.hpp"

namespace warpsmith::emulator {

/// Two streams need not run at the same time, so no flag or fence between them is a protocol. Only atomics commute.
[[nodiscard]] bool conflicts(Touch::Kind earlier, Touch::Kind later);

/// "reads it at line 12".
[[nodiscard]] std::string deed(const Touch& touch);

/// Turns a kernel's accesses to global memory into runs of bytes.
class KernelTouches final : public Observer {
 public:
  /// The accesses of neighbouring lanes to neighbouring bytes.
  struct Piece {
    const Warp& warp;
    const Instruction& instruction;
    Extent range;
    Touch::Kind kind = Touch::Kind::read;
    unsigned lane = 0;  ///< The first.
  };

  explicit KernelTouches(std::function<void(const Piece&)> take) : take_(std::move(take)) {}

  void access(const Warp& warp, const Access& access) override;
  void transfer(const Warp& warp, const Stretch& stretch) override;

 private:
  void add(const Piece& piece) const;

  std::function<void(const Piece&)> take_;
};

}  // namespace warpsmith::emulator
