#pragma once

#include <map>

#include "harness/task/calculation.hpp"
#include "harness/task/task.hpp"

namespace warpsmith {

/// A tensor's values as a file or a list gives them, in its own type and in row-major order.
struct ValueTable {
  std::string origin;  ///< The file's name as the task has it, or "the list".
  DType dtype = DType::f32;
  std::vector<std::int64_t> extents;
  std::vector<std::byte> bytes;

  [[nodiscard]] std::size_t size() const { return bytes.size() / info(dtype).bytes; }
  [[nodiscard]] double at(std::size_t index) const;
};

/// A tensor's values as a function of its indices and the axes.
struct Formula {
  static constexpr std::size_t most_sizes = 16;  ///< Of `axes` and `indices` together.

  std::string tensor;
  std::vector<std::string> axes;  ///< Those that it mentions.
  std::vector<std::string> indices;
  Calculation calculation;  ///< Over the names of both, in that order.
  DType dtype = DType::f32;

  /// The values of `axes`, then the tensor's extents.
  [[nodiscard]] std::vector<std::uint64_t> sizes_at(const Tensor& of, const Axes& shape) const;

  /// Throws InputError if the type cannot hold it.
  [[nodiscard]] double at(std::span<const std::uint64_t> sizes, std::uint64_t index) const;
};

/// How the lengths of a workload's segments differ.
enum class Lengths { even, varied, skewed };

/// `total` things, cut into `count` stretches: the rows of a sparse matrix, or the sequences of a batch.
struct Segments {
  Expression count;
  Expression total;
  Expression shortest;
  Expression longest;
  Lengths lengths = Lengths::varied;
  std::string leader;  ///< The tensor whose seed decides the cuts, so that a matrix's tensors agree.
  bool is_matrix = false;
};

/// What holds between the elements of an input. A row runs along its last axis.
struct Structure {
  enum class Kind {
    sorted,          ///< No row falls.
    increasing,      ///< Each row rises at every step.
    unique,          ///< No value stands twice.
    unique_in_rows,  ///< Nor twice in a row.
    permutation,     ///< Each row holds the numbers below its length.
    offsets,         ///< Where each segment starts, and then the total.
    segment_of,      ///< For each of the things, the number of its segment: the rows of COO.
    place_in,        ///< For each, a number below `longest` that rises within a segment: the columns of CSR and COO.
    table,
    formula,
  };

  Kind kind = Kind::sorted;
  std::optional<Segments> segments;
  std::shared_ptr<const ValueTable> table;
  std::optional<Formula> formula;
  std::string meaning;  ///< In words, for people and models.

  /// Whether its values are the same in every case of one shape.
  [[nodiscard]] bool is_fixed() const { return kind == Kind::table || kind == Kind::formula; }
};

/// The inputs that a workload takes from files.
struct WorkloadData {
  std::map<std::string, std::shared_ptr<const ValueTable>> tables;  ///< By the tensor's name.
  Axes pinned;                                                      ///< The sizes at which they fit.

  [[nodiscard]] bool fits(const Axes& shape) const;
};

/// That of the workload of this shape, or else of one that was scaled to it. Null if there is none.
[[nodiscard]] const WorkloadData* workload_data_at(const Task& task, const Axes& shape);

/// Null unless the tensor is the `leader` of segments, so that each set is met once.
[[nodiscard]] const Segments* segments_led_by(const Tensor& tensor);

/// The most things that a segment of any input may hold; 0 if none has segments.
[[nodiscard]] double longest_segment(const Task& task, const Axes& shape);

/// Throws InputError if no tensor of this shape has the structure.
void require_room(const Tensor& tensor, const Axes& shape);

/// Throws InputError, with the first element at fault, unless the table has the tensor's structure and range.
void require_fit(const ValueTable& table, const Tensor& tensor, const Axes& shape);

}  // namespace warpsmith
