#include "src/cli/configurations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/include_scope.hpp"
#include "harness/compile/includes.hpp"

namespace warpsmith::cli {
namespace {

std::set<std::string> words_of_code(const Task& task, const SourceFile& file) {
  std::vector<SourceFile> texts = local_headers(file.text, IncludeScope(task, task.baseline).folders());
  texts.insert(texts.end(), {file, {{}, task.code()}});
  std::set<std::string> words;
  for (const SourceFile& text : texts) {
    for (const Token& token : tokenize(text.text)) {
      if (token.kind == Token::Kind::word) words.emplace(token.text);
    }
  }
  // Tables of results have these columns, and many a launcher a variable of the same name.
  for (const char* result : {"status", "time_ms", "time_us", "message"}) words.erase(result);
  return words;
}

}  // namespace

void ConfigurationFlags::declare(Flags& flags) {
  flags.option("--configs", list, "FILE.csv", "Configurations to try: a column for each macro, a row for each");
  flags.repeatable("--space", spaces, "NAME=A,B,...", "Values of a macro to try, in every combination with the rest");
}

Configurations load_configurations(const ConfigurationFlags& flags, const Task& task, const SourceFile& file,
                                   Console& console) {
  agents::ConfigurationTable listed;
  if (!flags.list.empty()) listed = agents::read_configurations(flags.list);
  const std::size_t listed_columns = listed.names.size();
  Configurations result{agents::crossed_with(std::move(listed), flags.spaces)};
  const std::vector<std::string>& names = result.table.names;
  const std::set<std::string> words = words_of_code(task, file);
  std::vector<std::string> unused;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (std::ranges::count(task.axes, names[i], &Axis::name) > 0) {
      throw InputError(fmt::format("`{0}` is an axis of the task, not a macro\nhelp: use --set {0}=N", names[i]));
    }
    if (words.contains(names[i])) continue;
    unused.push_back(names[i]);
    if (i >= listed_columns || unused.size() == names.size()) {
      throw InputError(fmt::format("{} and its headers never mention `{}`\nhelp: name a macro or constant of the code",
                                   file.path.string(), i >= listed_columns ? names[i] : join(unused, "`, `")));
    }
  }
  if (!unused.empty()) console.warn("these columns set nothing in the code: " + join(unused, ", "));
  for (const std::vector<std::string>& row : result.table.rows) {
    agents::Configuration& settings = result.settings.emplace_back();
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (words.contains(names[i]) && !row[i].empty()) settings.emplace_back(names[i], row[i]);
    }
  }
  return result;
}

}  // namespace warpsmith::cli
