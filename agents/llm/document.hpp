#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "harness/base/json_fwd.hpp"

namespace warpsmith::llm {

/// The JSON of a request or a reply, addressed by paths such as "choices/0/delta". Servers differ, so a value that
/// is absent, null or of another type reads as empty and is never an error.
class Document {
 public:
  /// Nested deeper, or with more values, than any real reply.
  class TooComplex : public std::runtime_error {
   public:
    using std::runtime_error::runtime_error;
  };

  Document();

  /// Empty unless the text is an object or an array. Throws TooComplex.
  [[nodiscard]] static std::optional<Document> parse(std::string_view text);

  [[nodiscard]] bool has(const std::string& path) const;
  [[nodiscard]] std::string text(const std::string& path) const;
  [[nodiscard]] std::optional<double> amount(const std::string& path) const;  ///< Never negative.
  [[nodiscard]] std::optional<std::int64_t> count(const std::string& path) const;

  /// The paths of a list's elements.
  [[nodiscard]] std::vector<std::string> elements(const std::string& path) const;

  /// The text at `path`, or the texts of the `{"type": "text"}` blocks listed there.
  [[nodiscard]] std::string content(const std::string& path) const;

  void set_text(const std::string& path, const std::string& value);
  void set_count(const std::string& path, std::int64_t value);
  void set_flag(const std::string& path, bool value);

  [[nodiscard]] std::string serialized() const;
  [[nodiscard]] std::string serialized(const std::string& path) const;

 private:
  [[nodiscard]] const Json* find(const std::string& path) const;

  std::shared_ptr<Json> root_;
};

}  // namespace warpsmith::llm
