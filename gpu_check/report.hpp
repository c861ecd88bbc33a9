#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "gpu_check/outcome.hpp"
#include "harness/base/process.hpp"

namespace warpsmith::gpu_check {

/// Every check's outcome. The JSON file is rewritten at each change, so a run that is killed leaves what it knew.
class Report {
 public:
  Report(Path file, Seconds budget) : file_(std::move(file)), budget_(budget) {}

  /// Lists a check as skipped, until it is recorded.
  void expect(const std::string& check, const std::string& subject);

  /// A skip never replaces what an earlier try found. Safe to call from many threads.
  void record(const std::string& check, const std::string& subject, const Outcome& outcome, Seconds took);

  void set_card(std::string name, bool is_hardware);
  void finish();

  [[nodiscard]] bool has_card() const { return !card_.empty(); }
  [[nodiscard]] int count(Status status) const;

  /// Subjects with the same outcome share a line. The last lines are the summary.
  [[nodiscard]] std::string table() const;

 private:
  struct Row {
    std::string check;
    std::string subject;
    Outcome outcome;
    Seconds took{};
  };

  [[nodiscard]] Seconds elapsed() const { return Clock::now() - start_; }
  [[nodiscard]] std::string provenance() const;
  void save(bool finished) const;

  Path file_;
  Seconds budget_;
  Clock::time_point start_ = Clock::now();
  std::string card_;
  bool is_hardware_ = false;
  std::vector<Row> rows_;
  std::mutex mutex_;
};

[[nodiscard]] const char* name_of(Status status);

}  // namespace warpsmith::gpu_check
