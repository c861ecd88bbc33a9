#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "knowledge_base/knowledge_base.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/run_json.hpp"

namespace warpsmith::cli {
namespace {

Exit runs(const Invocation& invocation) {
  const std::vector<RunRecord> records = KnowledgeBase::for_reading().runs();

  Table table{{"RUN", "STARTED (UTC)", "STATUS", "SPEED-UP", "MODEL"}};
  Json list = Json::array();
  for (const RunRecord& record : records) {
    Json entry{
        {"run", record.id},
        {"task", record.task_name},
        {"started", record.started_at},
        {"status", name_of(record.status)},
        {"model", record.model},
        {"device",
         {{"kind", record.device.kind}, {"name", record.device.name}, {"architecture", record.device.architecture}}}};
    if (record.result) add_result(entry, *record.result);
    list.push_back(std::move(entry));
    const std::optional<RunResult>& result = record.result;
    table.push_back({record.id, record.started_at, std::string(name_of(record.status)),
                     result ? fmt::format("{:.2f}× {}", result->speedup.ratio, result->basis) : "", record.model});
  }
  invocation.console.result({{"format", 1}, {"runs", list}},
                            records.empty() ? "No runs yet. Try: warpsmith optimize softmax\n" : aligned(table));
  return Exit::done;
}

Action declare_runs(Flags&, Options&) { return runs; }

}  // namespace

const Command runs_command{"runs", "List past searches", "", declare_runs};

}  // namespace warpsmith::cli
