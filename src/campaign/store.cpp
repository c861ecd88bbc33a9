#include "src/campaign/store.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <ctime>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/or_null.hpp"
#include "knowledge_base/run_claims.hpp"
#include "src/files/data_layout.hpp"
#include "src/files/json_file.hpp"

namespace warpsmith::campaign {
namespace {

namespace fs = std::filesystem;

constexpr JsonFormat record_format{.holds = "a campaign's record",
                                   .remedy = "move its folder away; its runs stay in `warpsmith runs`",
                                   .is_state = true};

RunClaims claims_on(const Path& file) { return RunClaims(campaigns_folder() / ("." + content_hash({file.string()}))); }

int serial_of(const std::string& id) {
  int serial = 0;
  if (const std::size_t mark = id.rfind("-c"); mark != std::string::npos)
    std::from_chars(&id[mark + 2], id.data() + id.size(), serial);
  return serial;
}

std::optional<double> number_unless_null(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<double>());
}

Json tasks_to_json(const std::vector<TaskRecord>& tasks) {
  Json list = Json::array();
  for (const TaskRecord& task : tasks) {
    list.push_back({{"name", task.name},
                    {"device", task.device},
                    {"run", task.run},
                    {"weight", task.weight},
                    {"share", or_null(task.share)},
                    {"stopped_by", task.stopped_by},
                    {"problem", task.problem},
                    {"output", task.output}});
  }
  return list;
}

std::vector<TaskRecord> tasks_from_json(const Json& list) {
  std::vector<TaskRecord> tasks;
  for (const Json& task : list) {
    tasks.push_back({task.at("name"), task.at("device"), task.at("run"), task.at("weight"),
                     number_unless_null(task.at("share")), task.at("stopped_by"), task.at("problem"),
                     task.at("output")});
  }
  return tasks;
}

std::optional<Record> load(const std::string& id) {
  const Path file = folder_of(id) / "campaign.json";
  if (!fs::exists(file)) return std::nullopt;
  Record record;
  read_json_file(file, record_format, [&](const Json& stored) {
    record = {id,
              stored.at("file").get<std::string>(),
              stored.at("text"),
              stored.at("started"),
              stored.at("status"),
              stored.at("stopped_by"),
              stored.at("used_seconds"),
              stored.at("checks_usd"),
              number_unless_null(stored.at("max_cost_usd")),
              stored.at("done_by"),
              stored.at("done_by_time"),
              tasks_from_json(stored.at("tasks")),
              tasks_from_json(stored.at("dropped")),
              stored.at("other_kernels"),
              stored.at("warnings"),
              stored.at("has_begun")};
  });
  if (record.status == status::running && !claims_on(record.file).is_taken(0)) record.status = status::killed;
  return record;
}

}  // namespace

Path folder_of(const std::string& id) { return campaigns_folder() / id; }

std::vector<std::string> stored_campaign_ids() {
  std::vector<std::string> ids;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(campaigns_folder(), absent)) {
    if (entry.is_directory()) ids.push_back(entry.path().filename());
  }
  std::ranges::sort(ids, std::greater(), serial_of);
  return ids;
}

std::optional<Record> find_campaign(const std::string& id_or_file) {
  if (std::ranges::count(stored_campaign_ids(), id_or_file) > 0) return load(id_or_file);
  if (id_or_file.empty()) return std::nullopt;
  std::error_code unreadable;
  const Path file = fs::weakly_canonical(fs::absolute(id_or_file), unreadable);
  for (const std::string& id : stored_campaign_ids()) {
    if (!id.starts_with(file.stem().string() + "-c")) continue;
    if (std::optional<Record> record = load(id); record && record->file == file) return record;
  }
  return std::nullopt;
}

Record new_campaign(const Path& file) {
  Record record{.file = file, .started_at = std::string(sizeof "2026-12-25T12:00:00Z", 0)};
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  record.started_at.resize(
      std::strftime(record.started_at.data(), record.started_at.size(), "%FT%TZ", gmtime_r(&now, &parts)));
  const std::vector<std::string> ids = stored_campaign_ids();
  for (int serial = ids.empty() ? 1 : serial_of(ids[0]) + 1;; ++serial) {
    record.id = fmt::format("{}-c{}", file.stem().string(), serial);
    if (fs::create_directories(folder_of(record.id))) return record;
  }
}

void save(const Record& record) {
  write_file(folder_of(record.id) / "campaign.json", json_text({{"format", record_format.version},
                                                                {"file", record.file.string()},
                                                                {"text", record.text},
                                                                {"started", record.started_at},
                                                                {"status", record.status},
                                                                {"stopped_by", record.stopped_by},
                                                                {"used_seconds", record.used_seconds},
                                                                {"checks_usd", record.checks_usd},
                                                                {"max_cost_usd", or_null(record.max_cost_usd)},
                                                                {"done_by", record.done_by},
                                                                {"done_by_time", record.done_by_time},
                                                                {"tasks", tasks_to_json(record.tasks)},
                                                                {"dropped", tasks_to_json(record.dropped)},
                                                                {"other_kernels", record.other_kernels},
                                                                {"warnings", record.warnings},
                                                                {"has_begun", record.has_begun}}));
}

Descriptor claim_campaign(const Path& file) {
  require_writable_data(campaigns_folder());
  fs::create_directories(campaigns_folder());
  std::optional<Descriptor> claim = claims_on(file).take(0);
  if (!claim) {
    throw EnvironmentError(
        fmt::format("a campaign of {} is already running\nhelp: see `warpsmith campaign status`, or end it with "
                    "`warpsmith campaign stop`",
                    file.string()));
  }
  return std::move(*claim);
}

void request_stop(const std::string& id, StopRequest request) {
  require_writable_data(folder_of(id));
  for (const char* name : {"stop", "stop-now"}) fs::remove(folder_of(id) / name);
  if (request != StopRequest::none) write_file(folder_of(id) / (request == StopRequest::now ? "stop-now" : "stop"), "");
}

StopRequest requested_stop(const std::string& id) {
  std::error_code unreadable;
  if (fs::exists(folder_of(id) / "stop-now", unreadable)) return StopRequest::now;
  return fs::exists(folder_of(id) / "stop", unreadable) ? StopRequest::after_finish : StopRequest::none;
}

}  // namespace warpsmith::campaign
