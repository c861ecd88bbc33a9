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

/// The code's own spelling of a name that it has in just one other letter case.
std::string spelled_as_in(const std::set<std::string>& words, const std::string& name) {
  if (words.contains(name)) return name;
  std::vector<std::string> alike;
  std::ranges::copy_if(words, std::back_inserter(alike),
                       [&](const std::string& word) { return lower_case(word) == lower_case(name); });
  // A name in lower case is more likely a variable's than a macro's.
  std::erase(alike, lower_case(name));
  return alike.size() == 1 ? alike[0] : name;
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
  const std::set<std::string> words = words_of_code(task, file);
  std::vector<std::string> names = result.table.names;
  for (std::string& name : names) {
    const std::string own = spelled_as_in(words, name);
    if (std::ranges::count(names, own) > 0) continue;
    console.progress(fmt::format("`{}` is taken to mean `{}`", name, own));
    name = own;
  }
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
