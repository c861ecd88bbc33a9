#include "harness/emulator/checker.hpp"
#include "harness/emulator/observers/races.hpp"

namespace warpsmith::emulator {

std::vector<std::unique_ptr<Checker>> make_checkers(const Memory& /*memory*/, const Settings& /*settings*/) {
  std::vector<std::unique_ptr<Checker>> checkers;
  checkers.push_back(make_race_checker());
  return checkers;
}

}  // namespace warpsmith::emulator
