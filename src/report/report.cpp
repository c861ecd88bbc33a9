#include "src/report/report.hpp"

#include "src/report/sections.hpp"

namespace warpsmith {

void write_report(const KnowledgeBase& knowledge, const RunId& run, const Path& file) {
  const report::ReportedRun reported(knowledge, run);
  TemplateFields fields;
  const auto add = [&](TemplateFields part) { std::ranges::move(part, std::back_inserter(fields)); };
  add(result_fields(reported));
  add(evidence_fields(reported));
  add(bottleneck_fields(reported));
  add(search_fields(reported));
  add(record_fields(reported, knowledge));
  write_file(file, fill_template("templates/report.html", fields));
}

}  // namespace warpsmith
