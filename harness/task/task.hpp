#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "harness/base/axes.hpp"
#include "harness/base/files.hpp"
#include "harness/base/finding.hpp"
#include "harness/task/dtype.hpp"
#include "harness/task/expression.hpp"
#include "harness/task/float_format.hpp"

namespace warpsmith {

struct Structure;     // structure.hpp
struct WorkloadData;  // structure.hpp

/// The values that one size may take: those listed, or else the multiples between the ends.
struct Axis {
  std::string name;
  std::int64_t min = 1;
  std::int64_t max = 1;
  std::int64_t multiple_of = 1;
  std::vector<std::int64_t> values;  ///< Ascending.

  // Ends that depend on earlier axes, of which `min` and `max` are the extremes. Only relations.hpp heeds them.
  std::optional<Expression> least;
  std::optional<Expression> most;

  /// The largest value allowed that is not above `wanted`, or the smallest of all.
  [[nodiscard]] std::int64_t at_most(std::int64_t wanted) const;
  [[nodiscard]] bool allows(std::int64_t value) const { return at_most(value) == value; }
};

/// The values that a tensor or scalar may hold, ends included.
struct Range {
  using End = std::variant<double, Expression>;
  End low;
  End high;

  [[nodiscard]] std::pair<double, double> ends(const Axes& axes) const;
};

enum class Role { in, out, inout, scratch };

/// Which of several equal values an output of indices may pick.
enum class Ties { any, lowest };

struct Tensor {
  std::string name;
  std::vector<Expression> shape;
  DType dtype = DType::f32;
  Role role = Role::in;
  std::optional<Range> range;
  std::vector<double> non_finite;  ///< Which of NaN and the infinities an input may hold.
  Ties ties = Ties::any;
  std::shared_ptr<const Structure> structure;  ///< Of an input whose elements are not drawn one by one.
  std::vector<Expression> strides;             ///< In elements; none if it is dense and row-major.
  std::optional<Expression> storage;           ///< The elements that may be addressed, if more than the strides reach.
  std::size_t alignment = 256;                 ///< In bytes.
  std::optional<std::size_t> alias;            ///< The position of an input that this output may be written over.
  bool is_on_host = false;                     ///< The launcher takes a host pointer, and copies for itself.
  bool is_prepared = false;                    ///< `prepare` is given it.

  [[nodiscard]] bool is_input() const { return role == Role::in || role == Role::inout; }
  [[nodiscard]] bool is_output() const { return role == Role::out || role == Role::inout; }
  [[nodiscard]] std::vector<std::int64_t> extents(const Axes& axes) const;
  [[nodiscard]] std::size_t elements(const Axes& axes) const;
  [[nodiscard]] std::size_t stored_elements(const Axes& axes) const;  ///< With the gaps that its strides leave.
};

struct Scalar {
  std::string name;
  DType dtype = DType::f32;
  Range range;  ///< A fixed value is both ends.
};

struct Workload {
  Axes axes;
  double weight = 1;
  std::shared_ptr<const WorkloadData> data;  ///< From files, whose sizes pin some of its axes.
};

struct SourceFile {
  Path path;
  std::string text;  ///< As `readable_text` gives it: for most files, the bytes as saved.
};

/// Trusted library code with the task's own call, to be timed beside ours.
struct Rival {
  std::string name;
  SourceFile source;
  std::vector<std::string> libraries;  ///< The toolkit's, such as "cublas".
};

/// What a kernel must compute, for which shapes and values, and where it should be fast.
struct Task {
  std::string name;        ///< Its folder's.
  Path file;               ///< Its task.toml.
  std::string definition;  ///< That file's text.
  std::string description;
  std::string category;  ///< The kind of operator, such as "reduction"; may be empty.
  SourceFile baseline;
  bool has_kernel = true;       ///< False if the folder has none yet: `baseline` is empty, or a file that stands in.
  bool may_run_python = false;  ///< The user has asked for it, by --run-python. No task file can set it.
  std::vector<Path> editable;   ///< Headers that a search may change too. Absolute.
  std::optional<SourceFile> reference;
  std::vector<Rival> rivals;
  std::string call;
  std::string setup;             ///< C++ that runs before each call, as a part of it.
  std::string prepare;           ///< C++ that runs, untimed, whenever the axes or what it names have changed.
  std::string state;             ///< Declarations of variables that last from `prepare` to the calls.
  std::string launcher;          ///< C++ at namespace scope, for a file that has only kernels.
  std::vector<Path> data_files;  ///< Those that tensors and workloads name.
  std::vector<Axis> axes;
  std::vector<Tensor> tensors;
  std::vector<Scalar> scalars;
  std::vector<Workload> workloads;
  std::vector<Verdict> allowed;            ///< Kinds of finding to accept where the baseline has them too.
  bool may_be_weak = false;                ///< A search may start though a trivial answer passes.
  std::optional<FloatFormat> precision;    ///< The lowest that operands may be rounded to, if below the tensors' own.
  std::optional<FloatFormat> accumulator;  ///< The lowest that sums may be kept in, if below fp32.
  bool cold_cache = true;
  std::vector<std::string> compile_flags;  ///< -D, -I with an absolute path, and options for device code.

  // Overrides for what is otherwise counted.
  std::optional<Expression> flops;
  std::optional<Expression> bytes;
  std::optional<Expression> longest_reduction;

  [[nodiscard]] bool has_python_reference() const;

  /// All of its C++, the call last: whatever this reaches in a file belongs to the task.
  [[nodiscard]] std::string code() const;

  /// The memory that all tensors take at this shape.
  [[nodiscard]] double footprint(const Axes& shape) const;
};

/// The contract in words, as people and models read it: the call, each axis, tensor and scalar, the workloads.
[[nodiscard]] std::string describe(const Task& task);

}  // namespace warpsmith
