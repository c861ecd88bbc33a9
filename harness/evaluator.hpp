#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "harness/evaluation.hpp"

namespace warpsmith {

struct Job {
  std::string source;                   ///< The whole file.
  std::string file_name = "kernel.cu";  ///< What messages call it.
  std::uint64_t seed = 1;
  bool measure = true;    ///< Time it too, if it is correct.
  bool faithful = false;  ///< Build the whole file with nvcc, as its user will. Some seconds slower.

  // Only on a GPU, and only if it is measured.
  bool full_counters = false;  ///< All of the card's counters rather than the quick ones: a dozen more replays.
  bool rivals = false;         ///< Time the task's rivals beside it. Their code is trusted, and has no sandbox.

  bool check_task = false;  ///< Find out whether the task would pass zeros, a constant or a copy of its input.

  // Each as Evaluation::failing_calls.
  std::string only_calls;                ///< If any, these are made and no others.
  std::vector<std::string> first_calls;  ///< What other files failed. They leave no trace on a file that passes.

  // Only if it is measured.
  bool disassemble = false;    ///< Read the machine code too, where nvdisasm is installed.
  bool declared_size = false;  ///< Also model scaled-down workloads at their declared sizes, from sampled blocks.

  bool sample_only = false;  ///< Check nothing: only model its time from sampled blocks, at the declared sizes.

  bool python_rivals = false;  ///< As `rivals`, for PyTorch running the task's reference.py.

  /// Each as Evaluation::program_hash. A file that compiles to one of them is not run, and comes back `unsupported`.
  std::vector<std::string> known_programs;
};

/// Judges files for one task on one device.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  /// Whatever the file does, the result is an Evaluation; it is empty only after a stop request. A task that cannot
  /// be used is an InputError, a missing toolkit or GPU an EnvironmentError. Safe to call from many threads.
  [[nodiscard]] virtual std::optional<Evaluation> evaluate(const Job& job, std::stop_token stop) = 0;

  /// How many calls make progress at once; further ones wait their turn.
  [[nodiscard]] virtual int slots() const = 0;
};

}  // namespace warpsmith
