#include "harness/compile/editable.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/header_marks.hpp"
#include "harness/compile/header_walk.hpp"
#include "harness/compile/include_scope.hpp"
#include "harness/compile/inline_headers.hpp"
#include "harness/compile/line_diff.hpp"
#include "harness/compile/reach.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;
using MarkKind = HeaderMark::Kind;

/// More than a model can be shown, and so a library's.
constexpr std::size_t max_joined_bytes = std::size_t{1} << 20;

/// The folder in which the quoted includes of a header are looked for first, then the task's.
std::vector<Path> folders_for(const Path& header, std::vector<Path> folders) {
  folders.insert(folders.begin(), header.parent_path());
  return folders;
}

/// Puts the editable headers in the place of their includes, and with them the headers that lead to one.
class Joiner {
 public:
  Joiner(const Task& task, const std::vector<Path>& editable, std::string_view source)
      : folders_(include_folders(task, task.baseline)) {
    for (const Path& header : editable) editable_.insert(fs::weakly_canonical(header));
    add({task.baseline.path, std::string(source)}, "", true);
  }

  [[nodiscard]] bool holds(const Path& header) const { return files.contains(name_of(fs::weakly_canonical(header))); }

  std::string text;
  std::map<std::string, EditableFiles::File> files;

 private:
  [[nodiscard]] std::string name_of(const Path& header) const { return header.lexically_relative(folders_[0]); }

  [[nodiscard]] bool is_joined(const Path& header) const {
    if (header.empty() || !fs::is_regular_file(header)) return false;
    const auto is_editable = [&](const SourceFile& other) { return editable_.contains(other.path); };
    return editable_.contains(header) ||
           std::ranges::any_of(local_headers(read_file(header, max_header_bytes), folders_for(header, folders_)),
                               is_editable);
  }

  /// `is_sure`: no conditional can skip this file.
  void add(const SourceFile& file, const std::string& name, bool is_sure) {
    EditableFiles::File& entry = files[name] = {file};
    const std::string plain = plain_text(file.text);
    const std::vector<Token> tokens = tokenize(plain);
    const std::vector<Directive> directives = directives_in(tokens);
    if (is_sure && is_read_once(tokens, directives)) read_for_good_.insert(name);

    const Path beside = name.empty() ? folders_[0] : file.path.parent_path();
    int conditionals = has_include_guard(tokens, directives) ? -1 : 0;
    std::size_t copied = 0;
    for (const Directive& directive : directives) {
      conditionals += static_cast<int>(directive.opens_conditional()) - static_cast<int>(directive.name() == "endif");
      const std::optional<Include> include = as_include(directive, plain);
      const Path header = include && !include->name.empty() ? find_header(*include, beside, folders_) : Path();
      const bool joins = is_joined(header);
      if (header.empty() || (!joins && header == find_header(*include, folders_[0], folders_))) continue;

      const std::size_t start = plain.rfind('\n', include->offset) + 1;
      const std::size_t end = std::min(plain.find('\n', include->end), plain.size());
      const std::string line = plain.substr(start, end - start);
      text.append(plain, copied, start - copied);
      copied = end;
      const std::size_t written = text.size();
      if (joins) {
        require_own_line(line, file.path, include->line);
        add_header(header, is_sure && conditionals == 0);
      } else {
        // The joined text lies beside the .cu file, from where this header has another name.
        text += replace_all(line, '"' + include->name + '"', '"' + name_of(header) + '"');
      }
      entry.includes.emplace(text.substr(written, text.find('\n', written) - written), line);
    }
    text.append(plain, copied);
  }

  void add_header(const Path& header, bool is_sure) {
    const std::string name = name_of(header);
    if (read_for_good_.contains(name)) {
      text += HeaderMark{MarkKind::again, name}.text();
      return;
    }
    if (files.contains(name)) refuse(header, "it is included more than once, and may be read more than once");
    if (name.find_first_of("\"\\\n") != std::string::npos) refuse(header, "its path holds a quote or a backslash");
    text += HeaderMark{MarkKind::begin, name}.text() + "\n";
    add({header, read_file(header, max_header_bytes)}, name, is_sure);
    if (text.size() > max_joined_bytes) refuse(header, "the file and its editable headers are over 1 MiB");
    text += (text.ends_with('\n') ? "" : "\n") + HeaderMark{MarkKind::end, name}.text();
  }

  static void require_own_line(std::string_view line, const Path& file, int number) {
    const bool opens_comment = contains(line, "/*") && !contains(line.substr(line.rfind("/*")), "*/");
    if (trim(line).starts_with('#') && !opens_comment && !contains(line, "\n")) return;
    refuse(file, fmt::format("the include on its line {} does not have that line to itself", number));
  }

  [[noreturn]] static void refuse(const Path& header, std::string_view why) {
    throw InputError(fmt::format("{} cannot be edited: {}\nhelp: take it, or what it includes, out of `editable`",
                                 header.string(), why));
  }

  std::vector<Path> folders_;
  std::set<Path> editable_;
  std::set<std::string> read_for_good_;
};

/// The names of the functions with such a qualifier that `source` defines: all, or those that `host_code` reaches.
std::set<std::string> functions_marked(std::string_view qualifier, std::string_view source,
                                       std::optional<std::string_view> host_code) {
  const Outline outline(source);
  const std::vector<bool> needed = host_code ? used_by(outline, *host_code) : std::vector<bool>();
  std::set<std::string> names;
  for (std::size_t i = 0; i < outline.declarations.size(); ++i) {
    const Declaration& declaration = outline.declarations[i];
    if ((!host_code || needed[i]) && declaration.defines_functions() &&
        outline.head_words(declaration).contains(qualifier)) {
      names.insert(declaration.names.begin(), declaration.names.end());
    }
  }
  return names;
}

}  // namespace

void join_editable_headers(Task& task) {
  // A saved case holds the text as it was judged.
  if (task.editable.empty() || !header_marks_in(task.baseline.text).empty()) return;
  Joiner joined(task, task.editable, task.baseline.text);
  for (const Path& header : task.editable) {
    if (joined.holds(header)) continue;
    throw InputError(
        fmt::format("`editable` names {}, which {} does not include\nhelp: take it out, or pass -I for the "
                    "folder in which the file looks for it",
                    header.string(), task.baseline.path.string()));
  }
  task.baseline.text = std::move(joined.text);
}

std::string as_candidate(const Task& task, std::string_view text) {
  static_cast<void>(headers_within_limits({"the candidate", std::string(text)}, include_folders(task, task.baseline)));
  if (task.editable.empty() || !header_marks_in(text).empty()) return std::string(text);
  Joiner joined(task, task.editable, text);
  return joined.files.size() > 1 ? std::move(joined.text) : std::string(text);
}

std::vector<Path> kernel_headers(const Task& task) {
  const IncludeScope scope(task, task.baseline);
  const std::string source = plain_text(task.baseline.text);
  // Where they cannot be inlined they are a library's, such as CUTLASS.
  const std::optional<std::string> whole = with_headers_inlined(source, scope);
  if (!whole) return {};
  std::set<std::string> called = functions_marked("__global__", *whole, task.code());
  called.merge(functions_marked("__device__", *whole, task.code()));
  std::vector<Path> found;
  for (const SourceFile& header : local_headers(source, scope.folders())) {
    const auto is_called = [&](const std::string& name) { return called.contains(name); };
    const auto defines = [&](std::string_view qualifier) {
      return std::ranges::any_of(functions_marked(qualifier, header.text, std::nullopt), is_called);
    };
    // An included .cu file is a part of the program, where a header of helpers is shared.
    if (!defines("__global__") && !(lower_case(header.path.extension().string()) == ".cu" && defines("__device__")))
      continue;
    found.push_back(header.path);
    try {
      const Joiner trial(task, found, source);
    } catch (const InputError&) {
      found.pop_back();
    }
  }
  return found;
}

EditableFiles::EditableFiles(const Task& task) {
  const bool is_joined = !header_marks_in(task.baseline.text).empty();
  const std::string saved =
      is_joined ? read_file(task.baseline.path) : in_encoding_of(task.baseline.path, task.baseline.text);
  files_ = Joiner(task, task.editable, saved).files;
}

std::vector<ChangedFile> EditableFiles::changes_for(std::string_view source) const {
  std::map<std::string, File> files = files_;
  std::map<std::string, std::string> texts{{"", ""}};
  std::vector<std::string> open{""};
  for (const std::string_view line : split_lines(source)) {
    std::optional<HeaderMark> mark = as_header_mark(line);
    if (mark && !files.contains(mark->header)) throw InputError(mark->header + " is no longer an editable header");
    if (mark && mark->kind == MarkKind::end && open.size() > 1) {
      open.pop_back();
      continue;
    }
    auto& includes = files.at(open.back()).includes;
    const std::string joined = mark ? mark->text() : std::string(line);
    const auto [include, last] = includes.equal_range(joined);
    texts[open.back()] += (include == last ? joined : includes.extract(include).mapped()) + "\n";
    if (mark && mark->kind == MarkKind::begin) texts[open.emplace_back(mark->header)];
  }
  std::vector<ChangedFile> changes;
  for (const auto& [name, text] : texts) {
    const SourceFile& saved = files_.at(name).saved;
    std::string after = saved_like(saved.text, text);
    if (after != saved.text) changes.push_back({fs::weakly_canonical(saved.path), saved.text, std::move(after)});
  }
  return changes;
}

}  // namespace warpsmith
