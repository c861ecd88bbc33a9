#include "harness/verify/sizes/dry_runs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "harness/base/hash.hpp"
#include "harness/launch/footprint.hpp"
#include "harness/verify/cases/call_record.hpp"
#include "harness/verify/sizes/launch_values.hpp"
#include "harness/verify/workspace.hpp"

namespace warpsmith {
namespace {

constexpr int most_launches_in_a_call = 4096;
constexpr int most_restarts = 64;

std::string text_of(const Dim3& size) { return fmt::format("{},{},{} ", size.x, size.y, size.z); }

std::string_view text_of(const Bytes& bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

std::string outline_of(const Operation& operation, bool addresses) {
  std::string text;
  if (const auto* launch = std::get_if<Launch>(&operation)) {
    text = fmt::format("{} {}{}{}", launch->kernel->symbol, text_of(launch->shape.grid), text_of(launch->shape.block),
                       launch->shape.dynamic_shared_bytes);
    for (const Bytes& argument : launch->arguments) {
      if (addresses || argument.size() < sizeof(Address)) text += text_of(argument);
    }
  }
  if (!addresses) return text;
  if (const auto* fill = std::get_if<Fill>(&operation)) {
    text = fmt::format("{} {} {}", fill->to.address, fill->to.bytes, std::to_integer<int>(fill->value));
  } else if (const auto* copy = std::get_if<Copy>(&operation)) {
    text = fmt::format("{} {} {}", copy->to.address, copy->to.bytes, copy->from);
  } else if (const auto* upload = std::get_if<Upload>(&operation)) {
    text = fmt::format("{} {}", upload->to, content_hash({text_of(upload->data)}));
  }
  return text;
}

void add_words(const Bytes& data, std::vector<std::int64_t>& figures) {
  for (std::size_t at = 0; at < data.size(); at += sizeof(std::int32_t)) {
    std::int32_t word = 0;
    std::memcpy(&word, &data[at], std::min(sizeof word, data.size() - at));
    figures.push_back(word);
  }
}

std::vector<std::int64_t> figures_of(const LaunchPlan& plan, const emulator::ptx::Unit* unit) {
  constexpr std::size_t most_figures = 1 << 16;
  constexpr std::size_t most_uploaded_bytes = 256;
  std::vector<std::int64_t> figures;
  for (const Step& step : plan.steps) {
    for (const Footprint& touched : footprints_of(step.operation)) {
      figures.push_back(static_cast<std::int64_t>(touched.first_row.bytes * touched.rows));
    }
    const auto* upload = std::get_if<Upload>(&step.operation);
    if (upload != nullptr && upload->data.size() <= most_uploaded_bytes) add_words(upload->data, figures);
    const auto* launch = std::get_if<Launch>(&step.operation);
    if (launch == nullptr) continue;
    const LaunchShape& shape = launch->shape;
    figures.insert(figures.end(),
                   {shape.grid.x, shape.grid.y, shape.grid.z, static_cast<std::int64_t>(shape.dynamic_shared_bytes)});
    for (const Bytes& argument : launch->arguments) add_words(argument, figures);
    if (unit != nullptr && figures.size() < most_figures) {
      std::ranges::copy(launch_values(*unit, *launch), std::back_inserter(figures));
    }
  }
  return figures;
}

}  // namespace

Route route_of(const LaunchPlan& plan) {
  Route route{plan.bytes_read_back > 0 ? Route::Ending::reads_back : Route::Ending::done};
  for (const Step& step : plan.steps) {
    const auto* launch = std::get_if<Launch>(&step.operation);
    if (launch == nullptr) continue;
    ++route.launches;
    if (route.kernels.insert(launch->kernel->name).second) {
      route.blocks += text_of(launch->shape.block) + text_of(launch->shape.cluster);
    }
  }
  return route;
}

std::string outline_of(const LaunchPlan& plan, bool addresses) {
  std::string text;
  for (const Step& step : plan.steps) {
    // A launcher that makes its streams anew gets new numbers each time.
    text += fmt::format("{} {} {};", step.operation.index(), step.stream != 0, outline_of(step.operation, addresses));
  }
  return text;
}

/// Hands out addresses, notes what it is asked, and does nothing.
class DryRuns::IdleDevice : public Device {
 public:
  explicit IdleDevice(const DeviceSpec& spec) : spec_(spec) {}

  [[nodiscard]] const DeviceSpec& spec() const override { return spec_; }
  std::unique_ptr<Module> load(const DeviceCode& /*code*/) override { return std::make_unique<IdleModule>(); }

  Address allocate(std::size_t /*bytes*/, const std::string& /*name*/, std::size_t /*element_bytes*/) override {
    Address address = 2 * variables;
    while (!held.insert(address).second) address += spacing;
    return address;
  }

  void release(Address address) noexcept override { held.erase(address); }
  void write(Address /*to*/, std::span<const std::byte> data) override { move(data.size()); }
  void fill(const Fill& fill) override { move(fill.to.bytes); }
  void copy(const Copy& copy) override { move(copy.to.bytes); }

  void read(Address /*from*/, std::span<std::byte> /*data*/) override {
    seen.route.ending = Route::Ending::reads_back;
    throw Rejection(Verdict::unsupported, "there are no results to read");
  }

  void launch(const Launch& launch) override {
    seen.largest_grid = std::max(seen.largest_grid, launch.shape.grid.count());
    seen.ends_in_kernel = true;
    ++launches;
    if (++seen.route.launches > most_launches_in_a_call) throw Rejection(Verdict::unsupported, "too many launches");
  }

  DryCall seen;
  std::set<Address> held;
  int launches = 0;

 private:
  static constexpr Address variables = Address{1} << 48;
  static constexpr Address spacing = Address{1} << 40;

  struct IdleModule : Module {
    std::optional<Extent> variable(const std::string& /*symbol*/) override { return Extent{variables, variables}; }
  };

  void move(std::size_t bytes) {
    seen.bytes_moved += static_cast<double>(bytes);
    seen.ends_in_kernel = false;
  }

  const DeviceSpec& spec_;
};

DryRuns::DryRuns(const Task& task, const Program& program, const DeviceSpec& device, Precision precision)
    : task_(task), program_(program), precision_(precision), idle_(std::make_unique<IdleDevice>(device)) {}

DryRuns::~DryRuns() = default;

bool DryRuns::can_go_on() const { return idle_->launches < most_launches_ && restarts_ < most_restarts; }

DryCall DryRuns::call(const Case& test) {
  DryCall& seen = idle_->seen;
  seen = {};
  try {
    if (!loaded_) loaded_.emplace(program_, *idle_);
    const Workspace workspace(task_, test.axes, *idle_, precision_);
    const LaunchPlan plan = loaded_->call(workspace.arguments(draw_scalars(task_, test)));
    seen.route = route_of(plan);
    seen.outline = outline_of(plan, true);
    seen.figures = figures_of(plan, unit_);
    seen.keeps_memory = idle_->held.size() > task_.tensors.size();
  } catch (const Rejection& rejection) {
    loaded_.reset();
    const Verdict verdict = rejection.finding.verdict;
    restarts_ += verdict == Verdict::timeout ? most_restarts : 1;
    // It may need results or much memory to go on, or merely have much to do.
    if (verdict != Verdict::unsupported && verdict != Verdict::timeout) seen.refusal = rejection.finding;
    const Route::Ending ending = seen.route.ending;
    seen.route = {seen.refusal                    ? Route::Ending::refused
                  : ending == Route::Ending::done ? Route::Ending::unknown
                                                  : ending};
  }
  return seen;
}

void check_launches(const Task& task, const Program& program, const DeviceSpec& device, const Case& test) {
  if (const std::optional<Finding> refusal = DryRuns(task, program, device).call(test).refusal) {
    throw FailedCalls(*refusal, {.depth = Depth::launches_only, .calls = {{test}}});
  }
}

}  // namespace warpsmith
