// Ways to pick the best k of each row of x, by its values or by a score that is computed from them.
struct Args {
  const In *x, *centre;
  Out* best;
  int* index;
  int rows, cols, k;
};

int blocks(Args p) { return p.rows; }

enum Manner { lowest_first, highest_first, repeats_ties, coarse_keys, false_infinity, index_lost_in_ties };

template <Manner manner = lowest_first, bool is_computed = false>
__device__ void top(Args p) {
  const auto value = [&](int i) {
    const Real x = Real(p.x[blockIdx.x * p.cols + i]);
    if constexpr (is_computed) return -(x - Real(p.centre[i])) * (x - Real(p.centre[i]));
    return manner == false_infinity ? max(x, Real(-1e9)) : x;
  };
  const auto key = [&](int i) {
    return manner == coarse_keys ? __uint_as_float(__float_as_uint(value(i)) & ~0xfff) : value(i);
  };
  for (int i = threadIdx.x; i < p.cols; i += 32) {
    int rank = 0;
    int first_equal = i;
    for (int j = 0; j < p.cols; ++j) {
      rank += key(j) > key(i) || (key(j) == key(i) && (manner == highest_first ? j > i : j < i));
      if (key(j) == key(i)) first_equal = min(first_equal, j);
    }
    if (rank >= p.k) continue;
    p.best[blockIdx.x * p.k + rank] = Out(value(i));
    const bool is_tied = first_equal != i;
    p.index[blockIdx.x * p.k + rank] = manner == repeats_ties                    ? first_equal
                                       : manner == index_lost_in_ties && is_tied ? p.cols + i
                                                                                 : i;
  }
}

// With k = cols. Each key takes its element of `centre` along, as a whole number.
template <Manner manner = lowest_first>
__device__ void sort_pairs(Args p) {
  top<manner>(p);
  __syncwarp();
  for (int i = threadIdx.x; i < p.cols; i += 32)
    p.index[blockIdx.x * p.k + i] = int(p.centre[p.index[blockIdx.x * p.k + i]]);
}
