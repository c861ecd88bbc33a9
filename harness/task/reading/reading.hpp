#pragma once

// What the readers of a task file's keys share. load_task() gives the order in which they run.

#include <functional>
#include <map>

#include "harness/base/error.hpp"
#include "harness/base/toml_value.hpp"
#include "harness/task/structure.hpp"

namespace warpsmith::task_keys {

/// Runs `read`, and points any complaint at `place`.
template <class Read>
auto blaming(const TomlValue& place, Read read) {
  try {
    return read();
  } catch (const InputError& error) {
    place.fail(error.what());
  }
}

/// An entry of [matrices], as the positions of its tensors. CSC is held as the CSR of the transpose.
struct Matrix {
  std::string name;
  Expression rows;
  Expression columns;
  Expression entries;
  bool is_transposed = false;
  std::size_t major = 0;  ///< The offsets of the rows or, in COO, each entry's row.
  std::size_t minor = 0;
  std::optional<std::size_t> values;
  bool has_offsets = true;
};

/// What files or lists give: tensors, and the sizes that expressions must have for those to fit.
struct Given {
  struct Size {
    const TomlValue* place;
    std::string origin;
    Expression extent;
    std::int64_t value;
  };
  struct Values {
    const TomlValue* place;
    std::size_t tensor;
    std::shared_ptr<const ValueTable> table;
  };

  std::vector<Size> sizes;
  std::vector<Values> tables;
};

/// A task file half read. The values of `root` stay where they are for as long as it lasts.
struct Reading {
  enum class Shapes { usual, corners };  ///< Beside the workloads: the smallest, or all of `corner_shapes`.

  struct Check {
    const TomlValue* place;
    Shapes shapes;
    std::function<void(const Axes&)> run;
  };

  Path folder;
  TomlValue root;
  Task task;
  std::vector<Matrix> matrices;
  Given fixed;  ///< For every case.
  std::vector<Check> checks;
  std::map<std::string, std::string> spellings;  ///< For the keys that the task uses in another letter case.

  /// That of an axis, a tensor or a scalar, as the call and the expressions spell it.
  [[nodiscard]] const std::string& name_of(const TomlValue& entry) const;

  /// The entries of a table such as [axes]; none if it is absent.
  [[nodiscard]] std::span<const TomlValue> entries(std::string_view section) const;

  /// Has it run once the shapes are known, so that a mistake shows now and not mid-run.
  void check(const TomlValue& place, std::function<void(const Axes&)> run, Shapes shapes = Shapes::usual);

  [[nodiscard]] Expression expression(const TomlValue& value);

  /// The position of the tensor that `value` names.
  [[nodiscard]] std::size_t tensor_named(const TomlValue& value) const;
};

/// The place among `choices` of a word in any letter case. Fails with the nearest.
[[nodiscard]] std::size_t choice_of(const TomlValue& value, const std::vector<std::string>& choices);

/// One word stands for a list of one.
[[nodiscard]] std::vector<TomlValue> list_of(const TomlValue& value);

[[nodiscard]] bool is_cpp_name(const std::string& name);

/// As a part of a longer expression.
[[nodiscard]] std::string bracketed(const Expression& part);

// names.cpp
void read_names(Reading& reading);

// axis_keys.cpp
void read_axes(Reading& reading);

// workload_keys.cpp
void read_workloads(Reading& reading);

// tensor_keys.cpp
void read_tensors(Reading& reading);
void read_scalars(Reading& reading);

// placement_keys.cpp: strides, storage, align, alias and host.
void read_placement(Reading& reading, const TomlValue& entry, std::size_t position);

// structure_keys.cpp
void read_structure(Reading& reading, const TomlValue& entry, std::size_t position);
void read_matrices(Reading& reading);
void read_formulas(Reading& reading);

/// Bounds an axis that counts the things in segments by what those can hold.
void bound_totals(Task& task);

// data_keys.cpp
/// Adds what the file that `place` names, or the list that it is, gives the tensor at this position.
void add_tensor_data(Reading& reading, const TomlValue& place, std::size_t position, Given& given);
void add_matrix_data(Reading& reading, const TomlValue& place, const Matrix& matrix, Given& given);

/// Adds to `known` each axis that these sizes decide.
void solve_sizes(const Given& given, Axes& known);

/// Fails unless the sizes are those of the shape, and the tables have their tensors' structure and range.
void require_given_fits(const Task& task, const Given& given, const Axes& shape);

/// Makes `reading.fixed` the values of its tensors.
void fix_tensors(Reading& reading);

// code_keys.cpp: the files and the C++.
void read_code(Reading& reading);

// judging_keys.cpp
/// Reads `allow`, `precision` and `accumulator`.
void read_judging_keys(const TomlValue& root, Task& task);

/// Reads `non_finite` and `ties`, once the tensor has its type and role.
void read_tensor_judging_keys(const TomlValue& entry, Tensor& tensor);

}  // namespace warpsmith::task_keys
