#include "harness/emulator/emulator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "harness/emulator/decode/loaded_module.hpp"
#include "harness/emulator/run/grid_runner.hpp"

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

void fill_launch_values(const Grid& grid, const DeviceSpec& spec) {
  const auto& [blocks, threads, dynamic_bytes] = grid.shape;
  const ShapeValues shape{threads.x,     threads.y,
                          threads.z,     blocks.x,
                          blocks.y,      blocks.z,
                          dynamic_bytes, dynamic_bytes + grid.kernel.static_shared_bytes,
                          grid.sms,      static_cast<std::uint32_t>(spec.max_warps_per_sm)};
  for (const LaunchValue& value : grid.kernel.launch_values) {
    const std::byte* from = value.is_parameter ? grid.parameters.data() : std::as_bytes(std::span(shape)).data();
    std::uint64_t bits = 0;
    std::memcpy(&bits, from + value.slot.offset, value.slot.bytes);
    const std::uint64_t sign = value.is_signed ? std::uint64_t{1} << (8 * value.slot.bytes - 1) : 0;
    grid.kernel.broadcast(value.row, (bits ^ sign) - sign);
  }
}

class PtxEmulator final : public Emulator {
 public:
  explicit PtxEmulator(DeviceSpec spec) : spec_(std::move(spec)) {}

  [[nodiscard]] const DeviceSpec& spec() const override { return spec_; }
  [[nodiscard]] Settings& settings() override { return settings_; }
  [[nodiscard]] std::vector<LaunchCounters> take_counters() override { return std::exchange(counters_, {}); }
  [[nodiscard]] std::string take_printed() override { return std::exchange(printed_, {}); }

  [[nodiscard]] std::vector<std::string> checks() const override {
    std::vector<std::string> names{"bounds", "alignment", "barriers", "warp_masks", "deadlock", "instruction_limit"};
    if (settings_.check_races) names.insert(names.end(), {"shared_races", "global_races"});
    return names;
  }

  [[nodiscard]] std::unique_ptr<Module> load(const DeviceCode& code) override {
    return std::make_unique<LoadedModule>(code.ptx, memory_, !settings_.portable && has_avx2());
  }

  [[nodiscard]] Address allocate(std::size_t bytes, const std::string& name, std::size_t element_bytes) override {
    return memory_.allocate(bytes, name, element_bytes);
  }

  void release(Address address) noexcept override { memory_.release(address); }

  void write(Address to, std::span<const std::byte> data) override {
    std::ranges::copy(data, memory_.range(to, data.size()).data());
  }

  void read(Address from, std::span<std::byte> data) override {
    std::ranges::copy(memory_.range(from, data.size()), data.data());
  }

  void fill(const Fill& fill) override {
    if (fill.to.bytes == 0) return;
    std::memset(memory_.range(fill.to.address, fill.to.bytes).data(), static_cast<int>(fill.value), fill.to.bytes);
  }

  void copy(const Copy& copy) override {
    const auto [to, bytes] = copy.to;
    if (bytes > 0) std::memmove(memory_.range(to, bytes).data(), memory_.range(copy.from, bytes).data(), bytes);
  }

  void launch(const Launch& launch) override {
    const KernelInfo& info = *launch.kernel;
    Kernel& kernel = dynamic_cast<LoadedModule&>(*launch.module).kernel(info.symbol);
    const std::string name = info.name.empty() ? source_name(info.symbol) : info.name;
    check_shape(name, launch.shape);
    const Grid grid{kernel,
                    memory_,
                    name,
                    launch.shape,
                    pack_parameters(name, kernel, launch.arguments),
                    static_cast<std::uint32_t>(std::max(spec_.sms, 1)),
                    &printed_};
    fill_launch_values(grid, spec_);
    counters_.push_back(run_grid(grid, spec_, settings_, runners_));
  }

 private:
  DeviceSpec spec_;
  Settings settings_;
  Memory memory_;
  std::vector<std::unique_ptr<BlockRunner>> runners_;
  std::vector<LaunchCounters> counters_;
  std::string printed_;
};

}  // namespace

std::unique_ptr<Emulator> make_emulator(DeviceSpec spec) { return std::make_unique<PtxEmulator>(std::move(spec)); }

}  // namespace warpsmith::emulator
