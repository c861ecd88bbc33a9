#pragma once

#include <span>

namespace warpsmith {

/// The scripts that make the tables, in order. A file's format is the number of them that it has had.
[[nodiscard]] std::span<const char* const> schema_migrations();

}  // namespace warpsmith
