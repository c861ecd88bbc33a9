#include "harness/measure/counter_totals.hpp"

#include <cmath>

#include "harness/measure/waste.hpp"

namespace warpsmith {

void add_counters(NamedValues& totals, const emulator::Counters& counts, const CountedLaunch& launch) {
  const double scale =
      static_cast<double>(launch.launch->shape.grid.count()) / static_cast<double>(launch.counted.blocks_run);
  for (const auto& [name, member] : emulator::named_counters()) {
    if (counts.*member > 0) add_to(totals, name, std::round(scale * static_cast<double>(counts.*member)));
  }
}

}  // namespace warpsmith
