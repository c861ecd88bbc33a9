#include "harness/verify/rules.hpp"

#include "harness/verify/rival_rules.hpp"
#include "harness/verify/source_rules.hpp"

namespace warpsmith {

std::vector<std::string> check_source(const Task& task, const Compiler& /*compiler*/, std::string_view source) {
  check_source_rules(task, source);
  check_includes_no_rival(task, source);
  return {};
}

void check_program(const Task& task, std::string_view /*source*/, const Program& program, TrustedProgram& baseline) {
  check_has_no_library_kernels(task, program, baseline);
}

}  // namespace warpsmith
