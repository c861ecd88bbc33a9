#include "harness/emulator/observers/counting.hpp"

#include <algorithm>

#include "harness/emulator/observers/lowering.hpp"

namespace warpsmith::emulator {
namespace {

constexpr std::array by_tensor_type{&Counters::tensor_fp16_flops,      &Counters::tensor_tf32_flops,
                                    &Counters::tensor_fp8_flops,       &Counters::tensor_int8_operations,
                                    &Counters::tensor_int4_operations, &Counters::tensor_bit_operations,
                                    &Counters::tensor_fp64_flops};

void count_tensor_work(const Cost& cost, const Tally& ran, Counters& counters) {
  if (cost.tensor_flops == 0) return;
  const std::uint64_t operations = ran.lanes * cost.tensor_flops;
  const bool is_float = cost.tensor_type < TensorType::int8 || cost.tensor_type == TensorType::fp64;
  counters.tensor_instructions += ran.warps;
  counters.*by_tensor_type.at(static_cast<std::size_t>(cost.tensor_type)) += operations;
  counters.flops += is_float ? operations : 0;
  counters.warpgroup_operations += cost.operand_wavefronts > 0 ? operations : 0;
}

/// Longer than this, the work between a load and its use has hidden all of the wait.
constexpr std::uint64_t most_overlapped_slots = 256;

/// ptxas unrolls a loop at least this often, and overlaps the iterations.
constexpr std::uint64_t iterations_overlapped = 4;

/// Sums up, for the code between each two barriers, its share of the work and of the waits for memory.
class Phases {
 public:
  void add(const LoweredStep& step, std::uint64_t warps) {
    phases_.back().slots += static_cast<double>(warps * step.slots);
    phases_.back().waits += static_cast<double>(warps * step.round_trips);
    if (step.cost.is_barrier) phases_.emplace_back();
  }

  [[nodiscard]] Ratio work_beside_loads() const {
    Phase all;
    for (const Phase& phase : phases_) all = {all.slots + phase.slots, all.waits + phase.waits};
    Ratio beside{0, all.slots};
    for (const Phase& phase : phases_) {
      beside.part += all.waits > 0 ? std::min(phase.slots, all.slots * phase.waits / all.waits) : 0;
    }
    return beside;
  }

 private:
  struct Phase {
    double slots = 0;
    double waits = 0;
  };

  std::vector<Phase> phases_{1};
};

void count_units(const LoweredStep& step, std::uint64_t warps, Counters& line) {
  line.issue_slots += warps * step.slots;
  line.fp32_instructions += warps * step.cost.fp32;
  line.fp64_instructions += warps * step.cost.fp64;
  line.fp16_instructions += warps * step.cost.fp16;
  line.integer_instructions += warps * step.cost.integer;
  line.special_instructions += warps * step.cost.special;
  line.shuffle_instructions += warps * step.cost.shuffle;
}

void count_waits(const Kernel& kernel, const std::vector<Tally>& tallies, std::map<int, Counters>& by_line) {
  const std::vector<LoweredStep>& steps = lowered_code_of(kernel).steps;
  const auto warps_at = [&](std::size_t at) { return tallies[kernel.charges[at].issued_in].warps; };
  std::vector<std::uint64_t> slots_before(steps.size() + 1);
  for (std::size_t at = 0; at < steps.size(); ++at) {
    slots_before[at + 1] = slots_before[at] + warps_at(at) * steps[at].slots;
  }
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const LoweredStep& step = steps[at];
    const std::uint64_t warps = warps_at(at);
    if (warps == 0 || step.cycles + step.round_trips == 0) continue;
    Counters& line = by_line[kernel.charges[at].line];
    const std::uint64_t in_turn =
        step.loop_entry == 0 ? warps : std::clamp(warps_at(step.loop_entry), warps / iterations_overlapped, warps);
    line.dependent_cycles += in_turn * step.cycles;
    if (step.round_trips == 0) continue;
    line.global_round_trips += warps * step.round_trips;
    line.overlapped_slots +=
        std::min(slots_before[step.first_use] - slots_before[at + 1], warps * most_overlapped_slots);
  }
}

}  // namespace

std::uint64_t work_of(const Counters& counters) {
  std::uint64_t operations = 0;
  for (const auto counter : by_tensor_type) operations += counters.*counter;
  return counters.warp_instructions + operations / tensor_operations_per_instruction;
}

Counters count_briefly(const Kernel& kernel, const std::vector<Tally>& tallies) {
  Counters total;
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    total.warp_instructions += tallies[i].warps * kernel.segments[i].instructions;
    total.thread_instructions += tallies[i].lanes * kernel.segments[i].instructions;
    total.flops += tallies[i].lanes * kernel.segments[i].flops;
  }
  for (const Charge& charge : kernel.charges) count_tensor_work(charge.cost, tallies[charge.runs_in], total);
  return total;
}

void count_by_line(const Kernel& kernel, const std::vector<Tally>& tallies, std::map<int, Counters>& by_line,
                   LaunchDetail& detail) {
  const std::vector<LoweredStep>& steps = lowered_code_of(kernel).steps;
  Phases phases;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const Charge& charge = kernel.charges[at];
    const std::uint64_t warps = tallies[charge.issued_in].warps;
    if (warps == 0) continue;
    const Cost& cost = charge.cost;
    const Tally& ran = tallies[charge.runs_in];
    Counters& line = by_line[charge.line];
    line.thread_instructions += tallies[charge.issued_in].lanes;
    line.warp_instructions += warps;
    count_units(steps[at], warps, line);
    line.flops += ran.lanes * cost.flops;
    count_tensor_work(cost, ran, line);
    line.tensor_fp16_sum_flops += steps[at].sums_in_fp16 ? ran.lanes * cost.tensor_flops : 0;
    line.shared_wavefronts += ran.warps * cost.operand_wavefronts;
    line.barriers += cost.is_barrier ? ran.warps : 0;
    phases.add(steps[at], warps);
    detail.code_slots += steps[at].slots;
  }
  count_waits(kernel, tallies, by_line);
  detail.work_beside_loads = phases.work_beside_loads();
  detail.blocks_communicate = kernel.is_order_sensitive && std::ranges::any_of(kernel.code, &Instruction::polls);
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    const Segment& segment = kernel.segments[i];
    if (tallies[i].divergences == 0 || segment.is_guard) continue;
    by_line[kernel.code[segment.last].line].divergent_branches += tallies[i].divergences;
  }
}

}  // namespace warpsmith::emulator
