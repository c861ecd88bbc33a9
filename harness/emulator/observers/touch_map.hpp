#pragma once

#include <functional>
#include <map>
#include <vector>

#include "harness/launch/device.hpp"

namespace warpsmith::emulator {

/// How a step of a call used some bytes.
struct Touch {
  enum class Kind : std::uint8_t {
    read,
    rewrite,  ///< A store of the value that is there already.
    update,   ///< An atomic.
    write,
  };

  std::uint32_t step = 0;
  Kind kind = Kind::read;
  int line = 0;

  bool operator==(const Touch&) const = default;
};

/// The touches on each byte of global memory, as runs of bytes with the same ones. So a memset or a kernel that
/// sweeps a tensor takes one entry.
class TouchMap {
 public:
  using Visit = std::function<void(Address first, const Touch& earlier)>;
  using Test = std::function<bool(const Touch& earlier)>;

  /// Shows `visit` each earlier touch in the range, then adds `touch` in place of those that it `covers`.
  void add(const Extent& range, const Touch& touch, const Visit& visit, const Test& covers);

  /// For a whole allocation.
  void forget(const Extent& whole);
  void clear() { runs_.clear(); }

 private:
  struct Run {
    Address end = 0;
    std::vector<Touch> touches;
  };
  using Runs = std::map<Address, Run>;

  [[nodiscard]] Runs::iterator first_reaching(Address address);

  /// The first run that starts at the address or later.
  Runs::iterator split_at(Address address);
  void merge_around(Runs::iterator first, Address end);

  Runs runs_;
};

}  // namespace warpsmith::emulator
