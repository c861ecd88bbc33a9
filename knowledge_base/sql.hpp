#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/base/error.hpp"
#include "harness/base/files.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace warpsmith::sql {

class Database;

enum class Access {
  read,   ///< Changes nothing, and works in a read-only folder. A missing file reads as an empty one.
  write,  ///< Makes the file if it is missing.
};

/// A row holds what this program never writes. `Database::select` adds the file's name and what to do.
class BadValue : public EnvironmentError {
 public:
  using EnvironmentError::EnvironmentError;
};

/// A prepared statement. Values are only ever bound, so text stays text.
class Statement {
 public:
  Statement(Database& database, std::string_view query);

  // Each binds the next parameter.
  void bind(std::string_view text);
  void bind(std::int64_t number);
  void bind(double number);
  void bind(std::nullopt_t);
  void bind(std::integral auto number) { bind(static_cast<std::int64_t>(number)); }
  template <class Value>
  void bind(const std::optional<Value>& value) {
    value ? bind(*value) : bind(std::nullopt);
  }

  /// Moves to the next row. False if there is none.
  [[nodiscard]] bool step();

  // Each reads the row's next column. NULL is an empty text or 0 unless it is asked for.
  [[nodiscard]] std::string text();
  [[nodiscard]] std::int64_t wide_integer();
  [[nodiscard]] int integer() { return static_cast<int>(wide_integer()); }
  [[nodiscard]] double real();
  template <class Value>
  [[nodiscard]] std::optional<Value> unless_null(Value (Statement::*read)()) {
    const bool is_null = next_is_null();
    Value value = (this->*read)();
    return is_null ? std::nullopt : std::optional(std::move(value));
  }

 private:
  [[nodiscard]] bool next_is_null() const;

  Database& database_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
  int parameter_ = 0;
  int column_ = 0;
};

/// One connection, which threads take turns with. Every failure is an EnvironmentError that names the file.
class Database {
 public:
  /// Until `check_integrity` has passed, closing leaves the file and its write-ahead log as they were found.
  explicit Database(Path file, Access access = Access::write);

  /// Reads every page, and fails if the file's structure is broken.
  void check_integrity();

  /// How long to wait for another program's lock.
  void set_patience(std::chrono::milliseconds patience);

  template <class... Values>
  void execute(std::string_view query, const Values&... values) {
    (void)select([](Statement&) { return 0; }, query, values...);
  }

  /// What `read` makes of each row.
  template <class Read, class... Values>
  [[nodiscard]] auto select(const Read& read, std::string_view query, const Values&... values) {
    const std::scoped_lock lock(mutex_);
    Statement statement(*this, query);
    (statement.bind(values), ...);
    std::vector<std::invoke_result_t<Read, Statement&>> rows;
    try {
      while (statement.step()) rows.push_back(std::invoke(read, statement));
    } catch (const BadValue& error) {
      fail_as_damaged(error.what());
    }
    return rows;
  }

  /// For a query that always gives one row.
  template <class... Values>
  [[nodiscard]] std::int64_t select_number(std::string_view query, const Values&... values) {
    return select(&Statement::wide_integer, query, values...).at(0);
  }

  /// Several statements, with no parameters.
  void run_script(const std::string& script);

  /// All of `body` or none of it. Takes the write lock first, since SQLite does not wait for one that is asked for
  /// later. Inside another transaction it is a part of that one.
  void transaction(const std::function<void()>& body);

  /// Lets readers and a writer work at once.
  void use_write_ahead_log();

  /// Writes a whole copy to a new file, which no reader sees half of.
  void back_up(const Path& copy);

  /// Goes on with a private copy, which can be written to and is gone on closing.
  void switch_to_a_copy();

  [[nodiscard]] const Path& file() const { return file_; }
  [[nodiscard]] Access access() const { return access_; }

  /// The advice, after a word on the write-ahead log if that may be at fault instead.
  [[nodiscard]] std::string advice_to_move(std::string_view advice) const;

  [[noreturn]] void fail(std::string_view problem, std::string_view help) const;
  [[noreturn]] void fail_as_damaged(std::string_view reason) const;

 private:
  friend class Statement;

  using Handle = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;

  [[nodiscard]] Handle open(const std::string& name, int flags) const;
  [[nodiscard]] Handle copied_to(const std::string& name) const;
  void open_unwritable();
  void check_files() const;
  void check(int status) const { check(status, handle_.get()); }
  void check(int status, sqlite3* handle) const;

  Path file_;
  Access access_;
  bool had_log_ = false;  ///< Whether its write-ahead log held anything when it was opened.
  std::chrono::milliseconds patience_{};
  Handle handle_;
  std::recursive_mutex mutex_;
};

}  // namespace warpsmith::sql
