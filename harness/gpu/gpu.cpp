#include "harness/gpu/gpu.hpp"

#include "harness/gpu/ceilings.hpp"
#include "harness/gpu/module.hpp"
#include "harness/gpu/profiler.hpp"
#include "harness/gpu/sampler.hpp"

namespace warpsmith {
namespace gpu {
namespace {

class CudaGpu : public Gpu {
 public:
  CudaGpu(int index, const WaitListener& waited)
      : card_(index, waited), gate_(card_), spec_(with_ceilings(card_, gate_, flusher_)) {}

  [[nodiscard]] const DeviceSpec& spec() const override { return spec_; }
  void set_time_limit(Seconds limit) override { card_.set_time_limit(limit); }
  [[nodiscard]] bool is_lost() const override { return card_.is_lost(); }
  [[nodiscard]] std::vector<std::string> take_warnings() override { return card_.take_warnings(); }

  [[nodiscard]] Turn take_turn() override { return std::make_shared<Card::Turn>(card_); }

  [[nodiscard]] std::size_t free_bytes() override {
    const Card::Turn turn(card_);
    return card_.free_bytes();
  }

  [[nodiscard]] std::unique_ptr<Module> load(const DeviceCode& code) override {
    const Card::Turn turn(card_);
    return std::make_unique<CubinModule>(card_, code.cubin);
  }

  [[nodiscard]] Address allocate(std::size_t bytes, const std::string& name, std::size_t element_bytes) override {
    const Card::Turn turn(card_);
    return memory_.allocate(bytes, name, element_bytes);
  }

  void release(Address address) noexcept override { memory_.release(address); }

  void write(Address to, std::span<const std::byte> data) override {
    if (data.empty()) return;
    transfer([&] {
      card_.check(card_.driver().cuMemcpyHtoDAsync(to, data.data(), data.size(), card_.stream()), "uploading");
    });
  }

  void read(Address from, std::span<std::byte> data) override {
    if (data.empty()) return;
    transfer([&] {
      card_.check(card_.driver().cuMemcpyDtoHAsync(data.data(), from, data.size(), card_.stream()), "downloading");
    });
  }

  void fill(const Fill& fill) override {
    transfer([&] { enqueue(card_, fill, card_.stream()); });
  }

  void copy(const Copy& copy) override {
    transfer([&] { enqueue(card_, copy, card_.stream()); });
  }

  void repeat(const Rows& rows) override {
    transfer([&] { enqueue(card_, rows, card_.stream()); });
  }

  [[nodiscard]] TensorMapBytes encode(const TensorMap& map) override {
    const Card::Turn turn(card_);
    return encode_tensor_map(card_, map);
  }

  [[nodiscard]] std::uint64_t resident_clusters(const Launch& launch) override {
    const Card::Turn turn(card_);
    return ReadyLaunch(card_, launch).resident_clusters();
  }

  void launch(const Launch& launch) override {
    const Card::Turn turn(card_);
    const std::string suspect = "`" + launch.kernel->name + "`";
    card_.set_suspect(suspect);
    ReadyLaunch(card_, launch).enqueue(card_.stream());
    card_.finish_kernels(1);
    memory_.check_guards(suspect);
  }

  void run(const LibraryCall& call) override {
    const Card::Turn turn(card_);
    Replay replay(card_, call);
    replay.enqueue();
    replay.finish();
    memory_.check_guards(replay.suspect());
  }

  [[nodiscard]] std::vector<Measured> time(const TimingRequest& request) override {
    const Card::Turn turn(card_);
    return sampler_.time(request);
  }

  [[nodiscard]] std::optional<HardwareCounters> count(const CounterRequest& request) override {
    const Card::Turn turn(card_);
    return profiler_.count(request);
  }

 private:
  void transfer(const std::function<void()>& enqueue_it) {
    const Card::Turn turn(card_);
    enqueue_it();
    card_.finish_transfers();
  }

  Card card_;
  Gate gate_;
  GuardedMemory memory_{card_};
  CacheFlusher flusher_{card_};
  Sampler sampler_{card_, memory_, flusher_, gate_};
  Profiler profiler_{card_, memory_, flusher_};
  DeviceSpec spec_;
};

}  // namespace
}  // namespace gpu

GpuProbe probe_gpus() {
  try {
    return {.names = gpu::Driver().card_names(), .has_driver = true};
  } catch (const gpu::NoDriver& error) {
    return {.problem = error.what()};
  } catch (const std::exception& error) {
    return {.has_driver = true, .problem = error.what()};
  }
}

std::unique_ptr<Gpu> open_gpu(int index, const WaitListener& waited) {
  return std::make_unique<gpu::CudaGpu>(index, waited);
}

}  // namespace warpsmith
