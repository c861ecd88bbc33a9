#pragma once

#include <map>
#include <optional>

#include "harness/infer/reading/variables.hpp"
#include "harness/task/dtype.hpp"

namespace warpsmith::infer {

class SourceView;

/// What the parameters of templates stand for.
using Bindings = std::map<std::string, std::string, std::less<>>;

/// A C++ type, with its aliases followed.
struct Type {
  enum class Kind { unknown, nothing, number, vector, record, enumeration, stream, torch_tensor };

  Kind kind = Kind::unknown;  ///< Of what is left without the pointers.
  int pointers = 0;
  std::string spelling;        ///< As it can be written at the end of the file, with no `const`, `*` or `&`.
  std::optional<DType> dtype;  ///< Of a number, or of all the numbers in a vector or a struct.
  int lanes = 1;               ///< How many of those there are.
  const std::vector<Variable>* fields = nullptr;

  [[nodiscard]] bool is_number() const { return kind == Kind::number && pointers == 0; }
  [[nodiscard]] bool is_integer() const { return is_number() && !info(*dtype).is_float() && dtype != DType::boolean; }
};

/// For a number's type that needs no knowledge of the file, such as `unsigned long` or `std::int32_t`.
[[nodiscard]] std::optional<DType> plain_dtype(Code type);

[[nodiscard]] Type type_of(const Variable& variable, const SourceView& view, const Bindings& bindings);
[[nodiscard]] Type type_spelled(const std::string& text, const SourceView& view, const Bindings& bindings);

/// What `(T*)name` or `static_cast<T*>(name)` makes of a `void*`.
[[nodiscard]] std::optional<Type> cast_of(std::string_view name, Code body, const SourceView& view,
                                          const Bindings& bindings);

/// As `spelling_of`, with the bound names replaced.
[[nodiscard]] std::string bound_spelling(Code code, const Bindings& bindings);

}  // namespace warpsmith::infer
