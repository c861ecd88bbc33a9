// Ways to turn each row of x into a row of y.
struct Args {
  const In* x;
  Out* y;
  int rows, cols;
};

int blocks(Args p) { return p.rows; }

__device__ inline Real x_at(Args p, int i) { return Real(p.x[blockIdx.x * p.cols + i]); }

template <class Value>
__device__ void fill(Args p, Value value) {
  for (int i = threadIdx.x; i < p.cols; i += 32) p.y[blockIdx.x * p.cols + i] = Out(value(x_at(p, i)));
}

// By the whole warp, or by each lane for itself, in order.
template <bool in_order, class Term>
__device__ Real row_sum(Args p, Term term) {
  Real sum = 0;
  for (int i = in_order ? 0 : threadIdx.x; i < p.cols; i += in_order ? 1 : 32) sum += term(x_at(p, i));
  return in_order ? sum : warp_sum(sum);
}

template <class Sum = Real>
__device__ void scan_in_order(Args p) {
  Real sum = 0;
  for (int i = 0; i < p.cols && threadIdx.x == 0; ++i)
    p.y[blockIdx.x * p.cols + i] = Out(sum = through<Sum>(sum + x_at(p, i)));
}

template <class Carry = Real, int lost = -1>
__device__ void scan_by_warp(Args p) {
  Real carry = 0;
  for (int first = 0; first < p.cols; first += 32) {
    const int i = first + threadIdx.x;
    Real sum = i < p.cols && i != lost ? x_at(p, i) : 0;
    for (int step = 1; step < 32; step *= 2) {
      const Real before = __shfl_up_sync(~0u, sum, step);
      if (threadIdx.x >= step) sum += before;
    }
    if (i < p.cols) p.y[blockIdx.x * p.cols + i] = Out(carry + sum);
    carry = through<Carry>(carry + __shfl_sync(~0u, sum, 31));
  }
}

// What is below `e` to the minus `cut` of the largest becomes zero.
template <bool in_order = false, class Weight = Real, int cut = 0>
__device__ void softmax(Args p) {
  Real top = -INFINITY;
  for (int i = threadIdx.x; i < p.cols; i += 32) top = max(top, x_at(p, i));
  top = warp_max(top);
  const auto weight = [&](Real x) { return cut > 0 && top - x > cut ? 0 : through<Weight>(exp(x - top)); };
  const Real total = row_sum<in_order>(p, weight);
  fill(p, [&](Real x) { return weight(x) / total; });
}

// Unless it is `guarded`, a lane that starts on -inf takes it from itself.
template <bool guarded = true>
__device__ void online_softmax(Args p) {
  float top = guarded ? -3e38f : -INFINITY, total = 0;
  for (int i = threadIdx.x; i < p.cols; i += 32) {
    const float new_top = max(top, float(x_at(p, i)));
    total = total * __expf(top - new_top) + __expf(x_at(p, i) - new_top);
    top = new_top;
  }
  const float row_top = warp_max(top);
  total = warp_sum(total * __expf(top - row_top));
  fill(p, [&](float x) { return __expf(x - row_top) * __frcp_rn(total); });
}

template <bool in_order = false, bool one_pass = false, int correction = 0>
__device__ void layernorm(Args p) {
  const Real mean = row_sum<in_order>(p, [](Real x) { return x; }) * (Real(1) / p.cols);
  const Real centre = one_pass ? 0 : mean;
  const Real squares =
      row_sum<in_order>(p, [&](Real x) { return (x - centre) * (x - centre); }) / (p.cols - correction);
  fill(p, [&](Real x) {
    return (x - mean) * rsqrt((one_pass ? max(squares - mean * mean, Real(0)) : squares) + Real(1e-5));
  });
}

// With each square rounded to T.
template <class T = Real>
__device__ void rms_norm(Args p) {
  const Real squares = row_sum<false>(p, [](Real x) { return through<T>(x * x); }) / p.cols;
  fill(p, [&](Real x) { return x * rsqrt(squares + Real(1e-3)); });
}

// Into a `y` of one element for each row.
template <bool one_pass = false>
__device__ void variance(Args p) {
  const Real mean = row_sum<false>(p, [](Real x) { return x; }) / p.cols;
  const Real centre = one_pass ? 0 : mean;
  const Real squares = row_sum<false>(p, [&](Real x) { return (x - centre) * (x - centre); }) / p.cols;
  if (threadIdx.x == 0) p.y[blockIdx.x] = Out(one_pass ? squares - mean * mean : squares);
}

// With every step rounded to T.
template <class T = Real, bool is_cubic = true>
__device__ void gelu(Args p) {
  fill(p, [](Real wide) {
    const T x = T(wide);
    const T inner = T(0.7978845608028654) * (x + T(is_cubic ? 0.044715 : 0) * x * x * x);
    return Real(T(0.5) * x * (T(1) + T(tanh(Real(inner)))));
  });
}

// x * sigmoid(x) + 0.375 x - 1, with every step rounded to T.
template <class T = Real, int error_per_mille = 0>
__device__ void activation(Args p) {
  fill(p, [](Real wide) {
    const T x = T(wide);
    const T sigmoid = T(1) / (T(1) + T(exp(-wide)));
    return Real(x * sigmoid + T(0.375) * x - T(1)) * Real(1 + error_per_mille / 1e3);
  });
}

template <int error_in_ulps = 0>
__device__ void product_by_one_thread(Args p) {
  for (int i = 0; i < p.rows * p.cols && blockIdx.x + threadIdx.x == 0; ++i) {
    p.y[i] = (p.x[i] * p.x[i] + 1) * Real(1 + error_in_ulps * 0x1p-23);
  }
}

enum Rounding { nearest, by_reciprocal, truncated, one_up };

// To 255 levels across the row's largest magnitude. An `Out` of floats gets the levels' values.
template <Rounding rounding = nearest>
__device__ void quantise(Args p) {
  Real top = 0;
  for (int i = threadIdx.x; i < p.cols; i += 32) top = max(top, abs(x_at(p, i)));
  const Real step = warp_max(top) / 127;
  fill(p, [&](Real x) {
    const Real exact = rounding == by_reciprocal ? x * (1 / step) : x / step;
    const Real level = rounding == truncated ? trunc(exact) : rounding == one_up ? ceil(exact) : rint(exact);
    return min(max(level, Real(-127)), Real(127)) * (sizeof(Out) > 1 ? step : 1);
  });
}

template <bool takes_zero = false>
__device__ void is_positive(Args p) {
  fill(p, [](Real x) { return takes_zero ? x >= 0 : x > 0; });
}
