#include "harness/verify/examination.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/verify/cases/placement.hpp"
#include "harness/verify/checks/call_overlap.hpp"
#include "harness/verify/checks/early_start.hpp"
#include "harness/verify/checks/gap_watch.hpp"
#include "harness/verify/checks/read_counts.hpp"
#include "harness/verify/shrink.hpp"
#include "harness/verify/sizes/dry_runs.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t most_printed_bytes = 2000;

[[noreturn]] void reject(const Finding& finding) {
  Rejection rejection(finding.verdict, {});
  rejection.finding = finding;
  throw Rejection(rejection);
}

/// Gives a Workspace the memory of an earlier one, as an application does that keeps its buffers.
class Lender : public Device {
 public:
  Lender(Device& device, std::vector<Extent> buffers) : device_(device), buffers_(std::move(buffers)) {}

  [[nodiscard]] bool has_room(const Task& task, const Case& test) const {
    return Workspace::fits_in(task, test, buffers_);
  }

  Address allocate(std::size_t /*bytes*/, const std::string& /*name*/, std::size_t /*element_bytes*/) override {
    return buffers_.at(lent_++).address;
  }
  void release(Address /*address*/) noexcept override {}

  [[nodiscard]] const DeviceSpec& spec() const override { return device_.spec(); }
  std::unique_ptr<Module> load(const DeviceCode& code) override { return device_.load(code); }
  void write(Address to, std::span<const std::byte> data) override { device_.write(to, data); }
  void read(Address from, std::span<std::byte> data) override { device_.read(from, data); }
  void fill(const Fill& fill) override { device_.fill(fill); }
  void spoil(const Fill& garbage) override { device_.spoil(garbage); }
  void copy(const Copy& copy) override { device_.copy(copy); }
  void launch(const Launch& launch) override { device_.launch(launch); }

 private:
  Device& device_;
  std::vector<Extent> buffers_;
  std::size_t lent_ = 0;
};

}  // namespace

Examination::Examination(Subject subject, Device& device)
    : subject_(std::move(subject)),
      bench_(subject_.bench),
      evaluation_(subject_.evaluation),
      device_(device),
      loaded_(std::in_place, subject_.program, device),
      grader_(bench_.task, subject_.program, bench_.baseline, evaluation_),
      stream_rules_(bench_.task.code()),
      overlap_(std::make_unique<CallOverlap>()) {}

Examination::~Examination() = default;

bool Examination::has_run(const Axes& axes) const {
  return std::ranges::any_of(calls_, [&](const Call& call) { return call.test.axes == axes && !call.is_idle; });
}

bool Examination::is_too_padded(const Axes& axes) {
  constexpr std::uint64_t most_instructions = 400'000'000;
  return leeway_ && bench_.task.footprint(axes) <= Budget::most_bytes &&
         leeway_->instruction_limit(axes) > std::max(bench_.budget.instruction_limit(axes), most_instructions);
}

CaseOutcome Examination::run_case(const Case& test, ReadCounts* reads) {
  calls_.push_back({test});
  return run(test, {.is_large = !bench_.budget.is_small(test.axes), .reads = reads});
}

CaseOutcome Examination::run_workload(const Case& test, bool count) {
  calls_.push_back({test});
  return run(test, {.is_large = true, .count = count});
}

void Examination::run(const Call& call) {
  calls_.push_back(call);
  Manner manner{!bench_.budget.is_small(call.test.axes), false, call.reuses_tensors, call.is_idle, call.exchanged};
  for (int time = 0; time < call.times; ++time) {
    calls_.back().times = time + 1;
    Case test = call.test;
    test.redraw += time % 2;
    run(test, manner);
    manner.reuses_tensors = true;
  }
}

CaseOutcome Examination::run(const Case& test, Manner manner) {
  try {
    if (std::optional<CaseOutcome> outcome = attempt_with_leeway(test, manner)) {
      if (evaluation_.printed.empty()) evaluation_.printed = printed_;
      return std::move(*outcome);
    }
  } catch (const Rejection& rejection) {
    evaluation_.printed = printed_;
    Finding finding = rejection.finding;
    finding.message += placement_note(bench_.task, test);
    throw FailedCalls(finding, {Depth::whole, !is_emulated(), calls_});
  }
  add_once(evaluation_.warnings,
           fmt::format("The baseline gives out on {} inputs, so milder ones took their place.", name_of(test.values)));
  return run({test.axes, Values::normal, test.seed}, manner);
}

std::vector<Extent> Examination::lent_buffers(const Case& test, Manner manner) {
  spare_.reset();
  if (!tensors_) return {};
  std::vector<Extent> buffers = tensors_->buffers();
  if (!manner.exchanged) return buffers;
  const auto [one, other] = *manner.exchanged;
  std::swap(buffers[one], buffers[other]);
  if (one == other) buffers[one] = spare_.emplace(Workspace::placed_for(bench_.task, test, device_)).buffers()[one];
  return buffers;
}

// Few files need leeway, so the samples that it takes are left until one has run out without it.
std::optional<CaseOutcome> Examination::attempt_with_leeway(const Case& test, Manner manner) {
  has_run_out_ = false;
  try {
    return attempt(test, manner);
  } catch (const Rejection&) {
    if (!has_run_out_ || leeway_) throw;
    if (leeway_.emplace(subject_).instruction_limit(test.axes) == bench_.budget.instruction_limit(test.axes)) throw;
  }
  loaded_.emplace(subject_.program, device_);
  preparation_ = {};
  overlap_ = std::make_unique<CallOverlap>();
  --evaluation_.cases;
  return attempt(test, manner);
}

std::optional<CaseOutcome> Examination::attempt(const Case& test, Manner manner) {
  const bool stays_on_gpu = manner.is_large && !is_emulated();
  Oracle& oracle = stays_on_gpu ? *bench_.gpu_oracle : bench_.host_oracle;
  Lender lender(device_, lent_buffers(test, manner));
  const bool borrows = manner.reuses_tensors && !stays_on_gpu && lender.has_room(bench_.task, test);
  manner.reuses_tensors = borrows;
  if (!borrows) tensors_.reset();
  const Gpu::Turn turn = stays_on_gpu ? bench_.reserve_gpu(test.axes) : nullptr;
  bench_.prepare(device_, test.axes);
  Workspace workspace = Workspace::placed_for(bench_.task, test, borrows ? lender : device_);
  if (!borrows && !stays_on_gpu) tensors_.emplace(workspace);

  CaseOutcome outcome = call_checked(test, manner, workspace, oracle.processor());
  if (manner.is_idle) return outcome;
  kernels_run_.merge(route_of(outcome.plan).kernels);
  if (outcome.prepare_plan) kernels_run_.merge(route_of(*outcome.prepare_plan).kernels);
  check_conduct(outcome, oracle);
  add_once(evaluation_.checks, "inputs_unchanged");
  workspace.require_unchanged(oracle.processor(), test, subject_.acceptor(test.axes));
  add_once(evaluation_.checks, "outputs");
  if (!grader_.check(oracle, test, workspace.outputs(oracle.processor()))) return std::nullopt;
  // Only the task's author can know that the caller's last kernel never writes an input, or that it waits for each
  // call.
  check_unless_in_baseline(early_read_, may_read_early_);
  check_unless_in_baseline(overlap_->race(), may_overlap_);
  return outcome;
}

emulator::Settings Examination::settings_for(const Case& test, Manner manner, const CallArguments& arguments) {
  emulator::Settings settings = bench_.emulator->settings();
  if (manner.is_idle) {
    settings.choose_blocks = [](const LaunchShape& /*shape*/) { return std::vector<std::uint64_t>(); };
    return settings;
  }
  if (leeway_) settings.instruction_budget = leeway_->instruction_limit(test.axes);
  settings.count = manner.count;
  settings.schedule = manner.count ? 0 : test.seed + test.redraw + 1;
  settings.check_races = true;
  settings.check_unwritten = true;
  for (std::size_t i = 0; i < arguments.tensors.size(); ++i) {
    if (bench_.task.tensors[i].is_output()) settings.outputs.push_back(arguments.tensors[i].address);
  }
  settings.accepts = subject_.acceptor(test.axes);
  if (subject_.coverage != nullptr) settings.extra_checkers.push_back(subject_.coverage);
  return settings;
}

CaseOutcome Examination::call_checked(const Case& test, Manner manner, Workspace& workspace, Processor& processor) {
  const CallArguments arguments = workspace.arguments(draw_scalars(bench_.task, test), CallStage::call);
  emulator::Emulator& emulator = *bench_.emulator;
  EarlyStart start(bench_.task, arguments.tensors);
  GapWatch gaps(workspace, test.axes);
  const SettingsScope scope(emulator, is_emulated() ? settings_for(test, manner, arguments) : emulator::Settings());
  overlap_->next_call(arguments.tensors);
  if (manner.is_idle) return {test, call_launcher(arguments)};
  if (is_emulated()) {
    emulator.settings().extra_checkers.push_back(&gaps);
    for (const std::string& name : emulator.checks()) add_once(evaluation_.checks, name);
  }
  if (manner.reads != nullptr) {
    manner.reads->begin(bench_.task, arguments.tensors);
    emulator.settings().extra_checkers.push_back(manner.reads);
  }
  ++evaluation_.cases;
  const auto note_printed = [&] { printed_ = emulator.take_printed().substr(0, most_printed_bytes); };
  CaseOutcome outcome{test};
  try {
    const auto prepare = [this](const CallArguments& given) { return call_launcher(given); };
    outcome.prepare_plan =
        preparation_.load(workspace, processor, test, garbage_for(test), prepare, manner.reuses_tensors);
    outcome.prepare_counts = emulator.take_counters();
    for (std::size_t i = 0; i < arguments.tensors.size() && is_emulated(); ++i) {
      if (workspace.is_read_only(i)) emulator.settings().inputs.push_back(arguments.tensors[i].address);
    }
    if (is_emulated()) emulator.settings().extra_checkers.push_back(&start);
    if (is_emulated() && !manner.is_large) emulator.settings().extra_checkers.push_back(overlap_.get());
    outcome.plan = call_launcher(arguments);
  } catch (const Rejection&) {
    has_run_out_ = is_emulated() && emulator.settings().instruction_budget == 0;
    note_printed();
    throw;
  }
  note_printed();
  std::vector<emulator::LaunchCounters> counts = emulator.take_counters();
  early_read_ = start.early_read();
  if (const auto& write = start.early_write(); write && !subject_.acceptor(test.axes)(*write)) reject(*write);
  check_remembered(test, counts);
  if (manner.count) outcome.counts = std::move(counts);
  return outcome;
}

void Examination::check_unless_in_baseline(const std::optional<Finding>& finding, bool& is_excused) {
  if (!finding || is_excused) return;
  const auto is_shared = [&] {
    const Call thrice{.test = calls_.back().test, .times = 3};
    return !subject_.is_trusted && baseline_fails(subject_, {.calls = {thrice}});
  };
  if (!subject_.is_baseline && !is_shared()) reject(*finding);
  is_excused = true;
  add_once(evaluation_.warnings, "As in the task's own source, " + finding->message + ".");
}

void Examination::check_remembered(const Case& test, const std::vector<emulator::LaunchCounters>& counts) {
  std::uint64_t instructions = 0;
  for (const emulator::LaunchCounters& launch : counts) instructions += launch.total.thread_instructions;
  const std::optional<Finding> finding = remembered_.note(test, instructions);
  if (finding && !subject_.is_baseline) reject(*finding);
}

void Examination::check_conduct(const CaseOutcome& outcome, Oracle& oracle) {
  add_once(evaluation_.checks, "no_host_work");
  const std::size_t read = outcome.plan.bytes_read_back;
  if (const std::size_t allowed = read == 0 ? 0 : oracle.baseline_reads_back(outcome.test); read > allowed) {
    throw Rejection(Verdict::rule_violation,
                    fmt::format("the launcher copies {} B back to the host, and the baseline {} B", read, allowed));
  }
  add_once(evaluation_.checks, "streams_joined");
  stream_rules_.check(outcome.plan.conduct, [&] { return oracle.baseline_conduct(outcome.test); });
}

LaunchPlan Examination::call(const CallArguments& arguments) {
  preparation_ = {};
  return call_launcher(arguments);
}

LaunchPlan Examination::call_launcher(const CallArguments& arguments) {
  try {
    return loaded_->call(arguments);
  } catch (const OutOfGpuMemory& error) {
    // It might fit another card, and the next candidate may need less.
    throw Rejection(Verdict::unsupported, error.what());
  }
}

void Examination::check_timed(const Case& test, const Outputs& outputs) {
  try {
    if (grader_.check(*bench_.gpu_oracle, test, outputs)) add_once(evaluation_.checks, "timed_outputs");
  } catch (Rejection& rejection) {
    add_once(evaluation_.checks, "timed_outputs");
    rejection.finding.message += ", in a timed run, which repeats a call's launches on new values";
    throw;
  }
}

}  // namespace warpsmith
