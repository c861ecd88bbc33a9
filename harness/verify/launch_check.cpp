#include "harness/verify/launch_check.hpp"

#include "harness/base/finding.hpp"
#include "harness/verify/shapes.hpp"
#include "harness/verify/workspace.hpp"

namespace warpsmith {
namespace {

/// Hands out addresses, and does nothing.
class IdleDevice : public Device {
 public:
  explicit IdleDevice(const DeviceSpec& spec) : spec_(spec) {}

  [[nodiscard]] const DeviceSpec& spec() const override { return spec_; }
  std::unique_ptr<Module> load(const DeviceCode& /*code*/) override { return std::make_unique<IdleModule>(); }
  Address allocate(std::size_t bytes, const std::string& /*name*/, std::size_t /*element_bytes*/) override {
    return std::exchange(next_, next_ + bytes / 256 * 256 + 512);
  }
  void release(Address /*address*/) noexcept override {}
  void write(Address /*to*/, std::span<const std::byte> /*data*/) override {}
  void read(Address /*from*/, std::span<std::byte> /*data*/) override {
    throw Rejection(Verdict::unsupported, "there are no results to read");
  }
  void fill(const Fill& /*fill*/) override {}
  void copy(const Copy& /*copy*/) override {}
  void launch(const Launch& /*launch*/) override {}

 private:
  static constexpr Address variables = Address{1} << 48;

  struct IdleModule : Module {
    std::optional<Extent> variable(const std::string& /*symbol*/) override { return Extent{variables, variables}; }
  };

  const DeviceSpec& spec_;
  Address next_ = 2 * variables;
};

class DryRuns {
 public:
  DryRuns(const Task& task, const Program& program, const DeviceSpec& device)
      : task_(task), program_(program), idle_(device) {}

  /// Nothing if the launcher needs results or much memory to go on, or merely has much to do.
  std::set<std::string> kernels_at(const Axes& axes) {
    try {
      const Workspace workspace(task_, axes, idle_);
      return kernels_of(LoadedProgram(program_, idle_).call(workspace.arguments(blank_inputs(task_, axes))));
    } catch (Rejection& rejection) {
      if (rejection.finding.verdict == Verdict::unsupported || rejection.finding.verdict == Verdict::timeout) return {};
      rejection.finding.axes = axes;
      throw;
    }
  }

  /// Halves the axes in turn for as long as the kernel is still launched, down to a few tiles.
  Axes shrunk(Axes axes, const std::string& kernel) {
    constexpr std::int64_t few_tiles = 64;
    for (bool shrinking = true; std::exchange(shrinking, false);) {
      for (std::size_t i = 0; i < axes.size(); ++i) {
        Axes smaller = axes;
        smaller[i].value = halved(task_.axes[i], axes[i].value);
        if (axes[i].value <= few_tiles || smaller == axes || !kernels_at(smaller).contains(kernel)) continue;
        axes = smaller;
        shrinking = true;
      }
    }
    return axes;
  }

 private:
  const Task& task_;
  const Program& program_;
  IdleDevice idle_;
};

}  // namespace

std::map<std::string, Axes> check_largest_launches(const Task& task, const Program& program, const DeviceSpec& device,
                                                   const std::set<std::string>& already_run) {
  DryRuns dry(task, program, device);
  std::map<std::string, Axes> unreached;
  // Half of the memory is left for the launcher's own.
  for (const Axes& axes : largest_shapes(task, device.memory_gib * (1 << 29))) {
    for (const std::string& kernel : dry.kernels_at(axes)) {
      if (!already_run.contains(kernel) && !unreached.contains(kernel)) unreached[kernel] = dry.shrunk(axes, kernel);
    }
  }
  return unreached;
}

std::set<std::string> kernels_of(const LaunchPlan& plan) {
  std::set<std::string> names;
  for (const Step& step : plan.steps) {
    if (const auto* launch = std::get_if<Launch>(&step.operation)) names.insert(launch->kernel->name);
  }
  return names;
}

}  // namespace warpsmith
