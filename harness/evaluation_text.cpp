#include "harness/evaluation_text.hpp"

#include <fmt/core.h>

#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

std::string quoted_line(std::string_view source, int line) {
  const std::vector<std::string_view> lines = split_lines(source);
  if (line < 1 || line > std::ssize(lines)) return {};
  return fmt::format("{} | {}\n", line, trim(lines[line - 1]).substr(0, 200));
}

/// "3.2 M", to read at a glance.
std::string amount(double value) {
  const char* prefix = " kMGTP";
  for (; value >= 999.5 && prefix[1] != 0; ++prefix) value /= 1000;
  return fmt::format("{:.3g}{}", value, *prefix == ' ' ? std::string(" ") : std::string(" ") + *prefix);
}

std::string text_of(const Dim3& size) {
  if (size.z > 1) return fmt::format("{}×{}×{}", size.x, size.y, size.z);
  return size.y > 1 ? fmt::format("{}×{}", size.x, size.y) : std::to_string(size.x);
}

std::string text_of(const KernelProfile& kernel) {
  std::string text = fmt::format("  kernel {}: {} blocks of {} threads", kernel.name, text_of(kernel.shape.grid),
                                 text_of(kernel.shape.block));
  if (kernel.launches > 1) text += fmt::format(", launched {} times", kernel.launches);
  text += fmt::format("\n    {} registers, {} B shared", kernel.registers, kernel.shared_bytes);
  if (kernel.spill_bytes > 0) text += fmt::format(", {} B of spills", kernel.spill_bytes);
  text += fmt::format("; occupancy {:.0f}%, limited by {}; {:.1f} waves\n", 100 * kernel.occupancy,
                      kernel.occupancy_limit, kernel.waves);
  std::vector<std::string> limits;
  for (const auto& [resource, time] : kernel.limits_us) {
    // These two are terms of the time whatever their rank.
    const bool always = resource == "latency" || resource == "launch";
    if (always || (limits.size() < 5 && time >= 0.05)) limits.push_back(fmt::format("{} {:.1f}", resource, time));
  }
  if (!limits.empty()) text += "    modelled µs that each limit needs alone: " + join(limits, ", ") + "\n";
  return text;
}

std::string counters_text(const WorkloadProfile& workload) {
  // Those that are the card's are printed with its others.
  if (workload.counter_source == CounterSource::card) return {};
  const auto count = [&](const std::string& name) { return value_named(workload.counters, name).value_or(0); };
  std::string text;
  if (workload.counter_source == CounterSource::emulator_sampled) {
    text = "  counted by the emulator, scaled up from a sample of the blocks:\n";
  }
  const auto row = [&](const char* label, const std::string& requests, const std::string& parts, const char* unit) {
    if (count(requests) == 0) return;
    text += fmt::format("  {:<15} {}{}requests, {:.1f} {} each\n", label, amount(count(requests)),
                        count(requests) < 999.5 ? "" : " ", count(parts) / count(requests), unit);
  };
  row("global loads", "global_load_requests", "global_load_sectors", "sectors");
  row("global stores", "global_store_requests", "global_store_sectors", "sectors");
  row("global atomics", "global_atomic_requests", "global_atomic_sectors", "sectors");
  row("shared memory", "shared_requests", "shared_wavefronts", "wavefronts");
  row("local memory", "local_requests", "local_wavefronts", "wavefronts");
  if (const double warps = count("warp_instructions"); warps > 0) {
    text += fmt::format("  {:<15} {} by warps, {:.1f} of 32 lanes active\n", "instructions", trim(amount(warps)),
                        count("thread_instructions") / warps);
  }
  return text;
}

std::string card_counters_text(const NamedValues& counters) {
  constexpr std::size_t line_length = 100;
  if (counters.empty()) return {};
  std::string text = "  counted by the card:\n";
  std::string line;
  for (const auto& [name, value] : counters) {
    const std::string entry = fmt::format("{} {}", name, trim(amount(value)));
    if (line.size() + entry.size() > line_length) text += "    " + std::exchange(line, {}) + "\n";
    line += (line.empty() ? "" : ", ") + entry;
  }
  return text + "    " + line + "\n";
}

std::string text_of(const RivalProfile& rival) {
  const auto& [ratio, low, high] = rival.ratio;
  return fmt::format("  {:<15} {} measured; this code runs at {:.2f}× its speed ({:.2f} to {:.2f})\n",
                     "rival " + rival.name, describe(rival.time), ratio, low, high);
}

/// "4, 9-12".
std::string text_of(const std::vector<int>& lines) {
  std::string text;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const bool follows = i > 0 && lines[i - 1] + 1 == lines[i];
    if (follows && i + 1 < lines.size() && lines[i] + 1 == lines[i + 1]) continue;
    text += fmt::format("{}{}", follows ? "-" : i > 0 ? ", " : "", lines[i]);
  }
  return text;
}

}  // namespace

std::vector<std::string> caveats_of(const Evaluation& evaluation) {
  std::vector<std::string> caveats;
  caveats.reserve(evaluation.accepted.size());
  for (const Finding& finding : evaluation.accepted) {
    caveats.push_back(fmt::format("Accepted, as the baseline has it: {}{}: {}", name_of(finding.verdict),
                                  finding.line > 0 ? fmt::format(" at line {}", finding.line) : "",
                                  trim(finding.message)));
  }
  if (!evaluation.precision.empty()) {
    caveats.push_back(fmt::format("It computes in {}, a lower precision that the task allows.", evaluation.precision));
  }
  if (const std::vector<int>& lines = evaluation.unreached_lines; !lines.empty()) {
    caveats.push_back(fmt::format("No case reached {} {}.", lines.size() == 1 ? "line" : "lines", text_of(lines)));
  }
  return caveats;
}

std::string describe(const Accuracy& accuracy) {
  const std::string baseline =
      accuracy.baseline_error ? fmt::format("the baseline's {:.3g}, ", *accuracy.baseline_error) : "";
  return fmt::format("{:.3g} ({}limit {:.4g})", accuracy.error, baseline, accuracy.limit);
}

std::string describe(const Finding& finding, std::string_view file_name, std::string_view source) {
  std::vector<std::string> place;
  if (finding.line > 0) place.push_back(fmt::format("{}:{}", file_name, finding.line));
  if (!finding.axes.empty()) place.push_back("with " + describe(finding.axes));
  std::string text = std::string(trim(finding.message)) + "\n";
  // A compiler quotes the line itself.
  if (finding.verdict == Verdict::compile_error) return text;
  if (!place.empty()) text += "  " + join(place, ", ") + "\n";
  if (const std::string line = quoted_line(source, finding.line); !line.empty()) text += "  " + line;
  return text;
}

std::string describe_shape(const WorkloadProfile& workload) {
  std::string text = workload.axes.empty() ? "the workload" : describe(workload.axes);
  if (workload.axes != workload.declared_axes) text += " (scaled down from " + describe(workload.declared_axes) + ")";
  return text;
}

std::string describe(const WorkloadProfile& workload, std::string_view source) {
  std::string text = describe_shape(workload);
  text += fmt::format("\n  {:<15} {} {}, {} bound", "time", describe(workload.time), basis_of(workload.time),
                      workload.bound);
  if (std::holds_alternative<Measured>(workload.time)) {
    text += workload.is_bound_measured ? " by the card's counters" : " by the model";
  }
  text += "\n";
  text += fmt::format("  {:<15} {} modelled, from {}B and {}FLOP; {:.0f}% reached\n", "speed of light",
                      describe(Modelled{workload.speed_of_light_us}), amount(workload.bytes), amount(workload.flops),
                      100 * workload.speed_of_light_us / time_us(workload.time));
  for (const RivalProfile& rival : workload.rivals) text += text_of(rival);
  text += card_counters_text(workload.card_counters) + counters_text(workload);
  for (const KernelProfile& kernel : workload.kernels) text += text_of(kernel);
  for (const Hotspot& spot : workload.hotspots) {
    const std::string quoted = quoted_line(source, spot.line);
    text += fmt::format("  {}\n{}{}", spot.message, quoted.empty() ? "" : "    ", quoted);
  }
  return text;
}

}  // namespace warpsmith
