#include "harness/gpu/gpu.hpp"

#include "harness/gpu/card_device.hpp"
#include "harness/gpu/ceilings.hpp"
#include "harness/gpu/profiler.hpp"
#include "harness/gpu/sampler.hpp"

namespace warpsmith {
namespace gpu {
namespace {

class CudaGpu : public CardDevice<Gpu> {
 public:
  CudaGpu(int index, const WaitListener& waited)
      : CardDevice(index, waited), gate_(card_), spec_(with_ceilings(card_, gate_, flusher_)) {}

  [[nodiscard]] const DeviceSpec& spec() const override { return spec_; }
  void set_time_limit(Seconds limit) override { card_.set_time_limit(limit); }
  [[nodiscard]] bool is_lost() const override { return card_.is_lost(); }
  [[nodiscard]] std::vector<std::string> take_warnings() override { return card_.take_warnings(); }

  [[nodiscard]] Turn take_turn() override { return std::make_shared<Card::Turn>(card_); }

  [[nodiscard]] std::size_t free_bytes() override {
    const Card::Turn turn(card_);
    return card_.free_bytes();
  }

  [[nodiscard]] Address allocate(std::size_t bytes, const std::string& name, std::size_t element_bytes) override {
    const Card::Turn turn(card_);
    return memory_.allocate(bytes, name, element_bytes);
  }

  void release(Address address) noexcept override { memory_.release(address); }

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
