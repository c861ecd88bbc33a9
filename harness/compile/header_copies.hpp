#pragma once

#include <map>
#include <string>

#include "harness/compile/include_scope.hpp"

namespace warpsmith {

/// nvcc reads the user's headers from disk, and cannot read UTF-16 or find `sub\Util.h`. If a file has such a header or
/// include, this gives nvcc plain copies of all its headers, with every line at its number.
class HeaderCopies {
 public:
  /// Writes the copies below `folder`, in which nvcc must then look for includes.
  HeaderCopies(std::string_view source, const IncludeScope& scope, const Path& folder);

  [[nodiscard]] bool empty() const { return names_.empty(); }

  /// With includes that lead to the copies.
  [[nodiscard]] const std::string& source() const { return source_; }

  /// A compiler's log, with the user's paths for those of the copies.
  [[nodiscard]] std::string with_own_paths(std::string log) const;

 private:
  [[nodiscard]] std::string with_includes_mended(std::string_view text, const Path& beside) const;

  const IncludeScope& scope_;
  std::map<Path, std::string> names_;  ///< Of each header's copy, by the header's real path.
  std::string source_;
};

}  // namespace warpsmith
