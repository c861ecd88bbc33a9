#include "src/campaign/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <set>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "src/files/settings_file.hpp"
#include "src/files/typed_values.hpp"

namespace warpsmith::campaign {
namespace {

constexpr int no_limit = 1'000'000'000;
constexpr std::size_t most_tasks = 10'000;
constexpr int most_parallel_tasks = 256;

std::vector<std::string> paths_in(const TomlValue& table, std::string_view key) {
  std::vector<std::string> paths = texts_in(table, key);
  std::ranges::transform(paths, paths.begin(), expand_home);
  return paths;
}

/// Each as NAME=VALUE, be they written so or as a table.
std::vector<std::string> assignments_in(const TomlValue& task, std::string_view key) {
  const TomlValue* table = task.find(key);
  if (table == nullptr || !table->is_table()) return texts_in(task, key);
  std::vector<std::string> assignments;
  for (const TomlValue& entry : table->entries()) {
    assignments.push_back(entry.key() + "=" + (entry.is_integer() ? std::to_string(entry.integer()) : entry.text()));
  }
  return assignments;
}

std::string name_of_task(const Path& task) {
  Path path = task.lexically_normal();
  if (!path.has_filename() || lower_case(path.filename().string()) == "task.toml") path = path.parent_path();
  const std::string extension = lower_case(path.extension().string());
  return (extension == ".cu" || extension == ".cuh" || extension == ".toml" ? path.stem() : path.filename()).string();
}

/// "emulator-h100", or "emulator-mine" for "emulator:cards/mine.toml".
std::string name_of_device(const std::string& device) {
  const std::size_t colon = device.find(':');
  if (colon == std::string::npos) return device;
  const Path detail = device.substr(colon + 1);
  return device.substr(0, colon) + "-" + (device.ends_with(".toml") ? detail.stem() : detail).string();
}

std::vector<std::string> devices_in(const TomlValue& table) {
  if (table.find("device") != nullptr && table.find("devices") != nullptr)
    table.at("device").fail("give `device` or `devices`, not both");
  const TomlValue* given = table.find(table.find("device") != nullptr ? "device" : "devices");
  if (given == nullptr) return {};
  if (!given->is_array()) return {device_in(*given)};
  std::vector<std::string> devices;
  std::ranges::transform(given->elements(), std::back_inserter(devices), device_in);
  return devices;
}

PlannedTask read_task(const TomlValue& entry) {
  if (entry.is_text()) return {name_of_task(entry.text()), expand_home(entry.text())};
  entry.allow_only(
      {"task", "name", "device", "devices", "weight", "kernels", "hints", "launcher", "set", "include", "define"});
  PlannedTask task{.name = text_in(entry, "name"),
                   .task = expand_home(entry.at("task").text()),
                   .kernels = texts_in(entry, "kernels"),
                   .hints = texts_in(entry, "hints"),
                   .launcher = text_in(entry, "launcher"),
                   .sizes = assignments_in(entry, "set"),
                   .include_folders = paths_in(entry, "include"),
                   .macros = assignments_in(entry, "define")};
  if (task.name.empty()) task.name = name_of_task(task.task);
  if (const TomlValue* weight = entry.find("weight")) {
    task.weight = weight->number();
    if (!std::isfinite(*task.weight) || *task.weight < 0) weight->fail("a weight is a number, zero or more");
  }
  return task;
}

std::vector<PlannedTask> read_tasks(const TomlValue& file) {
  const TomlValue& list = file.at("tasks");
  if (list.elements().empty() || list.elements().size() > most_tasks)
    list.fail(fmt::format("a campaign has from 1 to {} tasks", most_tasks));
  std::vector<PlannedTask> tasks;
  std::set<std::string> names;
  const std::vector<std::string> usual_devices = devices_in(file);
  for (const TomlValue& entry : list.elements()) {
    const PlannedTask task = read_task(entry);
    std::vector<std::string> devices = entry.is_table() ? devices_in(entry) : std::vector<std::string>();
    if (devices.empty()) devices = usual_devices;
    if (devices.empty()) devices = {""};
    for (const std::string& device : devices) {
      PlannedTask& each = tasks.emplace_back(task);
      each.device = device;
      if (devices.size() > 1) each.name += "-" + name_of_device(device);
      if (each.name.empty() || each.name.starts_with('.') || contains(each.name, "/")) {
        entry.fail("`" + each.name + "` cannot name a file", "give the task a plain `name`");
      }
      if (!names.insert(each.name).second)
        entry.fail("two tasks are called `" + each.name + "`", "give one of them a `name`");
    }
  }
  return tasks;
}

}  // namespace

WallTime time_of_day(const std::string& text, WallTime now) {
  const std::time_t today = std::chrono::system_clock::to_time_t(now);
  for (const std::string form :
       {"%H:%M", "%H:%M:%S", "%I:%M %p", "%I %p", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %I:%M %p"}) {
    std::tm parts{};
    localtime_r(&today, &parts);
    parts.tm_min = parts.tm_sec = 0;
    const std::string spaced = replace_all(lower_case(trim(text)), "t", " ");
    const char* end = strptime(spaced.c_str(), form.c_str(), &parts);
    if (end == nullptr || *end != '\0') continue;
    const auto on_day = [&](int later) {
      std::tm day = parts;
      day.tm_mday += later;
      day.tm_isdst = -1;
      return std::chrono::system_clock::from_time_t(std::mktime(&day));
    };
    return on_day(!form.starts_with("%Y") && on_day(0) <= now ? 1 : 0);
  }
  throw InputError(fmt::format(R"(`{}` is not a time; write it as "07:00" or "2027-01-04 07:00")", text));
}

Plan read_plan(const std::string& text, const std::string& file_name, SearchSettings search,
               const std::vector<std::string>& flag_keys) {
  Plan plan{TomlValue::parse(text, file_name)};
  const TomlValue& file = plan.file;
  std::vector<std::string> keys{"tasks",          "device",          "devices",        "done_by",
                                "min_candidates", "turn_candidates", "parallel_tasks", "outage_wait",
                                "skip_broken",    "weights",         "output",         "on_finish"};
  std::ranges::copy(search_setting_keys(), std::back_inserter(keys));
  std::ranges::copy(flag_keys, std::back_inserter(keys));
  check_settings_keys(file, keys);
  plan.tasks = read_tasks(file);

  // Limits that suit one run would end a night's work in its first hour. A limit on cost is never lifted.
  plan.search = std::move(search);
  plan.search.max_candidates = plan.search.max_tunings = no_limit;
  plan.search.max_calls = 0;
  plan.search.max_time.reset();
  read_search_settings(file, plan.search);

  read_text_at(file, "done_by", [&](const std::string& time) {
    static_cast<void>(time_of_day(time, std::chrono::system_clock::now()));
    plan.done_by = time;
  });
  read_text_at(file, "outage_wait", [&](const std::string& time) { plan.outage_wait = parse_duration(time); });
  plan.min_candidates = count_in(file, "min_candidates", 0, no_limit).value_or(plan.min_candidates);
  plan.turn_candidates = count_in(file, "turn_candidates", 1, no_limit).value_or(plan.turn_candidates);
  plan.parallel_tasks = count_in(file, "parallel_tasks", 1, most_parallel_tasks);
  if (const TomlValue* skip = file.find("skip_broken")) plan.skip_broken = skip->boolean();
  plan.weights = expand_home(text_in(file, "weights"));
  plan.output = expand_home(text_in(file, "output"));
  plan.on_finish = text_in(file, "on_finish");
  return plan;
}

}  // namespace warpsmith::campaign
