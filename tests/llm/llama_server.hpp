#pragma once

#include <optional>
#include <string>

#include "harness/base/process.hpp"

namespace warpsmith::llm {

/// llama.cpp's server on loopback. Its model is 300 kB of random weights, in which a token is about a byte, and a
/// grammar makes it say `reply` whatever it is asked.
class LlamaServer {
 public:
  static constexpr int context_tokens = 2048;

  /// Returns once it is ready. Throws EnvironmentError with its log.
  LlamaServer(const Path& program, const std::string& key, const std::string& reply);

  [[nodiscard]] const std::string& base_url() const { return base_url_; }

 private:
  TemporaryFolder folder_;
  std::string base_url_;
  std::optional<Child> child_;
};

}  // namespace warpsmith::llm
