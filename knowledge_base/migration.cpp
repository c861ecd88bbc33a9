#include "knowledge_base/migration.hpp"

#include <fmt/core.h>

namespace warpsmith {
namespace {

using Migrations = std::span<const char* const>;

constexpr std::int64_t application_id = 0x57525053;  // "WRPS"

/// 0 for a file with no tables yet.
std::size_t checked_format(sql::Database& database, Migrations migrations) {
  // One statement, so that all three come from before or after another process's migration.
  const std::int64_t format = database.select_number(
      "SELECT iif(application_id = ? OR (application_id = 0 AND user_version = 0"
      " AND NOT EXISTS (SELECT 1 FROM sqlite_master)), user_version, -1)"
      " FROM pragma_application_id, pragma_user_version",
      application_id);
  if (format < 0) {
    database.fail("is another program's database",
                  database.advice_to_move("move it aside, or set WARPSMITH_HOME to another folder"));
  }
  if (format > std::ssize(migrations)) {
    database.fail(fmt::format("was written by a newer warpsmith: its format is {}, and this one reads up to {}", format,
                              migrations.size()),
                  "update warpsmith, or set WARPSMITH_HOME to another folder");
  }
  return static_cast<std::size_t>(format);
}

void run_migrations(sql::Database& database, Migrations migrations) {
  // A script may then rebuild a table that others refer to.
  database.run_script("PRAGMA foreign_keys = OFF");
  database.transaction([&] {
    // Another process may have got here first.
    for (const char* script : migrations.subspan(checked_format(database, migrations))) database.run_script(script);
    if (database.select_number("SELECT count(*) FROM pragma_foreign_key_check") > 0) {
      database.fail_as_damaged("a row refers to one that is missing");
    }
    database.run_script(
        fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id, migrations.size()));
  });
  database.run_script("PRAGMA foreign_keys = ON");
}

Path unused_backup_name(const Path& file, std::size_t format) {
  const std::string stem = fmt::format("{}.format-{}", std::filesystem::absolute(file).string(), format);
  Path name = stem + ".bak";
  for (int copy = 2; std::filesystem::exists(name); ++copy) name = fmt::format("{}.{}.bak", stem, copy);
  return name;
}

void back_up_and_migrate(sql::Database& database, Migrations migrations) {
  // This waits for every other program to close the file, so that no older one goes on writing the older format.
  database.run_script("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT");
  if (const std::size_t format = checked_format(database, migrations); format < migrations.size()) {
    const Path backup = unused_backup_name(database.file(), format);
    database.back_up(backup);
    try {
      run_migrations(database, migrations);
    } catch (const EnvironmentError&) {
      std::filesystem::remove(backup);  // The file itself is unchanged.
      throw;
    }
  }
  database.run_script("PRAGMA locking_mode = NORMAL");
}

}  // namespace

void check_and_migrate(sql::Database& database, Migrations migrations) {
  const std::size_t format = checked_format(database, migrations);
  const bool is_older = format < migrations.size();
  database.check_integrity();
  if (database.access() == sql::Access::read) {
    if (is_older) {
      database.switch_to_a_copy();
      run_migrations(database, migrations);
    }
    return database.run_script("PRAGMA query_only = ON");
  }
  database.use_write_ahead_log();
  if (is_older) (format == 0 ? run_migrations : back_up_and_migrate)(database, migrations);
  // So that a lock shows before any work is done. This also ends the exclusive lock of a migration.
  database.transaction([] {});
}

}  // namespace warpsmith
