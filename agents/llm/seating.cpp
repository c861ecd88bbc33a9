#include "agents/llm/seating.hpp"

namespace warpsmith::llm {

std::vector<const Seat*> Seating::serving(const std::string& role) const {
  std::vector<const Seat*> found;
  for (const std::string_view wanted : std::initializer_list<std::string_view>{role, "", "coder"}) {
    for (const Seat& seat : seats_) {
      if (seat.role == wanted && !is_retired(seat)) found.push_back(&seat);
    }
    if (!found.empty()) break;
  }
  return found;
}

const Seat* Seating::choose(const Prompt& prompt) {
  const std::vector<const Seat*> seats = serving(prompt.role);
  if (seats.empty()) return nullptr;
  const Seat*& kept = plans_[prompt.plan_number][prompt.role];
  if (prompt.plan_number != 0 && kept != nullptr && !is_retired(*kept)) return kept;
  std::vector<Arm> arms;
  arms.reserve(seats.size());
  for (const Seat* seat : seats) arms.push_back(arm(*seat, prompt.role));
  kept = seats[pick_arm(arms, random_)];
  ++arm(*kept, prompt.role).picks;
  return kept;
}

void Seating::reward(int plan_number, double gain) {
  if (plan_number == 0) return;
  for (const auto& [role, seat] : plans_[plan_number]) arm(*seat, role).reward(gain);
}

}  // namespace warpsmith::llm
