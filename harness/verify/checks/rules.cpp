#include "harness/verify/checks/rules.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/confinement.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/editable.hpp"
#include "harness/compile/globals.hpp"
#include "harness/compile/new_text.hpp"
#include "harness/compile/preprocess.hpp"
#include "harness/infer/reading/active_text.hpp"
#include "harness/verify/checks/source_rules.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t max_remarks = 5;

/// No rule is needed for cuBLAS and its like, which a launcher can neither link nor load.
void check_includes_no_rival(const Task& task, std::string_view source, const std::vector<SourceFile>& headers) {
  for (const Rival& rival : task.rivals) {
    const Path name = rival.source.path.filename();
    const auto reject = [&](const std::string& as, int line) {
      throw Rejection(Verdict::rule_violation,
                      fmt::format("includes {}, which is the rival {}; write the kernels in this file", as, rival.name),
                      line);
    };
    for (const Include& include : includes_of(source)) {
      if (Path(include.name).filename() == name) reject(include.name, include.line);
    }
    for (const SourceFile& header : headers) {
      if (header.path.filename() == name) reject(name, 0);
    }
  }
}

std::vector<std::string> warnings_of_new_text(const std::string& source, const BuildSettings& settings) {
  if (source == settings.own_source) return {};
  std::vector<Remark> remarks = side_effects(source, settings);
  const auto add = [&](const Trimmed& trimmed) {
    remarks.insert(remarks.end(), trimmed.removed.begin(), trimmed.removed.end());
  };
  add(without_leftovers(source, settings));
  try {
    add(without_skipped_branches(source, settings));
  } catch (const Rejection&) {
    remarks.push_back({0, "its conditionals could not be followed, so text that they skip may have gone unchecked"});
  }
  // One for each line, and the later is the plainer.
  std::map<int, std::string> by_line;
  for (Remark& remark : remarks) by_line[remark.line] = std::move(remark.text);
  std::vector<std::string> warnings;
  for (const auto& [line, text] : by_line) {
    if (warnings.size() == max_remarks) {
      warnings.push_back(
          fmt::format("{} more places have new text that was not checked.", by_line.size() - max_remarks));
      break;
    }
    warnings.push_back(line > 0 ? fmt::format("Line {}: {}.", line, text) : fmt::format("In this file, {}.", text));
  }
  return warnings;
}

/// A launch that is lifted out of `main` may take one of the task's values under the name of a global.
bool is_hidden_from_call(const Task& task, const std::string& name) {
  const auto has_it = [&](const auto& named) {
    return std::ranges::any_of(named, [&](const auto& each) { return each.name == name; });
  };
  return contains(task.call, "<<<") && (has_it(task.axes) || has_it(task.tensors) || has_it(task.scalars));
}

/// The task's own file is asked, since a candidate is called as that one is.
std::vector<std::string> check_globals(const Task& task, const BuildSettings& settings) {
  std::vector<std::string> warnings;
  std::vector<std::string> zeros;
  // Conditionals are only estimated here, so a global that one seems to hide still gets a warning.
  const auto is_compiled = [&](std::string_view name) {
    const std::string active = infer::active_text(task.baseline, task.compile_flags).text;
    return std::ranges::count(tokenize(active), name, &Token::text) > 0;
  };
  for (const auto& [name, setter, is_zero] : unset_globals(settings.own_whole, settings.call)) {
    if (is_hidden_from_call(task, name)) continue;
    const std::string which =
        fmt::format("`{}`, which {}", name, setter.empty() ? "nothing in this file sets" : "`" + setter + "` sets");
    if (is_zero && is_compiled(name)) {
      zeros.push_back(which);
    } else {
      warnings.push_back(
          fmt::format("The call reads {}. It keeps its first value unless `setup` gives another.", which));
    }
  }
  if (zeros.empty()) return warnings;
  throw Rejection(Verdict::unsupported,
                  fmt::format("the call would find only zeros in {}\nhelp: give each a value in the task's `setup`, "
                              "as in setup = \"count = n;\", or call there the function that does",
                              join(zeros, ", and in ")));
}

}  // namespace

std::vector<std::string> check_source(const Task& task, const Compiler& compiler, std::string_view source) {
  const BuildSettings& settings = compiler.settings();
  const std::string text = plain_text(source);
  check_includes_no_rival(task, text, checked_headers(text, settings));
  check_asks_nothing(text, settings);
  std::vector<std::string> warnings = warnings_of_new_text(text, settings);
  std::ranges::move(check_globals(task, settings), std::back_inserter(warnings));
  for (const Path& header : text == settings.own_source ? kernel_headers(task) : std::vector<Path>()) {
    warnings.push_back(
        fmt::format("A kernel lies in {}. List it under `editable` in the task, so that findings give its lines and a "
                    "search may change it.",
                    header.filename().string()));
  }
  if (const auto gap = confinement_gap()) warnings.push_back("The file ran unconfined, since " + *gap + ".");
  return warnings;
}

}  // namespace warpsmith
