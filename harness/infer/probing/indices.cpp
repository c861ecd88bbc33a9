// Integer tensors whose values decide which addresses are touched, found by giving them one value after another.

#include <fmt/core.h>

#include <algorithm>

#include "harness/infer/probing/study.hpp"

namespace warpsmith::infer {
namespace {

bool grows(const TensorProbe& from, const TensorProbe& to) {
  return to.end > from.extent() || to.first < std::min<std::int64_t>(from.first, 0);
}

class IndexFinder {
 public:
  explicit IndexFinder(Study& study) : study_(study), point_(distinct_sizes()) {}

  void find() {
    mark_idle_sizes();
    for (std::size_t i = 0; i < study_.tensors.size(); ++i) {
      if (is_candidate(i)) look_for_offsets(i);
    }
    for (std::size_t i = 0; i < study_.tensors.size(); ++i) {
      if (is_candidate(i) && study_.tensors[i].limit.empty()) look_for_indices(i);
    }
    mark_idle_sizes();
  }

 private:
  /// So that a bound's value tells which size it is.
  Axes distinct_sizes() {
    const auto is_integer = [](const TensorStudy& tensor) { return !info(tensor.dtype).is_float(); };
    Axes axes = study_.base;
    for (const std::size_t i :
         std::ranges::any_of(study_.tensors, is_integer) ? study_.varying() : std::vector<std::size_t>()) {
      for (const int times : {3, 5, 7, 2, 4, 11}) {
        const Axes moved = study_.with(axes, i, study_.base[i].value * times);
        if (std::ranges::count(axes, moved[i].value, &AxisValue::value) > 0) continue;
        const Probe& probe = study_.probe(moved, Study::small_budget);
        if (!Study::works(probe) || !probe.is_whole) continue;
        axes = moved;
        break;
      }
    }
    return axes;
  }

  void mark_idle_sizes() {
    const auto extents_at = [&](const Axes& axes) {
      const Probe& probe = study_.probe(axes);
      std::vector<std::int64_t> extents;
      extents.reserve(probe.tensors.size());
      for (const TensorProbe& tensor : probe.tensors) extents.push_back(tensor.extent());
      return probe.fault || !probe.is_whole ? std::nullopt : std::optional(extents);
    };
    for (const std::size_t i : study_.varying()) {
      const auto doubled = extents_at(study_.with(i, 2 * study_.base[i].value));
      const auto tripled = extents_at(study_.with(i, 3 * study_.base[i].value));
      const auto plain = extents_at(study_.base);
      const auto is_limit = [&](const TensorStudy& tensor) {
        return Expression{tensor.limit}.mentions(study_.sizes[i].name);
      };
      study_.sizes[i].is_idle =
          doubled == plain && (!tripled || tripled == plain) && std::ranges::none_of(study_.tensors, is_limit);
    }
  }

  bool is_candidate(std::size_t i) {
    const TensorStudy& tensor = study_.tensors[i];
    return !info(tensor.dtype).is_float() && !tensor.is_cleared && study_.probe(point_).tensors[i].is_read_first;
  }

  Probe with_values(std::size_t tensor, std::int64_t value, Filling::Kind kind = Filling::Kind::random) {
    Trial trial = study_.trial(point_);
    const double held = std::min(static_cast<double>(value), info(study_.tensors[tensor].dtype).highest);
    trial.fillings[tensor] = {kind, kind == Filling::Kind::random ? held : 0, held};
    trial.is_strict = false;
    return study_.run(trial);
  }

  /// The first other tensor that the probe touches further than zeros do; their count if there is none.
  std::size_t grown_in(const Probe& probe) {
    for (std::size_t i = 0; i < probe.tensors.size(); ++i) {
      if (grows(study_.probe(point_).tensors[i], probe.tensors[i])) return i;
    }
    return probe.tensors.size();
  }

  bool is_too_much(std::size_t tensor, std::int64_t value) {
    const Probe probe = with_values(tensor, value);
    return probe.fault || grown_in(probe) < probe.tensors.size();
  }

  /// An idle size, or else a new one that only this tensor's values depend on.
  std::string free_size(const std::string& wanted, Words likely) {
    std::vector<std::size_t> idle = study_.varying();
    std::erase_if(idle, [&](std::size_t i) {
      return !study_.sizes[i].is_idle ||
             study_.probe(study_.with(i, 2 * study_.base[i].value)).launches != study_.probe(study_.base).launches;
    });
    std::ranges::stable_partition(idle, [&](std::size_t i) { return is_named_like(study_.sizes[i].name, likely); });
    if (!idle.empty()) {
      study_.sizes[idle[0]].is_idle = false;
      return study_.sizes[idle[0]].name;
    }
    const std::string name = study_.sketch.claim(wanted);
    study_.sizes.push_back({{name}, {name}});
    study_.sizes.back().remarks = {"the call does not take it"};
    study_.base.push_back({name, 16});
    point_.push_back({name, 13});
    return name;
  }

  void set_limit(std::size_t tensor, const std::string& limit, const std::string& remark) {
    study_.tensors[tensor].limit = limit;
    study_.tensors[tensor].remarks.push_back(remark);
    study_.forget();
  }

  /// The size, or the product of two, that has this value; else the number.
  [[nodiscard]] std::string expression_for(std::int64_t value) const {
    for (const AxisValue& first : point_) {
      if (first.value == value) return first.name;
    }
    for (const AxisValue& first : point_) {
      for (const AxisValue& second : point_) {
        if (first.value * second.value == value) return first.name + " * " + second.name;
      }
    }
    return std::to_string(value);
  }

  /// Offsets lead to other tensors only where neighbours differ.
  void look_for_offsets(std::size_t tensor) {
    constexpr std::int64_t span = 5;
    const Probe zeros = study_.probe(point_);
    if (std::ranges::all_of(zeros.tensors, &TensorProbe::is_touched)) return;
    const Probe level = with_values(tensor, span);
    const Probe rising = with_values(tensor, span, Filling::Kind::one_span);
    for (std::size_t i = 0; i < zeros.tensors.size() && !rising.fault; ++i) {
      const TensorProbe& reached = rising.tensors[i];
      if (zeros.tensors[i].is_touched || level.tensors[i].is_touched || !reached.is_touched || reached.end % span != 0)
        continue;
      const std::string total = reached.allocated
                                    ? expression_for(*reached.allocated / (reached.end / span))
                                    : free_size(study_.tensors[i].name + "_count", {"nnz", "total", "edge"});
      study_.tensors[tensor].filling.kind = Filling::Kind::one_span;
      study_.tensors[tensor].structure = "offsets";
      return set_limit(tensor, total, fmt::format("where each row starts in `{}`", study_.tensors[i].name));
    }
  }

  void look_for_indices(std::size_t tensor) {
    TensorStudy& indices = study_.tensors[tensor];
    const auto highest = static_cast<std::int64_t>(std::min(info(indices.dtype).highest, 0x1p16));
    std::int64_t low = 0;
    std::int64_t high = 1;
    for (; !is_too_much(tensor, high); high = std::min(high * 8, highest)) {
      if (high == highest) return vary_if_telling(tensor, highest);
      low = high;
    }
    while (high - low > 1) (is_too_much(tensor, (low + high) / 2) ? high : low) = (low + high) / 2;
    const Probe probe = with_values(tensor, high);
    const std::size_t table = grown_in(probe);
    if (study_.probe(point_).tensors[tensor].is_updated) {
      indices.range = {0, 0};
      indices.remarks.emplace_back("a counter that gives out positions");
    } else if (probe.fault) {
      set_limit(tensor, expression_for(high), "larger values fail: " + summary_of(*probe.fault));
    } else {
      const std::string limit = high > 1 ? expression_for(high) : rows_of(table, tensor, probe.tensors[table].end);
      set_limit(tensor, limit, fmt::format("its values are positions in `{}`", study_.tensors[table].name));
    }
  }

  /// Plain data. Where zeros leave work undone, later probes do better with other values.
  void vary_if_telling(std::size_t tensor, std::int64_t highest) {
    Trial varied = study_.trial(point_);
    varied.fillings[tensor].high = static_cast<double>(std::min<std::int64_t>(highest, 100));
    const Probe probe = study_.run(varied);
    const auto is_no_further = [](const TensorProbe& with, const TensorProbe& without) {
      return with.end <= without.end && with.written <= without.written;
    };
    if (probe.fault || std::ranges::equal(probe.tensors, study_.probe(point_).tensors, is_no_further)) return;
    study_.tensors[tensor].filling = varied.fillings[tensor];
    study_.forget();
  }

  /// For a table that only the indices reach, and that ends at `second_end` if they are all 1.
  std::string rows_of(std::size_t table, std::size_t indices, std::int64_t second_end) {
    const std::int64_t first_end = study_.probe(point_).tensors[table].end;
    const std::int64_t row = std::max<std::int64_t>(second_end - first_end, 1);
    const std::vector<std::size_t> varying = study_.varying();
    for (const std::size_t i : varying) {
      // The kernel itself may ignore what lies beyond a size.
      const std::int64_t last_end = first_end + row * (point_[i].value - 1);
      if (with_values(indices, point_[i].value - 1).tensors[table].end == last_end &&
          with_values(indices, point_[i].value).tensors[table].end <= last_end) {
        return point_[i].name;
      }
    }
    std::optional<std::size_t> widest;
    for (const std::size_t i : first_end > row ? varying : std::vector<std::size_t>()) {
      // As in `logits[token * vocabulary + target[token]]`, where the last index ends the last row.
      const bool ends_row = (first_end - row) % (row * point_[i].value) == 0;
      const std::int64_t doubled = study_.probe(study_.with(point_, i, 2 * point_[i].value)).tensors[table].end;
      if (ends_row && doubled - row == 2 * (first_end - row)) widest = i;
    }
    if (widest) return point_[*widest].name;
    const DTypeInfo& type = info(study_.tensors[indices].dtype);
    if (type.bytes == 1) return fmt::format("{:.0f}", type.highest + 1);
    return free_size(study_.tensors[table].name + "_rows", {"vocab", "bin", "row", "col", "class", "size"});
  }

  Study& study_;
  Axes point_;
};

}  // namespace

void find_indices(Study& study) { IndexFinder(study).find(); }

}  // namespace warpsmith::infer
