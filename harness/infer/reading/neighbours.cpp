#include "harness/infer/reading/neighbours.hpp"

#include <algorithm>
#include <functional>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::infer {
namespace {

bool has_text_that(const Path& file, const std::function<bool(std::string_view)>& matches) {
  try {
    return matches(read_file(file));
  } catch (const std::runtime_error&) {
    return false;  // It would only have been a hint.
  }
}

std::vector<std::string> neighbours_that(const Path& file, const std::function<bool(std::string_view)>& matches) {
  constexpr std::size_t most_named = 4;
  std::vector<std::string> names;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(file.parent_path(), unreadable)) {
    const Path& other = entry.path();
    const bool is_cuda = other.extension() == ".cu" || other.extension() == ".cuh";
    if (is_cuda && other.filename() != file.filename() && entry.is_regular_file(unreadable) &&
        has_text_that(other, matches))
      names.push_back(other.filename().string());
  }
  std::ranges::sort(names);
  names.resize(std::min(names.size(), most_named));
  return names;
}

}  // namespace

std::vector<std::string> neighbours_including(const Path& file) {
  const std::string name = file.filename().string();
  const auto includes_it = [&](std::string_view line) {
    return trim(line).starts_with('#') && contains(line, "include") &&
           (contains(line, '"' + name + '"') || contains(line, '/' + name + '"') || contains(line, '<' + name + '>'));
  };
  return neighbours_that(file,
                         [&](std::string_view text) { return std::ranges::any_of(split_lines(text), includes_it); });
}

std::vector<std::string> neighbours_with_kernel(const Path& file, std::string_view kernel) {
  return neighbours_that(file, [&](std::string_view text) {
    for (std::size_t at = 0; (at = text.find("__global__", at)) != std::string_view::npos; ++at) {
      const std::string_view head = trim(text.substr(at, text.find('(', at) - at));
      if (kernel.empty() || head.substr(head.find_last_of(" \t\n") + 1) == kernel) return true;
    }
    return false;
  });
}

}  // namespace warpsmith::infer
