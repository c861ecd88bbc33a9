#pragma once

#include "agents/text_template.hpp"
#include "src/report/reported_run.hpp"

namespace warpsmith::report {

using Rows = std::vector<TemplateFields>;

// Each gives the fields of some sections of templates/report.html.

/// The headline, the way to the best file, and its diff.
[[nodiscard]] TemplateFields result_fields(const ReportedRun& run);

/// What was checked, and the times.
[[nodiscard]] TemplateFields evidence_fields(const ReportedRun& run);

/// The roofline, the kernels, the costly lines and the counters, before and after.
[[nodiscard]] TemplateFields bottleneck_fields(const ReportedRun& run);

/// The chart of progress, and every candidate.
[[nodiscard]] TemplateFields search_fields(const ReportedRun& run);

/// Lessons, cost, and how to reproduce the run.
[[nodiscard]] TemplateFields record_fields(const ReportedRun& run, const KnowledgeBase& knowledge);

// What the sections share.

[[nodiscard]] Rows text_rows(const std::vector<std::string>& texts);

/// Each changed file's name, then its lines. `file_name` is what the .cu file is called.
[[nodiscard]] Rows diff_rows(std::string_view before, std::string_view after, std::string_view file_name);

/// "at most 3% of the limit".
[[nodiscard]] std::string describe_error(const Accuracy& accuracy);

/// "8× fewer" or "12% more"; empty if they are within 2% of each other.
[[nodiscard]] std::string describe_shift(double before, double after);

/// On one line, and so that it makes no markup, link or mention.
[[nodiscard]] std::string as_markdown(std::string_view text);

/// "global load sectors".
[[nodiscard]] std::string in_words(std::string_view name);

}  // namespace warpsmith::report
