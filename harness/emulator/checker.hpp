#pragma once

#include <memory>
#include <string>
#include <vector>

#include "harness/emulator/emulator.hpp"
#include "harness/emulator/observer.hpp"

namespace warpsmith::emulator {

struct Grid;
class Memory;

/// Follows an emulator from launch to launch, and gives each block runner an Observer. It may throw a Rejection.
class Checker {
 public:
  virtual ~Checker() = default;

  /// What it looks for under these settings, as results list it.
  [[nodiscard]] virtual std::vector<std::string> checks(const Settings& /*settings*/) const { return {}; }

  /// False if it has nothing to watch in this launch, of which it then hears no more.
  [[nodiscard]] virtual bool begin_launch(const Grid& grid) = 0;

  /// Whether this launch's observers share what only one host thread may touch.
  [[nodiscard]] virtual bool needs_one_thread() const { return false; }

  /// Called from the launching thread. The observer lives until after `end_launch`.
  [[nodiscard]] virtual std::unique_ptr<Observer> make_observer() = 0;

  /// Not called after a finding.
  virtual void end_launch() {}

  // What the host does, as Device names it. Ranges are in bounds.
  virtual void allocate(const Extent& /*whole*/) {}
  virtual void release(Address /*address*/) noexcept {}
  virtual void write(const Extent& /*to*/) {}  ///< Fills too.
  virtual void read(const Extent& /*from*/) {}
  virtual void copy(const Copy& /*copy*/) {}
  virtual void spoil(const Extent& /*to*/) {}
  virtual void begin_call() {}
  virtual void begin_step(const Step& /*step*/) {}
  virtual void end_call() {}
};

}  // namespace warpsmith::emulator
