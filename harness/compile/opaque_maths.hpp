#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

/// A file in which each call of the maths library compiles to one instruction, and not to bit tricks that hold only in
/// fp32. Neither compiler lets the library be replaced, and macros would reach into other headers, so calls are
/// renamed.
struct OpaqueSource {
  std::string text;
  std::vector<int> lines;  ///< For each of its lines, from 0: the user's line, or 0 if it is not of the file itself.
};

/// `whole` is as `with_headers_inlined` gives it. Empty if it has no such call.
[[nodiscard]] std::optional<OpaqueSource> with_opaque_maths(std::string_view whole);

/// The PTX of such a file holds those instructions as comments, to get past ptxas. This brings them out.
[[nodiscard]] std::string with_maths_instructions(std::string_view ptx);

}  // namespace warpsmith
