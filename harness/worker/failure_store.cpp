#include "harness/worker/failure_store.hpp"

#include <algorithm>
#include <map>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_kept = 64;
constexpr std::size_t most_tried = 12;
constexpr std::size_t most_bytes = 1 << 16;

std::string name_for(const Job& job) {
  return content_hash({job.source, std::to_string(job.seed), job.faithful ? "faithful" : "fast"}) + ".json";
}

std::vector<Path> newest_first(const Path& folder) {
  // Another process may be dropping them.
  std::error_code gone;
  std::multimap<fs::file_time_type, Path, std::greater<>> by_time;
  for (fs::directory_iterator entry(folder, gone); entry != fs::directory_iterator(); entry.increment(gone)) {
    if (entry->path().extension() == ".json") by_time.emplace(entry->last_write_time(gone), entry->path());
  }
  std::vector<Path> files;
  for (const auto& [time, file] : by_time) files.push_back(file);
  return files;
}

}  // namespace

FailureStore::FailureStore(const Task& task)
    : folder_(data_folder() / "failures-1" / content_hash({task.name, plain_text(task.definition)})) {}

std::vector<std::string> FailureStore::to_try_on(const Job& job) const {
  std::vector<std::string> records;
  const std::vector<Path> files = newest_first(folder_);
  if (std::ranges::count(files, folder_ / name_for(job)) > 0) return records;
  for (const Path& file : files) {
    try {
      const std::string text = read_file(file, most_bytes);
      if (records.size() < most_tried && std::ranges::count(records, text) == 0) records.push_back(text);
    } catch (const InputError&) {
      continue;
    }
  }
  return records;
}

void FailureStore::keep(const Job& job, const Evaluation& evaluation) const {
  // Most faults show in the first case, which every file meets anyway.
  const bool is_worth_keeping = evaluation.cases > 1 && std::ranges::count(evaluation.checks, "earlier_failures") == 0;
  if (!is_worth_keeping || evaluation.failing_calls.empty() || evaluation.verdict() == Verdict::unsupported) return;
  try {
    write_file(folder_ / name_for(job), evaluation.failing_calls);
  } catch (const EnvironmentError&) {
    return;
  }
  const std::vector<Path> files = newest_first(folder_);
  std::error_code gone;
  for (std::size_t i = most_kept; i < files.size(); ++i) fs::remove(files[i], gone);
}

}  // namespace warpsmith
