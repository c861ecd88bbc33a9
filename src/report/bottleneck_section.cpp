#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "harness/base/text.hpp"
#include "harness/evaluation_text.hpp"
#include "harness/number_text.hpp"
#include "src/report/chart.hpp"
#include "src/report/sections.hpp"

namespace warpsmith::report {
namespace {

/// Lines that cost less, and are not this near one that costs more, are left out.
constexpr double least_shown_share = 0.005;
constexpr int lines_around = 3;

/// Shown beside the roofline. The rest are folded away.
constexpr std::array<std::string_view, 9> main_counters{
    "warp_instructions", "global_load_requests", "global_load_sectors",   "global_store_sectors",
    "dram_load_sectors", "shared_wavefronts",    "shared_bank_conflicts", "barriers",
    "divergent_branches"};

/// One file at one workload.
struct Side {
  std::string name;
  const char* style;
  const Candidate& candidate;
  const WorkloadProfile& workload;
};

/// Empty for a task that does no arithmetic to speak of, which has no place on a logarithmic axis.
std::string roofline_chart(const std::vector<Side>& sides) {
  const WorkloadProfile& task = sides.back().workload;
  const Roofline& roof = task.roofline;
  if (!(task.intensity() > 0 && roof.peak_tflops > 0 && roof.peak_gb_per_s > 0)) return {};
  const auto roof_at = [&](double intensity) {
    return std::min(roof.peak_tflops, intensity * roof.peak_gb_per_s / 1e3);
  };
  const Scale x =
      Scale::logarithmic("FLOPs a byte, as the task needs them", std::min(task.intensity(), roof.ridge()) / 3,
                         std::max(task.intensity(), roof.ridge()) * 3);
  double slowest = roof_at(x.low());
  for (const Side& side : sides) slowest = std::min(slowest, side.workload.tflops() / 1.5);
  Chart chart(x, Scale::logarithmic("TFLOP/s", slowest, 1.5 * roof.peak_tflops));
  chart.line({x.low(), roof_at(x.low())}, {roof.ridge(), roof.peak_tflops}, "roof");
  chart.line({roof.ridge(), roof.peak_tflops}, {x.high(), roof.peak_tflops}, "roof");
  chart.line({task.intensity(), chart.y().low()}, {task.intensity(), roof_at(task.intensity())}, "guide");
  chart.label({x.high(), roof.peak_tflops}, "above end",
              fmt::format("{}, {:.3g} TFLOP/s", roof.unit, roof.peak_tflops));
  chart.label({x.low(), roof_at(x.low())}, "beside", fmt::format("{}, {:.0f} GB/s", roof.memory, roof.peak_gb_per_s));
  for (const Side& side : sides) {
    const std::string_view basis = basis_of(side.workload.time);
    chart.dot({task.intensity(), side.workload.tflops()}, fmt::format("large {} {}", side.style, basis),
              fmt::format("{}: {:.3g} TFLOP/s ({})", side.name, side.workload.tflops(), basis));
  }
  return chart.html("Roofline: the rate reached, under the ceilings of memory and arithmetic");
}

Rows kernel_rows(const WorkloadProfile& workload) {
  Rows rows;
  for (const KernelProfile& kernel : workload.kernels) {
    const std::string spills = kernel.spill_bytes > 0 ? fmt::format(", {} B spilled", kernel.spill_bytes) : "";
    rows.push_back(
        {{"kernel", kernel.name},
         {"share", workload.kernels.size() > 1 && kernel.share > 0 ? percent(kernel.share) : ""},
         {"limit", kernel.limits_us.empty() ? "" : kernel.limits_us.front().first},
         {"occupancy", fmt::format("{}, limited by {}", percent(kernel.occupancy), kernel.occupancy_limit)},
         {"resources", fmt::format("{} registers, {} B shared{}", kernel.registers, kernel.shared_bytes, spills)}});
  }
  return rows;
}

Rows hotspot_rows(const Side& side, const LineMap& lines, std::string_view file_name) {
  Rows rows;
  for (const Hotspot& hotspot : side.workload.hotspots) {
    rows.push_back({{"gain", fmt::format("{:.2f}×", hotspot.gain)},
                    {"place", hotspot.line > 0 ? lines.describe(hotspot.line, file_name) : ""},
                    {"message", lines.reworded(hotspot.message)},
                    {"remedy", hotspot.remedy}});
  }
  return rows;
}

Rows shaded_rows(const Side& side, const LineMap& map) {
  const std::string text = plain_text(side.candidate.source);
  const std::vector<std::string_view> lines = split_lines(text);
  std::map<int, double> shown;
  double dearest = least_shown_share;
  for (const auto& [line, share, kernel, counters] : side.workload.line_costs) {
    dearest = std::max(dearest, share);
    if (share < least_shown_share) continue;
    const int last = std::min<int>(line + lines_around, lines.size());
    for (int near = std::max(line - lines_around, 1); near <= last; ++near) shown[near] = 0;
  }
  for (const auto& [line, share, kernel, counters] : side.workload.line_costs) {
    if (shown.contains(line)) shown[line] = share;
  }
  Rows rows;
  std::optional<SourcePlace> previous;
  for (const auto& [line, share] : shown) {
    const SourcePlace place = map.place(line);
    const bool follows = previous && previous->file == place.file && previous->line + 1 == place.line;
    rows.push_back({switch_field("after_gap", !follows && (previous || !place.file.empty())),
                    {"header", place.file},
                    {"line", std::to_string(place.line)},
                    {"cost", share >= least_shown_share ? percent(share) : ""},
                    {"heat", share > 0 ? fmt::format("{:.2f}", share / dearest) : ""},
                    {"code", lines[line - 1]}});
    previous = place;
  }
  return rows;
}

TemplateFields side_fields(const Side& side, std::string_view file_name) {
  const WorkloadProfile& workload = side.workload;
  const LineMap lines(side.candidate.source);
  const Rows hotspots = hotspot_rows(side, lines, file_name);
  const Rows shaded = shaded_rows(side, lines);
  return {{"name", side.name},
          {"style", side.style},
          {"time_basis", basis_of(workload.time)},
          {"bound", workload.bound},
          {"bound_basis", workload.is_bound_measured ? "from the card's counters" : "modelled"},
          {"rate", fmt::format("{:.0f} GB/s{}", workload.gb_per_s(),
                               workload.flops > 0 ? fmt::format(", {:.3g} TFLOP/s", workload.tflops()) : "")},
          {"light_share", percent(workload.speed_of_light_share())},
          {"kernels", kernel_rows(workload)},
          switch_field("any_hotspots", !hotspots.empty()),
          {"hotspots", hotspots},
          switch_field("any_shaded", !shaded.empty()),
          {"shaded", shaded}};
}

enum class Counters { main, all };

void add_counter_rows(const NamedValues& before, const NamedValues& after, std::string_view source, Counters wanted,
                      Rows& rows) {
  NamedValues all = after;
  std::ranges::copy_if(before, std::back_inserter(all),
                       [&](const auto& old) { return !value_named(after, old.first); });
  for (const auto& [name, value] : all) {
    const std::optional<double> old_value = value_named(before, name);
    const std::optional<double> new_value = value_named(after, name);
    if (old_value.value_or(0) == 0 && new_value.value_or(0) == 0) continue;
    if (wanted == Counters::main && std::ranges::count(main_counters, name) == 0) continue;
    rows.push_back({{"counter", in_words(name)},
                    {"before", old_value ? short_number(*old_value) : ""},
                    {"after", new_value ? short_number(*new_value) : ""},
                    {"shift", old_value && new_value ? describe_shift(*old_value, *new_value) : ""},
                    {"source", source}});
  }
}

/// The fields of templates/counters.html.
Rows counter_table(const WorkloadProfile& before, const WorkloadProfile& after, Counters wanted) {
  const auto source_of = [](const WorkloadProfile& workload) -> std::string {
    if (workload.counter_source == CounterSource::card) return "card";
    return workload.counter_source == CounterSource::emulator ? "emulator" : "emulator, sampled";
  };
  const std::string old_source = source_of(before);
  const std::string new_source = source_of(after);
  Rows rows;
  add_counter_rows(before.counters, after.counters,
                   old_source == new_source ? new_source : old_source + " → " + new_source, wanted, rows);
  add_counter_rows(before.card_counters, after.card_counters, "card", wanted, rows);
  return Rows(1, {{"counters", rows}});
}

TemplateFields comparison_fields(const ReportedRun& run, const std::vector<Side>& sides) {
  const WorkloadProfile& workload = sides.back().workload;
  const Roofline& roof = workload.roofline;
  Rows side_rows;
  for (const Side& side : sides) side_rows.push_back(side_fields(side, run.file_name()));
  return {{"shape", describe_shape(workload)},
          {"roofline", roofline_chart(sides)},
          {"needs", short_number(workload.bytes, "B") + " and " + short_number(workload.flops, "FLOP")},
          {"counted_from", roof.counted_from},
          {"ceiling", workload.intensity() > roof.ridge() ? roof.unit : roof.memory},
          {"sides", side_rows},
          {"main_counters", counter_table(sides.front().workload, workload, Counters::main)},
          {"all_counters", counter_table(sides.front().workload, workload, Counters::all)}};
}

}  // namespace

TemplateFields bottleneck_fields(const ReportedRun& run) {
  if (!run.evidence()) return {};
  const std::optional<Evaluation>& first = run.baseline().evaluation;
  const std::vector<WorkloadProfile>& workloads = run.evidence()->workloads;
  Rows rows;
  for (std::size_t i = 0; i < workloads.size(); ++i) {
    std::vector<Side> sides;
    if (run.is_faster() && first && i < first->workloads.size() && first->workloads[i].axes == workloads[i].axes) {
      sides.push_back({"baseline", "before", run.baseline(), first->workloads[i]});
    }
    sides.push_back({run.is_faster() ? fmt::format("#{}", run.result.best) : "baseline",
                     run.is_faster() ? "after" : "before", run.best(), workloads[i]});
    TemplateFields& fields = rows.emplace_back(comparison_fields(run, sides));
    fields.push_back(switch_field("is_first", i == 0));
    fields.push_back(switch_field("is_pair", sides.size() == 2));
  }
  return {switch_field("any_comparisons", !rows.empty()), {"comparisons", rows}};
}

}  // namespace warpsmith::report
