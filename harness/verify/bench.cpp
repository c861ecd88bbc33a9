#include "harness/verify/bench.hpp"

namespace warpsmith {

Bench::Bench(Task judged, DeviceChoice chosen, const WaitListener& waited)
    : task(std::move(judged)),
      choice(std::move(chosen)),
      gpu(choice.gpu ? open_gpu(*choice.gpu, waited) : nullptr),
      emulator(emulator::make_emulator(gpu ? gpu->spec() : load_device_spec(choice.emulated))),
      compiler(task, device().spec().architecture()),
      baseline(task, task.baseline, Precision::declared, compiler, device()),
      faithful_baseline(task, task.baseline, Precision::declared, compiler, device(), Way::faithful),
      reference(task.reference
                    ? std::make_unique<TrustedProgram>(task, *task.reference, Precision::fp64, compiler, device())
                    : nullptr),
      budget(task, baseline, reference.get()),
      oracle(task, baseline, reference.get(), budget, [this](const Axes& axes) { prepare(device(), axes); }) {}

void Bench::prepare(const Device& target, const Axes& axes) {
  if (&target == gpu.get()) {
    // Generous, since other workers share the card and a plain fp64 reference is slow.
    gpu->set_time_limit(Seconds(choice.max_kernel_seconds.value_or(task.footprint(axes) < 16e6 ? 15 : 120)));
    return;
  }
  emulator->settings() = {.threads = threads, .instruction_budget = budget.instruction_limit(axes)};
  static_cast<void>(emulator->take_counters());
}

}  // namespace warpsmith
