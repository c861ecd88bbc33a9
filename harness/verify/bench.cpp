#include "harness/verify/bench.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "harness/base/error.hpp"
#include "harness/python/reference.hpp"
#include "harness/verify/oracle/reference_program.hpp"
#include "harness/verify/oracle/shadow_source.hpp"

namespace warpsmith {
namespace {

std::string size_text(double bytes) {
  return bytes < 0x1p30 ? fmt::format("{:.1f} MiB", bytes / 0x1p20) : fmt::format("{:.2f} GiB", bytes / 0x1p30);
}

std::string need_text(const Axes& axes, double bytes) {
  return fmt::format("checking {} needs {} of memory, the true results included",
                     axes.empty() ? "the workload" : describe(axes), size_text(bytes));
}

}  // namespace

SettingsScope::SettingsScope(emulator::Emulator& emulator, emulator::Settings settings) : emulator_(emulator) {
  emulator.settings() = std::move(settings);
  static_cast<void>(emulator.take_counters());
  static_cast<void>(emulator.take_printed());
}

Bench::Bench(Task judged, DeviceChoice chosen, const WaitListener& waited, const std::string& stand_in)
    : task(std::move(judged)),
      choice(std::move(chosen)),
      gpu(choice.gpu ? open_gpu(*choice.gpu, waited) : nullptr),
      emulator(emulator::make_emulator(gpu ? gpu->spec() : load_device_spec(choice.emulated))),
      compiler(task, device().spec().architecture()),
      baseline_file{task.baseline.path, task.baseline.text.empty() ? stand_in : task.baseline.text},
      baseline(task, baseline_file, Precision::declared, compiler, device()),
      faithful_baseline(task, baseline_file, Precision::declared, compiler, device(), Way::faithful),
      reference(task.reference && !task.has_python_reference()
                    ? std::make_unique<TrustedProgram>(task, *task.reference, Precision::fp64, compiler, device())
                    : nullptr),
      budget(task, baseline, reference.get()),
      truth(make_truth()),
      host_oracle(make_oracle(make_host_processor(), nullptr)) {
  if (choice.max_memory_bytes) {
    for (const Workload& workload : task.workloads) require_allowed(shape_of(workload));
  }
  if (!gpu) return;
  for (const Workload& workload : task.workloads) static_cast<void>(reserve_gpu(workload.axes));
  gpu_oracle.emplace(make_oracle(make_device_processor(*gpu), &host_oracle));
}

std::unique_ptr<TruthSource> Bench::make_truth() {
  if (reference) return make_reference_source(task, *reference);
  if (task.reference) return std::make_unique<PythonReference>(task, device(), choice.gpu);
  return make_shadow_source(task, baseline, compiler, budget, device().spec(), trusting_acceptor());
}

Oracle Bench::make_oracle(std::unique_ptr<Processor> processor, Oracle* host) {
  return {
      task, baseline, truth.get(), budget, std::move(processor), [this](const Axes& axes) { prepare(device(), axes); },
      host};
}

Axes Bench::shape_of(const Workload& workload, bool is_timed) {
  if (gpu || budget.affords(workload.axes, CaseSize::workload)) return workload.axes;
  return budget.fit_workload(workload.axes, is_timed ? CaseSize::workload : CaseSize::large);
}

std::function<bool(const Finding&)> Bench::trusting_acceptor() const {
  return [this](const Finding& finding) { return allowance.allows(finding.verdict); };
}

const Program* Bench::built(TrustedProgram& own) {
  try {
    return &own.program();
  } catch (const Rejection&) {
    return nullptr;
  }
}

Case Bench::with_new_values(Case test) {
  test.redraw = ++redraws_;
  return test;
}

double Bench::bytes_needed(const Axes& axes) const {
  double bytes = task.footprint(axes) + host_oracle.bytes_needed(axes);
  // The copy of a timed run's outputs, or on the emulator the host's copy.
  for (const Tensor& tensor : task.tensors) {
    if (tensor.is_output())
      bytes += static_cast<double>(tensor.elements(axes)) * static_cast<double>(info(tensor.dtype).bytes);
  }
  return bytes + (gpu ? 2 * gpu->spec().l2_mib * 0x1p20 : 0);  // To flush the cache with.
}

bool Bench::is_allowed(const Axes& axes) const {
  return bytes_needed(axes) <= static_cast<double>(choice.max_memory_bytes.value_or(UINT64_MAX));
}

void Bench::require_allowed(const Axes& axes) const {
  if (is_allowed(axes)) return;
  const auto allowed = static_cast<double>(choice.max_memory_bytes.value_or(0));
  throw EnvironmentError(fmt::format("{}, and --max-memory allows {}\nhelp: raise it, or use smaller sizes with --set",
                                     need_text(axes, bytes_needed(axes)), size_text(allowed)));
}

void Bench::require_emulable() const {
  if (gpu) return;
  const Axes smallest = shape_near(task, 0);
  budget.require_emulable_tensors(smallest);
  const double installed = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  if (bytes_needed(smallest) <= installed) return;
  throw Rejection(Verdict::unsupported,
                  fmt::format("{}, and this machine has {}\nhelp: let an axis go lower, or use a GPU",
                              need_text(smallest, bytes_needed(smallest)), size_text(installed)));
}

Gpu::Turn Bench::reserve_gpu(const Axes& axes) const {
  require_allowed(axes);
  Gpu::Turn turn = gpu->take_turn();
  const double needed = bytes_needed(axes);
  const auto free = static_cast<double>(gpu->free_bytes());
  if (needed <= free) return turn;
  throw EnvironmentError(
      fmt::format("{}, and the {} has {} free\nhelp: use smaller sizes with --set, lower --jobs, or end other programs "
                  "on the card (`nvidia-smi` lists them)",
                  need_text(axes, needed), gpu->spec().name, size_text(free)));
}

void Bench::prepare(const Device& target, const Axes& axes) {
  if (&target == gpu.get()) {
    // Generous, since other workers share the card and a plain fp64 reference is slow.
    gpu->set_time_limit(Seconds(choice.max_kernel_seconds.value_or(task.footprint(axes) < 16e6 ? 15 : 120)));
    return;
  }
  emulator->settings() = {.threads = threads, .instruction_budget = budget.instruction_limit(axes)};
  emulator->settings().accepts = trusting_acceptor();
  static_cast<void>(emulator->take_counters());
}

}  // namespace warpsmith
