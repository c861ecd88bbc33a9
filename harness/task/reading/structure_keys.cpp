#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "harness/base/text.hpp"
#include "harness/task/reading/reading.hpp"
#include "harness/task/relations.hpp"

namespace warpsmith::task_keys {
namespace {

using Kind = Structure::Kind;

Expression less_one(const Expression& size) {
  constexpr std::string_view one_more = " + 1";
  const std::string& text = size.text;
  const bool is_plain_sum = text.ends_with(one_more) && text.find_first_of("<>") == std::string::npos;
  return {is_plain_sum ? text.substr(0, text.size() - one_more.size()) : bracketed(size) + " - 1"};
}

/// Fails on a key that means nothing without another.
void require_absent(const TomlValue& entry, std::initializer_list<const char*> keys, std::string_view needed) {
  for (const char* key : keys) {
    if (const TomlValue* value = entry.find(key)) {
      value->fail(fmt::format("`{}` goes with {}", key, needed), "add that, or remove this");
    }
  }
}

/// Gives the tensor a structure. One of indices has a range too, and is i32 unless it says otherwise.
void set_structure(Reading& reading, const TomlValue& place, std::size_t position, Structure structure,
                   std::optional<Range> range = {}) {
  const TomlValue& entry = reading.entries("tensors")[position];
  Tensor& tensor = reading.task.tensors[position];
  if (structure.kind != Kind::sorted) {
    if (entry.find("dtype") == nullptr) tensor.dtype = DType::i32;
    if (info(tensor.dtype).is_float()) {
      entry.at("dtype").fail(fmt::format("`{}` holds whole numbers", tensor.name), R"(use dtype = "i32")");
    }
    if (range && tensor.range) entry.at("range").fail("the structure sets this tensor's range", "remove `range`");
    if (range) tensor.range = std::move(range);
    if (!tensor.range)
      place.fail("the values need a range to be picked from", R"(add one, such as range = [0, "n - 1"])");
  }
  if (const TomlValue* list = entry.find("non_finite")) list->fail("a structure's values are finite", "remove this");
  tensor.structure = std::make_shared<const Structure>(std::move(structure));
  reading.check(
      place, [&tensor](const Axes& axes) { require_room(tensor, axes); }, Reading::Shapes::corners);
}

Lengths read_lengths(const TomlValue& entry) {
  const TomlValue* value = entry.find("lengths");
  return value != nullptr ? static_cast<Lengths>(choice_of(*value, {"even", "varied", "skewed"})) : Lengths::varied;
}

std::string timed_lengths(Lengths lengths) {
  constexpr std::array words{"about equal", "varied", "heavy-tailed"};
  return fmt::format("{} where drawn for timing", words.at(static_cast<std::size_t>(lengths)));
}

void read_offsets(Reading& reading, const TomlValue& entry, std::size_t position) {
  const Tensor& tensor = reading.task.tensors[position];
  if (tensor.shape.size() != 1) entry.at("shape").fail("offsets have one extent", R"(write shape = ["batch + 1"])");
  const Expression total = reading.expression(entry.at("total"));
  const TomlValue* shortest = entry.find("shortest");
  const TomlValue* longest = entry.find("longest");
  const Segments segments{.count = less_one(tensor.shape[0]),
                          .total = total,
                          .shortest = shortest != nullptr ? reading.expression(*shortest) : Expression{"0"},
                          .longest = longest != nullptr ? reading.expression(*longest) : total,
                          .lengths = read_lengths(entry),
                          .leader = tensor.name};
  const std::string meaning =
      fmt::format("offsets that go from 0 to {}, by any steps from {} to {} ({})", total.text, segments.shortest.text,
                  segments.longest.text, timed_lengths(segments.lengths));
  set_structure(reading, entry.at("structure"), position,
                {.kind = Kind::offsets, .segments = segments, .meaning = meaning}, Range{0.0, total});
}

class MatrixReader {
 public:
  MatrixReader(Reading& reading, const TomlValue& entry) : reading_(reading), entry_(entry) {}

  Matrix read() {
    entry_.allow_only(
        {"shape", "row_offsets", "row_indices", "col_offsets", "col_indices", "values", "lengths", "file"});
    const TomlValue& shape = entry_.at("shape");
    if (shape.elements().size() != 2) shape.fail("a matrix has two extents", R"(write shape = ["rows", "cols"])");
    Matrix matrix{entry_.key(), reading_.expression(shape.elements()[0]), reading_.expression(shape.elements()[1])};
    const auto [major, minor] = index_keys(matrix);
    matrix.major = part(*major);
    matrix.minor = part(*minor);
    if (matrix.major == matrix.minor) minor->fail("one tensor cannot be two parts of a matrix", "name another");
    if (tensor(matrix.minor).shape.size() != 1) minor->fail("indices have one extent", R"(give them shape = ["nnz"])");
    matrix.entries = tensor(matrix.minor).shape[0];
    require_extent(*major, matrix.major,
                   matrix.has_offsets ? Expression{bracketed(matrix.rows) + " + 1"} : matrix.entries);
    if (const TomlValue* values = entry_.find("values")) {
      matrix.values = reading_.tensor_named(*values);
      require_extent(*values, *matrix.values, matrix.entries);
    }
    add_structures(matrix, *major, *minor);
    if (const TomlValue* file = entry_.find("file")) add_matrix_data(reading_, *file, matrix, reading_.fixed);
    return matrix;
  }

 private:
  [[nodiscard]] Tensor& tensor(std::size_t position) const { return reading_.task.tensors[position]; }

  std::pair<const TomlValue*, const TomlValue*> index_keys(Matrix& matrix) const {
    const TomlValue* row_offsets = entry_.find("row_offsets");
    const TomlValue* row_indices = entry_.find("row_indices");
    const TomlValue* col_offsets = entry_.find("col_offsets");
    const TomlValue* col_indices = entry_.find("col_indices");
    if ((row_offsets == nullptr) == (row_indices == nullptr) || (col_offsets == nullptr) == (col_indices == nullptr) ||
        (row_offsets != nullptr && col_offsets != nullptr)) {
      entry_.fail("a matrix names two tensors of indices",
                  "CSR has `row_offsets` and `col_indices`, COO `row_indices` and `col_indices`, and CSC `col_offsets` "
                  "and `row_indices`");
    }
    matrix.has_offsets = row_offsets != nullptr || col_offsets != nullptr;
    matrix.is_transposed = col_offsets != nullptr;
    if (!matrix.is_transposed) return {matrix.has_offsets ? row_offsets : row_indices, col_indices};
    std::swap(matrix.rows, matrix.columns);
    return {col_offsets, row_indices};
  }

  [[nodiscard]] std::size_t part(const TomlValue& value) const {
    const std::size_t position = reading_.tensor_named(value);
    const TomlValue& own = reading_.entries("tensors")[position];
    if (!tensor(position).is_input() || tensor(position).structure || own.find("file") != nullptr ||
        own.find("values") != nullptr || own.find("formula") != nullptr) {
      value.fail(fmt::format("`{}` cannot hold the matrix's indices", value.text()),
                 "make it an input with no `structure`, `file`, `values` or `formula`, and of one matrix only");
    }
    return position;
  }

  void require_extent(const TomlValue& place, std::size_t position, const Expression& wanted) const {
    // Values may be pairs or blocks.
    const std::size_t rank = tensor(position).shape.size();
    const bool has_rank = rank == 1 || (rank > 1 && &place == entry_.find("values"));
    const auto require = [&of = tensor(position), wanted, has_rank](const Axes& axes) {
      if (has_rank && of.extents(axes)[0] == wanted.value(axes)) return;
      throw InputError(fmt::format("`{}` does not fit the matrix; give it shape = [\"{}\"]", of.name, wanted.text));
    };
    reading_.check(place, require, Reading::Shapes::corners);
  }

  void add_structures(const Matrix& matrix, const TomlValue& major, const TomlValue& minor) const {
    const Segments segments{
        matrix.rows, matrix.entries, {"0"}, matrix.columns, read_lengths(entry_), tensor(matrix.major).name, true};
    const std::string_view line = matrix.is_transposed ? "column" : "row";
    const std::string lengths =
        fmt::format("a {} may be empty or full (their lengths are {})", line, timed_lengths(segments.lengths));
    const std::string meaning =
        matrix.has_offsets
            ? fmt::format("where each {} of the sparse matrix starts, and then its end; {}", line, lengths)
            : "the row of each entry of the sparse matrix, sorted; " + lengths;
    set_structure(
        reading_, major, matrix.major,
        {.kind = matrix.has_offsets ? Kind::offsets : Kind::segment_of, .segments = segments, .meaning = meaning},
        Range{0.0, matrix.has_offsets ? matrix.entries : less_one(matrix.rows)});
    set_structure(reading_, minor, matrix.minor,
                  {.kind = Kind::place_in,
                   .segments = segments,
                   .meaning = fmt::format("each entry's place in its {0}, strictly rising within the {0}", line)},
                  Range{0.0, less_one(matrix.columns)});
  }

  Reading& reading_;
  const TomlValue& entry_;
};

std::vector<std::string> read_indices(const Task& task, const TomlValue& entry, std::size_t rank) {
  const TomlValue* stated = entry.find("indices");
  std::vector<std::string> names;
  for (std::size_t i = 0; i < rank && stated == nullptr; ++i) names.emplace_back(1, static_cast<char>('i' + i));
  for (const TomlValue& name : stated != nullptr ? list_of(*stated) : std::vector<TomlValue>())
    names.push_back(name.text());
  const auto is_free = [&](const std::string& name) {
    return is_cpp_name(name) && std::ranges::count(names, name) == 1 &&
           std::ranges::count(task.axes, name, &Axis::name) == 0;
  };
  if (names.size() != rank || !std::ranges::all_of(names, is_free)) {
    (stated != nullptr ? *stated : entry.at("formula"))
        .fail(fmt::format("the formula needs a name for each of {} indices, and none may be an axis's", rank),
              R"(name them, as in indices = ["row", "col"])");
  }
  return names;
}

/// Its first and last elements, where a formula most often goes wrong.
void try_formula(const Tensor& tensor, const Axes& axes) {
  constexpr std::size_t tried = 64;
  const Formula& formula = *tensor.structure->formula;
  const std::vector<std::uint64_t> sizes = formula.sizes_at(tensor, axes);
  const std::size_t count = tensor.elements(axes);
  for (std::size_t i = 0; i < std::min(count, tried); ++i) {
    for (const std::size_t index : {i, count - 1 - i}) static_cast<void>(formula.at(sizes, index));
  }
}

void read_formula(Reading& reading, const TomlValue& entry, Tensor& tensor) {
  const TomlValue& value = entry.at("formula");
  if (const TomlValue* range = entry.find("range")) range->fail("a formula sets the values", "remove `range`");
  const std::vector<std::string> indices = read_indices(reading.task, entry, tensor.shape.size());
  std::vector<std::string> axes;
  std::vector<std::string> all = indices;
  for (const Axis& axis : reading.task.axes) {
    all.push_back(axis.name);
    if (Expression{value.text()}.mentions(axis.name)) axes.push_back(axis.name);
  }
  // With every axis, so that a misspelt one is suggested.
  blaming(value, [&] { return Calculation(value.text(), all, Calculation::Numbers::real); });
  std::vector<std::string> names = axes;
  names.insert(names.end(), indices.begin(), indices.end());
  if (names.size() > Formula::most_sizes) {
    value.fail(fmt::format("a formula may have at most {} axes and indices together", Formula::most_sizes));
  }
  tensor.structure = std::make_shared<const Structure>(Structure{
      .kind = Kind::formula,
      .formula = Formula{tensor.name, axes, indices, {value.text(), names, Calculation::Numbers::real}, tensor.dtype},
      .meaning = fmt::format("element [{}] is always {}", join(indices, ", "), value.text())});
  // Integers with a range are known to be possible indices.
  if (const DTypeInfo& type = info(tensor.dtype); !type.is_float()) tensor.range = Range{type.lowest, type.highest};
  reading.check(value, [&tensor](const Axes& shape) { try_formula(tensor, shape); });
}

}  // namespace

void read_structure(Reading& reading, const TomlValue& entry, std::size_t position) {
  // By Structure::Kind, as are the meanings.
  const std::vector<std::string> names{"sorted", "increasing", "unique", "unique_in_rows", "permutation", "offsets"};
  constexpr std::array meanings{"sorted along its last extent, with ties", "strictly rising along its last extent",
                                "no value stands twice", "no value stands twice along its last extent",
                                "a permutation along its last extent"};
  if (entry.find("formula") == nullptr) require_absent(entry, {"indices"}, "`formula`");
  const TomlValue* value = entry.find("structure");
  if (value != nullptr && contains(" csr coo csc ", " " + lower_case(value->text()) + " ")) {
    value->fail("a sparse matrix is several tensors",
                "name them in a table [matrices.NAME]; docs/inputs.md has an example");
  }
  const std::optional<Kind> kind =
      value != nullptr ? std::optional(static_cast<Kind>(choice_of(*value, names))) : std::nullopt;
  if (kind == Kind::offsets) return read_offsets(reading, entry, position);
  require_absent(entry, {"total", "shortest", "longest", "lengths"}, R"(structure = "offsets")");
  if (!kind) return;
  const std::vector<Expression>& shape = reading.task.tensors[position].shape;
  if (shape.empty()) value->fail("one element has no structure", "remove it");
  set_structure(reading, *value, position, {.kind = *kind, .meaning = meanings.at(static_cast<std::size_t>(*kind))},
                kind == Kind::permutation ? std::optional(Range{0.0, less_one(shape.back())}) : std::nullopt);
}

void read_matrices(Reading& reading) {
  for (const TomlValue& entry : reading.entries("matrices"))
    reading.matrices.push_back(MatrixReader(reading, entry).read());
}

void read_formulas(Reading& reading) {
  for (std::size_t i = 0; i < reading.task.tensors.size(); ++i) {
    const TomlValue& entry = reading.entries("tensors")[i];
    if (entry.find("formula") != nullptr) read_formula(reading, entry, reading.task.tensors[i]);
  }
}

void bound_totals(Task& task) {
  for (const Tensor& tensor : task.tensors) {
    if (segments_led_by(tensor) == nullptr) continue;
    const Segments& segments = *tensor.structure->segments;
    const auto total = std::ranges::find(task.axes, trim(segments.total.text), &Axis::name);
    const bool is_derived =
        total != task.axes.end() && total->least && total->most && total->least->text == total->most->text;
    if (total == task.axes.end() || total->min == total->max || !total->values.empty() || is_derived) continue;
    const auto tighten = [&](std::optional<Expression>& bound, std::int64_t end, const char* by,
                             const Expression& length) {
      const Expression product{fmt::format("{} * {}", bracketed(segments.count), bracketed(length))};
      const auto is_mentioned = [&](const Axis& axis) { return product.mentions(axis.name); };
      if (length.text == "0" || std::any_of(total, task.axes.end(), is_mentioned)) return;
      bound = {fmt::format("{}({}, {})", by, bound ? bound->text : std::to_string(end), product.text)};
    };
    tighten(total->least, total->min, "max", segments.shortest);
    tighten(total->most, total->max, "min", segments.longest);
  }
}

}  // namespace warpsmith::task_keys
