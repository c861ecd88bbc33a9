#pragma once

#include <string_view>

#include "harness/base/files.hpp"

namespace warpsmith {

// Checks to make before the work, so that no time or money goes into a result that cannot be kept. They write nothing,
// pass an empty path, and throw InputError. `given_as` is the flag or key that named the path.

void require_writable_file(const Path& file, std::string_view given_as);
void require_writable_folder(const Path& folder, std::string_view given_as);

/// For a report, a table or a record: also refuses to replace a source or a task's file, which can only be a slip.
void require_place_for_report(const Path& file, std::string_view given_as);

/// Whether both name one file, which need not exist yet.
[[nodiscard]] bool is_same_file(const Path& one, const Path& other);

/// Why no file can be made in the folder, which need not exist yet. Empty if one can.
[[nodiscard]] std::string obstacle_to_writing_in(const Path& folder);

}  // namespace warpsmith
