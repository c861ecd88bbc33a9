#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cmath>

#include "harness/base/text.hpp"
#include "harness/task/reading/reading.hpp"
#include "harness/task/relations.hpp"

namespace warpsmith::task_keys {
namespace {

std::int64_t size_of(const TomlValue& value, std::int64_t least = 0) {
  if (value.integer() < least || value.integer() > INT_MAX) {
    value.fail(fmt::format("`{}` must be from {} to {}", value.key(), least, INT_MAX));
  }
  return value.integer();
}

/// The task holds the axes so far.
Expression read_bound(const Reading& reading, const TomlValue& value) {
  Expression bound{std::string(trim(value.text()))};
  for (const TomlValue& other : reading.entries("axes")) {
    if (bound.mentions(other.key()) && std::ranges::count(reading.task.axes, other.key(), &Axis::name) == 0) {
      value.fail(fmt::format("`{}` is not among the axes above this one", other.key()),
                 "an axis may depend only on earlier ones, so change their order");
    }
  }
  return bound;
}

void read_listed_values(const TomlValue& entry, Axis& axis) {
  const TomlValue& values = entry.at("values");
  if (entry.entries().size() > 1) entry.fail("`values` stands alone", "remove `min`, `max` and `multiple_of`");
  for (const TomlValue& value : values.elements()) axis.values.push_back(size_of(value));
  if (axis.values.empty()) values.fail("`values` is empty", "list the sizes that the kernel must handle");
  std::ranges::sort(axis.values);
  axis.min = axis.values.front();
  axis.max = axis.values.back();
}

void read_axis_ends(const Reading& reading, const TomlValue& entry, Axis& axis) {
  if (const TomlValue* step = entry.find("multiple_of")) axis.multiple_of = size_of(*step, 1);
  const TomlValue* min = entry.find("min");
  const TomlValue& max = entry.at("max");
  if (min != nullptr && min->is_text()) axis.least = read_bound(reading, *min);
  if (max.is_text()) axis.most = read_bound(reading, max);
  const std::int64_t low = axis.least ? 0 : min != nullptr ? size_of(*min) : 1;
  axis.min = (low + axis.multiple_of - 1) / axis.multiple_of * axis.multiple_of;
  axis.max = (axis.most ? INT_MAX : size_of(max)) / axis.multiple_of * axis.multiple_of;
  if (axis.min > axis.max) entry.fail(fmt::format("no value of `{}` is allowed", axis.name), "check `min` and `max`");
}

/// Narrows `min` and `max` of the task's last axis to the extremes that its bounds reach.
void find_extremes(Task& task) {
  Axis& axis = task.axes.back();
  std::vector<std::int64_t> sizes;
  for (const Axes& corner : corner_shapes(task)) sizes.push_back(corner.back().value);
  if (axis.least) axis.min = std::ranges::min(sizes);
  if (axis.most) axis.max = std::ranges::max(sizes);
}

/// A size of zero would quietly stand in for a negative one.
void require_not_negative(const Task& task, const Axis& derived) {
  for (const Axes& corner : corner_shapes(task)) {
    if (const std::int64_t size = derived.most->value(corner); size < 0) {
      throw InputError(
          fmt::format("`{}` is {} at {}; bound one of those by another, as in n = {{ min = \"k\", max = 99 }}",
                      derived.name, size, describe(corner)));
    }
  }
}

void read_axis(Reading& reading, const TomlValue& entry) {
  Axis axis{.name = entry.key()};
  if (entry.is_array()) {
    entry.fail("an axis cannot be a bare list", "write { values = [...] } or { min = 1, max = ... }");
  } else if (entry.is_text()) {
    axis = {.name = axis.name, .min = 0, .max = INT_MAX, .least = read_bound(reading, entry)};
    axis.most = axis.least;
    blaming(entry, [&] { require_not_negative(reading.task, axis); });
  } else if (entry.is_table()) {
    entry.allow_only({"min", "max", "multiple_of", "values"});
    entry.find("values") != nullptr ? read_listed_values(entry, axis) : read_axis_ends(reading, entry, axis);
  } else {
    axis.min = axis.max = size_of(entry);
  }
  reading.task.axes.push_back(axis);
  if (axis.least || axis.most) blaming(entry, [&] { find_extremes(reading.task); });
}

/// `n` and `N` may be two names, so the exact spelling comes first.
const TomlValue* entry_for(const TomlValue& table, const std::string& name, const std::vector<std::string>& names) {
  const auto exact = std::ranges::find(table.entries(), name, &TomlValue::key);
  if (exact != table.entries().end()) return &*exact;
  const TomlValue* near = table.find(name);
  return near != nullptr && std::ranges::count(names, near->key()) == 0 ? near : nullptr;
}

class WorkloadReader {
 public:
  WorkloadReader(Reading& reading, const TomlValue& table) : reading_(reading), task_(reading.task), table_(table) {
    for (const Axis& axis : task_.axes) keys_.push_back(axis.name);
    for (const Tensor& tensor : task_.tensors) keys_.push_back(tensor.name);
    for (const Matrix& matrix : reading.matrices) keys_.push_back(matrix.name);
    table.allow_only(keys_);
  }

  Workload read() {
    read_files();
    Axes known;
    for (const Axis& axis : task_.axes) {
      if (const TomlValue* size = entry_for(table_, axis.name, keys_)) {
        known.push_back({axis.name, size->integer()});
      } else if (axis.min == axis.max && !axis.least && !axis.most) {
        known.push_back({axis.name, axis.min});
      }
    }
    solve_sizes(given_, known);
    Workload workload;
    for (std::size_t i = 0; i < task_.axes.size(); ++i) workload.axes.push_back(size_for(i, known, workload.axes));
    require_given_fits(task_, given_, workload.axes);
    if (!given_.tables.empty()) workload.data = data_at(workload.axes);
    // A tensor may well be called `weight`.
    if (const TomlValue* weight = table_.find("weight"); weight != nullptr && !names_file(*weight)) {
      workload.weight = weight->number();
      if (!(workload.weight > 0 && std::isfinite(workload.weight))) weight->fail("`weight` must be above 0");
    }
    return workload;
  }

 private:
  [[nodiscard]] bool names_file(const TomlValue& entry) const {
    return std::ranges::count(given_.tables, &entry, &Given::Values::place) > 0;
  }

  void read_files() {
    for (std::size_t i = 0; i < task_.tensors.size(); ++i) {
      const TomlValue* file = entry_for(table_, task_.tensors[i].name, keys_);
      if (file == nullptr || (lower_case(file->key()) == "weight" && !file->is_text())) continue;
      if (!file->is_text()) file->fail(fmt::format("`{}` is a tensor", file->key()), "give the name of an .npy file");
      add_tensor_data(reading_, *file, i, given_);
    }
    for (const Matrix& matrix : reading_.matrices) {
      if (const TomlValue* file = entry_for(table_, matrix.name, keys_))
        add_matrix_data(reading_, *file, matrix, given_);
    }
  }

  [[nodiscard]] AxisValue size_for(std::size_t position, const Axes& known, const Axes& earlier) const {
    const Axis axis = blaming(table_, [&] { return axis_at(task_, position, earlier); });
    const auto size = std::ranges::find(known, axis.name, &AxisValue::name);
    if (axis.min > axis.max)
      table_.fail(fmt::format("no value of `{}` is allowed at {}", axis.name, describe(earlier)));
    if (size == known.end() && axis.min != axis.max) {
      table_.fail(fmt::format("`{}` is missing", axis.name), fmt::format("add `{} = ...`", axis.name));
    }
    if (size == known.end()) return {axis.name, axis.min};
    if (axis.allows(size->value)) return *size;
    const std::string problem = fmt::format("[axes] does not allow {} = {}{}", axis.name, size->value,
                                            axis.least || axis.most ? " beside " + describe(earlier) : "");
    const TomlValue* stated = entry_for(table_, axis.name, keys_);
    if (stated == nullptr) table_.fail(problem + ", which the workload's files have", "widen the axis");
    stated->fail(problem, fmt::format("use {}, or widen the axis", axis.at_most(size->value)));
  }

  [[nodiscard]] std::shared_ptr<const WorkloadData> data_at(const Axes& shape) const {
    WorkloadData data;
    std::vector<Expression> sizes;
    sizes.reserve(given_.sizes.size());
    for (const Given::Size& size : given_.sizes) sizes.push_back(size.extent);
    for (const Given::Values& values : given_.tables) {
      const Tensor& tensor = task_.tensors[values.tensor];
      if (!data.tables.emplace(tensor.name, values.table).second) {
        values.place->fail(fmt::format("two files give the values of `{}`", tensor.name), "remove one");
      }
      // At other sizes its values might be out of bounds.
      std::ranges::copy(limiting_expressions(tensor), std::back_inserter(sizes));
    }
    const std::vector<bool> is_pinned = axes_behind(task_, sizes);
    for (std::size_t i = 0; i < shape.size(); ++i) {
      if (is_pinned[i]) data.pinned.push_back(shape[i]);
    }
    return std::make_shared<const WorkloadData>(std::move(data));
  }

  [[nodiscard]] static std::vector<Expression> limiting_expressions(const Tensor& tensor) {
    std::vector<Expression> limits;
    if (tensor.structure && tensor.structure->segments) {
      limits = {tensor.structure->segments->shortest, tensor.structure->segments->longest};
    }
    if (!tensor.range) return limits;
    for (const Range::End& end : {tensor.range->low, tensor.range->high}) {
      if (const auto* expression = std::get_if<Expression>(&end)) limits.push_back(*expression);
    }
    return limits;
  }

  Reading& reading_;
  const Task& task_;
  const TomlValue& table_;
  std::vector<std::string> keys_{"weight"};
  Given given_;
};

}  // namespace

void read_axes(Reading& reading) {
  // A file's sizes define the axes that [axes] leaves out.
  Axes known;
  for (const TomlValue& entry : reading.entries("axes")) {
    if (entry.is_integer()) known.push_back({entry.key(), entry.integer()});
  }
  solve_sizes(reading.fixed, known);
  for (const auto& [name, size] : known) {
    if (std::ranges::count(reading.entries("axes"), name, &TomlValue::key) == 0) {
      reading.task.axes.push_back({name, size, size});
    }
  }
  for (const TomlValue& entry : reading.entries("axes")) read_axis(reading, entry);
}

void read_workloads(Reading& reading) {
  std::vector<Workload>& workloads = reading.task.workloads;
  if (const TomlValue* list = reading.root.find("workloads")) {
    for (const TomlValue& table : list->is_table() ? std::span(list, 1) : std::span(list->elements())) {
      Workload workload = WorkloadReader(reading, table).read();
      const auto twin = std::ranges::find(workloads, workload.axes, &Workload::axes);
      if (twin != workloads.end() && (twin->data || workload.data)) {
        table.fail("a workload with files has the same sizes as another",
                   "results are told apart by size, so keep one");
      }
      workloads.push_back(std::move(workload));
    }
  }
  if (!workloads.empty()) return;
  if (std::ranges::any_of(reading.task.axes, [](const Axis& axis) { return axis.min != axis.max; })) {
    reading.root.fail("the task has no workload", "add [[workloads]] with the size of each axis to be fast at");
  }
  workloads.push_back(WorkloadReader(reading, TomlValue::parse("", "")).read());
}

}  // namespace warpsmith::task_keys
