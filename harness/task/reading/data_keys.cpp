#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <set>

#include "harness/base/paths.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/includes.hpp"
#include "harness/compile/tokens.hpp"
#include "harness/task/data_file.hpp"
#include "harness/task/limits.hpp"
#include "harness/task/reading/reading.hpp"
#include "harness/task/relations.hpp"

namespace warpsmith::task_keys {
namespace {

namespace fs = std::filesystem;

std::string extension_of(const TomlValue& place) { return lower_case(Path(trim(place.text())).extension().string()); }

/// A task may be someone else's, so it reads no data from outside its own folder.
std::string read_data(Reading& reading, const TomlValue& place) {
  const Path written = Path(replace_all(place.text(), "\\", "/")).lexically_normal();
  const Path meant = blaming(place, [&] { return path_meant(reading.folder, written.native()); });
  const Path name = meant.lexically_normal().lexically_relative(reading.folder);
  std::error_code unreadable;
  const Path real = fs::weakly_canonical(reading.folder / name, unreadable);
  if (written.is_absolute() || name.empty() || *name.begin() == ".." || unreadable ||
      !is_in_plain_sight(real, {reading.folder})) {
    place.fail(fmt::format("{} is outside the task's folder, or hidden", place.text()),
               "copy it into that folder, and give its path from there; a link will not do");
  }
  if (!fs::is_regular_file(real)) place.fail(fmt::format("there is no file {}", (reading.folder / name).string()));
  if (fs::file_size(real) > max_data_bytes)
    place.fail(place.text() + " is larger than the limit of 1 GiB", "use a part of it");
  std::string bytes = blaming(place, [&] { return read_file(real, max_data_bytes); });
  if (bytes.starts_with("version https://git-lfs"))
    place.fail(place.text() + " is a Git LFS pointer", "run `git lfs pull`");
  if (std::ranges::count(reading.task.data_files, name) == 0) reading.task.data_files.push_back(name);
  return bytes;
}

SparseMatrix read_matrix(Reading& reading, const TomlValue& place) {
  const std::string text = read_data(reading, place);
  return blaming(place, [&] { return parse_mtx(text, place.text()); });
}

/// The numbers of a list, or of a list of lists that are all alike.
void flatten(const TomlValue& value, std::size_t depth, const std::vector<std::int64_t>& extents,
             std::vector<const TomlValue*>& numbers) {
  if (depth == extents.size()) return numbers.push_back(&value);
  if (std::ssize(value.elements()) != extents[depth]) value.fail("this list is not as long as the first one");
  for (const TomlValue& each : value.elements()) flatten(each, depth + 1, extents, numbers);
}

ValueTable read_list(const TomlValue& list, DType dtype) {
  std::vector<std::int64_t> extents;
  for (const TomlValue* first = &list; first != nullptr && (first == &list || first->is_array());) {
    extents.push_back(std::ssize(first->elements()));
    first = first->elements().empty() ? nullptr : first->elements().data();
  }
  std::vector<const TomlValue*> numbers;
  flatten(list, 0, extents, numbers);
  TableBuilder builder("the list", dtype, extents);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const double value = numbers[i]->is_boolean() ? static_cast<double>(numbers[i]->boolean()) : numbers[i]->number();
    blaming(*numbers[i], [&] { builder.set(i, value); });
  }
  return std::move(builder.table);
}

ValueTable read_table(Reading& reading, const TomlValue& place, DType dtype) {
  if (lower_case(place.key()) == "values" && !place.is_text()) return read_list(place, dtype);
  if (extension_of(place) == ".mtx") {
    const SparseMatrix matrix = read_matrix(reading, place);
    return blaming(place, [&] { return dense_table(matrix, place.text(), dtype); });
  }
  if (extension_of(place) != ".npy") {
    place.fail(fmt::format("{} is neither an .npy nor an .mtx file", place.text()),
               "unpack it if it is an archive, or write it with numpy.save");
  }
  const std::string bytes = read_data(reading, place);
  return blaming(place, [&] { return parse_npy(bytes, place.text(), dtype); });
}

/// A vector may come as a single column, and any array may be taken flat.
std::vector<std::int64_t> extents_for(const Tensor& tensor, const ValueTable& table, const TomlValue& place) {
  if (tensor.shape.size() == 1) return {static_cast<std::int64_t>(table.size())};
  std::vector<std::int64_t> extents = table.extents;
  if (extents.size() > tensor.shape.size()) std::erase(extents, 1);
  if (extents.size() != tensor.shape.size()) {
    place.fail(fmt::format("{} has the shape [{}], and `{}` has {} extents", table.origin,
                           fmt::join(table.extents, ", "), tensor.name, tensor.shape.size()),
               "give the tensor as many, or reshape the data");
  }
  return extents;
}

void add_table(const Task& task, const TomlValue& place, std::size_t position, ValueTable table, Given& given) {
  const Tensor& tensor = task.tensors[position];
  if (!tensor.is_input()) place.fail(fmt::format("`{}` is not an input", tensor.name), "only those take files");
  if (tensor.structure && tensor.structure->is_fixed()) {
    place.fail(fmt::format("the values of `{}` are fixed already", tensor.name), "give them in one place only");
  }
  const std::vector<std::int64_t> extents = extents_for(tensor, table, place);
  for (std::size_t i = 0; i < extents.size(); ++i)
    given.sizes.push_back({&place, table.origin, tensor.shape[i], extents[i]});
  given.tables.push_back({&place, position, std::make_shared<const ValueTable>(std::move(table))});
}

ValueTable major_indices(const SparseMatrix& matrix, bool as_offsets, const std::string& origin, DType dtype) {
  const std::vector<SparseMatrix::Entry>& entries = matrix.entries;
  TableBuilder builder(origin, dtype, {as_offsets ? matrix.rows + 1 : std::ssize(entries)});
  for (std::size_t i = 0, before = 0; i < builder.table.size(); ++i) {
    while (as_offsets && before < entries.size() && std::cmp_less(entries[before].row, i)) ++before;
    builder.set(i, as_offsets ? static_cast<double>(before) : entries[i].row);
  }
  return std::move(builder.table);
}

ValueTable minor_indices(const SparseMatrix& matrix, const std::string& origin, DType dtype) {
  TableBuilder builder(origin, dtype, {std::ssize(matrix.entries)});
  for (std::size_t i = 0; i < matrix.entries.size(); ++i) builder.set(i, matrix.entries[i].column);
  return std::move(builder.table);
}

ValueTable entry_values(const SparseMatrix& matrix, const std::string& origin, const Tensor& tensor) {
  if (matrix.is_complex != (tensor.shape.size() == 2)) {
    throw InputError(fmt::format("{} has {} values; give `{}` the shape [nnz{}]", origin,
                                 matrix.is_complex ? "complex" : "real", tensor.name, matrix.is_complex ? ", 2" : ""));
  }
  const std::size_t parts = matrix.is_complex ? 2 : 1;
  TableBuilder builder(origin, tensor.dtype, {std::ssize(matrix.entries), static_cast<std::int64_t>(parts)});
  for (std::size_t i = 0; i < builder.table.size(); ++i) {
    const SparseMatrix::Entry& entry = matrix.entries[i / parts];
    builder.set(i, i % parts == 0 ? entry.real : entry.imaginary);
  }
  return std::move(builder.table);
}

/// The one value of `name` that gives the extent its size, if the extent grows with it.
std::optional<std::int64_t> solved(const Given::Size& size, const std::string& name, Axes known) {
  known.push_back({name, 0});
  const auto extent_at = [&](std::int64_t value) {
    known.back().value = value;
    return size.extent.value(known);
  };
  std::int64_t low = 0;
  std::int64_t high = 1;
  while (high < INT_MAX && extent_at(high) < size.value) high = std::min<std::int64_t>(2 * high, INT_MAX);
  while (low < high) {
    const std::int64_t middle = (low + high) / 2;
    extent_at(middle) < size.value ? low = middle + 1 : high = middle;
  }
  return extent_at(low) == size.value && extent_at(low + 1) != size.value ? std::optional(low) : std::nullopt;
}

std::set<std::string> unknown_names(const Expression& extent, const Axes& known) {
  std::set<std::string> names;
  for (const Token& token : tokenize(extent.text)) {
    const bool is_name = token.kind == Token::Kind::word && token != "min" && token != "max";
    if (is_name && std::ranges::count(known, token.text, &AxisValue::name) == 0) names.emplace(token.text);
  }
  return names;
}

Range range_of(const ValueTable& table) {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (std::size_t i = 0; i < table.size(); ++i) {
    if (!std::isfinite(table.at(i))) continue;
    low = std::min(low, table.at(i));
    high = std::max(high, table.at(i));
  }
  return low <= high ? Range{low, high} : Range{0.0, 0.0};
}

std::string meaning_of(const ValueTable& table) {
  constexpr std::size_t most_listed = 32;
  if (table.size() > most_listed) return "always the values of " + table.origin;
  std::vector<std::string> values;
  values.reserve(table.size());
  for (std::size_t i = 0; i < table.size(); ++i) values.push_back(fmt::format("{:.9g}", table.at(i)));
  return "always " + join(values, ", ");
}

}  // namespace

void add_tensor_data(Reading& reading, const TomlValue& place, std::size_t position, Given& given) {
  const Tensor& tensor = reading.task.tensors[position];
  if (tensor.structure && tensor.structure->segments && tensor.structure->segments->is_matrix) {
    place.fail(fmt::format("`{}` is a part of a matrix", tensor.name), "give the matrix an .mtx file, under its name");
  }
  add_table(reading.task, place, position, read_table(reading, place, tensor.dtype), given);
}

void add_matrix_data(Reading& reading, const TomlValue& place, const Matrix& matrix, Given& given) {
  if (extension_of(place) != ".mtx") {
    place.fail(fmt::format("{} is not an .mtx file", place.text()),
               "unpack it if it is an archive, or write it with scipy.io.mmwrite");
  }
  SparseMatrix read = read_matrix(reading, place);
  if (matrix.is_transposed) read.transpose();
  const std::string& origin = place.text();
  given.sizes.push_back({&place, origin, matrix.rows, read.rows});
  given.sizes.push_back({&place, origin, matrix.columns, read.columns});
  const std::vector<Tensor>& tensors = reading.task.tensors;
  const auto add = [&](std::size_t position, const auto& make) {
    add_table(reading.task, place, position, blaming(place, [&] { return make(tensors[position]); }), given);
  };
  add(matrix.major, [&](const Tensor& of) { return major_indices(read, matrix.has_offsets, origin, of.dtype); });
  add(matrix.minor, [&](const Tensor& of) { return minor_indices(read, origin, of.dtype); });
  if (matrix.values && read.has_values)
    add(*matrix.values, [&](const Tensor& of) { return entry_values(read, origin, of); });
}

void solve_sizes(const Given& given, Axes& known) {
  for (std::size_t before = SIZE_MAX; std::exchange(before, known.size()) != known.size();) {
    for (const Given::Size& size : given.sizes) {
      const std::set<std::string> names = unknown_names(size.extent, known);
      if (names.size() != 1) continue;
      const std::optional<std::int64_t> value =
          blaming(*size.place, [&] { return solved(size, *names.begin(), known); });
      if (value) known.push_back({*names.begin(), *value});
    }
  }
}

void require_given_fits(const Task& task, const Given& given, const Axes& shape) {
  for (const auto& [place, origin, extent, value] : given.sizes) {
    if (extent.value(shape) == value) continue;
    place->fail(fmt::format("{} has a size of {} where the task has \"{}\", which is {}", origin, value, extent.text,
                            extent.value(shape)),
                "leave out the sizes that a file gives, or make them agree");
  }
  for (const Given::Values& values : given.tables) {
    blaming(*values.place, [&] { require_fit(*values.table, task.tensors[values.tensor], shape); });
  }
}

void fix_tensors(Reading& reading) {
  if (reading.fixed.tables.empty()) return;
  const std::vector<Axes> corners = corner_shapes(reading.task);
  for (const Given::Size& size : reading.fixed.sizes) {
    const auto extent_at = [&](const Axes& shape) {
      return blaming(*size.place, [&] { return size.extent.value(shape); });
    };
    if (std::ranges::all_of(corners, [&](const Axes& shape) { return extent_at(shape) == extent_at(corners[0]); }))
      continue;
    size.place->fail(fmt::format("{} is used in every case, so \"{}\" cannot vary", size.origin, size.extent.text),
                     "take that axis out of [axes], and it gets the data's size; or, to check other sizes on drawn "
                     "values, name the file in a workload instead");
  }
  require_given_fits(reading.task, reading.fixed, corners[0]);
  for (const auto& [place, position, table] : reading.fixed.tables) {
    Tensor& tensor = reading.task.tensors[position];
    Structure structure = tensor.structure ? *tensor.structure : Structure();
    if (structure.is_fixed()) place->fail(fmt::format("the values of `{}` are given twice", tensor.name), "remove one");
    structure.kind = Structure::Kind::table;
    structure.table = table;
    structure.meaning += (structure.meaning.empty() ? "" : "; ") + meaning_of(*table);
    tensor.structure = std::make_shared<const Structure>(std::move(structure));
    if (!tensor.range) tensor.range = range_of(*table);
  }
}

}  // namespace warpsmith::task_keys
