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

}  // namespace

void check_largest_launches(const Task& task, const Program& program, const DeviceSpec& device) {
  IdleDevice idle(device);
  // Half of the memory is left for the launcher's own.
  for (const Axes& axes : largest_shapes(task, device.memory_gib * (1 << 29))) {
    try {
      const Workspace workspace(task, axes, idle);
      LoadedProgram(program, idle).call(workspace.arguments(blank_inputs(task, axes)));
    } catch (Rejection& rejection) {
      // It needs results or much memory to go on, or merely has much to do.
      if (rejection.finding.verdict == Verdict::unsupported || rejection.finding.verdict == Verdict::timeout) continue;
      rejection.finding.axes = axes;
      throw;
    }
  }
}

}  // namespace warpsmith
