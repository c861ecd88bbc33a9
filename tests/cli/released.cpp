#include "tests/cli/released.hpp"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "harness/base/files.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

/// "a.b" for the field b of a, or of any element of a.
void add_field_paths(const Json& value, const std::string& prefix, std::set<std::string>& paths) {
  if (!value.is_structured()) return;
  for (const auto& [key, member] : value.items()) {
    if (value.is_object()) paths.insert(prefix + key);
    add_field_paths(member, value.is_object() ? prefix + key + "." : prefix, paths);
  }
}

}  // namespace

std::vector<Released> released(const std::string& kind) {
  const std::string text = replace_all(read_file(WARPSMITH_SOURCE_DIR "/tests/cli/released.txt"), "\n  ", " ");
  std::vector<Released> all;
  for (const std::string_view line : split_lines(text)) {
    if (!line.starts_with(kind + " ")) continue;
    const std::size_t colon = line.find(':');
    std::istringstream names{std::string(line.substr(colon + 1))};
    all.push_back({std::string(trim(line.substr(kind.size(), colon - kind.size()))),
                   {std::istream_iterator<std::string>(names), std::istream_iterator<std::string>()}});
  }
  return all;
}

void expect_released_fields(const std::string& subject, const Json& object) {
  std::set<std::string> paths;
  add_field_paths(object, "", paths);
  const std::vector<Released> all = released("json");
  const auto found = std::ranges::find(all, subject, &Released::subject);
  ASSERT_NE(found, all.end()) << "add to released.txt:\njson " << subject << ": "
                              << join({paths.begin(), paths.end()}, " ");
  for (const std::string& name : found->names) EXPECT_TRUE(paths.contains(name)) << subject << " has lost " << name;
}

}  // namespace warpsmith
