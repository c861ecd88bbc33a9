#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "agents/llm/bandit.hpp"
#include "agents/llm/provider.hpp"

namespace warpsmith::llm {

/// Which model serves a call. Not thread-safe.
class Seating {
 public:
  /// The seats must outlive it.
  Seating(std::span<const Seat> seats, std::uint64_t seed) : seats_(seats), random_(seed) {}

  /// The role's own seats that still work; else those of no role; else the coder's.
  [[nodiscard]] std::vector<const Seat*> serving(const std::string& role) const;

  /// The seat that the prompt's plan has for its role, else the bandit's pick. Null if none serves.
  [[nodiscard]] const Seat* choose(const Prompt& prompt);

  /// For good, with every other seat of its provider.
  void retire(const Seat& seat) { retired_.insert(seat.provider.get()); }
  [[nodiscard]] bool is_retired(const Seat& seat) const { return retired_.contains(seat.provider.get()); }

  [[nodiscard]] Arm& arm(const Seat& seat, const std::string& role) { return arms_[{&seat, role}]; }

  /// Credits each seat that served the plan.
  void reward(int plan_number, double gain);

 private:
  std::span<const Seat> seats_;
  Random random_;
  std::set<const Provider*> retired_;
  std::map<std::pair<const Seat*, std::string>, Arm> arms_;
  std::map<int, std::map<std::string, const Seat*>> plans_;  ///< By number, then role.
};

}  // namespace warpsmith::llm
