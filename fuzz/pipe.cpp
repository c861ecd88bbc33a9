// Whatever a launcher sends, the harness asks its device only for what is valid, or ends with a Rejection.

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>

#include "harness/emulator/memory.hpp"
#include "harness/emulator/observers/checkers.hpp"
#include "harness/launch/loaded_program.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t tensor_bytes = 256;

void expect(bool holds) {
  if (!holds) std::abort();
}

/// Runs no kernels, and aborts where a real device would be harmed.
class StrictDevice final : public Device {
 public:
  [[nodiscard]] const DeviceSpec& spec() const override { return spec_; }
  [[nodiscard]] std::unique_ptr<Module> load(const DeviceCode& /*code*/) override {
    return std::make_unique<OneVariable>(Extent{allocate(64, "table", 4), 64});
  }
  [[nodiscard]] Address allocate(std::size_t bytes, const std::string& name, std::size_t element_bytes) override {
    expect(static_cast<double>(bytes) <= spec_.memory_gib * (1 << 30));
    const Address address = memory_.allocate(bytes, name, element_bytes);
    races_->allocate({address, bytes});
    return address;
  }
  void release(Address address) noexcept override {
    touch({address, 1});
    memory_.release(address);
  }
  void write(Address to, std::span<const std::byte> data) override { touch({to, data.size()}); }
  void read(Address from, std::span<std::byte> data) override { touch({from, data.size()}); }
  void fill(const Fill& fill) override { touch(fill.to); }
  void copy(const Copy& copy) override {
    touch(copy.to);
    touch({copy.from, copy.to.bytes});
  }
  void launch(const Launch& launch) override {
    const auto& [grid, block, shared, cluster, is_cooperative] = launch.shape;
    expect(block.count() - 1 < 1024 && cluster.count() - 1 < 16 && grid.count() > 0 && grid.x % cluster.x == 0);
    expect(shared <= 227 << 10 && (!is_cooperative || grid.count() <= 64));
    expect(std::ranges::equal(launch.arguments, launch.kernel->parameter_sizes, {}, std::ranges::size));
  }
  [[nodiscard]] TensorMapBytes encode(const TensorMap& map) override {
    const TensorMapBytes bytes = Device::encode(map);
    expect(read_tensor_map(bytes).has_value());
    return bytes;
  }
  void begin_call() override { races_->begin_call(); }
  void begin_step(const Step& step) override { races_->begin_step(step); }
  void end_call() override { races_->end_call(); }

 private:
  struct OneVariable : Module {
    explicit OneVariable(Extent held) : extent(held) {}
    [[nodiscard]] std::optional<Extent> variable(const std::string& symbol) override {
      return symbol == "table" ? std::optional(extent) : std::nullopt;
    }
    Extent extent;
  };

  /// A range out of bounds throws, which ends the process from here.
  void touch(const Extent& range) const noexcept { static_cast<void>(memory_.range(range.address, range.bytes)); }

  DeviceSpec spec_{.name = "small",
                   .compute_capability = 90,
                   .sms = 2,
                   .memory_gib = 0x1p-12,
                   .shared_per_sm_kib = 228,
                   .shared_per_block_kib = 227,
                   .max_warps_per_sm = 64,
                   .max_blocks_per_sm = 32};
  emulator::Memory memory_;
  emulator::Settings settings_{.check_races = true};
  std::unique_ptr<emulator::Checker> races_ = emulator::make_stream_race_checker(memory_, settings_);
};

/// Random bytes seldom name a real buffer, so the input is a script: each word of a message is spelled by a byte, and
/// can be an address that the harness has given. An unknown request's byte sends the next bytes as they are.
class ScriptedLauncher final : public LauncherLink {
 public:
  ScriptedLauncher(std::span<const std::uint8_t> script, std::vector<std::uint64_t> addresses)
      : script_(script), addresses_(std::move(addresses)) {}

 private:
  std::uint8_t take() {
    if (script_.empty()) throw Rejection(Verdict::launch_error, "the launcher exited");
    return std::exchange(script_, script_.subspan(1)).front();
  }

  std::uint64_t take_word() {
    const std::uint8_t form = take();
    if (form < 128) return form;
    if (form < 192) return addresses_[addresses_.size() - 1 - form % 8 % addresses_.size()] + (form / 8 % 8) * 16;
    const std::uint64_t power = std::uint64_t{1} << (form % 64);
    return power + take() % 3 - 1 + (form == 255 ? power : 0);
  }

  template <class Value>
  void send(const Value& value) {
    for (const std::byte byte : std::as_bytes(std::span(&value, 1))) pending_.push_back(byte);
  }

  void compose() {
    const std::uint8_t request = take();
    if (request > static_cast<std::uint8_t>(protocol::Request::unsupported)) {
      for (unsigned count = request; count > 0; --count) send(take());
      return;
    }
    protocol::Message message{.request = static_cast<protocol::Request>(request), .stream = take()};
    const std::uint8_t counts = take();
    std::generate_n(message.words.begin(), counts % 13, [&] { return take_word(); });
    const unsigned payload_quarters = counts / 13 * 2;
    message.payload_bytes = 4 * payload_quarters;
    send(message);
    for (unsigned i = 0; i < payload_quarters; ++i) send(static_cast<std::uint32_t>(take_word()));
  }

  void read(std::span<std::byte> data) override {
    while (pending_.size() < data.size()) compose();
    std::copy_n(pending_.begin(), data.size(), data.begin());
    pending_.erase(pending_.begin(), pending_.begin() + std::ssize(data));
  }

  void write(std::span<const std::byte> data) override {
    protocol::Message reply;
    if (data.size() == sizeof reply) std::memcpy(static_cast<void*>(&reply), data.data(), sizeof reply);
    if (reply.words[0] > UINT32_MAX) addresses_.push_back(reply.words[0]);
  }

  std::span<const std::uint8_t> script_;
  std::vector<std::uint64_t> addresses_;
  std::deque<std::byte> pending_;
};

const Program program{.code = {.kernels = {{.symbol = "plain", .parameter_sizes = {8}, .registers = 32},
                                           {.symbol = "paired", .registers = 128, .cluster = {2, 1, 1}}}},
                      .handles = {{1, 1, "plain"}, {2, 1, "paired"}, {3, 1, "table"}}};

}  // namespace

/// The steps of the calls that returned.
std::size_t serve_script(std::span<const std::uint8_t> script) {
  StrictDevice device;
  const Buffer x(device, tensor_bytes, "x", 4);
  const Buffer y(device, tensor_bytes, "y", 4);
  LoadedProgram loaded(program, device,
                       std::make_unique<ScriptedLauncher>(script, std::vector{x.extent().address, y.extent().address}));
  std::size_t steps = 0;
  try {
    for (bool for_replay = false;; for_replay = !for_replay) {
      steps += loaded.call({{}, {x.extent(), y.extent()}, for_replay}).steps.size();
    }
  } catch (const Rejection&) {
    return steps;
  }
}

}  // namespace warpsmith

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static_cast<void>(warpsmith::serve_script({data, size}));
  return 0;
}
