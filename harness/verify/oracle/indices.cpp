#include "harness/verify/oracle/indices.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <set>
#include <unordered_map>

namespace warpsmith {
namespace {

using Numbers = std::vector<double>;

/// Elements of an output that are seen before anything is concluded, unless that takes too many runs.
constexpr std::size_t enough_evidence = 48;
constexpr std::size_t most_runs = 16;

/// A tensor as [outer, extent, inner]. A slice is the `extent` elements at one place in the other two.
struct Layout {
  std::size_t outer = 1;
  std::size_t extent = 1;
  std::size_t inner = 1;

  [[nodiscard]] std::size_t slices() const { return outer * inner; }
  [[nodiscard]] std::size_t at(std::size_t slice, std::size_t position) const {
    return (slice / inner * extent + position) * inner + slice % inner;
  }

  /// Of a tensor of `count` elements with the same slices.
  [[nodiscard]] Layout with_count(std::size_t count) const {
    return {outer, slices() > 0 ? count / slices() : 0, inner};
  }
};

Layout layout_of(const Task& task, const Span& span, const Axes& axes) {
  const std::vector<std::int64_t> extents = task.tensors[span.input].extents(axes);
  const auto product = [&](std::size_t first, std::size_t end) {
    return std::accumulate(extents.data() + first, extents.data() + end, std::size_t{1}, std::multiplies());
  };
  return {product(0, span.first), product(span.first, span.end), product(span.end, extents.size())};
}

Layout rows_of(const Task& task, std::size_t tensor, const Axes& axes) {
  const std::size_t rank = task.tensors[tensor].shape.size();
  return layout_of(task, {tensor, rank > 0 ? rank - 1 : 0, rank}, axes);
}

Numbers slice_of(const Numbers& values, const Layout& layout, std::size_t slice) {
  Numbers own(layout.extent);
  for (std::size_t i = 0; i < own.size(); ++i) own[i] = values[layout.at(slice, i)];
  return own;
}

/// NaNs come last.
Numbers sorted(Numbers values) {
  std::ranges::sort(values, [](double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); });
  return values;
}

bool is_same(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

bool has_repeat(const Numbers& values) {
  const Numbers in_order = sorted(values);
  return std::ranges::adjacent_find(in_order) != in_order.end();
}

/// Where in its slice an index points; empty if outside.
std::optional<std::size_t> position_of(double index, const Layout& layout, std::size_t slice, bool is_flat) {
  const double position =
      is_flat ? (index - static_cast<double>(layout.at(slice, 0))) / static_cast<double>(layout.inner) : index;
  if (position < 0 || position >= static_cast<double>(layout.extent) || position != std::floor(position)) return {};
  return static_cast<std::size_t>(position);
}

Numbers keys_of(Numbers values, const Meaning& meaning) {
  if (meaning.by_magnitude)
    std::ranges::transform(values, values.begin(), [](double value) { return std::abs(value); });
  return values;
}

/// Works out meanings from a few runs on normal values, and two on values with many ties.
class MeaningSearch {
 public:
  explicit MeaningSearch(const Survey& survey) : survey_(survey), task_(survey.task) {
    std::size_t fewest = enough_evidence;
    for (std::size_t i = 0; i < task_.tensors.size(); ++i) {
      const Tensor& tensor = task_.tensors[i];
      if (tensor.is_output()) fewest = std::clamp<std::size_t>(tensor.elements(survey.axes), 1, fewest);
      for (std::size_t end = tensor.shape.size(); end > 0 && tensor.is_input(); --end) {
        for (std::size_t first = end; first-- > 0;) spans_.push_back({i, first, end});
      }
    }
    for (std::size_t seed = 0; seed < std::clamp<std::size_t>(enough_evidence / fewest, 3, most_runs); ++seed) {
      plain_.push_back(run({survey.axes, Values::normal, seed}));
    }
    tied_ = {run({survey.axes, Values::tied, 0}), run({survey.axes, Values::runs, 0})};
  }

  [[nodiscard]] Meaning meaning_of(std::size_t output) const {
    const Tensor& tensor = task_.tensors[output];
    if (!tensor.is_output() || tensor.elements(survey_.axes) == 0) return {};
    std::optional<Meaning> found;
    if (!info(tensor.dtype).is_float()) found = as_selection(output);
    if (!found) found = as_payload(output);
    if (!found && !info(tensor.dtype).is_float() && info(tensor.dtype).bytes > 1) found = as_choice(output);
    return found.value_or(Meaning());
  }

 private:
  struct Run {
    std::vector<Numbers> inputs;
    std::vector<Numbers> outputs;
  };

  [[nodiscard]] Run run(const Case& test) const {
    Run result;
    for (const Array& array : survey_.truth_of(test, {})) {
      const std::size_t i = result.inputs.size();
      result.inputs.push_back(task_.tensors[i].is_input() ? input_values(task_, i, test) : Numbers());
      result.outputs.push_back(values_of(survey_.processor, array));
    }
    return result;
  }

  /// Whether each place in the output always points at the value of one same rank in its slice.
  [[nodiscard]] bool picks_by_rank(std::size_t output, const Meaning& meaning) const {
    const Layout from = layout_of(task_, meaning.span, survey_.axes);
    const Layout to = from.with_count(plain_[0].outputs[output].size());
    if (from.extent < 2 || to.extent == 0 || to.extent > from.extent) return false;
    if (to.extent * to.slices() != plain_[0].outputs[output].size()) return false;
    std::vector<std::ptrdiff_t> lowest(to.extent, 0);
    std::vector<std::ptrdiff_t> highest(to.extent, PTRDIFF_MAX);
    for (const Run& seen : plain_) {
      const Numbers keys = keys_of(seen.inputs[meaning.span.input], meaning);
      // The first true element of a mask is no tie.
      if (keys.size() > 2 && std::set(keys.begin(), keys.end()).size() <= 2) return false;
      for (std::size_t slice = 0; slice < from.slices(); ++slice) {
        const Numbers in_order = sorted(slice_of(keys, from, slice));
        for (std::size_t place = 0; place < to.extent; ++place) {
          const auto position = position_of(seen.outputs[output][to.at(slice, place)], from, slice, meaning.is_flat);
          if (!position) return false;
          const auto ranks = std::ranges::equal_range(in_order, keys[from.at(slice, *position)]);
          lowest[place] = std::max(lowest[place], ranks.begin() - in_order.begin());
          highest[place] = std::min(highest[place], ranks.end() - in_order.begin());
          if (lowest[place] >= highest[place]) return false;
        }
      }
    }
    return true;
  }

  [[nodiscard]] std::optional<Meaning> as_selection(std::size_t output) const {
    for (const Span& span : spans_) {
      for (const int manner : {0, 1, 2, 3}) {
        const Meaning meaning{Meaning::Kind::selection, span, manner % 2 == 1, manner / 2 == 1, true};
        if (picks_by_rank(output, meaning)) return meaning;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] bool sorts(std::size_t input, std::size_t output) const {
    const Layout rows = rows_of(task_, output, survey_.axes);
    if (rows.extent < 2) return false;
    return std::ranges::all_of(plain_, [&](const Run& seen) {
      if (seen.inputs[input].size() != seen.outputs[output].size()) return false;
      for (std::size_t row = 0; row < rows.slices(); ++row) {
        const Numbers wanted = sorted(slice_of(seen.inputs[input], rows, row));
        const Numbers held = slice_of(seen.outputs[output], rows, row);
        if (held != wanted && held != Numbers(wanted.rbegin(), wanted.rend())) return false;
      }
      return true;
    });
  }

  [[nodiscard]] std::optional<Meaning> as_payload(std::size_t output) const {
    for (std::size_t keys = 0; keys < task_.tensors.size(); ++keys) {
      if (keys == output || plain_[0].outputs[keys].size() != plain_[0].outputs[output].size()) continue;
      for (std::size_t input = 0; input < task_.tensors.size(); ++input) {
        if (sorts(input, keys)) return Meaning{Meaning::Kind::payload, {keys}};
      }
    }
    return std::nullopt;
  }

  /// Choices spread over an axis and never leave it. Counts crowd together, or pile up where values tie.
  [[nodiscard]] std::optional<Meaning> as_choice(std::size_t output) const {
    double least = HUGE_VAL;
    double most = 0;
    for (const Run& seen : plain_) {
      least = std::min(least, std::ranges::min(seen.outputs[output]));
      most = std::max(most, std::ranges::max(seen.outputs[output]));
    }
    std::optional<Meaning> found;
    double extent = HUGE_VAL;
    for (const Span& span : spans_) {
      const auto own = static_cast<double>(layout_of(task_, span, survey_.axes).extent);
      if (own <= most || own >= extent) continue;
      extent = own;
      found = {Meaning::Kind::choice, span};
    }
    const auto stays_inside = [&](const Run& seen) { return std::ranges::max(seen.outputs[output]) < extent; };
    if (!found || least < -1 || 2 * (most - least) < extent || !std::ranges::all_of(tied_, stays_inside)) return {};
    const Layout rows = rows_of(task_, output, survey_.axes);
    const auto has_distinct_rows = [&](const Run& seen) {
      for (std::size_t row = 0; row < rows.slices(); ++row) {
        if (has_repeat(slice_of(seen.outputs[output], rows, row))) return false;
      }
      return true;
    };
    found->is_distinct =
        std::ranges::all_of(plain_, has_distinct_rows) && std::ranges::all_of(tied_, has_distinct_rows);
    return found;
  }

  const Survey& survey_;
  const Task& task_;
  std::vector<Span> spans_;
  std::vector<Run> plain_;
  std::vector<Run> tied_;
};

std::string name_at(const Answers& answers, std::size_t tensor, std::size_t index) {
  return element_name(answers.task.tensors[tensor], answers.test.axes, index);
}

std::optional<std::string> selection_fault(const Answers& answers, const Meaning& meaning) {
  const Numbers got = values_of(answers.processor, answers.got);
  const Numbers truth = values_of(answers.processor, answers.truth[answers.output]);
  const std::size_t input = meaning.span.input;
  const Numbers values = input_values(answers.task, input, answers.test);
  const Numbers keys = keys_of(values, meaning);
  const Layout from = layout_of(answers.task, meaning.span, answers.test.axes);
  const Layout to = from.with_count(got.size());
  for (std::size_t slice = 0; slice < to.slices(); ++slice) {
    for (std::size_t place = 0; place < to.extent; ++place) {
      const std::size_t i = to.at(slice, place);
      if (got[i] == truth[i]) continue;
      const auto own = position_of(got[i], from, slice, meaning.is_flat);
      const auto right = position_of(truth[i], from, slice, meaning.is_flat);
      if (own && right && is_same(keys[from.at(slice, *own)], keys[from.at(slice, *right)])) continue;
      const auto pointed_at = [&](double index, std::optional<std::size_t> position) {
        if (!position) return fmt::format("{:.0f}, which is out of range", index);
        const std::size_t element = from.at(slice, *position);
        return fmt::format("{:.0f}, where {} is {:.9g}", index, name_at(answers, input, element), values[element]);
      };
      return fmt::format("{} is {}; a right answer is {}", name_at(answers, answers.output, i), pointed_at(got[i], own),
                         pointed_at(truth[i], right));
    }
  }
  return std::nullopt;
}

std::optional<std::string> payload_fault(const Answers& answers, const Meaning& meaning) {
  const Numbers got = values_of(answers.processor, answers.got);
  const Numbers truth = values_of(answers.processor, answers.truth[answers.output]);
  const Numbers keys = values_of(answers.processor, answers.truth[meaning.span.input]);
  const std::size_t row_length = rows_of(answers.task, meaning.span.input, answers.test.axes).extent;
  if (keys.size() != got.size()) return name_at(answers, answers.output, 0) + " does not match the reference's";
  for (std::size_t first = 0, end = 1; first < got.size(); first = end++) {
    while (end % row_length != 0 && is_same(keys[end], keys[first])) ++end;
    const auto stretch = [&](const Numbers& all) { return sorted({all.data() + first, all.data() + end}); };
    if (std::ranges::equal(stretch(got), stretch(truth), is_same)) continue;
    return fmt::format("the {} from {} on are not what came with the key {:.9g}, in any order", end - first,
                       name_at(answers, answers.output, first), keys[first]);
  }
  return std::nullopt;
}

}  // namespace

std::size_t Meaning::extent(const Task& task, const Axes& axes) const {
  return is_flat ? task.tensors[span.input].elements(axes) : layout_of(task, span, axes).extent;
}

std::vector<Meaning> find_meanings(const Survey& survey) {
  const MeaningSearch search(survey);
  std::vector<Meaning> meanings(survey.task.tensors.size());
  for (std::size_t i = 0; i < meanings.size(); ++i) meanings[i] = search.meaning_of(i);
  return meanings;
}

std::optional<std::string> fault_by_value(const Answers& answers, const Meaning& meaning) {
  return meaning.kind == Meaning::Kind::payload ? payload_fault(answers, meaning) : selection_fault(answers, meaning);
}

std::optional<std::string> repeated_index(const Answers& answers, const Meaning& meaning) {
  if (!meaning.is_distinct) return std::nullopt;
  const Numbers got = values_of(answers.processor, answers.got);
  const Numbers truth = values_of(answers.processor, answers.truth[answers.output]);
  const Layout layout = meaning.kind == Meaning::Kind::selection
                            ? layout_of(answers.task, meaning.span, answers.test.axes).with_count(got.size())
                            : rows_of(answers.task, answers.output, answers.test.axes);
  for (std::size_t slice = 0; slice < layout.slices() && layout.extent > 1; ++slice) {
    if (has_repeat(slice_of(truth, layout, slice))) continue;
    std::unordered_map<double, std::size_t> seen;
    for (std::size_t place = 0; place < layout.extent; ++place) {
      const std::size_t i = layout.at(slice, place);
      if (const auto [first, is_new] = seen.try_emplace(got[i], i); !is_new) {
        return fmt::format("{} and {} are both {:.0f}; equal values may come in any order, but no index twice",
                           name_at(answers, answers.output, first->second), name_at(answers, answers.output, i),
                           got[i]);
      }
    }
  }
  return std::nullopt;
}

}  // namespace warpsmith
