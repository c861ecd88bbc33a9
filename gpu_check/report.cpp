#include "gpu_check/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/base/json_fwd.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::gpu_check {
namespace {

/// The JSON has the whole text.
std::string shortened(const std::string& detail) {
  constexpr std::size_t widest = 130;
  std::string line = replace_all(trim(detail), "\n", " ");
  if (line.size() <= widest) return line;
  // Cutting at a space keeps a character of several bytes whole.
  return line.substr(0, std::min(line.rfind(' ', widest), widest)) + " ...";
}

}  // namespace

const char* name_of(Status status) {
  if (status == Status::ok) return "ok";
  return status == Status::failed ? "failed" : "skipped";
}

void Report::expect(const std::string& check, const std::string& subject) {
  const auto last = std::ranges::find(rows_.rbegin(), rows_.rend(), check, &Row::check);
  rows_.insert(last == rows_.rend() ? rows_.end() : last.base(), {check, subject, {.detail = "not reached"}});
}

void Report::record(const std::string& check, const std::string& subject, const Outcome& outcome, Seconds took) {
  const std::scoped_lock lock(mutex_);
  for (Row& row : rows_) {
    const bool keeps_finding = outcome.status == Status::skipped && row.outcome.status != Status::skipped;
    if (row.check == check && row.subject == subject && !keeps_finding) row = {check, subject, outcome, took};
  }
  save(false);
}

void Report::set_card(std::string name, bool is_hardware) {
  card_ = std::move(name);
  is_hardware_ = is_hardware;
}

void Report::finish() { save(true); }

int Report::count(Status status) const {
  return static_cast<int>(std::ranges::count(rows_, status, [](const Row& row) { return row.outcome.status; }));
}

std::string Report::provenance() const {
  if (!has_card()) return "No card was opened, so nothing was checked.";
  return is_hardware_ ? fmt::format("Run on hardware: {}.", card_)
                      : fmt::format("NOT HARDWARE: {} is the test driver, so this proves nothing about a card.", card_);
}

void Report::save(bool finished) const {
  Json checks = Json::array();
  for (const auto& [check, subject, outcome, took] : rows_) {
    checks.push_back({{"check", check},
                      {"subject", subject},
                      {"status", name_of(outcome.status)},
                      {"detail", outcome.detail},
                      {"seconds", took.count()},
                      {"figures", Json::parse(outcome.figures)}});
  }
  const Json report{{"format", 1},
                    {"version", WARPSMITH_VERSION},
                    {"card", card_},
                    {"hardware", is_hardware_},
                    {"note", provenance()},
                    {"finished", finished},
                    {"seconds", elapsed().count()},
                    {"budget_seconds", budget_.count()},
                    {"ok", count(Status::ok)},
                    {"failed", count(Status::failed)},
                    {"skipped", count(Status::skipped)},
                    {"checks", checks}};
  write_file(file_, json_text(report, 2) + "\n");
}

std::string Report::table() const {
  const auto line = [](std::string_view check, std::string_view subject, std::string_view status,
                       std::string_view detail) {
    return fmt::format("{:<10}{:<36} {:<8}{}\n", check, subject, status, detail);
  };
  std::string text = line("check", "subject", "status", "detail");
  for (auto row = rows_.begin(); row != rows_.end(); ++row) {
    const auto is_alike = [&](const Row& other) {
      return other.check == row->check && other.outcome.status == row->outcome.status &&
             other.outcome.detail == row->outcome.detail;
    };
    if (std::any_of(rows_.begin(), row, is_alike)) continue;
    const auto others = std::count_if(row + 1, rows_.end(), is_alike);
    text += line(row->check, others == 0 ? row->subject : fmt::format("{} and {} more", row->subject, others),
                 name_of(row->outcome.status), shortened(row->outcome.detail));
  }
  return text + fmt::format("\n{} ok, {} failed, {} skipped, in {:.0f} s of {:.0f}. Figures: {}\n{}\n",
                            count(Status::ok), count(Status::failed), count(Status::skipped), elapsed().count(),
                            budget_.count(), file_.string(), provenance());
}

}  // namespace warpsmith::gpu_check
