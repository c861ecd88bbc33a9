#include <fmt/core.h>

#include <algorithm>

#include "agents/roles/version.hpp"
#include "harness/base/text.hpp"
#include "harness/evaluation_text.hpp"
#include "harness/number_text.hpp"
#include "src/report/chart.hpp"
#include "src/report/sections.hpp"

namespace warpsmith::report {
namespace {

struct Contender {
  std::string name;
  Timing time;
  const char* style;
};

std::vector<Contender> contenders_at(const ReportedRun& run, const WorkloadProfile& workload) {
  std::vector<Contender> contenders{{"baseline", workload.baseline_time, "before"}};
  if (run.is_faster()) contenders.push_back({fmt::format("#{}", run.result.best), workload.time, "after"});
  for (const RivalProfile& rival : workload.rivals) contenders.push_back({rival.name, rival.time, "rival"});
  return contenders;
}

/// Every sample, in a band for each contender; empty if the times are modelled.
std::string samples_chart(const std::vector<Contender>& contenders) {
  std::vector<double> all;
  for (const Contender& contender : contenders) {
    if (const auto* measured = std::get_if<Measured>(&contender.time)) {
      std::ranges::copy(measured->samples_us, std::back_inserter(all));
    }
  }
  if (all.empty()) return {};
  const auto [least, most] = std::ranges::minmax(all);
  Chart chart(Scale::linear("µs, measured; each band runs from the first sample down to the last", least, most),
              Scale::linear("", 0, 1));
  const double band = 1.0 / contenders.size();
  for (std::size_t i = 0; i < contenders.size(); ++i) {
    const auto* measured = std::get_if<Measured>(&contenders[i].time);
    if (measured == nullptr) continue;
    const std::vector<double>& samples = measured->samples_us;
    const double top = 1 - band * (i + 0.4);
    for (std::size_t n = 0; n < samples.size(); ++n) {
      chart.dot({samples[n], top - 0.5 * band * n / samples.size()}, fmt::format("sample {}", contenders[i].style), "");
    }
    const double middle = measured->median_us();
    chart.label({middle, top}, chart.x().percent(middle) > 50 ? "above end" : "above",
                fmt::format("{}, {} samples", contenders[i].name, samples.size()));
  }
  return chart.html("The measured samples of each time");
}

Rows timing_rows(const ReportedRun& run, const Evaluation& evaluation) {
  Rows rows;
  for (const WorkloadProfile& workload : evaluation.workloads) {
    std::vector<Contender> contenders = contenders_at(run, workload);
    const std::string samples = samples_chart(contenders);
    contenders.push_back({"speed of light", Modelled{workload.speed_of_light_us}, "light"});
    double longest = 1e-9;
    for (const Contender& contender : contenders) longest = std::max(longest, time_us(contender.time));
    Rows bars;
    for (const auto& [name, time, style] : contenders) {
      bars.push_back({{"name", name},
                      {"style", style},
                      {"width", fmt::format("{:.1f}", 100 * time_us(time) / longest)},
                      {"time", describe(time)},
                      {"time_basis", basis_of(time)}});
    }
    const double ratio = agents::workload_speedup(workload);
    const std::optional<Timing>& prepare = workload.prepare_time;
    rows.push_back({{"shape", describe_shape(workload)},
                    {"bars", bars},
                    {"samples", samples},
                    {"ratio", run.is_faster() ? fmt::format("{:.2f}×", ratio) : ""},
                    switch_field("is_slower", ratio < 1),
                    {"time_basis", basis_of(workload.time)},
                    {"share", percent(workload.speed_of_light_share())},
                    {"prepare", prepare ? fmt::format("{} ({})", describe(*prepare), basis_of(*prepare)) : ""}});
  }
  return rows;
}

std::string accuracy_text(const Accuracy& accuracy) {
  if (!(accuracy.error > 0)) return describe_error(accuracy);
  return fmt::format("{}: in units of roundoff, {}", describe_error(accuracy), describe(accuracy));
}

}  // namespace

TemplateFields evidence_fields(const ReportedRun& run) {
  const std::optional<Evaluation>& evidence = run.evidence();
  if (!evidence) return {};
  return {switch_field("was_judged", true),
          {"cases", std::to_string(evidence->cases)},
          {"oracle", describe_oracle(*evidence)},
          switch_field("has_reference", evidence->oracle == "reference"),
          {"checks", in_words(join(evidence->checks, ", "))},
          {"printed", evidence->printed},
          {"compiler", evidence->compiler},
          {"evidence_seed", std::to_string(evidence->seed)},
          switch_field("had_finish", run.result.had_finish),
          switch_field("emulated", evidence->device.kind == "emulator"),
          {"headers", join(run.changed_headers(), ", ")},
          {"error", accuracy_text(evidence->accuracy)},
          {"timings", timing_rows(run, *evidence)}};
}

}  // namespace warpsmith::report
