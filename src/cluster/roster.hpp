#pragma once

#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "src/cluster/protocol.hpp"

namespace warpsmith::cluster {

/// The workers that have announced themselves lately. It serves to choose and to explain; no job is routed by it.
class Roster {
 public:
  /// Calls the roll, and gives the workers a moment to answer.
  Roster(Connection& connection, Notify warn);

  /// Those of our version, and of this kind if one is given.
  [[nodiscard]] std::vector<Presence> workers(const std::string& kind = {}) const;

  /// Those of other versions.
  [[nodiscard]] std::vector<Presence> strangers(const std::string& kind = {}) const;

 private:
  struct Seen {
    Presence worker;
    Clock::time_point last;
  };

  void note(const Presence& worker);
  [[nodiscard]] std::vector<Presence> present(const std::string& kind, bool of_our_version) const;

  Notify warn_;
  mutable std::mutex mutex_;
  std::map<std::string, Seen> seen_;
  std::map<std::string, std::string> first_toolkits_;  ///< By kind.
  std::set<std::string> warned_of_;
  std::unique_ptr<Subscription> announcements_;
  std::jthread listener_;
};

[[nodiscard]] int slots_of(const std::vector<Presence>& workers);

/// "3 workers of NVIDIA H100 (12 slots), 1 worker of emulator (8 slots)", or "no workers".
[[nodiscard]] std::string describe(const std::vector<Presence>& workers);

/// Why it gets no jobs, and the remedy.
[[nodiscard]] std::string describe_stranger(const Presence& worker);

}  // namespace warpsmith::cluster
