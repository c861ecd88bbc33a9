#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/base/files.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace warpsmith::sql {

class Database;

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
  explicit Database(Path file);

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
    while (statement.step()) rows.push_back(std::invoke(read, statement));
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
  /// later.
  void transaction(const std::function<void()>& body);

  /// Lets readers and a writer work at once.
  void use_write_ahead_log();

  [[noreturn]] void fail(std::string_view problem, std::string_view help) const;

 private:
  friend class Statement;

  void check(int status) const;

  Path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::recursive_mutex mutex_;
};

}  // namespace warpsmith::sql
