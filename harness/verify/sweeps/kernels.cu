// The sweeps as kernels. NVRTC compiles this on the user's machine, and takes every function as the device's.

#include "harness/base/small_float.cpp"
#include "harness/verify/sweeps/arrangement.cpp"
#include "harness/verify/sweeps/compare.hpp"
#include "harness/verify/sweeps/draw.hpp"
#include "harness/verify/sweeps/restride.hpp"

namespace warpsmith::sweep {

// Each warp takes one stretch of the tensor, so that its lanes read neighbours and seldom change rows.
template <class Sweep>
void run(const Sweep& sweep, Index count, Score* block_scores) {
  constexpr Index lanes = 32;
  const Index thread = Index{blockIdx.x} * block_threads + threadIdx.x;
  const Index stretch = (count / (Index{gridDim.x} * block_threads) + 1) * lanes;
  const Index start = thread / lanes * stretch;
  Score score = sweep({start + thread % lanes, std::min(start + stretch, count), lanes});

  // Raw, since shared memory cannot be initialised.
  __shared__ alignas(Score) char room[block_threads * sizeof(Score)];
  Score* scores = reinterpret_cast<Score*>(room);
  for (unsigned half = block_threads / 2; half > 0; half /= 2) {
    if (threadIdx.x >= half && threadIdx.x < 2 * half) scores[threadIdx.x] = score;
    __syncthreads();
    if (threadIdx.x < half) score.add(scores[threadIdx.x + half]);
  }
  if (threadIdx.x == 0) block_scores[blockIdx.x] = score;
}

#define KERNEL(name, Sweep)                                                                                   \
  extern "C" __global__ void __launch_bounds__(block_threads) name(Sweep sweep, Index count, Score* scores) { \
    run(sweep, count, scores);                                                                                \
  }

KERNEL(warpsmith_draw, Draw)
KERNEL(warpsmith_find_changes, FindChanges)
KERNEL(warpsmith_restride, Restride)
KERNEL(warpsmith_find_bits, FindBits)
KERNEL(warpsmith_compare_exactly, CompareExactly)
KERNEL(warpsmith_sum_rows, SumRows)
KERNEL(warpsmith_compare, Compare)
KERNEL(warpsmith_approach, Approach)
KERNEL(warpsmith_note_move, NoteMove)

}  // namespace warpsmith::sweep
