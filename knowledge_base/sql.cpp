#include "knowledge_base/sql.hpp"

#include <fmt/core.h>
#include <sqlite3.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <fstream>

#include "harness/base/text.hpp"

namespace warpsmith::sql {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds patience_at_opening{10};
constexpr int read_and_write = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;

/// To SQLite, a private database that is deleted on closing.
constexpr const char* temporary_database = "";

/// One for each table.
constexpr const char* queries_for_zeroed_texts = R"sql(
SELECT printf('SELECT count(*) FROM "%w" WHERE %s', tables.name,
              group_concat(printf('substr(CAST("%w" AS BLOB), -1) = zeroblob(1)', columns.name), ' OR '))
FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns
WHERE tables.type = 'table' AND columns.type = 'TEXT' GROUP BY tables.name)sql";

/// 0 if it is missing.
std::uintmax_t size_of(const Path& file) {
  std::error_code missing;
  const std::uintmax_t size = fs::file_size(file, missing);
  return missing ? 0 : size;
}

/// SQLite keeps its own files beside what a link points at.
Path side_file(const Path& file, std::string_view ending) {
  std::error_code unreadable;
  return fs::weakly_canonical(file, unreadable) += ending;
}

/// Zeros are what a power cut leaves of a log that held no commit yet.
bool starts_like_a_log(const Path& log) {
  std::array<char, 3> start{};
  std::ifstream(log, std::ios::binary).read(start.data(), start.size());
  return start == std::array<char, 3>{0x37, 0x7f, 0x06} || start == std::array<char, 3>{};
}

bool can_write(const Path& file) {
  const auto allows = [](const Path& path) { return ::access(path.c_str(), W_OK) == 0 || errno == ENOENT; };
  return allows(file) && allows(side_file(file, "-wal").parent_path());
}

std::string uri_of(const Path& file, std::string_view options) {
  std::string path = fs::absolute(file).lexically_normal();
  for (const char special : {'%', '?', '#'}) path = replace_all(path, {&special, 1}, fmt::format("%{:x}", +special));
  return fmt::format("file://{}?{}", path, options);
}

}  // namespace

Statement::Statement(Database& database, std::string_view query)
    : database_(database), handle_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* handle = nullptr;
  database.check(
      sqlite3_prepare_v2(database.handle_.get(), query.data(), static_cast<int>(query.size()), &handle, nullptr));
  handle_.reset(handle);
}

void Statement::bind(std::string_view text) {
  while (text.ends_with('\0')) text.remove_suffix(1);   // Zeros there are the sign of damage: see `check_integrity`.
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

Database::Database(Path file, Access access) : file_(std::move(file)), access_(access), handle_(nullptr, nullptr) {
  check_files();
  had_log_ = size_of(side_file(file_, "-wal")) > 0;
  std::error_code error;  // Opening fails too, and says so.
  if (access == Access::read && !fs::exists(file_, error) && !error) {
    handle_ = open(temporary_database, read_and_write);
  } else if (can_write(file_)) {
    fs::create_directories(file_.parent_path(), error);
    // Even to read, since a read-only connection cannot remove the -wal and -shm files that it makes.
    handle_ = open(file_, read_and_write);
  } else if (access == Access::read) {
    open_unwritable();
  } else {
    check(SQLITE_READONLY, nullptr);
  }
  // Closing copies the log into the file, which would be the end of both if they do not belong together.
  sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, had_log_ ? 1 : 0, nullptr);
  set_patience(patience_at_opening);
  run_script("PRAGMA foreign_keys = ON");
}

Database::Handle Database::open(const std::string& name, int flags) const {
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(name.c_str(), &opened, flags, nullptr);
  Handle handle(opened, sqlite3_close_v2);
  check(status, opened);
  return handle;
}

// SQLite shares a log through a -shm file, and wants to make both even to read.
void Database::open_unwritable() {
  constexpr int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI;
  std::error_code missing;
  if (fs::exists(side_file(file_, "-wal"), missing) && fs::exists(side_file(file_, "-shm"), missing)) {
    handle_ = open(file_, SQLITE_OPEN_READONLY);
  } else if (had_log_) {
    handle_ = open(uri_of(file_, "vfs=unix-none"), flags);
    run_script("PRAGMA locking_mode = EXCLUSIVE");  // The log's index is then kept in memory.
  } else {
    handle_ = open(uri_of(file_, "immutable=1"), flags);
  }
}

/// For the cases in which SQLite would start afresh, and write over what is there.
void Database::check_files() const {
  const Path log = side_file(file_, "-wal");
  if (size_of(log) > 0 && size_of(file_) == 0) {
    fail(fmt::format("is missing or empty, but its write-ahead log {} is not", log.string()),
         "put the file back, or move the log aside to start an empty knowledge base");
  }
  if (!starts_like_a_log(log)) {
    fail(fmt::format("has a damaged write-ahead log, {}", log.string()),
         "move the log aside; only the latest changes can have been in it");
  }
  if (size_of(file_) == 1) fail_as_damaged("it is cut short");
}

void Database::check_integrity() {
  // SQLite reads the missing part of a last page as zeros. A log may hold all of that page.
  if (!had_log_ && size_of(file_) % select_number("PRAGMA page_size") != 0) fail_as_damaged("it is cut short");
  const std::string finding = select(&Statement::text, "PRAGMA quick_check(1)").at(0);
  if (finding != "ok") fail_as_damaged(split_lines(finding).back());
  // A long row's last page links to nothing, so SQLite cannot tell that it was wiped. Its text then ends in zeros.
  for (const std::string& query : select(&Statement::text, queries_for_zeroed_texts)) {
    if (select_number(query) > 0) fail_as_damaged("a part of a stored text was overwritten with zeros");
  }
  const bool may_close_log = sqlite3_db_readonly(handle_.get(), "main") == 0;
  sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, may_close_log ? 0 : 1, nullptr);
}

void Database::set_patience(std::chrono::milliseconds patience) {
  patience_ = patience;
  sqlite3_busy_timeout(handle_.get(), static_cast<int>(patience.count()));
}

void Database::run_script(const std::string& script) {
  const std::scoped_lock lock(mutex_);
  check(sqlite3_exec(handle_.get(), script.c_str(), nullptr, nullptr, nullptr));
}

void Database::transaction(const std::function<void()>& body) {
  const std::scoped_lock lock(mutex_);
  if (sqlite3_get_autocommit(handle_.get()) == 0) return body();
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
    if (status != SQLITE_BUSY || waited_ms >= patience_.count()) return check(status);
    sqlite3_sleep(pause_ms);
  }
}

Database::Handle Database::copied_to(const std::string& name) const {
  Handle copy = open(name, read_and_write);
  sqlite3_backup* backup = sqlite3_backup_init(copy.get(), "main", handle_.get(), "main");
  if (backup == nullptr) check(sqlite3_errcode(copy.get()), copy.get());
  const int status = sqlite3_backup_step(backup, -1);
  sqlite3_backup_finish(backup);
  if (status != SQLITE_DONE) check(status, nullptr);
  return copy;
}

void Database::back_up(const Path& copy) {
  const TemporaryFolder folder(copy.parent_path());
  copied_to(folder.path() / copy.filename()).reset();
  fs::rename(folder.path() / copy.filename(), copy);
}

void Database::switch_to_a_copy() { handle_ = copied_to(temporary_database); }

void Database::fail(std::string_view problem, std::string_view help) const {
  throw EnvironmentError(fmt::format("the knowledge base {} {}\nhelp: {}", file_.string(), problem, help));
}

std::string Database::advice_to_move(std::string_view advice) const {
  if (!had_log_) return std::string(advice);
  return fmt::format("its log may be another file's, so first try with only {} aside; else {}",
                     side_file(file_, "-wal").string(), advice);
}

void Database::fail_as_damaged(std::string_view reason) const {
  fail(fmt::format("is damaged: {}", reason),
       advice_to_move("restore it from a backup, or move it aside to start an empty one"));
}

/// `handle` is null where it holds no message.
void Database::check(int status, sqlite3* handle) const {
  if (status == SQLITE_OK) return;
  const char* reason = handle != nullptr ? sqlite3_errmsg(handle) : sqlite3_errstr(status);
  switch (status) {
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_ERROR:  // Such as a missing table.
      fail_as_damaged(reason);
    case SQLITE_BUSY:
      fail(fmt::format("is locked, and stayed so for {:g} s", std::chrono::duration<double>(patience_).count()),
           "close the program that has it open, or wait for that to end, then run again");
    case SQLITE_READONLY:
      fail("cannot be written to", "make it and its folder writable, or set WARPSMITH_HOME to another folder");
    default:
      fail(fmt::format("cannot be used: {}", reason),
           "check its permissions and that its disk has room, or set WARPSMITH_HOME to another folder");
  }
}

}  // namespace warpsmith::sql
