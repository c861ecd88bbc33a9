// Small sizes at which the call works, and from which its extents grow evenly: no smaller than its tiles.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "harness/base/text.hpp"
#include "harness/infer/probing/study.hpp"

namespace warpsmith::infer {
namespace {

constexpr const char* setting_as_passed = "by its name it is a setting and no size; the value is the file's";
constexpr const char* setting_guessed = "by its name it is a setting and no size; the value is a guess, or from --set";

bool is_named_as_rounds(std::string_view name) {
  return is_named_like(name, {"repeat", "iter", "warmup", "nreps", "numsteps", "nsteps"});
}

bool is_named_as_small(std::string_view name) {
  return is_named_like(name, {"radius", "ksize", "kernelsize", "kernelw", "kernelh", "filter", "window", "taps", "pad",
                              "halo", "maskw"});
}

/// Values to try for a number that chooses how the work is done, the likeliest first.
std::vector<std::int64_t> settings_for(std::string_view name) {
  if (is_named_like(name, {"tile"}) || name.ends_with("_x") || name.ends_with("_y")) return {16, 32, 8, 4};
  if (is_named_like(name, {"warpsize"})) return {32};
  if (is_named_like(name, {"stride"})) return {256, 2048, 1};
  if (is_named_like(name, {"block", "thread", "tpb", "size", "bs"})) return {256, 128, 32, 16, 512, 1024, 64};
  return is_named_like(name, {"stage"}) ? std::vector<std::int64_t>{2, 1, 3} : std::vector<std::int64_t>{1, 0, 2};
}

std::vector<bool> touched_in(const Probe& probe) {
  std::vector<bool> touched;
  touched.reserve(probe.tensors.size());
  for (const TensorProbe& tensor : probe.tensors) touched.push_back(tensor.is_touched);
  return touched;
}

class BaseFinder {
 public:
  explicit BaseFinder(Study& study) : study_(study) {}

  bool find() {
    read_names();
    decide_strictness();
    const std::vector<Axes> starts = starting_points();
    vary_integers_if_idle(starts[0]);
    add_channels();
    const auto start = std::ranges::find_if(starts, [&](const Axes& axes) { return Study::works(glance(axes)); });
    if (start == starts.end() && !settle_for_faulty(starts)) return false;
    if (start != starts.end()) study_.base = *start;
    for (const std::size_t size : tuned_) {
      const bool is_own = study_.sizes[size].own == study_.base[size].value;
      study_.fix(size, study_.base[size].value, is_own ? setting_as_passed : setting_guessed);
    }
    for (const std::size_t size : study_.varying()) shrink(size);
    for (const std::size_t size : study_.varying()) rise_past_tiles(size);
    if (study_.probe(study_.base).is_whole || shrink_until_whole()) return true;
    take_from_sample();
    return false;
  }

 private:
  const Probe& glance(const Axes& axes) { return study_.probe(axes, Study::small_budget); }

  /// Integers start as zeros, which are safe as indices. But a kernel may find nothing to do with those.
  void vary_integers_if_idle(const Axes& axes) {
    const auto is_written = [](const TensorProbe& tensor) { return tensor.written > 0; };
    if (glance(axes).fault || std::ranges::any_of(glance(axes).tensors, is_written)) return;
    for (TensorStudy& tensor : study_.tensors) {
      if (!info(tensor.dtype).is_float() && !tensor.is_cleared)
        tensor.filling.high = std::min(3.0, info(tensor.dtype).highest);
    }
    study_.forget();
  }

  /// A launcher that asks an image only for its height and width leaves the channels of a pixel unsaid.
  void add_channels() {
    for (std::size_t i = 0; i < study_.tensors.size(); ++i) {
      TensorStudy& tensor = study_.tensors[i];
      for (const int channels : {3, 4}) {
        const auto has_them = [&](std::int64_t size) {
          const TensorProbe& seen = glance(point(size, 0, false)).tensors[i];
          return seen.allocated > 0 && seen.end == *seen.allocated * channels;
        };
        if (tensor.dims.size() != 2 || !has_them(64) || !has_them(37)) continue;
        tensor.lanes = channels;
        tensor.dims.push_back(std::to_string(channels));
        study_.notes.push_back(fmt::format("`{}` is taken to have a last dimension of {}.", tensor.name, channels));
        study_.forget();
      }
    }
  }

  void read_names() {
    const bool has_window = std::ranges::any_of(study_.sizes, is_named_as_small, &SizeStudy::name);
    for (const std::size_t i : study_.varying()) {
      SizeStudy& size = study_.sizes[i];
      const auto is_dimension = [&](const TensorStudy& tensor) {
        return std::ranges::count(tensor.dims, size.name) > 0;
      };
      if (size.is_literal || std::ranges::any_of(study_.tensors, is_dimension)) continue;
      if (is_named_as_tuning(size.name)) {
        size.is_setting = true;
        tuned_.push_back(i);
      } else if (is_named_as_rounds(size.name) || (has_window && is_named_like(size.name, {"stride", "dilation"}))) {
        const std::int64_t assumed = is_named_as_rounds(size.name) ? 1 : size.own.value_or(1);
        size.is_setting = true;
        study_.fix(i, size.asked.value_or(assumed), setting_guessed);
      } else if (is_named_like(size.name, {"numsm", "smcount", "multiproc"}) || lower_case(size.name) == "sms") {
        constexpr std::int64_t of_a_large_gpu = 132;
        size.is_setting = true;
        study_.fix(i, size.asked.value_or(of_a_large_gpu), setting_guessed);
      } else if (size.own == 0) {
        study_.fix(i, size.asked.value_or(0), "as the file passes it");
      } else {
        size.is_small = is_named_as_small(size.name) || size.own.value_or(8) < 4;
      }
    }
  }

  /// Other sizes than a program's own are our idea, so a race at one of them is no fault of the program.
  void decide_strictness() {
    if (std::ranges::none_of(study_.sizes, &SizeStudy::is_literal)) return;
    Trial own = study_.trial(point(64, 0, true));
    own.is_sampled = own.is_strict = true;
    const Probe probe = study_.run(own);
    study_.is_strict = !probe.fault || probe.ends_in(Verdict::timeout);
  }

  [[nodiscard]] Axes point(std::int64_t value, std::size_t setting, bool prefers_own) const {
    Axes axes = study_.base;
    for (const std::size_t i : study_.varying()) {
      const SizeStudy& size = study_.sizes[i];
      const std::optional<std::int64_t> given = size.asked ? size.asked : size.own;
      if (std::ranges::count(tuned_, i) > 0) {
        const std::vector<std::int64_t> settings = settings_for(size.name);
        axes[i].value = size.asked || (given && setting == 0) ? *given : settings[setting % settings.size()];
      } else if (size.is_small) {
        axes[i].value = given.value_or(is_named_like(size.name, {"pad"}) ? 1 : 3);
      } else {
        axes[i].value = prefers_own ? given.value_or(value) : value;
      }
    }
    return axes;
  }

  [[nodiscard]] std::vector<Axes> starting_points() const {
    constexpr int random_starts = 40;
    std::vector<std::int64_t> pool{64, 256, 32, 128, 1024, 16, 4096, 8, 4, 2, 1};
    std::ranges::copy(study_.sketch.mentioned_sizes, std::back_inserter(pool));
    std::vector<Axes> starts;
    for (std::size_t setting = 0; setting < (tuned_.empty() ? 1 : 4); ++setting) {
      for (const std::int64_t value : std::span(pool).first(setting == 0 ? pool.size() : 2)) {
        starts.push_back(point(value, setting, false));
        if (value == 1024 || value == 4 || setting > 0) starts.push_back(point(value == 4 ? 4 : 256, setting, true));
      }
    }
    Random random(1);
    for (int round = 0; round < random_starts; ++round) {
      Axes axes = point(64, random.below(8), false);
      for (const std::size_t i : study_.varying()) {
        if (std::ranges::count(tuned_, i) == 0) axes[i].value = random.pick(pool);
      }
      starts.push_back(axes);
    }
    return starts;
  }

  /// No size works. True if probes can go on all the same, because it only strays outside its tensors.
  bool settle_for_faulty(const std::vector<Axes>& starts) {
    const auto is_written = [](const TensorProbe& tensor) { return tensor.written > 0; };
    for (const Axes& axes : starts) {
      const Probe& probe = glance(axes);
      if (probe.fault || std::ranges::none_of(probe.tensors, is_written)) continue;
      if (!study_.sketch.is_certain || has_integer_input()) give_up(axes, "it reaches outside its tensors");
      study_.base = axes;
      study_.suspects_bug = true;
      return true;
    }
    const auto launched =
        std::ranges::find_if(starts, [&](const Axes& axes) { return !glance(axes).launches.empty(); });
    const Axes& telling = launched != starts.end() ? *launched : starts[0];
    const Probe& probe = glance(telling);
    if (probe.ends_in(Verdict::unsupported))
      throw Rejection(Verdict::unsupported, probe.fault->message, probe.fault->line);
    if (probe.ends_in(Verdict::timeout) && study_.varying().empty()) refuse_as_vast(probe);
    if (!is_own_fault(probe, starts))
      give_up(telling, probe.fault              ? summary_of(*probe.fault)
                       : probe.launches.empty() ? "nothing is launched"
                                                : "it writes to no tensor");
    keep_for_verdict(telling, probe);
    return false;
  }

  [[nodiscard]] bool has_integer_input() const {
    return std::ranges::any_of(study_.tensors, [](const TensorStudy& tensor) {
      return !info(tensor.dtype).is_float() && info(tensor.dtype).bytes > 2;
    });
  }

  /// Whether every size that gets as far as the kernel ends in this fault, with nothing made up that could cause it.
  bool is_own_fault(const Probe& probe, const std::vector<Axes>& starts) {
    const bool is_plain_fault =
        probe.ends_in(Verdict::memory_error) && !has_integer_input() && study_.varying().size() <= 3;
    if (!study_.sketch.is_certain || !(probe.ends_in(Verdict::sync_error) || is_plain_fault)) return false;
    return std::ranges::all_of(starts, [&](const Axes& axes) {
      const Probe& other = glance(axes);
      return other.launches.empty() || other.ends_in(probe.fault->verdict) || other.ends_in(Verdict::timeout);
    });
  }

  [[noreturn]] void refuse_as_vast(const Probe& probe) const {
    throw CannotTell(
        fmt::format("probes cannot follow it, since {}\nhelp: make those sizes smaller in the file or with -D, "
                    "or write the shapes in the task.toml that `warpsmith init` writes",
                    describe_burden(study_, probe)));
  }

  /// For sizes that the file fixes, and that are too large to follow often. Its allocations or one call give the
  /// extents.
  void take_from_sample() {
    Probe probe = study_.probe(study_.base);
    if (study_.work_of(probe) <= Study::bearable_work) probe = study_.run(study_.trial(study_.base));
    const auto is_known = [&](const TensorProbe& tensor) { return probe.is_whole || tensor.allocated > 0; };
    const auto is_written = [](const TensorProbe& tensor) { return tensor.written > 0; };
    if (probe.fault || !std::ranges::all_of(probe.tensors, is_known) || std::ranges::none_of(probe.tensors, is_written))
      refuse_as_vast(probe);
    for (const std::size_t i : study_.varying())
      study_.fix(i, study_.base[i].value, "other values were too much to probe, or failed");
    for (std::size_t i = 0; i < study_.tensors.size(); ++i) {
      TensorStudy& tensor = study_.tensors[i];
      tensor.shapes = {{{std::to_string(std::max<std::int64_t>(probe.tensors[i].extent(), 1))}}};
      tensor.role = is_written(probe.tensors[i]) ? Role::inout : Role::in;
      tensor.range = info(tensor.dtype).is_float() ? std::pair(0.125, 0.875) : std::pair(0.0, 1.0);
    }
    study_.workload = study_.base;
    study_.is_complete = true;
    weigh(study_);
    study_.notes.emplace_back(
        "Its sizes are fixed, and too large for many probes. So every output is taken to be an input too, "
        "and all values are kept from 0 to 1.");
  }

  void keep_for_verdict(const Axes& axes, const Probe& probe) {
    double product = 4;
    for (const std::size_t i : study_.varying()) {
      if (std::ranges::count(tuned_, i) == 0) product *= static_cast<double>(axes[i].value);
      study_.fix(i, axes[i].value, "it fails at every size tried");
    }
    for (std::size_t i = 0; i < study_.tensors.size(); ++i) {
      TensorStudy& tensor = study_.tensors[i];
      const auto ample = std::max(static_cast<std::int64_t>(std::clamp(product, 0x1p16, 0x1p24)), probe.tensors[i].end);
      tensor.shapes = {{{std::to_string(probe.tensors[i].allocated.value_or(ample))}}};
      tensor.role = tensor.is_returned ? Role::out : Role::inout;
      tensor.remarks = {"not known: the kernel stops before its extent shows"};
    }
    study_.workload = study_.base;
    study_.suspects_bug = study_.is_complete = true;
    study_.notes.emplace_back(
        "The kernel fails at every size tried, so its shapes are not known. Mend it and run again.");
  }

  [[noreturn]] void give_up(const Axes& axes, const std::string& why) const {
    throw CannotTell(
        fmt::format("`{}` works at none of the sizes tried. {}{}\nhelp: give sizes at which it works with "
                    "--set NAME=VALUE or, if it needs particular values, describe them in the task.toml "
                    "that `warpsmith init` writes",
                    study_.sketch.launcher, axes.empty() ? "It fails: " : "At " + describe(axes) + ": ", why));
  }

  bool goes_on(const Probe& probe) { return study_.suspects_bug ? !probe.fault : Study::works(probe); }

  void shrink(std::size_t size) {
    const std::size_t count = study_.varying().size();
    const std::int64_t least = count <= 2 ? 16 : count <= 3 ? 8 : 4;
    for (bool has_shrunk = !study_.sizes[size].is_small; has_shrunk;) {
      const std::int64_t value = study_.base[size].value;
      const std::vector<bool> touched = touched_in(glance(study_.base));
      has_shrunk = false;
      for (const auto smaller :
           {least, static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(value - 1)), value / 2}) {
        if (has_shrunk || smaller < least || smaller >= value) continue;
        const Probe& probe = glance(study_.with(size, smaller));
        has_shrunk = goes_on(probe) && touched_in(probe) == touched;
        if (has_shrunk) study_.base[size].value = smaller;
      }
    }
  }

  /// For work that grows with a high power of the sizes. False, with nothing changed, if no smaller ones will do.
  bool shrink_until_whole() {
    const Axes first = study_.base;
    for (bool has_shrunk = true; std::exchange(has_shrunk, false);) {
      for (const std::size_t size : study_.varying()) {
        const Axes halved = study_.with(size, study_.base[size].value / 2);
        if (study_.sizes[size].is_small || halved[size].value < 2 || !goes_on(glance(halved))) continue;
        study_.base = halved;
        has_shrunk = true;
      }
      if (has_shrunk && study_.probe(study_.base).is_whole) return true;
    }
    study_.base = first;
    return false;
  }

  /// Below a tile, an extent stands still or follows the tile. So the base is where doubling starts to act evenly.
  void rise_past_tiles(std::size_t size) {
    const std::int64_t top = study_.varying().size() == 1 ? 1 << 16 : 1 << 12;
    std::vector<const Probe*> ladder;
    for (std::int64_t value = study_.base[size].value; value <= top && !study_.sizes[size].is_small; value *= 2) {
      const bool is_unclear =
          ladder.size() < 4 || (ladder.size() < 7 && has_offset(*ladder.rbegin()[2], *ladder.rbegin()[1]));
      const Probe& probe =
          study_.probe(study_.with(size, value), is_unclear ? Study::usual_budget / 4 : Study::small_budget);
      if (!goes_on(probe) || !probe.is_whole) break;
      ladder.push_back(&probe);
    }
    std::size_t rung = 0;
    for (std::size_t tensor = 0; tensor < study_.tensors.size(); ++tensor) {
      for (const bool is_touched : {true, false}) {
        std::vector<std::int64_t> extents;
        extents.reserve(ladder.size());
        for (const Probe* probe : ladder)
          extents.push_back(is_touched ? probe->tensors[tensor].end : probe->tensors[tensor].extent());
        rung = std::max(rung, first_even_rung(extents));
      }
    }
    study_.base[size].value <<= rung;
  }

  /// Whether an extent grew, but by less than double. It may be a halo's, or that of a tile which is not yet filled.
  static bool has_offset(const Probe& half, const Probe& whole) {
    const auto is_even = [](const TensorProbe& a, const TensorProbe& b) {
      return b.end == a.end || b.end >= 2 * a.end;
    };
    return !std::ranges::equal(half.tensors, whole.tensors, is_even);
  }

  static std::size_t first_even_rung(std::vector<std::int64_t> extents) {
    while (extents.size() > 1 && extents.back() == extents[extents.size() - 2]) extents.pop_back();
    const auto is_linear = [&](std::size_t at) {
      return extents[at + 2] - extents[at + 1] == 2 * (extents[at + 1] - extents[at]);
    };
    const bool ends_linear = extents.size() >= 3 && is_linear(extents.size() - 3);
    std::size_t rung = 0;
    for (std::size_t at = 0; at + 2 < extents.size(); ++at) {
      if (extents[at] == extents[at + 1] || (ends_linear && !is_linear(at))) rung = at + 1;
    }
    return rung;
  }

  Study& study_;
  std::vector<std::size_t> tuned_;
};

/// For a size that adds blocks but no elements, the least value with a block for about each SM of a large GPU.
std::optional<std::int64_t> value_that_fills_gpu(Study& study, std::size_t size) {
  constexpr std::uint64_t enough_blocks = 128;
  for (std::int64_t value = study.base[size].value; value > 0 && value <= 1 << 20; value *= 2) {
    const Probe& probe = study.probe(study.with(size, value), 0);
    if (!Study::works(probe) || probe.cost > Study::usual_budget / 4) break;
    if (std::ranges::any_of(probe.launches,
                            [](const LaunchShape& launch) { return launch.grid.count() >= enough_blocks; }))
      return value;
  }
  return std::nullopt;
}

}  // namespace

bool find_base(Study& study) { return BaseFinder(study).find(); }

void fix_idle_sizes(Study& study) {
  constexpr std::int64_t usual_block = 256;
  constexpr std::int64_t ample_to_share_out = 1024;
  for (const std::size_t i : study.varying()) {
    SizeStudy& size = study.sizes[i];
    if (!size.is_idle) continue;
    const auto sizes_block = [&](std::int64_t value) {
      const Probe& probe = study.probe(study.with(i, value));
      return !probe.fault &&
             std::ranges::count(probe.launches, value, [](const LaunchShape& launch) { return launch.block.x; }) > 0;
    };
    if (sizes_block(study.base[i].value) && sizes_block(usual_block)) size.usual = usual_block;
    const bool is_given = size.own || size.asked;
    if (!is_given && !size.usual) size.usual = value_that_fills_gpu(study, i);
    if (!size.usual && size.is_shared_out) size.usual = ample_to_share_out;
    study.fix(
        i, study.base[i].value,
        is_given ? "no extent depends on it" : "a guess, since no extent depends on it; --set gives the real value");
  }
}

}  // namespace warpsmith::infer
