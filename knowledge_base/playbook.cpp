#include "knowledge_base/playbook.hpp"

#include <algorithm>
#include <charconv>

#include "harness/base/folders.hpp"
#include "harness/base/text.hpp"
#include "harness/base/toml_value.hpp"
#include "harness/task/dtype.hpp"

namespace warpsmith {
namespace {

template <class Word>
bool holds(const std::vector<std::string>& words, const Word& word) {
  return std::ranges::find(words, word) != words.end();
}

/// 90 for "sm_90a".
int compute_capability(std::string_view architecture) {
  architecture.remove_prefix(std::min(architecture.find_first_of("0123456789"), architecture.size()));
  int number = 0;
  std::from_chars(architecture.data(), architecture.data() + architecture.size(), number);
  return number;
}

std::vector<std::string> read_words(const TomlValue& list, const std::vector<std::string>& known) {
  std::vector<std::string> words;
  for (const TomlValue& element : list.elements()) {
    words.push_back(lower_case(element.text()));
    if (!holds(known, words.back()))
      element.fail("unknown word `" + words.back() + "`", suggestion(words.back(), known));
  }
  return words;
}

Technique read_technique(const TomlValue& table) {
  table.allow_only({"name", "symptom", "method", "backfires", "bounds", "dtypes", "min_compute_capability"});
  Technique technique{.name = table.at("name").text(),
                      .symptom = table.at("symptom").text(),
                      .method = table.at("method").text(),
                      .backfires = table.at("backfires").text(),
                      .bounds = read_words(table.at("bounds"), {"memory", "compute", "latency"})};
  if (const TomlValue* dtypes = table.find("dtypes")) technique.dtypes = read_words(*dtypes, dtype_names());
  if (const TomlValue* least = table.find("min_compute_capability")) {
    technique.min_compute_capability = static_cast<int>(least->integer());
  }
  return technique;
}

}  // namespace

bool Technique::fits(std::string_view bound, std::string_view dtype, const DeviceName& device) const {
  return holds(bounds, bound) && (dtypes.empty() || holds(dtypes, dtype)) &&
         compute_capability(device.architecture) >= min_compute_capability;
}

std::vector<Technique> load_playbook() {
  const TomlValue file = TomlValue::read(resource("playbook/techniques.toml"));
  file.check_format(1);
  file.allow_only({"format", "techniques"});
  std::vector<Technique> techniques;
  for (const TomlValue& table : file.at("techniques").elements()) techniques.push_back(read_technique(table));
  return techniques;
}

}  // namespace warpsmith
