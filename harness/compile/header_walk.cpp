#include "harness/compile/header_walk.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "harness/base/error.hpp"
#include "harness/base/saved_text.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/source_limits.hpp"

namespace warpsmith {
namespace {

/// Beyond this the headers are a library's, which only the compilers read closely.
constexpr std::size_t max_checked_header_bytes = std::size_t{1} << 20;

bool is_named_as_source(const Path& path) {
  constexpr std::array extensions{".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".c", ".cc", ".cpp", ".cu"};
  return std::ranges::count(extensions, lower_case(path.extension().string())) > 0;
}

/// Whether a compiler follows each of a header's includes every time that it reads the header.
bool is_unguarded(std::string_view text) {
  const std::vector<Token> tokens = tokenize(text);
  return std::ranges::none_of(directives_in(tokens), [](const Directive& directive) {
    return directive.opens_conditional() || directive.subject() == "once";
  });
}

class HeaderWalk {
 public:
  HeaderWalk(std::string_view source, const std::vector<Path>& folders) : folders_(folders) {
    if (!folders.empty()) follow(includes_of(plainly_spelled(plain_text(source))), folders.front());
  }

  std::vector<SourceFile> found;
  std::string problem;  ///< The first for which no compiler could read them to the end.

 private:
  void follow(const std::vector<Include>& includes, const Path& beside) {
    for (const Include& include : includes) {
      const Path path = find_header(include, beside, folders_);
      if (path.empty()) continue;
      if (const auto known = positions_.find(path); known != positions_.end()) {
        check_for_cycle(known->second, include);
      } else if ((is_in_plain_sight(path, folders_) || is_named_as_source(path)) && is_regular_file(path)) {
        enter(path, include);
      }
    }
  }

  void enter(const Path& path, const Include& include) {
    if (open_.size() == max_include_depth) {
      return note(include, fmt::format("includes nest deeper than the limit of {}\nhelp: include these headers side by "
                                       "side, and not each from the last",
                                       max_include_depth));
    }
    try {
      found.push_back({path, readable_text(read_file(path, max_header_bytes))});
    } catch (const FileTooLarge& error) {
      throw InputError(
          fmt::format("{}\nhelp: split the header, or give its table to the task as a tensor", error.what()));
    }
    open_.push_back(positions_[path] = found.size() - 1);
    follow(includes_of_header(found.back().text), path.parent_path());
    open_.pop_back();
  }

  void check_for_cycle(std::size_t header, const Include& include) {
    const auto start = std::ranges::find(open_, header);
    const auto is_endless = [&](std::size_t each) {
      const auto [known, is_new] = is_unguarded_.try_emplace(each);
      if (is_new) known->second = is_unguarded(found[each].text);
      return known->second;
    };
    if (start == open_.end() || !std::all_of(start, open_.end(), is_endless)) return;
    note(include, fmt::format("{} is included from within itself, without end\nhelp: start it with `#pragma once`",
                              include.name));
  }

  void note(const Include& include, const std::string& text) {
    if (problem.empty()) problem = fmt::format("{}:{}: {}", found[open_.back()].path.string(), include.line, text);
  }

  const std::vector<Path>& folders_;
  std::map<Path, std::size_t> positions_;  ///< In `found`, as are the next two.
  std::vector<std::size_t> open_;
  std::map<std::size_t, bool> is_unguarded_;
};

}  // namespace

std::vector<SourceFile> local_headers(std::string_view source, const std::vector<Path>& folders) {
  return HeaderWalk(source, folders).found;
}

std::vector<SourceFile> headers_within_limits(const SourceFile& file, const std::vector<Path>& folders) {
  HeaderWalk walk(file.text, folders);
  if (!walk.problem.empty()) throw InputError(walk.problem);
  std::size_t bytes = 0;
  for (const SourceFile& header : walk.found) {
    if ((bytes += header.text.size()) <= max_checked_header_bytes) require_within_limits(header);
  }
  return std::move(walk.found);
}

}  // namespace warpsmith
