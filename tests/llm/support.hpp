#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <string>

#include "agents/llm/provider.hpp"
#include "harness/base/folders.hpp"

namespace warpsmith::llm {

inline const Prompt prompt{"coder", "You write CUDA.", "Make it faster."};

/// Sets an environment variable for its own lifetime.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value.c_str(), 1);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

/// The user's own models.toml, for its own lifetime.
class OwnCatalog {
 public:
  explicit OwnCatalog(const std::string& text) { write_file(file_, text); }
  OwnCatalog(const OwnCatalog&) = delete;
  OwnCatalog& operator=(const OwnCatalog&) = delete;
  ~OwnCatalog() { std::filesystem::remove(file_); }

 private:
  Path file_ = config_folder() / "configs/models.toml";
};

inline Reply ask(const ModelChoice& choice) { return make_provider(choice)->ask(prompt, {}).value(); }

/// The message of the `Error` that asking throws.
template <class Error = EnvironmentError>
std::string failure_of(const ModelChoice& choice) {
  try {
    return "no failure, but the reply: " + ask(choice).text;
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace warpsmith::llm
