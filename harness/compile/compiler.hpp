#pragma once

#include <string>
#include <string_view>

#include "harness/compile/call_glue.hpp"
#include "harness/compile/host_tools.hpp"
#include "harness/compile/program.hpp"

namespace warpsmith {

enum class Way { fast, faithful };

/// Builds files for one task, and caches them by content.
class Compiler {
 public:
  /// `task` must outlive the compiler.
  Compiler(const Task& task, std::string architecture) : task_(task), architecture_(std::move(architecture)) {}

  /// The fast way gives over to the faithful one whenever it fails, so every complaint is nvcc's. Throws a Rejection.
  [[nodiscard]] Program compile(std::string_view source, Way way, Precision precision = Precision::declared) const;

 private:
  const Task& task_;
  std::string architecture_;
  HostTools tools_;
};

}  // namespace warpsmith
