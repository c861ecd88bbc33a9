#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "harness/base/confinement.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/missing_headers.hpp"
#include "src/score/printers.hpp"

namespace warpsmith::score {
namespace {

namespace fs = std::filesystem;

std::string percent_encoded(const std::string& path) {
  std::string uri;
  for (const char letter : path) {
    const auto byte = static_cast<unsigned char>(letter);
    uri += std::isalnum(byte) != 0 || contains("-._~/", {&letter, 1}) ? std::string(1, letter)
                                                                      : fmt::format("%{:02X}", byte);
  }
  return uri;
}

/// With no repository around the file, the working folder stands for one.
std::string uri_of(const Path& file) {
  std::error_code unreadable;
  const Path whole = fs::weakly_canonical(fs::absolute(file), unreadable);
  Path root = repository_of(whole.parent_path());
  if (root.empty()) root = fs::current_path();
  return is_within(whole, root) ? percent_encoded(whole.lexically_relative(root)) : "file://" + percent_encoded(whole);
}

/// In SARIF a brace starts a placeholder, and a bracket a link.
std::string as_sarif(std::string text) {
  for (const auto& [mark, plain] : {std::pair{"{", "{{"}, {"}", "}}"}, {"](", "] ("}})
    text = replace_all(text, mark, plain);
  return text;
}

Json result_of(const Remark& remark) {
  Json result{{"ruleId", remark.kind},
              {"level", name_of(remark.level)},
              {"message", {{"text", as_sarif(fmt::format("{}: {}: {}", remark.task, remark.kind, remark.message))}}}};
  if (remark.line.file.empty()) return result;
  // GitHub shows no result that lacks a line.
  const Json place{{"artifactLocation", {{"uri", uri_of(remark.line.file)}}},
                   {"region", {{"startLine", std::max(remark.line.number, 1)}}}};
  result["locations"].push_back({{"physicalLocation", place}});
  return result;
}

}  // namespace

std::string sarif_text(const Scoreboard& board) {
  Json rules = Json::array();
  Json results = Json::array();
  for (const Remark& remark : board.remarks) {
    const Json rule{{"id", remark.kind},
                    {"shortDescription", {{"text", "CUDA kernel: " + replace_all(remark.kind, "_", " ")}}}};
    if (std::ranges::count(rules, rule) == 0) rules.push_back(rule);
    results.push_back(result_of(remark));
  }
  const Json driver{{"name", "warpsmith"}, {"version", WARPSMITH_VERSION}, {"rules", rules}};
  const Json run{{"tool", {{"driver", driver}}},
                 {"invocations", Json::array({{{"executionSuccessful", !board.was_interrupted}}})},
                 {"results", results}};
  return json_text(
             {{"$schema", "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"},
              {"version", "2.1.0"},
              {"runs", Json::array({run})}},
             2) +
         "\n";
}

}  // namespace warpsmith::score
