// The values that inputs may hold: the widest with which the call stays within its tensors and gives finite results.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "harness/base/text.hpp"
#include "harness/infer/probing/study.hpp"

namespace warpsmith::infer {
namespace {

bool is_finite(const Probe& probe) {
  return std::ranges::all_of(probe.tensors, [](const TensorProbe& tensor) {
    return std::ranges::all_of(tensor.values, [](double value) { return std::isfinite(value); });
  });
}

class RangeFinder {
 public:
  explicit RangeFinder(Study& study) : study_(study), trial_(study.trial(study.base)) {
    trial_.keeps_values = true;
    trial_.is_strict = false;
    // Results that are never finite, such as a mask's, say nothing of the inputs.
    needs_finite_ = is_finite(study_.run(trial_));
  }

  void find() {
    for (std::size_t i = 0; i < study_.tensors.size(); ++i) {
      if (!study_.tensors[i].limit.empty() && study_.tensors[i].structure.empty()) trial_.fillings[i].low = 0;
    }
    if (const std::string why = trouble(trial_); !why.empty()) return ask_for_values(why);
    widen_inputs();
    for (std::size_t i = 0; i < study_.scalars.size(); ++i) widen_scalar(i);
    look_at_cleared_flags();
    look_at_order();
  }

 private:
  /// Empty if there is none. An output that these values leave partly unwritten becomes an input too.
  std::string trouble(const Trial& trial) {
    const Probe probe = study_.run(trial);
    if (probe.fault) return probe.ends_in(Verdict::sync_error) ? "" : summary_of(*probe.fault);
    for (std::size_t i = 0; i < study_.tensors.size() && !study_.suspects_bug; ++i) {
      const TensorProbe& seen = probe.tensors[i];
      if (seen.first < 0 || seen.end > study_.tensors[i].shapes[0].span(trial.axes))
        return fmt::format("it reaches outside `{}`", study_.tensors[i].name);
    }
    if (needs_finite_ && !is_finite(probe)) return "results are not finite";
    for (std::size_t i = 0; i < study_.tensors.size() && !study_.suspects_bug; ++i) {
      TensorStudy& tensor = study_.tensors[i];
      const TensorProbe& seen = probe.tensors[i];
      const bool is_partial = tensor.role == Role::out && !tensor.is_returned &&
                              (seen.is_read_first || seen.written < tensor.shapes[0].elements(trial.axes));
      if (!is_partial && !(tensor.role == Role::in && seen.written > 0)) continue;
      tensor.role = Role::inout;
      tensor.remarks.emplace_back("the values decide what is written");
      study_.notes.push_back(fmt::format(
          "The values decide which elements of `{}` are written, so the others must stay as they were.", tensor.name));
    }
    return "";
  }

  void ask_for_values(const std::string& why) {
    // With no input to blame, the fault is for `verify` to show.
    if (std::ranges::none_of(study_.probe(study_.base).tensors, &TensorProbe::is_read_first)) return;
    const auto indices =
        std::ranges::find_if(study_.tensors, [](const TensorStudy& tensor) { return !tensor.limit.empty(); });
    TensorStudy& asked = indices != study_.tensors.end() ? *indices : study_.tensors[0];
    asked.question = "which values it may hold, since with random ones " + why;
  }

  [[nodiscard]] Filling within_type(std::size_t tensor, double low, double high) const {
    const DTypeInfo& type = info(study_.tensors[tensor].dtype);
    return {.low = std::max(low, type.lowest), .high = std::min(high, type.highest)};
  }

  /// Keeps these values for the tensors if they give no trouble, which it returns otherwise.
  std::string try_values(const std::vector<std::size_t>& tensors, double low, double high) {
    Trial wider = trial_;
    for (const std::size_t i : tensors) wider.fillings[i] = within_type(i, low, high);
    std::string why = tensors.empty() ? "" : trouble(wider);
    if (why.empty()) trial_ = wider;
    return why;
  }

  void narrow(std::size_t i, const std::string& why) {
    TensorStudy& tensor = study_.tensors[i];
    tensor.range = {trial_.fillings[i].low, trial_.fillings[i].high};
    tensor.remarks.push_back(why);
    study_.notes.push_back(
        fmt::format("`{}` is kept from {} to {}: {}.", tensor.name, tensor.range->first, tensor.range->second, why));
  }

  void widen_inputs() {
    std::vector<std::size_t> floats;
    for (std::size_t i = 0; i < study_.tensors.size(); ++i) {
      TensorStudy& tensor = study_.tensors[i];
      if (tensor.role == Role::out || tensor.role == Role::scratch || tensor.range || !tensor.limit.empty()) continue;
      if (info(tensor.dtype).is_float()) {
        floats.push_back(i);
      } else if (tensor.is_cleared && study_.probe(study_.base).tensors[i].is_read_first) {
        tensor.range = {0, 0};
        tensor.remarks.emplace_back("the file clears it first");
      } else if (const std::string why = try_values({i}, -1000, 1000); !why.empty()) {
        for (const double high : {1000, 16, 1}) {
          if (try_values({i}, 0, high).empty()) break;
        }
        narrow(i, "with others " + why);
        study_.guesses.push_back(fmt::format("the values of `{}`", tensor.name));
      } else if (study_.sketch.has_own_data && info(tensor.dtype).bytes > 2) {
        narrow(i, "the file makes its own values, and sums of huge ones would wrap round");
      }
    }
    if (!try_values(floats, -2, 2).empty()) {
      std::erase_if(floats, [&](std::size_t i) { return !may_be_signed(i); });
    }
    limit_magnitude(floats);
  }

  bool may_be_signed(std::size_t i) {
    const std::string why = try_values({i}, -2, 2);
    if (why.empty()) return true;
    const bool is_too_large = try_values({i}, -0.875, 0.875).empty();
    if (!is_too_large) static_cast<void>(try_values({i}, 0.125, 2));
    narrow(i, fmt::format("with {} values {}", is_too_large ? "larger" : "negative", why));
    return false;
  }

  /// Sums of narrow floats overflow as a matter of course, which the checks allow for.
  void limit_magnitude(const std::vector<std::size_t>& floats) {
    const bool is_narrow = std::ranges::any_of(study_.tensors, [](const TensorStudy& tensor) {
      return info(tensor.dtype).is_float() && info(tensor.dtype).highest < 1e30;
    });
    const double reach = is_narrow ? 16 : 1000;
    const Trial moderate = trial_;
    if (try_values(floats, -reach, reach).empty()) {
      trial_ = moderate;
      return;
    }
    for (const std::size_t i : floats) {
      const std::string why = try_values({i}, -reach, reach);
      if (why.empty()) continue;
      static_cast<void>(try_values({i}, -8, 8));
      narrow(i, "with larger values " + why);
    }
  }

  void widen_scalar(std::size_t i) {
    ScalarStudy& scalar = study_.scalars[i];
    if (scalar.low == scalar.high) return;
    for (const double value : {-2.0, 0.0, 1.0, 2.0}) {
      Trial other = trial_;
      other.scalars[i] = value;
      if (const std::string why = trouble(other); !why.empty()) {
        scalar.remark = fmt::format("assumed; at {} {}", value, why);
        return;
      }
    }
    scalar.low = -2;
    scalar.high = 2;
  }

  /// Among drawn flags some are always set, which hides an output that is written only if one is.
  void look_at_cleared_flags() {
    Trial cleared = trial_;
    for (std::size_t i = 0; i < study_.tensors.size(); ++i) {
      if (!info(study_.tensors[i].dtype).is_float() && study_.tensors[i].limit.empty()) cleared.fillings[i] = {};
    }
    static_cast<void>(trouble(cleared));
  }

  /// A race that only equal indices cause is the task's doing, and so are results that atomics put in any order.
  void look_at_order() {
    const auto is_indices = [](const TensorStudy& tensor) { return !tensor.limit.empty() && tensor.structure.empty(); };
    const auto is_updated = [](const TensorProbe& tensor) { return tensor.is_updated; };
    if (std::ranges::none_of(study_.tensors, is_indices) &&
        std::ranges::none_of(study_.probe(study_.base).tensors, is_updated))
      return;
    Trial strict = trial_;
    strict.is_strict = true;
    const Probe first = study_.run(strict);
    if (!first.fault) return require_one_result(first);
    const auto place = std::ranges::find(study_.tensors, first.fault->place, &TensorStudy::name);
    if (!first.ends_in(Verdict::race) || place == study_.tensors.end()) return;
    // Where the place is read too, the likelier cause is a missing atomic.
    const std::size_t position = place - study_.tensors.begin();
    const bool is_scatter = !first.tensors[position].is_read_first;
    for (std::size_t i = 0; i < study_.tensors.size() && is_scatter; ++i) {
      if (!is_indices(study_.tensors[i])) continue;
      Trial distinct = strict;
      distinct.fillings[i] = {Filling::Kind::ascending, 0,
                              static_cast<double>(study_.tensors[i].shapes[0].elements(trial_.axes))};
      if (!study_.run(distinct).fault) return make_distinct(study_.tensors[i]);
    }
    const bool is_tally = is_named_like(place->name, {"hist", "bin", "count", "bucket"});
    // A program's own indices may form a graph in which no two threads meet.
    const bool may_be_structured = study_.sketch.has_own_data && !is_tally;
    for (std::size_t i = 0; i < study_.tensors.size(); ++i) {
      if (!is_indices(study_.tensors[i]) || !(may_be_structured || (is_scatter && moves_stores(i, position)))) continue;
      study_.tensors[i].question = "which values it may hold, since with random ones " + summary_of(*first.fault);
      return;
    }
  }

  bool moves_stores(std::size_t indices, std::size_t place) {
    const auto with_all = [&](double value) {
      Trial level = trial_;
      level.fillings[indices] = within_type(indices, value, value);
      return study_.run(level);
    };
    const std::int64_t end = with_all(0).tensors[place].end;
    const double highest = trial_.fillings[indices].high;
    return std::ranges::any_of(std::array{highest, highest + 1}, [&](double value) {
      const Probe probe = with_all(value);
      return !probe.fault && probe.tensors[place].end != end;
    });
  }

  void make_distinct(TensorStudy& indices) {
    const std::string length = join(indices.shapes[0].dims, " * ");
    const auto rows = std::ranges::find(study_.sizes, indices.limit, &SizeStudy::name);
    const bool is_free = rows != study_.sizes.end() && rows - study_.sizes.begin() >= std::ssize(study_.sketch.sizes);
    if (indices.limit != length && !is_free) {
      indices.question = "how its values differ, since equal ones make threads write to one place";
      return;
    }
    if (is_free) rows->axis.least = rows->axis.most = Expression{length};
    indices.structure = "permutation";
    study_.notes.push_back(
        fmt::format("`{}` is taken for a permutation, since equal values in it make a race.", indices.name));
  }

  void require_one_result(const Probe& first) {
    Trial reordered = trial_;
    reordered.schedule = 1;
    const Probe second = study_.run(reordered);
    for (std::size_t i = 0; i < first.tensors.size() && !second.fault; ++i) {
      const auto is_near = [](double a, double b) {
        return !(std::abs(a - b) > 0.25 * std::max({std::abs(a), std::abs(b), 1.0}));
      };
      const bool is_sum = first.tensors[i].is_updated && info(study_.tensors[i].dtype).is_float();
      if (is_sum || study_.tensors[i].role == Role::scratch ||
          std::ranges::equal(first.tensors[i].values, second.tensors[i].values, is_near))
        continue;
      throw Rejection(
          Verdict::unsupported,
          fmt::format(
              "atomics fill `{}` in whatever order threads arrive, so it has no one right value to compare with",
              study_.tensors[i].name));
    }
  }

  Study& study_;
  Trial trial_;  ///< With the widest values that have passed.
  bool needs_finite_ = true;
};

}  // namespace

void find_ranges(Study& study) { RangeFinder(study).find(); }

}  // namespace warpsmith::infer
