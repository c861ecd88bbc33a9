#include "src/score/cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/include_scope.hpp"
#include "harness/compile/nvrtc_process.hpp"
#include "harness/compile/program_cache.hpp"
#include "harness/compile/toolkit.hpp"
#include "harness/evaluation_json.hpp"

// An entry is one file: the hash of its name and the rest, then an evaluation. The version is in the folder's name.

namespace warpsmith::score {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t checksum_length = 32;

/// By content and not by date, since a CI runner restores the cache beside a program that it has just installed.
std::string hash_of_tools() {
  std::set<Path> files{own_executable(), nvrtc_program(), host_compiler()};
  for (const char* folder : {"stand_in", "preludes"}) {
    files.insert(fs::directory_iterator(shipped_folder() / folder), fs::directory_iterator());
  }
  std::multiset<std::string> hashes;
  for (const Path& file : files) hashes.insert(content_hash({read_file(file)}));
  return content_hash({join({hashes.begin(), hashes.end()}, ""), std::to_string(toolkit().version)});
}

/// Whether a macro or the presence of a file decides what it includes.
bool hides_includes(const std::string& source) {
  const auto is_by_macro = [](const Include& include) { return include.name.empty(); };
  return contains(source, "__has_include(\"") || std::ranges::any_of(includes_of_header(source), is_by_macro);
}

std::string name_with(const std::string& key, const std::vector<Axes>& shapes) {
  std::string name = key;
  for (const Axes& shape : shapes) name = content_hash({name, describe(shape)});
  return name;
}

bool was_timed_at(const Evaluation& evaluation, const std::vector<Axes>& shapes) {
  return std::ranges::all_of(shapes, [&](const Axes& shape) {
    const auto found = std::ranges::find(evaluation.workloads, shape, &WorkloadProfile::axes);
    return found != evaluation.workloads.end() && found->weight > 0;
  });
}

bool may_come_of_a_busy_machine(const Evaluation& evaluation) {
  // Each of these may come of a limit on time or memory.
  constexpr std::array verdicts{Verdict::timeout, Verdict::unsupported, Verdict::compile_error, Verdict::launch_error};
  return std::ranges::count(verdicts, evaluation.verdict()) > 0;
}

/// Empty if it is damaged.
std::optional<Evaluation> read_entry(const Path& file) {
  constexpr std::size_t most_bytes = 64 << 20;
  try {
    const std::string entry = read_file(file, most_bytes);
    const std::string_view text = std::string_view(entry).substr(std::min(checksum_length, entry.size()));
    if (!entry.starts_with(content_hash({file.filename().string(), text}))) return std::nullopt;
    const Json object = Json::parse(text);
    Evaluation evaluation = evaluation_from_json(object.at("evaluation"));
    evaluation.failing_calls = object.at("failing_calls");
    return evaluation;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace

ScoreCache::ScoreCache(std::string_view setting)
    : folder_(cache_folder() / "scores-1"), build_(content_hash({hash_of_tools(), setting})) {
  constexpr std::chrono::days longest_unused{14};
  std::error_code gone;
  for (fs::directory_iterator entry(folder_, gone); entry != fs::directory_iterator(); entry.increment(gone)) {
    if (entry->last_write_time(gone) < fs::file_time_type::clock::now() - longest_unused) fs::remove(*entry, gone);
  }
}

std::optional<std::string> ScoreCache::key_of(const Task& task, const Job& job) const {
  if (task.has_python_reference()) return std::nullopt;
  // The names stand in messages.
  std::string key = content_hash({build_, task.file.string(), task.definition, join(task.compile_flags, "\n"),
                                  job.file_name, fmt::format("{} {}", job.seed, job.faithful)});
  std::vector<SourceFile> sources{{task.baseline.path, job.source}, task.baseline, {task.baseline.path, task.code()}};
  if (task.reference) sources.push_back(*task.reference);
  for (const SourceFile& source : sources) {
    std::vector<SourceFile> files = local_headers(source.text, include_folders(task, source));
    files.push_back(source);
    for (const SourceFile& file : files) {
      if (hides_includes(file.text)) return std::nullopt;
      key = content_hash({key, file.text});
    }
  }
  for (const Path& file : task.data_files)
    key = content_hash({key, read_file(task.file.parent_path() / file, SIZE_MAX)});
  return key;
}

std::optional<Evaluation> ScoreCache::read(const std::string& name) {
  std::error_code ignored;
  if (!fs::exists(folder_ / name, ignored)) return std::nullopt;
  std::optional<Evaluation> evaluation = read_entry(folder_ / name);
  if (evaluation) {
    fs::last_write_time(folder_ / name, fs::file_time_type::clock::now(), ignored);
  } else {
    ++damaged_entries_;
  }
  return evaluation;
}

std::optional<Evaluation> ScoreCache::find(const std::string& key, const std::vector<Axes>& shapes) {
  std::optional<Evaluation> plain = read(key);
  if (shapes.empty() || (plain && (plain->finding || was_timed_at(*plain, shapes)))) return plain;
  return read(name_with(key, shapes));
}

void ScoreCache::keep(const std::string& key, const std::vector<Axes>& shapes, const Evaluation& evaluation) const {
  if (may_come_of_a_busy_machine(evaluation)) return;
  // Shapes that the workloads ran at anyway have changed nothing.
  const std::string name = was_timed_at(evaluation, shapes) ? key : name_with(key, shapes);
  const std::string text =
      json_text({{"evaluation", evaluation_to_json(evaluation)}, {"failing_calls", evaluation.failing_calls}});
  try {
    write_file(folder_ / name, content_hash({name, text}) + text);
    drop_oldest(folder_);
  } catch (const EnvironmentError&) {
    return;
  }
}

}  // namespace warpsmith::score
