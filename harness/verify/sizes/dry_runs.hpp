#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "harness/compile/call_glue.hpp"
#include "harness/launch/loaded_program.hpp"
#include "harness/verify/cases/case.hpp"

namespace warpsmith {

namespace emulator::ptx {
struct Unit;
}  // namespace emulator::ptx

/// What a launcher decided on, as far as that is a choice and does not just follow the sizes.
struct Route {
  enum class Ending { done, reads_back, refused, unknown };

  Ending ending = Ending::done;
  std::set<std::string> kernels;
  int launches = 0;
  std::string blocks;  ///< Each kernel's block and cluster.

  auto operator<=>(const Route&) const = default;
};

[[nodiscard]] Route route_of(const LaunchPlan& plan);

/// The steps, with their sizes and arguments. Without `addresses`, what may be one is left out.
[[nodiscard]] std::string outline_of(const LaunchPlan& plan, bool addresses);

struct DryCall {
  Route route;
  std::optional<Finding> refusal;
  std::string outline;
  std::vector<std::int64_t> figures;  ///< The sizes of all steps, and the kernels' arguments by words.
  std::uint64_t largest_grid = 0;
  double bytes_moved = 0;       ///< By fills and copies.
  bool ends_in_kernel = false;  ///< Nothing writes memory after the last launch.
  bool keeps_memory = false;    ///< The launcher holds allocations of its own when it returns.
};

/// Calls a launcher with no kernel running, which costs the same few microseconds at any shape.
class DryRuns {
 public:
  DryRuns(const Task& task, const Program& program, const DeviceSpec& device,
          Precision precision = Precision::declared);
  DryRuns(const DryRuns&) = delete;
  DryRuns& operator=(const DryRuns&) = delete;
  ~DryRuns();

  /// The launcher stays loaded, unless the call does not end as `done`. One shape always gets the same addresses.
  [[nodiscard]] DryCall call(const Case& test);
  [[nodiscard]] DryCall call(const Axes& axes) { return call(Case{axes}); }

  /// From now on, figures include each kernel's `launch_values`. `unit` must outlive this.
  void follow_kernels(const emulator::ptx::Unit& unit) { unit_ = &unit; }

  /// False once the calls have had their share of a verdict's time.
  [[nodiscard]] bool can_go_on() const;

  /// Adds to that share.
  void allow_launches(int more) { most_launches_ += more; }

 private:
  class IdleDevice;

  const Task& task_;
  const Program& program_;
  Precision precision_;
  std::unique_ptr<IdleDevice> idle_;
  std::optional<LoadedProgram> loaded_;
  const emulator::ptx::Unit* unit_ = nullptr;
  int restarts_ = 0;
  int most_launches_ = 30'000;
};

/// Throws FailedCalls if a freshly loaded launcher's CUDA calls would be refused.
void check_launches(const Task& task, const Program& program, const DeviceSpec& device, const Case& test);

}  // namespace warpsmith
