#include "knowledge_base/sql.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include "harness/base/error.hpp"

namespace warpsmith::sql {
namespace {

constexpr int patience_ms = 30'000;
constexpr std::string_view help_if_damaged = "restore it from a backup, or move it aside to start an empty one";

}  // namespace

Statement::Statement(Database& database, std::string_view query)
    : database_(database), handle_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* handle = nullptr;
  database.check(
      sqlite3_prepare_v2(database.handle_.get(), query.data(), static_cast<int>(query.size()), &handle, nullptr));
  handle_.reset(handle);
}

void Statement::bind(std::string_view text) {
  const char* bytes = text.empty() ? "" : text.data();  // A null pointer would be NULL.
  database_.check(sqlite3_bind_text64(handle_.get(), ++parameter_, bytes, text.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Statement::bind(std::int64_t number) { database_.check(sqlite3_bind_int64(handle_.get(), ++parameter_, number)); }
void Statement::bind(double number) { database_.check(sqlite3_bind_double(handle_.get(), ++parameter_, number)); }
void Statement::bind(std::nullopt_t) { database_.check(sqlite3_bind_null(handle_.get(), ++parameter_)); }

bool Statement::step() {
  column_ = 0;
  const int status = sqlite3_step(handle_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) database_.check(status);
  return status == SQLITE_ROW;
}

std::string Statement::text() {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(handle_.get(), column_));
  const int size = sqlite3_column_bytes(handle_.get(), column_++);
  return bytes == nullptr ? std::string() : std::string(bytes, size);
}

std::int64_t Statement::wide_integer() { return sqlite3_column_int64(handle_.get(), column_++); }
double Statement::real() { return sqlite3_column_double(handle_.get(), column_++); }
bool Statement::next_is_null() const { return sqlite3_column_type(handle_.get(), column_) == SQLITE_NULL; }

Database::Database(Path file) : file_(std::move(file)), handle_(nullptr, sqlite3_close_v2) {
  std::error_code ignored;  // Opening fails too, and says so.
  std::filesystem::create_directories(file_.parent_path(), ignored);
  // SQLite takes a file of one byte for an empty one, and would write over it.
  if (std::filesystem::file_size(file_, ignored) == 1) fail("is damaged: it is cut short", help_if_damaged);
  sqlite3* handle = nullptr;
  const int status = sqlite3_open_v2(file_.c_str(), &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
  handle_.reset(handle);
  check(status);
  sqlite3_busy_timeout(handle, patience_ms);
  run_script("PRAGMA foreign_keys = ON");
}

void Database::run_script(const std::string& script) {
  const std::scoped_lock lock(mutex_);
  check(sqlite3_exec(handle_.get(), script.c_str(), nullptr, nullptr, nullptr));
}

void Database::transaction(const std::function<void()>& body) {
  const std::scoped_lock lock(mutex_);
  run_script("BEGIN IMMEDIATE");
  try {
    body();
    run_script("COMMIT");
  } catch (...) {
    sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void Database::use_write_ahead_log() {
  // When two processes change the mode at once, SQLite turns one away without its usual wait.
  constexpr int pause_ms = 10;
  for (int waited_ms = 0;; waited_ms += pause_ms) {
    const int status = sqlite3_exec(handle_.get(), "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr);
    if (status != SQLITE_BUSY || waited_ms >= patience_ms) return check(status);
    sqlite3_sleep(pause_ms);
  }
}

void Database::fail(std::string_view problem, std::string_view help) const {
  throw EnvironmentError(fmt::format("the knowledge base {} {}\nhelp: {}", file_.string(), problem, help));
}

void Database::check(int status) const {
  if (status == SQLITE_OK) return;
  const char* reason = sqlite3_errmsg(handle_.get());
  if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB) {
    fail(fmt::format("is damaged: {}", reason), help_if_damaged);
  }
  if (status == SQLITE_BUSY) fail("stays locked", "close the program that holds it, then run again");
  fail(fmt::format("cannot be used: {}", reason),
       "check that its folder is writable and its disk has room, or set WARPSMITH_HOME to another folder");
}

}  // namespace warpsmith::sql
