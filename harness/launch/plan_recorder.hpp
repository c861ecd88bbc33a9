#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "harness/launch/stream_order.hpp"

namespace warpsmith {

/// Builds a plan. CUDA orders the legacy default stream against every blocking stream without being asked; this writes
/// that order down as events, so that a replay or a checker needs no rule but the plan's own. The caller's `stream`
/// counts as a blocking one, so it and the default stream become the plan's stream 0.
class PlanRecorder {
 public:
  /// Its stream is the launcher's own handle. Steps before it may turn out to overlap it, and are then marked.
  void add(Step step);

  /// Marks all that the host has not waited for, since steps still to come might overlap it.
  void expect_overlaps();

  LaunchPlan plan;

 private:
  struct Unmarked {
    StreamOrder::Moment moment;
    std::size_t step = 0;
  };

  struct Track {
    std::optional<StreamOrder::Moment> last_work;
    bool ends_with_launch = false;
    std::vector<Unmarked> unmarked;
  };

  void link_to_default_stream(std::uint32_t stream);
  void append(Step step);
  void mark_while(Track& track, const auto& may_overlap);

  std::set<std::uint32_t> ahead_;              ///< Blocking streams with work that the default one has not waited for.
  std::map<std::uint32_t, std::size_t> seen_;  ///< How much of the default stream's work each has waited for.
  std::size_t default_work_ = 0;
  std::size_t default_work_recorded_ = 0;
  StreamOrder order_;
  std::map<std::uint32_t, Track> tracks_;
};

}  // namespace warpsmith
