#pragma once

#include <array>

#include "harness/emulator/checker.hpp"

/// The checkers that every emulator has. The memory and the settings that they are given must outlive them.
namespace warpsmith::emulator {

/// Finds stores to Settings::inputs, by kernels and by the host.
[[nodiscard]] std::unique_ptr<Checker> make_input_checker(const Memory& memory, const Settings& settings);

/// Finds conflicting accesses that nothing orders within a launch, in shared and global memory.
[[nodiscard]] std::unique_ptr<Checker> make_race_checker(const Memory& memory, const Settings& settings);

/// Finds loads through the read-only cache of what their own launch has stored. No fence or barrier makes those safe.
[[nodiscard]] std::unique_ptr<Checker> make_stale_load_checker(const Memory& memory, const Settings& settings);

/// Finds values that were never written and that reach an output, an address or a branch.
[[nodiscard]] std::unique_ptr<Checker> make_unwritten_checker(const Memory& memory, const Settings& settings);

/// Finds conflicts between steps of one call that nothing orders: those in different streams, and a kernel that starts
/// early against the one before it. It watches only steps that `may_overlap`.
[[nodiscard]] std::unique_ptr<Checker> make_stream_race_checker(const Memory& memory, const Settings& settings);

/// Finds accesses to the shared memory of a block that may not have started, and arrivals at the mbarriers of one that
/// may have exited. Other accesses that may come after an exit are the race checker's.
[[nodiscard]] std::unique_ptr<Checker> make_cluster_presence_checker(const Memory& memory, const Settings& settings);

/// Of two findings about one access, that of the earlier row is reported.
inline constexpr std::array checker_table{
    make_input_checker,     make_race_checker,        make_stale_load_checker,
    make_unwritten_checker, make_stream_race_checker, make_cluster_presence_checker,
};

}  // namespace warpsmith::emulator
