#include "harness/base/secrets.hpp"

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <set>
#include <vector>

#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

struct SecretVariables {
  std::mutex mutex;
  std::set<std::string, std::less<>> names;
};

SecretVariables& secret_variables() {
  static SecretVariables variables;
  return variables;
}

std::string without_keys(std::string text, bool (*is_distinct)(std::string_view key)) {
  std::vector<std::string_view> keys;
  const std::scoped_lock lock(secret_variables().mutex);
  for (const std::string& name : secret_variables().names) {
    const char* value = std::getenv(name.c_str());
    if (value != nullptr && is_distinct(trim(value))) keys.push_back(trim(value));
  }
  // One key may hold another.
  std::ranges::sort(keys, std::greater(), &std::string_view::size);
  for (const std::string_view key : keys) text = replace_all(text, key, "[key]");
  return text;
}

}  // namespace

void keep_secret(const std::string& variable) {
  const std::scoped_lock lock(secret_variables().mutex);
  if (!variable.empty()) secret_variables().names.insert(variable);
}

bool is_secret(std::string_view entry) {
  const std::scoped_lock lock(secret_variables().mutex);
  return secret_variables().names.contains(entry.substr(0, entry.find('=')));
}

std::string message_without_keys(std::string text) {
  return without_keys(std::move(text), [](std::string_view key) { return key.size() >= 4; });
}

std::string code_without_keys(std::string text) {
  return without_keys(std::move(text), [](std::string_view key) {
    return key.size() >= 16 || (key.size() >= 8 && key.find_first_of("-0123456789") != std::string_view::npos);
  });
}

}  // namespace warpsmith
