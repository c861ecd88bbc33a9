#include "harness/compile/other_files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
#include "harness/compile/inline_headers.hpp"
#include "harness/compile/reach.hpp"

namespace warpsmith {
namespace {

constexpr int max_other_files = 8;

bool has_function(const Outline& outline, std::string_view name) {
  return std::ranges::any_of(outline.declarations,
                             [&](const Declaration& each) { return each.defines_functions() && each.declares(name); });
}

/// Empty unless there is exactly one.
Path file_defining(std::string_view name, const Path& folder) {
  static const Names extensions{".cu", ".cpp", ".cc", ".c"};
  std::vector<Path> found;
  std::error_code unreadable;
  for (const Path& file : std::filesystem::directory_iterator(folder, unreadable)) {
    if (!extensions.contains(lower_case(file.extension().string())) || !is_regular_file(file, unreadable)) continue;
    if (file_size(file, unreadable) > max_header_bytes || access(file.c_str(), R_OK) != 0) continue;
    const std::string text = plain_text(read_file(file));
    if (!contains(text, name)) continue;
    if (const Outline outline(text); has_function(outline, name) && !has_function(outline, "main"))
      found.push_back(file);
  }
  return found.size() == 1 ? found[0] : Path();
}

Path next_file_needed(const std::string& source, const std::string& call, const Path& folder) {
  const Outline outline(source);
  const std::vector<bool> used = used_by(outline, call);
  for (std::size_t i = 0; i < used.size(); ++i) {
    const Declaration& each = outline.declarations[i];
    if (!used[i] || each.kind != Declaration::Kind::prototype || each.names.empty()) continue;
    if (has_function(outline, each.names[0])) continue;
    if (Path file = file_defining(each.names[0], folder); !file.empty()) return file;
  }
  return {};
}

std::string includes_needed(const std::string& source, const std::string& call, const IncludeScope& scope) {
  std::string includes;
  for (int count = 0; count < max_other_files; ++count) {
    const std::optional<std::string> whole = with_headers_inlined(source + "\n" + includes, scope);
    const Path file = next_file_needed(whole.value_or(source), call, scope.folders()[0]);
    const std::string line = fmt::format("#include \"{}\"\n", file.filename().string());
    if (file.empty() || contains(includes + call, trim(line))) break;
    includes += line;
  }
  return includes;
}

}  // namespace

std::string other_files_needed(const Task& task) {
  return includes_needed(plain_text(task.baseline.text), task.code(), IncludeScope(task, task.baseline));
}

std::string other_files_needed(const BuildSettings& settings) {
  return includes_needed(settings.own_source, settings.call, settings.scope);
}

}  // namespace warpsmith
