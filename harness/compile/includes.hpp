#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/compile/tokens.hpp"
#include "harness/task/task.hpp"

namespace warpsmith {

inline constexpr std::size_t max_header_bytes = std::size_t{16} << 20;

struct Include {
  std::string name;  ///< Empty if a macro gives it.
  bool quoted = false;
  int line = 0;
  std::size_t offset = 0;  ///< The whole directive.
  std::size_t end = 0;
};

/// Empty for any other directive of `source`.
[[nodiscard]] std::optional<Include> as_include(const Directive& directive, std::string_view source);

[[nodiscard]] std::vector<Include> includes_of(std::string_view source);

/// The same for a header as saved. It is remembered, since a library has megabytes of them and they are asked for
/// often.
[[nodiscard]] const std::vector<Include>& includes_of_header(std::string_view saved);

/// The real path of what a file in the folder `beside` means by `include`. Empty if these folders lack it.
/// header_names.hpp says how loosely a name may be spelled.
[[nodiscard]] Path find_header(const Include& include, const Path& beside, const std::vector<Path>& folders);

/// Whether a real path lies below one of the folders, and is not hidden as `.env` and `.ssh/key` are.
[[nodiscard]] bool is_in_plain_sight(const Path& file, const std::vector<Path>& folders);

/// The user's own headers that `source` includes, directly or not, from these folders. Conditionals are ignored. A file
/// that is not in plain sight is read only if it is named as source code is.
[[nodiscard]] std::vector<SourceFile> local_headers(std::string_view source, const std::vector<Path>& folders);

}  // namespace warpsmith
