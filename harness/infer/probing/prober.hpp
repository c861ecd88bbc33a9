#pragma once

#include "harness/emulator/emulator.hpp"
#include "harness/infer/probing/touch_watch.hpp"
#include "harness/launch/loaded_program.hpp"
#include "harness/task/task.hpp"

namespace warpsmith::infer {

/// One call to make.
struct Trial {
  Axes axes;
  std::vector<Filling> fillings;
  std::vector<double> scalars;
  std::vector<std::int64_t> host_elements;  ///< By tensor: how much host code is given of one on the host.
  bool is_sampled = false;                  ///< Only a few blocks of each launch run.
  bool is_strict = false;                   ///< Races and values never written are faults too.
  bool keeps_values = false;
  std::uint64_t schedule = 0;
};

struct TensorProbe : Touches {
  std::optional<std::int64_t> allocated;  ///< The elements that the file itself gives it.
  std::vector<double> values;             ///< Those written, if the trial keeps them.

  [[nodiscard]] std::int64_t extent() const { return allocated.value_or(end); }
};

/// What a trial showed.
struct Probe {
  std::optional<Finding> fault;
  std::vector<TensorProbe> tensors;
  std::vector<LaunchShape> launches;
  double cost = 0;       ///< Warp instructions, with all blocks run.
  double spent = 0;      ///< Those that did run.
  bool is_whole = true;  ///< No block was left out.
  bool works_in_tiles = false;

  [[nodiscard]] bool ends_in(Verdict verdict) const { return fault && fault->verdict == verdict; }
};

/// Calls a task's own file in the emulator, whatever extents the task gives its tensors.
class Prober {
 public:
  /// `allocated` has, for each tensor, nothing or C++ for its bytes that may stand before the call's last line.
  /// Throws a Rejection if the file does not build.
  Prober(Task task, const std::vector<std::string>& allocated, const DeviceSpec& spec);

  [[nodiscard]] Probe run(const Trial& trial);

  [[nodiscard]] const DeviceCode& code() const { return program_.code; }

 private:
  void call(const Trial& trial, const CallArguments& arguments, TouchWatch& watch, Probe& probe);

  Task task_;
  std::vector<bool> is_allocated_;
  Program program_;
  std::unique_ptr<emulator::Emulator> emulator_;
  std::unique_ptr<LoadedProgram> loaded_;
};

}  // namespace warpsmith::infer
