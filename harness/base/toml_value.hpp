#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "harness/base/files.hpp"

namespace warpsmith {

/// A value of a TOML file that knows where it was written, so that every complaint can point at it.
/// Keys match in any letter case. Every accessor throws InputError with the file, the line and its text.
class TomlValue {
 public:
  [[nodiscard]] static TomlValue read(const Path& file);
  [[nodiscard]] static TomlValue parse(std::string_view text, const std::string& file_name);

  [[nodiscard]] bool is_table() const { return kind_ == Kind::table; }
  [[nodiscard]] bool is_array() const { return kind_ == Kind::array; }
  [[nodiscard]] bool is_text() const { return std::holds_alternative<std::string>(scalar_); }
  [[nodiscard]] bool is_integer() const { return std::holds_alternative<std::int64_t>(scalar_); }
  [[nodiscard]] bool is_boolean() const { return std::holds_alternative<bool>(scalar_); }

  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] double number() const;  ///< An integer will do.
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] const std::vector<TomlValue>& elements() const;
  [[nodiscard]] const std::vector<TomlValue>& entries() const;  ///< A table's, in the file's order.

  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] const TomlValue* find(std::string_view key) const;
  [[nodiscard]] const TomlValue& at(std::string_view key) const;

  /// Fails on any other key, and suggests the nearest.
  void allow_only(const std::vector<std::string>& keys) const;

  /// Fails unless `format` is absent or at most `newest`.
  void check_format(int newest) const;

  [[noreturn]] void fail(const std::string& problem, const std::string& help = {}) const;

 private:
  friend class TomlConverter;
  enum class Kind { scalar, array, table };

  [[noreturn]] void fail_kind(std::string_view wanted) const;

  Kind kind_ = Kind::scalar;
  std::variant<std::monostate, bool, std::int64_t, double, std::string> scalar_;
  std::vector<TomlValue> children_;
  std::string key_;    ///< An array's elements carry its key.
  std::string place_;  ///< "file:line:column", then the line with a caret.
};

}  // namespace warpsmith
