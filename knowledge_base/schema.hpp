#pragma once

#include "knowledge_base/sql.hpp"

namespace warpsmith {

/// Brings the tables up to date. Writes nothing to a file that is newer or another program's.
void migrate(sql::Database& database);

}  // namespace warpsmith
