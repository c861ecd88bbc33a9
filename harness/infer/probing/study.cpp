#include "harness/infer/probing/study.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "harness/base/text.hpp"

namespace warpsmith::infer {
namespace {

/// In warp instructions, for all probes together. Past it they run only sampled blocks, unless they are tiny
/// or are those that shapes are found from.
constexpr double total_budget = 80e6;

// A tensor on the host is copied whole in every probe.
constexpr std::int64_t unknown_host_elements = 1 << 18;
constexpr std::int64_t most_host_elements = 1 << 21;

/// A torch::Tensor carries its shape, so it needs one before its extent is known.
std::vector<Expression> shape_for_probes(const TensorSketch& tensor, const Sketch& sketch) {
  if (tensor.dims.empty()) return {{"1"}};
  const auto is_known = [](const TensorSketch& each) { return !each.dims.empty() && !each.allocated.empty(); };
  const auto known = std::ranges::find_if(sketch.tensors, is_known);
  const bool is_unasked = tensor.dims == std::vector<std::string>{""} && known != sketch.tensors.end();
  std::vector<Expression> shape;
  for (const std::string& dim : is_unasked ? known->dims : tensor.dims) shape.push_back({dim.empty() ? "1" : dim});
  return shape;
}

Prober prober_for(const Sketch& sketch, Task task, const DeviceSpec& spec) {
  std::vector<std::string> statements = sketch.prepare;
  std::ranges::copy(sketch.probe_call.empty() ? sketch.call : sketch.probe_call, std::back_inserter(statements));
  task.launcher = sketch.includes;
  task.call = join(statements, "\n");
  std::vector<std::string> allocated;
  for (const SizeSketch& size : sketch.sizes) task.axes.push_back({size.name});
  for (const ScalarSketch& scalar : sketch.scalars) task.scalars.push_back({scalar.name, scalar.dtype});
  for (const TensorSketch& tensor : sketch.tensors) {
    task.tensors.push_back({.name = tensor.name,
                            .shape = shape_for_probes(tensor, sketch),
                            .dtype = tensor.dtype,
                            .role = Role::inout,
                            .is_on_host = tensor.is_on_host});
    allocated.push_back(tensor.allocated);
  }
  return {std::move(task), allocated, spec};
}

ScalarStudy first_guess(const ScalarSketch& scalar) {
  if (scalar.own) return {scalar, *scalar.own, *scalar.own, "as the file passes it"};
  if (scalar.dtype == DType::boolean) return {scalar, 0, 0, "assumed"};
  if (is_named_like(scalar.name, {"eps"})) return {scalar, 1e-5, 1e-5, "assumed from its name"};
  return {scalar, 0.125, 0.875, "assumed"};
}

}  // namespace

Findings::Findings(Sketch from) : sketch(std::move(from)), notes(sketch.notes) {
  for (const SizeSketch& size : sketch.sizes) {
    sizes.push_back({size, {size.name}});
    base.push_back({size.name, 1});
  }
  for (const TensorSketch& tensor : sketch.tensors) {
    tensors.push_back({tensor});
    if (info(tensor.dtype).is_float()) tensors.back().filling = {.low = 0.125, .high = 0.875};
  }
  std::ranges::transform(sketch.scalars, std::back_inserter(scalars), first_guess);
}

Study::Study(const Findings& start, const Task& file, const DeviceSpec& spec)
    : Findings(start), prober_(prober_for(sketch, file, spec)) {}

bool Study::restart_at_given_sizes() {
  Findings fresh(sketch);
  fresh.is_strict = is_strict;
  for (std::size_t i = sketch.sizes.size(); i < sizes.size(); ++i) fresh.sketch.taken.erase(sizes[i].name);
  for (std::size_t i = 0; i < sketch.sizes.size(); ++i) {
    const SizeStudy& size = sizes[i];
    fresh.sizes[i].asked = size.asked;
    if (size.varies || size.is_tied) continue;
    const std::int64_t given = size.asked.value_or(size.own.value_or(size.usual.value_or(base[i].value)));
    fresh.fix(i, size.is_setting ? base[i].value : given, size.remarks[0]);
  }
  lighten(fresh);
  const auto stays = [&](std::size_t i) { return fresh.sizes[i].varies || fresh.base[i] == base[i]; };
  if (std::ranges::all_of(std::views::iota(std::size_t{0}, fresh.sizes.size()), stays)) return false;
  restore(fresh);
  spent_ = std::min(spent_, total_budget);
  return true;
}

// Every case of a verdict has the sizes that are fixed, so the file's own are halved until a call is light.
void Study::lighten(Findings& fresh) {
  Axes axes = base;
  std::vector<std::size_t> movable;
  for (std::size_t i = 0; i < fresh.sizes.size(); ++i) {
    if (fresh.sizes[i].varies) continue;
    axes[i] = fresh.base[i];
    if (!sizes[i].asked) movable.push_back(i);
  }
  const auto is_light = [&] { return work_of(probe(axes, 0)) <= std::max(light_work, 2 * work_of(probe(base, 0))); };
  while (!movable.empty() && !is_light()) {
    const std::size_t i = std::ranges::max(
        movable, {}, [&](std::size_t each) { return axes[each].value / std::max<std::int64_t>(base[each].value, 1); });
    if (axes[i].value <= base[i].value) return;
    axes[i].value = std::max(axes[i].value / 2, base[i].value);
    fresh.fix(i, axes[i].value, sizes[i].remarks[0] + ", and a larger value is slow to check; --set gives another");
  }
}

double Study::work_of(const Probe& probe) const {
  constexpr double work_for_a_byte = 0.25;
  if (probe.ends_in(Verdict::timeout)) return HUGE_VAL;
  double work = probe.cost;
  for (std::size_t i = 0; i < tensors.size(); ++i)
    work += work_for_a_byte * static_cast<double>(probe.tensors[i].extent()) *
            static_cast<double>(info(tensors[i].dtype).bytes);
  return work;
}

void Study::restore(const Findings& earlier) {
  Findings::operator=(earlier);
  forget();
}

Trial Study::trial(const Axes& axes) const {
  Trial trial{.axes = axes, .is_strict = is_strict};
  for (const TensorStudy& tensor : tensors) {
    Filling filling = tensor.filling;
    if (!tensor.limit.empty()) {
      const bool is_offsets = filling.kind == Filling::Kind::one_span;
      const auto limit = static_cast<double>(Expression{tensor.limit}.value(axes));
      filling.high = std::clamp(limit - (is_offsets ? 0 : 1), 0.0, info(tensor.dtype).highest);
      filling.low = is_offsets ? 0 : filling.high;
    }
    trial.fillings.push_back(filling);
    trial.host_elements.push_back(tensor.shapes.empty() ? unknown_host_elements : tensor.shapes[0].span(axes) + 4096);
  }
  for (const ScalarStudy& scalar : scalars) trial.scalars.push_back(scalar.low + 0.6 * (scalar.high - scalar.low));
  return trial;
}

Probe Study::run(const Trial& trial) {
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i].is_on_host && trial.host_elements[i] > most_host_elements)
      return {Finding{Verdict::timeout, "too large to probe"}, std::vector<TensorProbe>(tensors.size())};
  }
  Probe probe = prober_.run(trial);
  spent_ += probe.spent;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    // A struct counts whole, whichever of its fields are used.
    std::int64_t& end = probe.tensors[i].end;
    end = (end + tensors[i].lanes - 1) / tensors[i].lanes * tensors[i].lanes;
    // Probes give a torch::Tensor no dimension for its channels.
    std::optional<std::int64_t>& allocated = probe.tensors[i].allocated;
    if (allocated && !tensors[i].dims.empty()) *allocated *= tensors[i].lanes;
  }
  return probe;
}

const Probe& Study::probe(const Axes& axes, double budget) {
  Trial wanted = trial(axes);
  const auto [entry, is_new] = probes_.try_emplace(describe(axes));
  Probe& probe = entry->second;
  wanted.is_sampled = true;
  if (is_new) probe = run(wanted);
  wanted.is_sampled = false;
  // With no size to make smaller, a few long blocks may be all there is.
  if (is_new && probe.ends_in(Verdict::timeout) && sizes.empty()) probe = run(wanted);
  const bool has_time = spent_ < (budget < usual_budget ? total_budget : 3 * total_budget);
  const bool is_affordable = probe.cost <= (has_time ? budget : std::min(budget, small_budget));
  const auto is_vast = [](const TensorProbe& tensor) { return tensor.end > 1 << 22; };
  if (!probe.is_whole && !probe.fault && is_affordable && std::ranges::none_of(probe.tensors, is_vast))
    probe = run(wanted);
  return probe;
}

Axes Study::with(Axes axes, std::size_t size, std::int64_t value) const {
  axes[size].value = value;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i].is_tied) axes[i].value = sizes[i].axis.least->value(axes);
    if (!sizes[i].row || axes[i].value >= axes[*sizes[i].row].value) continue;
    const std::int64_t step = i == size ? 1 : sizes[i].axis.multiple_of;
    axes[i].value = (axes[*sizes[i].row].value + step - 1) / step * step;
  }
  return axes;
}

std::vector<std::size_t> Study::varying() const {
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i].varies) positions.push_back(i);
  }
  return positions;
}

void Findings::fix(std::size_t size, std::int64_t value, const std::string& remark) {
  sizes[size].varies = false;
  sizes[size].axis = {.name = sizes[size].name, .min = value, .max = value};
  sizes[size].remarks = {remark};
  base[size].value = value;
}

bool Study::works(const Probe& probe) {
  const auto stays_within = [](const TensorProbe& tensor) {
    return tensor.first >= 0 && tensor.end <= tensor.extent() && tensor.allocated.value_or(1) > 0;
  };
  const auto is_written = [](const TensorProbe& tensor) { return tensor.written > 0; };
  return !probe.fault && !probe.launches.empty() && std::ranges::all_of(probe.tensors, stays_within) &&
         (!probe.is_whole || std::ranges::any_of(probe.tensors, is_written));
}

Misfit Study::misfit_of(std::size_t tensor, const Shape& shape, const Axes& axes, const Probe& probe) const {
  using enum Misfit::Kind;
  const TensorStudy& known = tensors[tensor];
  const TensorProbe& seen = probe.tensors[tensor];
  const std::int64_t span = shape.span(axes);
  if (seen.extent() != span && seen.allocated)
    return {fault, fmt::format("the file gives `{}` {} elements, not {}", known.name, seen.extent(), span), tensor};
  if (span <= 0) return {fault, fmt::format("`{}` would be empty", known.name), tensor};
  if (suspects_bug) return {};
  if (seen.end > span || seen.first < 0) {
    return {beyond,
            fmt::format("it touches element {} of `{}`, which has {}", seen.first < 0 ? seen.first : seen.end - 1,
                        known.name, span),
            tensor};
  }
  if (!probe.is_whole) return {};
  if (known.is_reached_to_end && seen.end < span)
    return {short_of, fmt::format("it leaves the last {} of `{}` untouched", span - seen.end, known.name), tensor};
  if (known.role == Role::out && seen.written < shape.elements(axes)) {
    return {short_of, fmt::format("it leaves {} of `{}` unwritten", shape.elements(axes) - seen.written, known.name),
            tensor};
  }
  return {};
}

Misfit Study::misfit(const Axes& axes, const Probe& probe) {
  if (probe.fault) {
    // A barrier that fails at some sizes only is a bug for `verify` to show, unless the size is what shapes the block.
    // Nor is it one in a kernel for tensor cores, which take whole tiles only.
    needs_whole_tiles_ = needs_whole_tiles_ || contains(probe.fault->message, "runs a matrix instruction with");
    const auto block_of = [](const Probe& of) { return of.launches.empty() ? Dim3() : of.launches.back().block; };
    const bool is_bug = probe.ends_in(Verdict::sync_error) && !is_strict && !needs_whole_tiles_ &&
                        block_of(probe) == block_of(this->probe(base));
    if (is_bug || probe.ends_in(Verdict::timeout)) return {};
    return {Misfit::Kind::fault, summary_of(*probe.fault)};
  }
  if (probe.launches.empty()) return {Misfit::Kind::fault, "nothing is launched"};
  std::vector<std::vector<Shape>> fitting;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    std::vector<Shape>& left = fitting.emplace_back(tensors[i].shapes);
    std::erase_if(left, [&](const Shape& shape) { return static_cast<bool>(misfit_of(i, shape, axes, probe)); });
    if (left.empty() && !tensors[i].shapes.empty()) return misfit_of(i, tensors[i].shapes[0], axes, probe);
  }
  for (std::size_t i = 0; i < tensors.size(); ++i) tensors[i].shapes = std::move(fitting[i]);
  return {};
}

std::string summary_of(const Finding& fault) {
  constexpr std::size_t longest = 200;
  std::string text = replace_all(replace_all(fault.message, "; it printed:\n", ": "), "\n", " ");
  if (text.size() > longest) text = text.substr(0, text.rfind(' ', longest)) + " ...";
  return fault.line > 0 ? fmt::format("{} (line {})", text, fault.line) : text;
}

}  // namespace warpsmith::infer
