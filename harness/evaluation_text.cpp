#include "harness/evaluation_text.hpp"

#include <fmt/core.h>

#include <map>

#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

/// "4, 9-12".
std::string text_of(const std::vector<int>& lines) {
  std::string text;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const bool follows = i > 0 && lines[i - 1] + 1 == lines[i];
    if (follows && i + 1 < lines.size() && lines[i] + 1 == lines[i + 1]) continue;
    text += fmt::format("{}{}", follows ? "-" : i > 0 ? ", " : "", lines[i]);
  }
  return text;
}

/// "lines 4, 9-12 and line 7 of a.cuh".
std::string lines_text(const std::vector<int>& lines, const LineMap& map) {
  std::map<std::string, std::vector<int>> by_file;
  for (const int line : lines) {
    const SourcePlace place = map.place(line);
    by_file[place.file].push_back(place.line);
  }
  std::vector<std::string> parts;
  parts.reserve(by_file.size());
  for (const auto& [file, own] : by_file) {
    parts.push_back(
        fmt::format("line{} {}{}{}", own.size() == 1 ? "" : "s", text_of(own), file.empty() ? "" : " of ", file));
  }
  return join(parts, " and ");
}

}  // namespace

std::string quoted_line(std::string_view source, int line) {
  const std::vector<std::string_view> lines = split_lines(source);
  if (line < 1 || line > std::ssize(lines)) return {};
  const SourcePlace place = LineMap(source).place(line);
  return fmt::format("{}{}{} | {}\n", place.file, place.file.empty() ? "" : ":", place.line,
                     trim(lines[line - 1]).substr(0, 200));
}

std::vector<std::string> caveats_of(const Evaluation& evaluation) {
  std::vector<std::string> caveats;
  caveats.reserve(evaluation.accepted.size());
  for (const Finding& finding : evaluation.accepted) {
    caveats.push_back(fmt::format("Accepted, as the baseline has it: {}{}: {}", name_of(finding.verdict),
                                  finding.line > 0 ? " at " + lines_text({finding.line}, evaluation.lines) : "",
                                  evaluation.lines.reworded(trim(finding.message))));
  }
  if (!evaluation.precision.empty()) {
    caveats.push_back(fmt::format("It computes in {}, a lower precision that the task allows.", evaluation.precision));
  }
  if (const std::vector<int>& lines = evaluation.unreached_lines; !lines.empty()) {
    caveats.push_back(fmt::format("No case reached {}.", lines_text(lines, evaluation.lines)));
  }
  return caveats;
}

std::string describe_oracle(const Evaluation& evaluation) {
  if (evaluation.oracle == "reference") return "the fp64 reference";
  return evaluation.oracle == "shadow" ? "the fp64 shadow of the task's source" : "the baseline's results";
}

std::string describe(const Accuracy& accuracy) {
  const std::string baseline =
      accuracy.baseline_error ? fmt::format("the baseline's {:.3g}, ", *accuracy.baseline_error) : "";
  return fmt::format("{:.3g} ({}limit {:.4g})", accuracy.error, baseline, accuracy.limit);
}

std::string describe(const Finding& finding, std::string_view file_name, std::string_view source) {
  const LineMap lines(source);
  std::vector<std::string> place;
  if (finding.line > 0) place.push_back(lines.describe(finding.line, file_name));
  if (!finding.axes.empty()) place.push_back("with " + describe(finding.axes));
  std::string text = lines.reworded(trim(finding.message)) + "\n";
  // A compiler quotes the line itself.
  if (finding.verdict == Verdict::compile_error) return text;
  if (!place.empty()) text += "  " + join(place, ", ") + "\n";
  if (const std::string line = quoted_line(source, finding.line); !line.empty()) text += "  " + line;
  return text;
}

}  // namespace warpsmith
