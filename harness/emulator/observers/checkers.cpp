#include "harness/emulator/checker.hpp"
#include "harness/emulator/observers/cluster_presence.hpp"
#include "harness/emulator/observers/races.hpp"
#include "harness/emulator/observers/read_only.hpp"
#include "harness/emulator/observers/stream_races.hpp"
#include "harness/emulator/observers/unwritten/checker.hpp"

namespace warpsmith::emulator {

std::vector<std::unique_ptr<Checker>> make_checkers(const Memory& memory, const Settings& settings) {
  std::vector<std::unique_ptr<Checker>> checkers;
  checkers.push_back(make_input_checker(memory, settings));
  checkers.push_back(make_race_checker());
  checkers.push_back(make_stale_load_checker());
  checkers.push_back(make_unwritten_checker(memory, settings));
  checkers.push_back(make_stream_race_checker(memory, settings));
  checkers.push_back(make_cluster_presence_checker());
  return checkers;
}

}  // namespace warpsmith::emulator
