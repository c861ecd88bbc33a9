#include "harness/emulator/emulator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "harness/emulator/decode/loaded_module.hpp"
#include "harness/emulator/observers/checkers.hpp"
#include "harness/emulator/run/grid_runner.hpp"
#include "harness/emulator/run/launch_values.hpp"
#include "harness/emulator/run/schedule.hpp"

namespace warpsmith::emulator {
namespace {

constexpr std::uint64_t largest_block = 1024;
constexpr std::uint32_t most_dynamic_shared = 256 * 1024;

/// Callers check shapes against the device. This only keeps the emulator itself safe.
void check_shape(const std::string& name, const LaunchShape& shape) {
  const Dim3 block = shape.block;
  const bool fits = std::max({block.x, block.y, block.z}) <= largest_block && block.count() - 1 < largest_block &&
                    shape.grid.y <= 65535 && shape.grid.z <= 65535 && shape.grid.count() > 0 &&
                    shape.dynamic_shared_bytes <= most_dynamic_shared;
  if (!fits) throw Rejection(Verdict::launch_error, fmt::format("no GPU can launch kernel `{}` in this shape", name));
}

Bytes pack_parameters(const std::string& name, const Kernel& kernel, const std::vector<Bytes>& arguments) {
  if (!std::ranges::equal(arguments, kernel.parameters, {}, std::ranges::size, &Slot::bytes)) {
    throw Rejection(Verdict::launch_error, fmt::format("the arguments do not fit the parameters of kernel `{}`", name));
  }
  Bytes packed(kernel.parameter_bytes);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    std::ranges::copy(arguments[i], packed.begin() + kernel.parameters[i].offset);
  }
  return packed;
}

class PtxEmulator final : public Emulator {
 public:
  explicit PtxEmulator(DeviceSpec spec) : spec_(std::move(spec)) {
    checkers_.reserve(checker_table.size());
    for (const auto make : checker_table) checkers_.push_back(make(memory_, settings_));
  }

  [[nodiscard]] const DeviceSpec& spec() const override { return spec_; }
  [[nodiscard]] Settings& settings() override { return settings_; }
  [[nodiscard]] std::vector<LaunchCounters> take_counters() override { return std::exchange(counters_, {}); }
  [[nodiscard]] std::string take_printed() override { return std::exchange(printed_, {}); }

  [[nodiscard]] std::vector<std::string> checks() const override {
    std::vector<std::string> names{"bounds", "alignment", "barriers", "warp_masks", "deadlock", "instruction_limit"};
    each_checker(
        [&](const Checker& checker) { std::ranges::copy(checker.checks(settings_), std::back_inserter(names)); });
    return names;
  }

  [[nodiscard]] std::unique_ptr<Module> load(const DeviceCode& code) override {
    return std::make_unique<LoadedModule>(code.ptx, memory_, !settings_.portable && has_avx2(), settings_.for_shadow);
  }

  [[nodiscard]] Address allocate(std::size_t bytes, const std::string& name, std::size_t element_bytes) override {
    const Address address = memory_.allocate(bytes, name, element_bytes);
    each_checker([&](Checker& checker) { checker.allocate({address, bytes}); });
    return address;
  }

  void release(Address address) noexcept override {
    each_checker([&](Checker& checker) { checker.release(address); });
    memory_.release(address);
  }

  void write(Address to, std::span<const std::byte> data) override {
    std::ranges::copy(data, memory_.range(to, data.size()).data());
    each_checker([&](Checker& checker) { checker.write({to, data.size()}); });
  }

  void read(Address from, std::span<std::byte> data) override {
    std::ranges::copy(memory_.range(from, data.size()), data.data());
    each_checker([&](Checker& checker) { checker.read({from, data.size()}); });
  }

  void fill(const Fill& fill) override {
    if (set_bytes(fill)) each_checker([&](Checker& checker) { checker.write(fill.to); });
  }

  void spoil(const Fill& garbage) override {
    if (set_bytes(garbage)) each_checker([&](Checker& checker) { checker.spoil(garbage.to); });
  }

  void begin_call() override {
    each_checker([](Checker& checker) { checker.begin_call(); });
  }
  void begin_step(const Step& step) override {
    each_checker([&](Checker& checker) { checker.begin_step(step); });
  }
  void end_call() override {
    each_checker([](Checker& checker) { checker.end_call(); });
  }

  void copy(const Copy& copy) override {
    const auto [to, bytes] = copy.to;
    if (bytes == 0) return;
    std::memmove(memory_.range(to, bytes).data(), memory_.range(copy.from, bytes).data(), bytes);
    each_checker([&](Checker& checker) { checker.copy(copy); });
  }

  void launch(const Launch& launch) override {
    const KernelInfo& info = *launch.kernel;
    Kernel& kernel = dynamic_cast<LoadedModule&>(*launch.module).kernel(info.symbol);
    const std::string name = info.name.empty() ? source_name(info.symbol) : info.name;
    check_shape(name, launch.shape);
    Grid grid{kernel,
              memory_,
              name,
              launch.shape,
              pack_parameters(name, kernel, launch.arguments),
              static_cast<std::uint32_t>(std::max(spec_.sms, 1)),
              &printed_,
              settings_};
    grid.schedule = choose_schedule(kernel, settings_.schedule);
    prepare_launch(grid, spec_);
    each_checker([&](Checker& checker) {
      if (checker.begin_launch(grid)) grid.checkers.push_back(&checker);
    });
    counters_.push_back(run_grid(grid, spec_, settings_, runners_));
  }

 private:
  template <class Visit>
  void each_checker(Visit visit) const {
    for (const auto& checker : checkers_) visit(*checker);
    for (Checker* checker : settings_.extra_checkers) visit(*checker);
  }

  /// False if the range is empty.
  bool set_bytes(const Fill& fill) {
    memory_.fill(fill.to.address, fill.to.bytes, fill.value);
    return fill.to.bytes > 0;
  }

  DeviceSpec spec_;
  Settings settings_;
  Memory memory_;
  std::vector<std::unique_ptr<Checker>> checkers_;
  std::vector<std::unique_ptr<BlockRunner>> runners_;
  std::vector<LaunchCounters> counters_;
  std::string printed_;
};

}  // namespace

std::unique_ptr<Emulator> make_emulator(DeviceSpec spec) { return std::make_unique<PtxEmulator>(std::move(spec)); }

}  // namespace warpsmith::emulator
