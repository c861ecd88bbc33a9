#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/task/task.hpp"
#include "knowledge_base/experience.hpp"
#include "knowledge_base/playbook.hpp"

namespace warpsmith {

/// A file that is to be made faster, and what it may use.
struct KernelTraits {
  std::string architecture;
  std::vector<std::string> formats;  ///< See `formats_of`.
  std::vector<std::string> operators;
  bool is_modelled = false;

  std::string bound;
  std::vector<Hotspot> hotspots;
  std::string code;
  std::vector<std::string> tried;  ///< On it, or on its ancestors.
};

/// 90 for "sm_90a".
[[nodiscard]] int compute_capability_of(std::string_view architecture);

/// The types of a task's inputs, and the lower precisions that it allows.
[[nodiscard]] std::vector<std::string> formats_of(const Task& task);

/// Whether the GPU and the task allow it.
[[nodiscard]] bool is_possible(const Technique& technique, const KernelTraits& traits);

/// False if the code, or the diff, names an instruction that this architecture lacks.
[[nodiscard]] bool can_run(std::string_view code, std::string_view architecture);

struct RankedTechnique {
  const Technique* technique;
  Lesson record;  ///< No tries if it has none.
  double score;
};

/// The possible techniques, the most promising first: by how much the profile calls for each, times a draw from what
/// its record leaves open about its reward. That is Thompson sampling, so an untried one gets its turn.
[[nodiscard]] std::vector<RankedTechnique> rank_techniques(const Playbook& playbook, const KernelTraits& traits,
                                                           std::span<const TechniqueRecord> records,
                                                           std::uint64_t seed);

/// A draw around a mean reward, the wider the fewer tries stand behind it.
[[nodiscard]] double draw_reward(double mean, double tries, std::uint64_t seed);

}  // namespace warpsmith
