#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/base/text.hpp"
#include "harness/task/limits.hpp"
#include "harness/task/reading/reading.hpp"
#include "harness/task/relations.hpp"

namespace warpsmith::task_keys {
namespace {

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

void read_workloads(Reading& reading) {
  std::vector<Workload>& workloads = reading.task.workloads;
  if (const TomlValue* list = reading.root.find("workloads")) {
    const std::span<const TomlValue> tables = list->is_table() ? std::span(list, 1) : std::span(list->elements());
    if (tables.size() > max_task_workloads) {
      tables[max_task_workloads].fail(
          fmt::format("the task has more than the limit of {} workloads", max_task_workloads),
          "keep the sizes that matter most, and give them a `weight`");
    }
    for (const TomlValue& table : tables) {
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
