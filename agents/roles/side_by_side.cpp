#include "agents/roles/side_by_side.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "agents/roles/replies.hpp"
#include "agents/text_template.hpp"
#include "harness/base/text.hpp"
#include "knowledge_base/diff.hpp"

namespace warpsmith::agents {
namespace {

/// A rewrite's diff is both files over again; its plan says as much in a tenth of the tokens.
constexpr std::size_t longest_variant_diff = 3000;
constexpr std::size_t longest_variant_plan = 900;

TemplateFields figures_of(const Version& version) {
  TemplateFields row{{"number", std::to_string(version.number)},
                     {"change", replace_all(version.change, "|", "/")},
                     {"speedup", describe_outcome(version)}};
  if (!version.evaluation || version.evaluation->workloads.empty()) return row;
  std::vector<std::string> times;
  for (const WorkloadProfile& workload : version.evaluation->workloads) times.push_back(describe(workload.time));
  row.emplace_back("times", join(times, ", "));

  const WorkloadProfile& workload = version.evaluation->workloads.front();
  if (workload.kernels.empty()) return row;
  const KernelProfile& kernel = *std::ranges::max_element(workload.kernels, {}, &KernelProfile::share);
  std::vector<std::string> limits;
  for (const auto& [name, time] : kernel.limits_us) {
    if (limits.size() < 2) limits.push_back(fmt::format("{} {:.3g} µs", name, time));
  }
  const auto count = [&](std::string_view name) {
    const std::optional<double> value = value_named(workload.counters, name);
    return value ? fmt::format("{:.3g}", *value / 1e6) : "";
  };
  row.insert(row.end(), {{"limits", limits.empty() ? workload.bound : join(limits, ", ")},
                         {"kernels", std::to_string(workload.kernels.size())},
                         {"registers", std::to_string(kernel.registers)},
                         {"shared", std::to_string(kernel.shared_bytes)},
                         {"occupancy", fmt::format("{:.0f}%", 100 * kernel.occupancy)},
                         {"instructions", count("warp_instructions")},
                         {"sectors", count("global_load_sectors")},
                         {"wavefronts", count("shared_wavefronts")}});
  return row;
}

}  // namespace

std::string side_by_side(const Version& shown, std::span<const Version> others) {
  if (others.empty()) return {};
  std::vector<TemplateFields> rows{figures_of(shown)};
  std::vector<TemplateFields> differences;
  for (const Version& other : others) {
    rows.push_back(figures_of(other));
    const std::string diff = unified_diff(shown.text, other.text);
    const bool is_short = diff.size() <= longest_variant_diff;
    if (!is_short && other.plan.empty()) continue;
    differences.push_back({{"other", std::to_string(other.number)},
                           {"diff", is_short ? fenced("diff", diff) : ""},
                           {"plan", replace_all(shortened(other.plan, longest_variant_plan), "\n", " ")}});
  }
  return std::string(trim(fill_template(
      "prompts/variants.md", {{"shown", std::to_string(shown.number)}, {"rows", rows}, {"differences", differences}})));
}

}  // namespace warpsmith::agents
