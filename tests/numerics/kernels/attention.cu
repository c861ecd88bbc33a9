// o = softmax(q @ k' / sqrt(32)) @ v, for at most 16 queries of 32 features.
struct Args {
  const In *q, *k, *v;
  Out* o;
  int queries, keys;
};

int blocks(Args p) { return p.queries; }

constexpr double scale = 0.17677669529663687;

enum Fault { none, no_rescale, last_key_lost, scale_off };

// A lane to each feature, and one pass over the keys. The types are those that each value is rounded to.
template <class Weight = Real, class Query = Real, class Sum = Real, Fault fault = none>
__device__ void online(Args p) {
  const int at = blockIdx.x * 32 + threadIdx.x;
  const Real query = through<Query>(Real(p.q[at]) * Real(fault == scale_off ? 1.05 * scale : scale));
  Real top = -INFINITY, total = 0, sum = 0;
  for (int key = 0; key < p.keys - (fault == last_key_lost && p.keys > 100); ++key) {
    const Real score = warp_sum(query * Real(p.k[key * 32 + threadIdx.x]));
    const Real shrink = exp(top - max(top, score));
    top = max(top, score);
    const Real weight = exp(score - top);
    total = total * shrink + weight;
    sum = through<Sum>((fault == no_rescale && key > 32 ? sum : sum * shrink) +
                       through<Weight>(weight) * Real(p.v[key * 32 + threadIdx.x]));
  }
  p.o[at] = Out(sum / total);
}

// Flash attention on tensor cores, 16 keys at a time, with the weights rounded to the inputs' type.
template <class T = In>
__device__ void flash(Args p) {
  if (blockIdx.x > 0) return;
  __shared__ float weights[16][16];
  const auto across_quad = [](float value, auto combine) {
    value = combine(value, __shfl_xor_sync(~0u, value, 1));
    return combine(value, __shfl_xor_sync(~0u, value, 2));
  };
  const auto element = [](const T* from, int row, int rows, int feature) {
    return row < rows ? from[row * 32 + feature] : T(0.f);
  };
  float top[2] = {-INFINITY, -INFINITY}, total[2] = {}, sums[4][4] = {};
  for (int first = 0; first < p.keys; first += 16) {
    float scores[2][4] = {};
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      Operands<T>([&](int row, int j) { return element(p.q, row, p.queries, i % 2 * 16 + j); },
                  [&](int j, int key) { return element(p.k, first + i / 2 * 8 + key, p.keys, i % 2 * 16 + j); })
          .add_to(scores[i / 2]);
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const auto key = [](int i) { return i / 2 * 8 + tile_column(i); };
      const auto score = [&](int i) { return first + key(i) < p.keys ? scores[i / 2][half * 2 + i % 2] : -INFINITY; };
      const float own = max(max(score(0), score(1)), max(score(2), score(3)));
      const float new_top = max(top[half], across_quad(own, [](float a, float b) { return max(a, b); }));
      const float rate = scale * 1.4426950408889634;
      const float shrink = exp2f((top[half] - new_top) * rate);
      top[half] = new_top;
      total[half] *= shrink;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        total[half] += weights[tile_row(2 * half)][key(i)] = exp2f(score(i) * rate - new_top * rate);
        sums[i][2 * half] *= shrink;
        sums[i][2 * half + 1] *= shrink;
      }
    }
    __syncwarp();
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      Operands<T>([&](int row, int key) { return weights[row][key]; },
                  [&](int key, int j) { return element(p.v, first + key, p.keys, i * 8 + j); })
          .add_to(sums[i]);
    }
    __syncwarp();
  }
  for (float& own : total) own = across_quad(own, [](float a, float b) { return a + b; });
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const int row = tile_row(i % 4);
    if (row < p.queries) p.o[row * 32 + i / 4 * 8 + tile_column(i)] = Out(sums[i / 4][i % 4] / total[i % 4 / 2]);
  }
}
