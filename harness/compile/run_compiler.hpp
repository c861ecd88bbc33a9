#pragma once

#include <string>
#include <vector>

#include "harness/base/process.hpp"

namespace warpsmith {

/// For each process of a compiler.
struct CompilerLimits {
  int cpu_seconds = 120;
  int memory_mib = 4096;
  int file_mib = 128;
};

struct CompilerRun {
  Path folder;  ///< Where it runs, and all that it can write in.
  std::vector<std::string> arguments;
  std::vector<Path> readable;  ///< Beyond the toolchain.
  CompilerLimits limits;
  bool fixed_addresses = false;  ///< Lay its memory out the same way in every run. See `can_fix_addresses`.
};

/// Runs a compiler with no other files, no sockets and no keys. Throws a `compile_error` that names the limit if it
/// meets one, and an EnvironmentError if it cannot start, the disk is full, or it meets a lower limit of the shell's.
[[nodiscard]] ProcessResult run_compiler(const CompilerRun& run);

/// False in most containers.
[[nodiscard]] bool can_fix_addresses();

}  // namespace warpsmith
