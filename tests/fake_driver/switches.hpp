#pragma once

#include <cstdlib>
#include <string>

namespace warpsmith::fake {

/// The value of WARPSMITH_TEST_<name>, or nothing. Read at each use, so that a test can change it as it goes.
[[nodiscard]] inline std::string test_switch(const std::string& name) {
  const char* value = std::getenv(("WARPSMITH_TEST_" + name).c_str());
  return value == nullptr ? "" : value;
}

[[nodiscard]] inline int test_number(const std::string& name, int otherwise) {
  const std::string value = test_switch(name);
  return value.empty() ? otherwise : std::stoi(value);
}

}  // namespace warpsmith::fake
