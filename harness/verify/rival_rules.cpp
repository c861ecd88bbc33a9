#include "harness/verify/rival_rules.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/compile/includes.hpp"

namespace warpsmith {
namespace {

/// Null if there is none. Every file that includes CUB has its empty kernel.
const KernelInfo* library_kernel(const Program& program) {
  const auto found = std::ranges::find_if(program.code.kernels, [](const KernelInfo& kernel) {
    const std::string scoped = "::" + kernel.name.substr(0, kernel.name.find('<'));
    return (contains(scoped, "::cub::") || contains(scoped, "::thrust::")) && !scoped.ends_with("::EmptyKernel");
  });
  return found == program.code.kernels.end() ? nullptr : &*found;
}

}  // namespace

void check_includes_no_rival(const Task& task, std::string_view source) {
  for (const Include& include : includes_of(plain_text(source))) {
    for (const Rival& rival : task.rivals) {
      if (Path(include.name).filename() != rival.source.path.filename()) continue;
      throw Rejection(
          Verdict::rule_violation,
          fmt::format("includes {}, which is the rival {}; write the kernels in this file", include.name, rival.name),
          include.line);
    }
  }
}

void check_has_no_library_kernels(const Task& task, const Program& candidate, TrustedProgram& baseline) {
  const KernelInfo* kernel = task.rivals.empty() ? nullptr : library_kernel(candidate);
  if (kernel == nullptr) return;
  try {
    if (library_kernel(baseline.program()) != nullptr) return;
  } catch (const Rejection& rejection) {
    baseline.blame(rejection, {});
  }
  throw Rejection(Verdict::rule_violation,
                  fmt::format("hands the work to a library's kernel, {}, where the task has libraries as rivals; "
                              "block and warp primitives are allowed",
                              kernel->name.substr(0, kernel->name.find('<'))));
}

}  // namespace warpsmith
