#include "harness/infer/reading/neighbours.hpp"

#include <algorithm>
#include <functional>

#include "harness/base/saved_text.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/includes.hpp"
#include "harness/infer/reading/source_view.hpp"

namespace warpsmith::infer {
namespace {

namespace fs = std::filesystem;
using FileTest = std::function<bool(const Path&, const std::string&)>;

bool passes(const Path& file, const FileTest& test) {
  try {
    return test(file, readable_text(read_file(file, max_header_bytes)));
  } catch (const std::runtime_error&) {
    return false;  // It would only have been a hint.
  }
}

/// The nearest first.
std::vector<Path> neighbours_that(const Path& file, const FileTest& test) {
  const Path own = fs::weakly_canonical(file);
  std::vector<Path> found;
  for (const Path& folder : {own.parent_path(), own.parent_path().parent_path()}) {
    const auto known = std::ssize(found);
    std::error_code unreadable;
    for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
      const Path& other = entry.path();
      const bool is_cuda = other.extension() == ".cu" || other.extension() == ".cuh";
      if (is_cuda && other != own && entry.is_regular_file(unreadable) && passes(other, test)) found.push_back(other);
    }
    std::sort(found.begin() + known, found.end());
  }
  return found;
}

std::vector<std::string> names_of_neighbours(const Path& file, const FileTest& test) {
  constexpr std::size_t most_named = 4;
  std::vector<std::string> names;
  for (const Path& other : neighbours_that(file, test)) {
    if (names.size() < most_named) names.push_back(other.lexically_relative(fs::weakly_canonical(file).parent_path()));
  }
  return names;
}

std::vector<Path> includers_of(const Path& file) {
  const Path own = fs::weakly_canonical(file);
  return neighbours_that(file, [&](const Path& other, const std::string& text) {
    const auto is_own = [&](const Include& include) {
      return find_header(include, other.parent_path(), {other.parent_path()}) == own;
    };
    return contains(text, own.filename().string()) && std::ranges::any_of(includes_of_header(text), is_own);
  });
}

}  // namespace

Path outermost_includer(const Path& file) {
  constexpr int deepest = 6;
  Path outermost;
  std::vector<Path> includers = includers_of(file);
  for (int depth = 0; depth < deepest && !includers.empty(); ++depth) {
    if (includers[0].extension() == ".cu") outermost = includers[0];
    includers = includers_of(includers[0]);
  }
  return outermost == fs::weakly_canonical(file) ? Path() : outermost;
}

std::vector<std::string> neighbours_with_kernel(const Path& file, std::string_view kernel) {
  return names_of_neighbours(file, [&](const Path& /*other*/, std::string_view text) {
    for (std::size_t at = 0; (at = text.find("__global__", at)) != std::string_view::npos; ++at) {
      const std::string_view head = trim(text.substr(at, text.find('(', at) - at));
      if (kernel.empty() || head.substr(head.find_last_of(" \t\n") + 1) == kernel) return true;
    }
    return false;
  });
}

std::vector<std::string> neighbours_launching(const Path& file, std::string_view kernel) {
  return names_of_neighbours(file, [&](const Path& /*other*/, const std::string& text) {
    if (!contains(text, kernel)) return false;
    const std::vector<Token> code = with_operators_joined(tokenize(text));
    return std::ranges::any_of(calls_in(code),
                               [&](const CallSite& call) { return call.is_launch() && call.callee == kernel; });
  });
}

}  // namespace warpsmith::infer
