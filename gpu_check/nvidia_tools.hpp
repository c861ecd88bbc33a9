#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/base/process.hpp"

namespace warpsmith::gpu_check {

/// On PATH, else in the toolkit. Throws Skipped.
[[nodiscard]] Path find_tool(const std::string& name_or_path);

/// What goes before the program to watch. `tool` is memcheck, racecheck or synccheck.
[[nodiscard]] std::vector<std::string> sanitizer_command(const Path& program, const std::string& tool);

/// The first fault in compute-sanitizer's output; nothing if it says that there is none. Throws Skipped if it cannot
/// work on this machine, and another exception if it says neither.
[[nodiscard]] std::optional<std::string> read_sanitizer(const std::string& output);

/// The same for ncu, which may never change the card's clocks. `own_flush` has it empty the caches its own way.
[[nodiscard]] std::vector<std::string> ncu_command(const Path& program, bool own_flush);

/// By kernel symbol, each launch's time in µs, in order.
using LaunchTimes = std::map<std::string, std::vector<double>>;

/// Throws as `read_sanitizer` does.
[[nodiscard]] LaunchTimes read_ncu(const std::string& output);

}  // namespace warpsmith::gpu_check
