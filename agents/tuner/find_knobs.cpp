#include "agents/tuner/find_knobs.hpp"

#include <algorithm>

#include "agents/tuner/constants.hpp"
#include "agents/tuner/knob_kinds.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::agents {
namespace {

void add_constants(std::string_view text, const KnobContext& context, Knobs& knobs) {
  for (const auto& [name, value, sites, lines_used] : find_constants(text, context.compile_flags)) {
    const std::size_t knob =
        knobs.add({Knob::Kind::constant, name, value, sensible_values(name, value), promise_of(name), "", lines_used});
    for (const Literal& site : sites) knobs.bind(site, knob);
  }
}

/// Smaller blocks and tiles mend a device that is part empty, and registers that spill.
int lean_of(const Knob& knob, const KernelProfile& kernel) {
  if (knob.kind == Knob::Kind::grid_size || is_padding(knob.name) || kernel.occupancy_limit == "blocks") return 1;
  const bool is_one_block = kernel.shape.grid.count() == 1;
  const bool is_crowded = kernel.occupancy_limit == "shared memory" && kernel.occupancy <= 0.25;
  const bool is_part_empty = kernel.occupancy_limit == "grid size" && kernel.shape.block.count() > 64 && !is_one_block;
  return kernel.spill_bytes > 0 || is_crowded || is_part_empty ? -1 : 1;
}

void weigh_by_profile(Knob& knob, const ProfileReader& profile) {
  const KernelProfile* kernel = knob.kernel.empty() ? profile.main_kernel() : profile.kernel(knob.kernel);
  if (kernel == nullptr) {
    knob.promise = 0;  // No workload runs it.
    return;
  }
  if (!knob.is_hint()) knob.lean = lean_of(knob, *kernel);
  if (knob.kind == Knob::Kind::grid_size) knob.promise = kernel->occupancy_limit == "grid size" ? 1 : 0.5;
  if (kernel->share == 0) return;  // The emulator could not count.
  if (is_padding(knob.name) && !profile.has_hotspot("bank_conflicts")) knob.promise = 0.1;
  if (knob.kind != Knob::Kind::unrolling)
    knob.promise *= std::min(kernel->share / profile.main_kernel()->share * 2, 1.0);
}

}  // namespace

ProfileReader::ProfileReader(const CudaCode& code, const KnobContext& context) : lines_(split_lines(code.text)) {
  const std::vector<std::string_view> profiled = split_lines(context.profiled_file);
  for (const WorkloadProfile& workload : context.profile) {
    for (const KernelProfile& kernel : workload.kernels) kernels_.push_back(&kernel);
    for (const Hotspot& hotspot : workload.hotspots) hotspots_.insert(hotspot.kind);
    // A slice's lines have other numbers than the file's, but the same text.
    for (const LineCost& cost : workload.line_costs) {
      if (cost.line < 1 || cost.line > std::ssize(profiled)) continue;
      share_by_text_[trim(profiled[cost.line - 1])] += cost.share / static_cast<double>(context.profile.size());
    }
  }
  std::ranges::stable_sort(kernels_, std::greater(), &KernelProfile::share);
}

const KernelProfile* ProfileReader::kernel(std::string_view name) const {
  const auto found = std::ranges::find_if(
      kernels_, [&](const KernelProfile* kernel) { return mentions(tokenize(kernel->name), name); });
  return found == kernels_.end() ? nullptr : *found;
}

std::optional<double> ProfileReader::share_of(Tokens tokens) const {
  if (share_by_text_.empty()) return std::nullopt;
  std::set<std::string_view> texts;
  for (const Token& token : tokens) {
    if (token.line <= std::ssize(lines_)) texts.insert(trim(lines_[token.line - 1]));
  }
  double share = 0;
  for (const auto& [text, own] : share_by_text_) share += texts.contains(text) ? own : 0;
  return share;
}

Knobs find_knobs(const std::string& text, const KnobContext& context) {
  const CudaCode code(text);
  const ProfileReader profile(code, context);
  Knobs knobs(text);
  add_constants(text, context, knobs);
  add_template_arguments(code, context, knobs);
  add_launch_bounds(code, add_launch_sizes(code, context, knobs), profile, knobs);
  add_unrolling(code, profile, knobs);
  for (Knob& knob : knobs.list) {
    if (profile.has_kernels()) weigh_by_profile(knob, profile);
    if (context.fixed_names.contains(knob.name)) knob.promise = 0;
  }
  return knobs;
}

}  // namespace warpsmith::agents
