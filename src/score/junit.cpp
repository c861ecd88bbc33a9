#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "agents/text_template.hpp"
#include "harness/base/text.hpp"
#include "src/score/printers.hpp"
#include "src/score/wording.hpp"

// It keeps to the schema of the Jenkins xUnit plugin, which refuses attributes that other readers pass over.

namespace warpsmith::score {
namespace {

/// For an attribute or an element. XML cannot hold most control characters at all, even escaped.
std::string as_xml(const std::string& text) {
  std::string escaped;
  for (const char letter : replace_all(replace_all(valid_utf8(text), "\uFFFE", ""), "\uFFFF", "")) {
    if (contains("<>&\"'\n\t", {&letter, 1})) {
      escaped += fmt::format("&#{};", static_cast<int>(letter));
    } else if (static_cast<unsigned char>(letter) >= ' ') {
      escaped += letter;
    }
  }
  return escaped;
}

struct Suite {
  std::map<std::string, int> counts;  ///< By the element that gives a case's outcome, and "tests" for all.
  std::string cases;

  [[nodiscard]] std::string attributes() {
    return fmt::format(R"(tests="{}" failures="{}" errors="{}")", counts["tests"], counts["failure"], counts["error"]);
  }
};

/// Empty if it passed. A fault that the gate lets by is no pass either.
std::string outcome_of(const TaskScore& task, const std::vector<Remark>& remarks) {
  if (remarks.empty() || remarks[0].level != Level::error) return task.fault ? "skipped" : "";
  return task.verdict() == "unsupported" ? "error" : "failure";
}

void add_case(Suite& suite, const TaskScore& task, const Scoreboard& board) {
  std::vector<Remark> remarks = board.remarks;
  std::erase_if(remarks, [&](const Remark& remark) { return remark.task != task.path; });
  std::vector<std::string> texts;
  texts.reserve(remarks.size());
  for (const Remark& remark : remarks) texts.push_back(remark.kind + ": " + describe(remark));
  const std::string outcome = outcome_of(task, remarks);
  ++suite.counts["tests"];
  ++suite.counts[outcome];
  suite.cases += fmt::format("    <testcase name=\"{}\" classname=\"{}\">\n", as_xml(task.path), as_xml(task.category));
  if (outcome.empty()) {
    texts.insert(texts.begin(), fmt::format("{} ({})", describe(task), board.conditions.basis()));
    suite.cases += fmt::format("      <system-out>{}</system-out>\n", as_xml(join(texts, "\n\n")));
  } else {
    const std::string type = outcome == "skipped" ? "" : fmt::format(R"( type="{}")", as_xml(remarks.at(0).kind));
    suite.cases += fmt::format("      <{0}{1} message=\"{2}\">{3}</{0}>\n", outcome, type,
                               as_xml(texts.at(0).substr(0, texts[0].find('\n'))), as_xml(join(texts, "\n\n")));
  }
  suite.cases += "    </testcase>\n";
}

}  // namespace

std::string junit_text(const Scoreboard& board) {
  std::map<std::string, Suite> suites;
  for (const TaskScore& task : board.tasks) add_case(suites[task.category], task, board);
  for (const Remark& remark : board.remarks) {
    if (remark.level != Level::error || board.find(remark.task) != nullptr) continue;
    add_case(suites[remark.kind], {.path = remark.task, .category = remark.kind}, board);
  }
  Suite all;
  for (auto& [category, suite] : suites) {
    for (const auto& [outcome, count] : suite.counts) all.counts[outcome] += count;
    all.cases += fmt::format("  <testsuite name=\"{}\" {} skipped=\"{}\">\n{}  </testsuite>\n", as_xml(category),
                             suite.attributes(), suite.counts["skipped"], suite.cases);
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"warpsmith\" {}>\n{}</testsuites>\n",
      all.attributes(), all.cases);
}

}  // namespace warpsmith::score
