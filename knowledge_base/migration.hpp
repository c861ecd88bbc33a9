#pragma once

#include <span>

#include "knowledge_base/sql.hpp"

namespace warpsmith {

/// Checks a file that was just opened, and runs those of the scripts that it has not had, in one transaction.
/// Writes nothing to one that is damaged, newer or another program's.
///
/// An older file is first copied to FILE.format-N.bak. One that is open only for reading stays as it is, and a private
/// copy is brought up to date instead.
void check_and_migrate(sql::Database& database, std::span<const char* const> migrations);

}  // namespace warpsmith
