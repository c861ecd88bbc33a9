#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "harness/base/random.hpp"
#include "harness/base/text.hpp"
#include "tests/emulator/rig.hpp"

// The maths library is ordinary PTX, full of bit tricks and directed rounding. It keeps its documented accuracy only
// if every instruction under it is right.
namespace warpsmith::emulator::maths_test {
namespace {

using Real = long double;

constexpr Real pi = std::numbers::pi_v<Real>;
constexpr Real root_two = std::numbers::sqrt2_v<Real>;

struct Function {
  const char* call;  ///< Of x and y, with `#` for the suffix of floats.
  Real (*truth)(Real x, Real y);
  double low;
  double high;
  int float_ulps;  ///< The most that NVIDIA documents, from the correctly rounded result.
  int double_ulps;
  bool is_total = true;  ///< It is also tried on any bits at all.
};

Real sine_pi(Real x) {
  const Real turn = std::remainder(x, 2);
  return std::sin(pi * (std::abs(turn) > 0.5 ? std::copysign(1, turn) - turn : turn));
}
Real cosine_pi(Real x) { return sine_pi(0.5L - std::abs(std::remainder(x, 2))); }

/// Where a rising function takes this value, by bisection.
Real inverse(Real (*function)(Real), Real value) {
  Real low = -30;
  Real high = 30;
  for (int step = 0; step < 90; ++step) (function((low + high) / 2) < value ? low : high) = (low + high) / 2;
  return low;
}
Real inverse_erfc(Real x) {
  return -inverse([](Real z) { return std::erfc(-z); }, x);
}

#define OF(expression) []([[maybe_unused]] Real x, [[maybe_unused]] Real y) -> Real { return expression; }
#define SAME(name) #name "#(x)", OF(name##l(x))
#define SAME2(name) #name "#(x, y)", OF(name##l(x, y))

const auto functions = std::to_array<Function>({
    {"x / y", OF(x / y), -9, 9, 0, 1},  // Rounding twice, by way of long double, can miss by one.
    {SAME(sqrt), 0, 1e9, 0, 1},
    {"rsqrt#(x)", OF(1 / sqrtl(x)), 0, 99, 2, 1},
    {SAME(cbrt), -99, 99, 1, 1},
    {"rcbrt#(x)", OF(1 / cbrtl(x)), -99, 99, 1, 1},
    {SAME2(hypot), -99, 99, 3, 2},
    {"rhypot#(x, y)", OF(1 / hypotl(x, y)), -99, 99, 2, 1},
    {"norm3d#(x, y, 3)", OF(hypotl(hypotl(x, y), 3)), -9, 9, 3, 2},
    {"rnorm3d#(x, y, 3)", OF(1 / hypotl(hypotl(x, y), 3)), -9, 9, 2, 1},
    {"norm4d#(x, y, 3, 4)", OF(hypotl(hypotl(x, y), 5)), -9, 9, 3, 2},
    {"rnorm4d#(x, y, 3, 4)", OF(1 / hypotl(hypotl(x, y), 5)), -9, 9, 2, 1},
    {"norm#(2, both)", OF(hypotl(x, y)), -9, 9, 3, 2},
    {"rnorm#(2, both)", OF(1 / hypotl(x, y)), -9, 9, 3, 2},
    {SAME(exp), -80, 80, 2, 1},
    {SAME(exp2), -150, 130, 2, 1},
    {SAME(exp10), -40, 40, 2, 1},
    {SAME(expm1), -5, 5, 1, 1},
    {SAME(log), 0, 9, 1, 1},
    {SAME(log2), 0, 9, 1, 1},
    {SAME(log10), 0, 9, 2, 1},
    {SAME(log1p), -1, 9, 1, 1},
    {SAME2(pow), 0, 20, 4, 2},
    {"pow#(x, rint#(y))", OF(powl(x, rintl(y))), -20, 20, 4, 2},
    {SAME(sin), -9, 9, 2, 2},
    {SAME(cos), -1e6, 1e6, 2, 2},
    {SAME(tan), -99, 99, 4, 2},
    {"(sincos#(x, &x, &y), y)", OF(cosl(x)), -9, 9, 2, 2},
    {"sinpi#(x)", OF(sine_pi(x)), -9, 9, 1, 2},
    {"cospi#(x)", OF(cosine_pi(x)), -9, 9, 1, 2},
    {"(sincospi#(x, &x, &y), x)", OF(sine_pi(x)), -9, 9, 1, 2},
    {SAME(asin), -1, 1, 2, 2},
    {SAME(acos), -1, 1, 2, 2},
    {SAME(atan), -20, 20, 2, 2},
    {SAME2(atan2), -9, 9, 3, 2},
    {SAME(sinh), -9, 9, 3, 2},
    {SAME(cosh), -9, 9, 2, 1},
    {SAME(tanh), -6, 6, 2, 1},
    {SAME(asinh), -9, 9, 3, 3},
    {SAME(acosh), 1, 9, 4, 3},
    {SAME(atanh), -1, 1, 3, 2},
    {SAME(erf), -4, 4, 2, 2},
    {SAME(erfc), -2, 9, 4, 5},
    {"erfinv#(x)", OF(inverse(erfl, x)), -1, 1, 2, 5, false},
    {"erfcinv#(x)", OF(inverse_erfc(x)), 0, 0.9, 4, 6, false},
    {"erfcx#(x)", OF(expl(x* x) * erfcl(x)), -3, 9, 4, 4, false},
    {"normcdf#(x)", OF(erfcl(-x / root_two) / 2), -9, 5, 5, 5},
    {"normcdfinv#(x)", OF(-root_two* inverse_erfc(2 * x)), 0, 0.45, 5, 8, false},
    {SAME(lgamma), 0, 40, 6, 4, false},
    {SAME(tgamma), -9, 30, 5, 10},
    // Beyond 8, only the absolute error of these is bounded. jn and yn have no other bound, so theirs are guesses.
    {SAME(j0), -8, 8, 9, 7, false},
    {SAME(j1), -8, 8, 9, 7, false},
    {SAME(y0), 0, 0.8, 9, 7, false},
    {SAME(y1), 0, 2, 9, 7, false},
    {"jn#(3, x)", OF(jnl(3, x)), 3.5, 5.5, 24, 24, false},
    {"yn#(3, x)", OF(ynl(3, x)), 0, 3, 10, 10, false},
    {"cyl_bessel_i0#(x)", OF(std::cyl_bessel_il(0, x)), 0, 30, 6, 6, false},
    {"cyl_bessel_i1#(x)", OF(std::cyl_bessel_il(1, x)), 0, 30, 6, 6, false},
    {SAME2(fmod), -1e3, 1e3, 0, 0},
    {SAME2(remainder), -1e3, 1e3, 0, 0},
    {"remquo#(x, y, &whole)", OF(remainderl(x, y)), -1e3, 1e3, 0, 0},
    {"modf#(x, &y)", OF(modfl(x, &y)), -99, 99, 0, 0},
    {"(x = frexp#(x, &whole), ldexp#(x, whole - 3))", OF(x / 8), -99, 99, 0, 0},
    {"scalbn#(x, 70)", OF(x * 0x1p70), -99, 99, 0, 0},
    {"scalbln#(x, -70)", OF(x * 0x1p-70), -99, 99, 0, 0},
    {SAME(logb), -99, 99, 0, 0},
    {"ilogb#(x)", OF(ilogbl(x)), -99, 99, 0, 0, false},
    {"nextafter#(nextafter#(x, y), x)", OF(x), -9, 9, 0, 0, false},
    {SAME2(fdim), -9, 9, 0, 1},
    {SAME2(fmin), -9, 9, 0, 0},
    {SAME2(fmax), -9, 9, 0, 0},
    {SAME2(copysign), -9, 9, 0, 0},
    {"fma#(x, y, -1)", OF(fmal(x, y, -1)), -2, 2, 0, 1},
    {SAME(trunc), -9, 9, 0, 0},
    {SAME(round), -9, 9, 0, 0},
    {SAME(rint), -9, 9, 0, 0},
    {SAME(nearbyint), -9, 9, 0, 0},
    {SAME(ceil), -9, 9, 0, 0},
    {SAME(floor), -9, 9, 0, 0},
    {"lrint#(x) + llrint#(y)", OF(rintl(x) + rintl(y)), -1e6, 1e6, 0, 0, false},
    {"lround#(x) + llround#(y)", OF(roundl(x) + roundl(y)), -1e6, 1e6, 0, 0, false},
    {"isnan(x) + 2 * isinf(x) + 4 * isfinite(y)", OF(std::isnan(x) + 2 * std::isinf(x) + 4 * std::isfinite(y)), 0, 1, 0,
     0},
});

template <class T>
std::vector<T> draw_arguments(const Function& function, std::size_t count, Random& random) {
  using Limits = std::numeric_limits<T>;
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  const auto special = std::to_array<T>({0, -0.0, 1, -1, 0.5, -2.5, Limits::infinity(), -Limits::infinity(),
                                         Limits::quiet_NaN(), Limits::denorm_min(), Limits::max()});
  std::vector<T> values(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t kind = function.is_total ? i / 2 % 4 : 0;
    const auto any = std::bit_cast<T>(static_cast<Bits>(random.bits()));
    values[i] = kind < 2 ? static_cast<T>(function.low + random.uniform() * (function.high - function.low))
                : kind == 2 && !std::isnan(any) ? any
                                                : random.pick(special);
  }
  return values;
}

/// Neighbouring values have neighbouring ranks.
template <class T>
std::int64_t rank_of(T value) {
  const auto size = std::bit_cast<std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>>(std::abs(value));
  return value < 0 ? -size : size;
}

template <class T>
void expect_accurate(Rig& rig, std::size_t number) {
  constexpr std::size_t count = 512;
  const Function& function = functions.at(number);
  Random random(number);
  const std::vector<T> arguments = draw_arguments<T>(function, 2 * count, random);
  const Address out = rig.zeros<T>(count);
  const Finding finding =
      rig.judge(fmt::format("f{}_{}", number, sizeof(T)), shape(1, count), rig.upload(arguments), out);
  ASSERT_EQ(summary(finding), "correct") << function.call;
  const std::vector<T> results = rig.download<T>(out, count);
  const int ulps = sizeof(T) == 4 ? function.float_ulps : function.double_ulps;
  for (std::size_t i = 0; i < count; ++i) {
    const auto truth = static_cast<T>(function.truth(arguments[2 * i], arguments[2 * i + 1]));
    const bool agrees = std::isnan(truth) || std::isnan(results[i]) ? std::isnan(truth) == std::isnan(results[i])
                                                                    : rank_of(results[i]) >= rank_of(truth) - ulps &&
                                                                          rank_of(results[i]) <= rank_of(truth) + ulps;
    ASSERT_TRUE(agrees) << fmt::format("{} in {} bytes at {}, {} gives {}, not {}", function.call, sizeof(T),
                                       arguments[2 * i], arguments[2 * i + 1], results[i], truth);
  }
}

TEST(MathsLibrary, KeepsItsDocumentedAccuracy) {
  std::string source;
  for (std::size_t i = 0; i < functions.size(); ++i) {
    for (const bool is_float : {true, false}) {
      source += fmt::format(
          "KERNEL f{0}_{1}(const {2}* in, {2}* out) {{ const {2}* both = in + 2 * threadIdx.x; {2} x = both[0], "
          "y = both[1]; int whole; out[threadIdx.x] = {3}; }}\n",
          i, is_float ? 4 : 8, is_float ? "float" : "double",
          replace_all(functions.at(i).call, "#", is_float ? "f" : ""));
    }
  }
  const Compiled compiled = compile(source);
  Rig rig(compiled, {.check_unwritten = true});
  for (std::size_t i = 0; i < functions.size(); ++i) {
    expect_accurate<float>(rig, i);
    expect_accurate<double>(rig, i);
  }
}

}  // namespace
}  // namespace warpsmith::emulator::maths_test
