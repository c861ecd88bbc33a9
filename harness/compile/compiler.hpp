#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "harness/compile/call_glue.hpp"
#include "harness/compile/host_tools.hpp"
#include "harness/compile/program.hpp"

namespace warpsmith {

struct BuildSettings;

enum class Way { fast, faithful };

/// Builds files for one task, and caches them by content. Safe to call from many threads.
class Compiler {
 public:
  Compiler(const Task& task, const std::string& architecture, const CompilerLimits& limits = {});

  /// The fast way gives over to the faithful one whenever it fails, so every complaint is nvcc's. Throws a Rejection.
  [[nodiscard]] Program compile(std::string_view source, Way way, Precision precision = Precision::declared) const;

  /// For the baseline and its candidates.
  [[nodiscard]] const BuildSettings& settings() const { return *declared_; }

 private:
  std::shared_ptr<const BuildSettings> declared_;
  std::shared_ptr<const BuildSettings> fp64_;
  HostTools tools_;
};

}  // namespace warpsmith
