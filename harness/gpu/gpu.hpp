#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "harness/base/error.hpp"
#include "harness/base/process.hpp"
#include "harness/launch/device.hpp"
#include "harness/measure/timing.hpp"

namespace warpsmith {

class OutOfGpuMemory : public EnvironmentError {
 public:
  using EnvironmentError::EnvironmentError;
};

struct GpuProbe {
  std::vector<std::string> names;  ///< Of the usable cards, by index.
  bool has_driver = false;         ///< A driver is installed, even if it cannot be used.
  std::string problem;             ///< Why there is no card, and the remedy.
};

/// Never throws. Starts the driver, so a process that will fork without exec must not call it.
[[nodiscard]] GpuProbe probe_gpus();

/// When timing stops. A round is one sample of each plan.
struct SamplingRule {
  Seconds warm_up{0.025};  ///< And two rounds at the least.
  int fewest_rounds = 10;  ///< However long they take.
  int usual_rounds = 20;   ///< From here on, stop once every plan is within `relative_error`.
  int most_rounds = 200;
  double relative_error = 0.002;  ///< The standard error of a plan's median, over that median.
  Seconds time_cap{1};            ///< By the wall clock, `prepare` and `witness` included.
};

/// Trusted host code in this process, such as a call of cuBLAS.
struct LibraryCall {
  std::string name;
  std::function<void()> enqueue;  ///< On the default stream of the current context.
};

using Timed = std::variant<const LaunchPlan*, const LibraryCall*>;

struct TimingRequest {
  std::vector<Timed> plans;  ///< Sampled in turn, so that drift touches all alike.
  bool cold_cache = true;

  /// Called before each replay of a plan, untimed, to give it new inputs. Plans share a round's number.
  std::function<void(std::size_t plan, int round)> prepare;

  /// Called after a few rounds, while what the last plan wrote is still there. The last call is for one of the rounds
  /// that the results hold, chosen by no seed.
  std::function<void(int round)> witness;

  SamplingRule rule;
};

enum class CounterTier {
  quick,  ///< Time, clock, DRAM, occupancy and instructions: one replay, or two on Turing.
  full,   ///< Caches, bank conflicts, stalls and the speed of light too: about a dozen replays.
};

struct CounterRequest {
  const LaunchPlan* plan = nullptr;
  CounterTier tier = CounterTier::quick;
  bool cold_cache = true;

  /// Called before each replay, to put back what the last one changed. Every replay must do the same work.
  std::function<void()> restore;
};

/// By the names in docs/gpu.md, over all of a plan's kernels.
using HardwareCounters = std::map<std::string, double>;

/// Memory is wiped when it is released, so that no later kernel finds what it held.
class Gpu : public Device {
 public:
  /// While one lives, no other warpsmith uses the card.
  using Turn = std::shared_ptr<const void>;
  [[nodiscard]] virtual Turn take_turn() = 0;

  [[nodiscard]] virtual std::size_t free_bytes() = 0;

  /// Has finished when it returns, and is checked as a launch is.
  virtual void run(const LibraryCall& call) = 0;

  /// A kernel that runs longer is a `timeout`, after which the GPU is lost to this process.
  virtual void set_time_limit(Seconds limit) = 0;

  /// One result for each plan, all from one timer.
  [[nodiscard]] virtual std::vector<Measured> time(const TimingRequest& request) = 0;

  /// Nothing where the card's counters cannot be read; a warning then says why and what to do, once.
  [[nodiscard]] virtual std::optional<HardwareCounters> count(const CounterRequest& request) = 0;

  /// After a kernel's fault or hang the driver refuses everything, and the process must be replaced.
  [[nodiscard]] virtual bool is_lost() const = 0;

  /// Things that the user should know, such as another process on the card. Each is returned once.
  [[nodiscard]] virtual std::vector<std::string> take_warnings() = 0;
};

/// Told now and then how much longer this process has waited for its turn on the card.
using WaitListener = std::function<void(Seconds)>;

/// The first time on a card, this measures its ceilings. Throws EnvironmentError with the remedy.
[[nodiscard]] std::unique_ptr<Gpu> open_gpu(int index, const WaitListener& waited = {});

}  // namespace warpsmith
