// The part of evaluation_text.hpp that is about a workload.

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/evaluation_text.hpp"
#include "harness/measure/waste.hpp"
#include "harness/number_text.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t most_kernels_shown = 6;
constexpr std::size_t most_hotspots_shown = 6;
constexpr std::size_t most_lines_shown = 4;

std::string labelled(std::string_view label, std::string_view text, int indent = 2) {
  return fmt::format("{:{}}{:<{}} {}\n", "", indent, label, 17 - indent, text);
}

std::string extent_text(const Dim3& size) {
  if (size.z > 1) return fmt::format("{}×{}×{}", size.x, size.y, size.z);
  return size.y > 1 ? fmt::format("{}×{}", size.x, size.y) : std::to_string(size.x);
}

std::string time_text(const WorkloadProfile& workload) {
  std::string time = fmt::format("{} {}", describe(workload.time), basis_of(workload.time));
  const bool is_measured = std::holds_alternative<Measured>(workload.time);
  if (!is_measured && workload.counter_source == CounterSource::emulator_sampled) time += " from sampled blocks";
  time += fmt::format(", {} bound", workload.bound);
  if (is_measured) time += workload.is_bound_measured ? " by the card's counters" : " by the model";
  std::string text = labelled("time", time);
  if (const std::optional<Timing>& once = workload.prepare_time) {
    text += labelled("prepare", fmt::format("{} {}, once, not counted", describe(*once), basis_of(*once)));
  }
  for (const auto& [name, own, speedup] : workload.rivals) {
    text += labelled("rival " + name, fmt::format("{} measured; this code runs at {:.2f}× its speed ({:.2f} to {:.2f})",
                                                  describe(own), speedup.ratio, speedup.low, speedup.high));
  }
  return text;
}

std::string roofline_text(const WorkloadProfile& workload) {
  const Roofline& roofline = workload.roofline;
  std::string text =
      labelled("speed of light",
               fmt::format("{} modelled; {} reached, SOL score {:.2f}", describe(Modelled{workload.speed_of_light_us}),
                           percent(workload.speed_of_light_share()), workload.sol_score()));
  if (roofline.split_precision_us) {
    text += labelled("", describe(Modelled{*roofline.split_precision_us}) + " by 3xTF32 on tensor cores");
  }
  if (roofline.peak_gb_per_s <= 0) return text;
  text += labelled("data", fmt::format("{} needed, moved at {} of {} ({})", short_number(workload.bytes, "B"),
                                       short_number(1e9 * workload.gb_per_s(), "B/s"),
                                       short_number(1e9 * roofline.peak_gb_per_s, "B/s"), roofline.memory));
  if (workload.flops <= 0) return text;
  text += labelled("arithmetic", fmt::format("{} needed, done at {} of {} ({})", short_number(workload.flops, "FLOP"),
                                             short_number(1e12 * workload.tflops(), "FLOP/s"),
                                             short_number(1e12 * roofline.peak_tflops, "FLOP/s"), roofline.unit));
  return text + labelled("roofline",
                         fmt::format("{} FLOP a byte, on the {} side of the ridge at {:.3g}",
                                     workload.intensity() < 1 ? fmt::format("{:.2f}", workload.intensity())
                                                              : short_number(workload.intensity()),
                                     workload.intensity() < roofline.ridge() ? "memory" : "compute", roofline.ridge()));
}

std::string machine_code_text(const MachineCode& code) {
  std::vector<std::string> found;
  bool has_vector_loads = false;
  bool has_products = false;
  for (const auto& [opcode, count] : code.opcodes) {
    found.push_back(fmt::format("{} ×{}", opcode, count));
    const bool loads_global = opcode.starts_with("LDG") || opcode.starts_with("LD.");
    const bool is_wide = opcode.ends_with(".64") || opcode.ends_with(".128") || opcode.ends_with(".256");
    has_vector_loads |= (loads_global && is_wide) || opcode == "UTMALDG" || opcode == "UBLKCP";
    has_products |= opcode.ends_with("MMA");
  }
  const std::string summary = fmt::format("{} instructions; {}wide global loads, {}tensor instructions",
                                          code.instructions, has_vector_loads ? "" : "no ", has_products ? "" : "no ");
  return labelled("SASS", summary, 4) + (found.empty() ? "" : labelled("", join(found, ", "), 4));
}

std::string kernel_text(const KernelProfile& kernel) {
  std::string text = "\n  kernel " + kernel.name;
  if (!kernel.limits_us.empty()) {
    text += fmt::format(": {} of the time, limited by {}", percent(kernel.share), kernel.limits_us.front().first);
  }
  text += "\n" + labelled("launch",
                          fmt::format("{} blocks of {} threads, {:.1f} waves{}", extent_text(kernel.shape.grid),
                                      extent_text(kernel.shape.block), kernel.waves,
                                      kernel.launches > 1 ? fmt::format(", {} times", kernel.launches) : ""),
                          4);
  std::string held = fmt::format("{} registers, {} shared", kernel.registers, short_number(kernel.shared_bytes, "B"));
  if (kernel.spill_bytes > 0) held += fmt::format(", {} B of spills", kernel.spill_bytes);
  const std::string limit = kernel.occupancy < 0.995 ? ", limited by " + kernel.occupancy_limit : "";
  text += labelled("occupancy", fmt::format("{}{}; {}", percent(kernel.occupancy), limit, held), 4);
  std::vector<std::string> limits;
  for (const auto& [resource, us] : kernel.limits_us) {
    if (limits.size() < 4 && us >= 0.05 * kernel.limits_us.front().second) {
      limits.push_back(fmt::format("{} {}", resource, describe(Modelled{us})));
    }
  }
  if (!limits.empty()) text += labelled("each alone", join(limits, ", "), 4);
  return text + (kernel.machine_code ? machine_code_text(*kernel.machine_code) : "");
}

std::string kernels_text(std::vector<KernelProfile> kernels) {
  std::ranges::stable_sort(kernels, std::greater(), &KernelProfile::share);
  std::string text;
  double rest = 0;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    text += i < most_kernels_shown ? kernel_text(kernels[i]) : "";
    rest += i < most_kernels_shown ? 0 : kernels[i].share;
  }
  if (kernels.size() <= most_kernels_shown) return text;
  return text + fmt::format("\n  {} more kernels or shapes{}\n", kernels.size() - most_kernels_shown,
                            rest > 0 ? ": " + percent(rest) + " of the time" : "");
}

bool is_modelled(const WorkloadProfile& workload) {
  return std::ranges::any_of(workload.kernels, [](const KernelProfile& kernel) { return kernel.share > 0; });
}

std::string hotspot_text(const Hotspot& spot, const WorkloadProfile& workload, std::string_view source) {
  const std::string indent(12, ' ');
  const bool names_kernel =
      !spot.kernel.empty() &&
      std::ranges::any_of(workload.kernels, [&](const KernelProfile& kernel) { return kernel.name != spot.kernel; });
  const std::string gain = fmt::format("{:.{}f}×", spot.gain, spot.gain < 2 ? 2 : spot.gain < 20 ? 1 : 0);
  std::string text = fmt::format("    {:<7} {}{}\n", is_worth_mending(spot) ? gain : "hidden", spot.message,
                                 names_kernel ? ", in " + spot.kernel : "");
  std::vector<int> lines{spot.line};
  lines.insert(lines.end(), spot.other_lines.begin(), spot.other_lines.end());
  lines.resize(std::min(lines.size(), most_lines_shown - 1));
  for (const int line : lines) {
    if (const std::string quoted = quoted_line(source, line); !quoted.empty()) text += indent + quoted;
  }
  if (!spot.remedy.empty()) text += indent + "→ " + spot.remedy + "\n";
  const bool depends_on_size = is_of_kind(spot, Waste::small_grid) || is_of_kind(spot, Waste::launch_overhead) ||
                               is_of_kind(spot, Waste::transfers);
  if (depends_on_size && workload.axes != workload.declared_axes) {
    text += indent + "  (this may not hold at the declared size)\n";
  }
  return text;
}

std::string hotspots_text(const WorkloadProfile& workload, std::string_view source) {
  if (workload.hotspots.empty()) return is_modelled(workload) ? "\n  no waste of a known kind was found\n" : "";
  std::string text = "\n  to mend, with the modelled gain of each alone";
  const std::size_t shown = std::min(workload.hotspots.size(), most_hotspots_shown);
  text += is_worth_mending(workload.hotspots[shown - 1]) ? "\n" : " (hidden: none until the limit moves)\n";
  for (std::size_t i = 0; i < shown; ++i) text += hotspot_text(workload.hotspots[i], workload, source);
  return text;
}

std::string costly_lines_text(const WorkloadProfile& workload, std::string_view source) {
  std::vector<LineCost> costs = workload.line_costs;
  if (costs.empty() && is_modelled(workload)) return "\n  kernels in a header get lines only if it is `editable`\n";
  std::ranges::stable_sort(costs, std::greater(), &LineCost::share);
  costs.resize(std::min(costs.size(), most_lines_shown));
  std::string text;
  for (const auto& [line, share, kernel, counters] : costs) {
    const std::string quoted = quoted_line(source, line);
    if (share >= 0.05 && !quoted.empty()) text += fmt::format("    {:<7} {}", percent(share), quoted);
  }
  return text.empty() ? "" : "\n  costliest lines, by modelled time\n" + text;
}

std::string counters_text(const WorkloadProfile& workload) {
  const auto count = [&](const char* name) { return value_named(workload.counters, name).value_or(0); };
  // Those that are the card's are printed with its others.
  if (workload.counter_source == CounterSource::card || count("warp_instructions") == 0) return {};
  std::string text = workload.counter_source == CounterSource::emulator_sampled
                         ? "\n  counted by the emulator, scaled up from a sample of the blocks:\n"
                         : "\n  counted by the emulator:\n";
  const auto row = [&](const char* label, const char* requests, const char* parts, const char* unit) {
    if (count(requests) == 0) return;
    text += labelled(
        label,
        fmt::format("{} requests, {:.1f} {} each", short_number(count(requests)), count(parts) / count(requests), unit),
        4);
  };
  row("loads", "global_load_requests", "global_load_sectors", "sectors");
  row("stores", "global_store_requests", "global_store_sectors", "sectors");
  row("atomics", "global_atomic_requests", "global_atomic_sectors", "sectors");
  row("shared", "shared_requests", "shared_wavefronts", "wavefronts");
  row("local", "local_requests", "local_wavefronts", "wavefronts");
  const double warps = count("warp_instructions");
  return text + labelled("instructions",
                         fmt::format("{} by warps, {:.1f} of 32 lanes active", short_number(warps),
                                     count("thread_instructions") / warps),
                         4);
}

std::string card_counters_text(const NamedValues& counters) {
  constexpr std::size_t line_length = 100;
  if (counters.empty()) return {};
  std::string text = "\n  counted by the card:\n";
  std::string line;
  for (const auto& [name, value] : counters) {
    const std::string entry = fmt::format("{} {}", name, short_number(value));
    if (line.size() + entry.size() > line_length) text += "    " + std::exchange(line, {}) + "\n";
    line += (line.empty() ? "" : ", ") + entry;
  }
  return text + "    " + line + "\n";
}

}  // namespace

std::string describe_shape(const WorkloadProfile& workload) {
  std::string text = workload.axes.empty() ? "the workload" : describe(workload.axes);
  if (workload.axes != workload.declared_axes) text += " (scaled down from " + describe(workload.declared_axes) + ")";
  return text;
}

std::string describe(const WorkloadProfile& workload, std::string_view source) {
  return describe_shape(workload) + "\n" + time_text(workload) + roofline_text(workload) +
         kernels_text(workload.kernels) + hotspots_text(workload, source) + costly_lines_text(workload, source) +
         card_counters_text(workload.card_counters) + counters_text(workload);
}

}  // namespace warpsmith
