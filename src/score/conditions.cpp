#include "src/score/conditions.hpp"

#include <fmt/core.h>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/toolchain_version.hpp"
#include "harness/gpu/gpu.hpp"
#include "harness/measure/device_spec.hpp"
#include "harness/measure/time_model.hpp"

namespace warpsmith::score {

Conditions present_conditions(const DeviceChoice& device, bool faithful, std::uint64_t seed,
                              const std::vector<cluster::Presence>& workers) {
  const auto toolchain = faithful ? &cluster::Presence::nvcc : &cluster::Presence::nvrtc;
  Conditions conditions{
      .device_kind = device.gpu ? "gpu" : "emulator",
      .compiler = faithful ? "nvcc" : "nvrtc",
      .toolchain = workers.empty() ? toolchain_version(faithful ? Way::faithful : Way::fast) : workers[0].*toolchain,
      .seed = seed};
  for (const cluster::Presence& worker : workers) {
    if (worker.*toolchain == conditions.toolchain) continue;
    throw EnvironmentError(
        fmt::format("scores need one compiler, but {} has {} {} and {} has {}\nhelp: stop one of them", worker.name,
                    conditions.compiler, worker.*toolchain, workers[0].name, conditions.toolchain));
  }
  if (device.gpu) {
    conditions.device = workers.empty() ? probe_gpus().names.at(*device.gpu) : workers[0].kind;
    return conditions;
  }
  const DeviceSpec spec = load_device_spec(device.emulated);
  conditions.device = spec.name;
  conditions.time_model = time_model_version;
  conditions.device_figures = hash_of_figures(spec).substr(0, 12);
  return conditions;
}

void require_comparable(const Conditions& ours, const Conditions& theirs, const std::string& file) {
  std::vector<std::string> differences;
  const auto compare = [&](const char* what, const std::string& there, const std::string& here) {
    if (there != here) differences.push_back(fmt::format("its {} is {}, not {}", what, there, here));
  };
  compare("basis", theirs.basis(), ours.basis());
  compare("device", theirs.device, ours.device);
  if (differences.empty()) {
    compare("description of the device", theirs.device_figures, ours.device_figures);
    compare("version of the time model", std::to_string(theirs.time_model), std::to_string(ours.time_model));
  }
  compare("compiler", theirs.compiler + " " + theirs.toolchain, ours.compiler + " " + ours.toolchain);
  if (differences.empty()) return;
  throw InputError(
      fmt::format("{} is not comparable: {}\nhelp: use the same --device, --nvcc, CUDA toolkit and warpsmith as it "
                  "was made with, or make it again with --save",
                  file, join(differences, "; ")));
}

std::string describe(const Conditions& conditions) {
  return fmt::format("{}{}, built by {} {}, seed {}", conditions.is_measured() ? "" : "an emulated ", conditions.device,
                     conditions.compiler, conditions.toolchain, conditions.seed);
}

}  // namespace warpsmith::score
