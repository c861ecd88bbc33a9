#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "harness/launch/device.hpp"

namespace warpsmith {

/// Whether the device has something to do for it, as against ordering other steps.
[[nodiscard]] bool is_work(const Operation& operation);

/// "kernel `scale`", "a memset of 512 B".
[[nodiscard]] std::string describe(const Operation& work);

/// Which steps of a call must end before which others start, as a vector clock for each stream, event and the host.
class StreamOrder {
 public:
  /// Everything in the legacy default stream waits for all blocking streams, and they wait for it.
  enum class Kind : std::uint8_t { legacy, blocking, non_blocking };

  /// A step's place in its stream.
  struct Moment {
    std::uint32_t track = 0;  ///< Streams are numbered as they appear.
    std::uint32_t tick = 0;

    bool operator==(const Moment&) const = default;
  };

  /// A plan spells out all its order, so its streams are non-blocking. Throws `unsupported` if there are too many.
  Moment add(const Step& step, Kind kind = Kind::non_blocking);

  /// Whether `earlier` ends before the last step of the stream of `latest` starts, or is that step.
  [[nodiscard]] bool precedes(Moment earlier, Moment latest) const { return knows(streams_[latest.track], earlier); }

  /// Whether the host has waited for it.
  [[nodiscard]] bool is_finished(Moment moment) const { return knows(host_, moment); }

 private:
  using VectorClock = std::vector<std::uint32_t>;  ///< For each track, the last tick known to be over.

  [[nodiscard]] static bool knows(const VectorClock& clock, Moment moment) {
    return moment.track < clock.size() && clock[moment.track] >= moment.tick;
  }
  static void merge(VectorClock& into, const VectorClock& from);
  [[nodiscard]] std::uint32_t track_of(std::uint32_t stream);
  void record(std::uint32_t event, const VectorClock& clock);
  void await(std::uint32_t event, VectorClock& clock) const;

  std::map<std::uint32_t, std::uint32_t> tracks_;
  std::vector<VectorClock> streams_;
  std::map<std::uint32_t, VectorClock> events_;
  VectorClock host_;
  VectorClock legacy_;
  VectorClock blocking_;  ///< Of all blocking streams together.
};

}  // namespace warpsmith
