#pragma once

#include <map>
#include <memory>
#include <optional>

#include "harness/base/finding.hpp"
#include "harness/compile/compiler.hpp"
#include "harness/verify/cost.hpp"
#include "harness/verify/workspace.hpp"

namespace warpsmith {

struct CallResult {
  Outputs outputs;
  std::size_t bytes_read_back = 0;
  StreamConduct conduct;
};

/// One of the task's own files, the baseline or the reference, built when it is first needed. It is sandboxed like a
/// candidate, but a fault in it is the task's.
class TrustedProgram {
 public:
  TrustedProgram(const Task& task, const SourceFile& file, Precision precision, const Compiler& compiler,
                 Device& device, Way way = Way::fast);

  [[nodiscard]] Precision precision() const { return precision_; }

  /// Throws a Rejection, as does the next.
  [[nodiscard]] const Program& program();

  [[nodiscard]] CallResult call(Processor& processor, const Case& test, std::byte garbage,
                                const Disturbance& disturbance = {});

  /// Empty if it cannot be told. See CostSampler.
  [[nodiscard]] std::optional<Cost> cost(const Axes& axes, std::uint64_t instruction_limit);

  /// Turns a fault of this program into the error that its author should see.
  [[noreturn]] void blame(const Rejection& rejection, const Axes& axes) const;

 private:
  const Task& task_;
  const SourceFile& file_;
  Precision precision_;
  const Compiler& compiler_;
  Device& device_;
  Way way_;
  std::optional<Program> program_;
  std::optional<Rejection> build_failure_;
  std::unique_ptr<LoadedProgram> loaded_;
  std::unique_ptr<CostSampler> sampler_;
  std::map<std::string, std::optional<Cost>> costs_;
};

}  // namespace warpsmith
