#pragma once

#include <set>

#include "harness/base/axes.hpp"
#include "harness/base/error.hpp"
#include "harness/infer/reading/source_view.hpp"
#include "harness/infer/reading/types.hpp"

namespace warpsmith::infer {

/// Why one way of calling the file leads to no task, and what the user can do.
class CannotTell : public InputError {
 public:
  using InputError::InputError;
};

/// A parameter or a global has a type that no task can give values.
class UndrawableType : public CannotTell {
 public:
  using CannotTell::CannotTell;
};

/// A whole number that the call takes.
struct SizeSketch {
  std::string name;
  std::optional<std::int64_t> own;    ///< What the file itself passes.
  std::optional<std::int64_t> asked;  ///< By --set.
  bool is_literal = false;            ///< The file never runs with another value.
  bool is_geometry = false;           ///< Part of a `dim3` that the caller chooses.
  bool is_shared_out = false;         ///< The code divides it by another size, as channels by heads.
};

struct TensorSketch {
  std::string name;
  DType dtype = DType::f32;
  int lanes = 1;  ///< Numbers in each element of the pointer's type.
  bool is_on_host = false;
  bool is_returned = false;
  bool is_cleared = false;        ///< The file sets it to zeros before the launch.
  std::string allocated;          ///< C++ for the bytes that the file gives it; may be empty.
  std::vector<std::string> dims;  ///< Of a torch::Tensor: a size or a number, or empty if the launcher never asks.
};

struct ScalarSketch {
  std::string name;
  DType dtype = DType::f32;
  std::optional<double> own;
};

/// All that a file's text says of a task: the call, and the types of what it takes.
struct Sketch {
  std::string launcher;
  std::vector<std::string> call;        ///< Statements.
  std::vector<std::string> probe_call;  ///< If probes need others, such as those that `allocated` depends on.
  std::vector<std::string> prepare;     ///< Statements that give globals their values.
  std::string includes;                 ///< Of the other files that define what it reaches.
  std::vector<SizeSketch> sizes;
  std::vector<TensorSketch> tensors;
  std::vector<ScalarSketch> scalars;
  std::vector<std::int64_t> mentioned_sizes;  ///< Numbers that the host code compares with.
  Axes constants;                             ///< The large ones that the file fixes and the call reaches.
  std::vector<std::string> notes;             ///< What was assumed.
  bool has_own_data = false;  ///< The file makes its inputs, so those drawn here may be ones that it never meets.
  bool is_certain = true;     ///< Nothing was made up or cut loose, so a fault at every size is the file's own.
  std::set<std::string, std::less<>> taken{"stream"};

  /// `wanted` or, if that is taken, a name like it.
  [[nodiscard]] std::string claim(std::string_view wanted);
};

/// Adds to a sketch whatever it takes to make a value of some type.
class ValueMaker {
 public:
  ValueMaker(Sketch& sketch, const SourceView& view, const Bindings& bindings)
      : sketch_(sketch), view_(view), bindings_(bindings) {}

  /// C++ for the value. Throws CannotTell for a type that a task cannot hold.
  [[nodiscard]] std::string make(std::string_view name, const Variable& declared, std::optional<Number> own = {});
  [[nodiscard]] std::string make(std::string_view name, const Type& type, std::optional<Number> own = {});

 private:
  [[nodiscard]] std::string make_tensor(std::string_view name, const Type& type, const std::string& pointer_type);
  [[nodiscard]] std::string make_number(std::string_view name, DType dtype, std::optional<Number> own);
  [[nodiscard]] std::string make_aggregate(std::string_view name, const Type& type);

  Sketch& sketch_;
  const SourceView& view_;
  const Bindings& bindings_;
};

/// Whether a name says that a number chooses how the work is done, and not how much there is.
[[nodiscard]] bool is_named_as_tuning(std::string_view name);

/// Gives values to the globals that the call reads and other code sets.
void set_globals(Sketch& sketch, const SourceView& view);

}  // namespace warpsmith::infer
