#pragma once

#include "harness/emulator/checker.hpp"

namespace warpsmith::emulator {

/// Finds stores to Settings::inputs, by kernels and by the host. Both arguments must outlive it.
[[nodiscard]] std::unique_ptr<Checker> make_input_checker(const Memory& memory, const Settings& settings);

/// Finds loads through the read-only cache of what their own launch has stored. No fence or barrier makes those safe.
[[nodiscard]] std::unique_ptr<Checker> make_stale_load_checker();

}  // namespace warpsmith::emulator
