#include "harness/python/rivals.hpp"

#include <fmt/core.h>

#include "harness/base/finding.hpp"
#include "harness/measure/profile.hpp"

namespace warpsmith {

void time_pytorch(PythonReference& reference, Gpu& gpu, Processor& processor, const std::vector<Case>& passed,
                  Evaluation& evaluation) {
  for (const bool compiled : {false, true}) {
    const std::string name = compiled ? "torch.compile" : "PyTorch eager";
    try {
      for (std::size_t i = 0; i < passed.size(); ++i) {
        WorkloadProfile& workload = evaluation.workloads.at(i);
        const std::size_t samples = std::get<Measured>(workload.time).samples_us.size();
        const Gpu::Turn turn = gpu.take_turn();
        const Measured theirs{reference.time(processor, passed[i], compiled, samples), "events"};
        workload.rivals.push_back(
            {name, theirs, speedup_over_baseline({{.time = workload.time, .baseline_time = theirs}})});
      }
    } catch (const Rejection& rejection) {
      evaluation.warnings.push_back(fmt::format("The rival {} was not timed: {}", name, rejection.what()));
    }
  }
}

}  // namespace warpsmith
