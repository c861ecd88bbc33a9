#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "knowledge_base/knowledge_base.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/run_json.hpp"

namespace warpsmith::cli {
namespace {

Exit runs(const Invocation& invocation) {
  const std::vector<RunRecord> records = KnowledgeBase::for_reading().runs();

  std::size_t width = 3;
  for (const RunRecord& record : records) width = std::max(width, record.id.size());
  const auto row = [&](std::string_view run, std::string_view started, std::string_view status, std::string_view gain,
                       std::string_view model) {
    return fmt::format("{}  {:<20}  {:<11}  {}  {}\n", column(run, width), started, status, column(gain, 15), model);
  };
  std::string text = records.empty() ? "No runs yet. Try: warpsmith optimize softmax\n"
                                     : row("RUN", "STARTED", "STATUS", "SPEED-UP", "MODEL");
  Json list = Json::array();
  for (const RunRecord& record : records) {
    Json entry{{"run", record.id},
               {"task", record.task_name},
               {"started", record.started_at},
               {"status", name_of(record.status)},
               {"model", record.model},
               {"device", {{"kind", record.device.kind}, {"name", record.device.name}}}};
    if (record.result) add_result(entry, *record.result);
    list.push_back(std::move(entry));
    text += row(record.id, record.started_at, name_of(record.status),
                record.result ? fmt::format("{:.2f}× {}", record.result->speedup.ratio, record.result->basis) : "",
                record.model);
  }
  invocation.console.result({{"format", 1}, {"runs", list}}, text);
  return Exit::done;
}

Action declare_runs(Flags&, Options&) { return runs; }

}  // namespace

const Command runs_command{"runs", "List past searches", "", declare_runs};

}  // namespace warpsmith::cli
