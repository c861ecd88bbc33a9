#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "harness/base/files.hpp"
#include "harness/base/json_fwd.hpp"

namespace warpsmith {

/// A kind of JSON object that warpsmith writes, and reads back later.
struct JsonFormat {
  const char* holds;   ///< "saved scores".
  const char* remedy;  ///< For one that is damaged.
  int version = 1;
  std::size_t max_bytes = std::size_t{64} << 20;
  bool is_state = false;  ///< Of the data folder and not of the user's, so a fault in it is an EnvironmentError.
};

/// Takes the object apart. What it throws as a JSON error or as std::invalid_argument is reported as damage.
using JsonReader = std::function<void(const Json&)>;

/// Throws InputError or EnvironmentError, with the file's name, the cause and the remedy.
void read_json_file(const Path& file, const JsonFormat& format, const JsonReader& read);
void read_json_text(std::string_view saved, const std::string& name, const JsonFormat& format, const JsonReader& read);

/// Throws InputError if the file has a later version of the format. Any other file passes, as does none.
void require_not_newer(const Path& file, const JsonFormat& format);

/// What a command, a tool or an episode answers with for an error.
[[nodiscard]] Json error_object(std::string_view message);

/// The library's message, without its code and cut to one short line.
[[nodiscard]] std::string json_problem(const std::exception& error);

// JSON holds only UTF-8. Any bytes fit in it as the characters of their numbers, which is how Latin-1 reads them.
[[nodiscard]] std::string latin1_to_utf8(std::string_view bytes);
[[nodiscard]] std::string utf8_to_latin1(std::string_view characters);

}  // namespace warpsmith
