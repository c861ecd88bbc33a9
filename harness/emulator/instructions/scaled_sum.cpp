#include "harness/emulator/instructions/scaled_sum.hpp"

#include "harness/emulator/instructions/lanewise.hpp"

namespace warpsmith::emulator {
namespace {

template <class Index, class Sum>
void add_scaled(Warp& warp, const Instruction& instruction, Mask lanes) {
  const LaneReader<Index> indices(warp, instruction.in[0]);
  const LaneReader<Sum> bases(warp, instruction.in[1]);
  const auto shift = static_cast<unsigned>(instruction.immediate);
  const auto sum = [&](unsigned lane) -> Sum { return (static_cast<Sum>(indices[lane]) << shift) + bases[lane]; };
  Sum* row = warp.row<Sum>(instruction.out[0]);
  if ((lanes & (lanes - 1)) == 0) {
    row[first_lane(lanes)] = sum(first_lane(lanes));
    return;
  }
  write_row(row, lanes, [&](Sum* to) {
    WARPSMITH_LANES_ARE_INDEPENDENT
    for (unsigned lane = 0; lane < warp_size; ++lane) to[lane] = sum(lane);
  });
}

}  // namespace

Handler scaled_sum(Width index, bool is_signed, Width sum, bool use_avx2) {
  if (sum == Width::word) return Vectorised<add_scaled<std::uint32_t, std::uint32_t>>::pick(use_avx2);
  if (index == Width::wide) return Vectorised<add_scaled<std::uint64_t, std::uint64_t>>::pick(use_avx2);
  return is_signed ? Vectorised<add_scaled<std::int32_t, std::uint64_t>>::pick(use_avx2)
                   : Vectorised<add_scaled<std::uint32_t, std::uint64_t>>::pick(use_avx2);
}

}  // namespace warpsmith::emulator
