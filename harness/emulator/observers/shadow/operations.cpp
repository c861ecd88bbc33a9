#include "harness/emulator/observers/shadow/operations.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numbers>
#include <vector>

#include "harness/emulator/instructions/float_maths.hpp"

namespace warpsmith::emulator::shadow {
namespace {

namespace numbers = std::numbers;

template <class F>
constexpr unsigned arity_of = std::is_invocable_v<F, double>           ? 1
                              : std::is_invocable_v<F, double, double> ? 2
                                                                       : 3;

template <class F>
void apply_to_lanes(const Sources& sources, Values& results, Mask lanes) {
  const auto at = [&](unsigned lane) {
    if constexpr (arity_of<F> == 1) {
      return F{}(sources[0][lane]);
    } else if constexpr (arity_of<F> == 2) {
      return F{}(sources[0][lane], sources[1][lane]);
    } else {
      return F{}(sources[0][lane], sources[1][lane], sources[2][lane]);
    }
  };
  if (lanes == all_lanes) {
    for (unsigned lane = 0; lane < warp_size; ++lane) results[lane] = at(lane);
  } else {
    for (const unsigned lane : Lanes(lanes)) results[lane] = at(lane);
  }
}

template <class F>
constexpr Operation in_ptx(std::string_view name, F /*function*/) {
  return {name, arity_of<F>, apply_to_lanes<F>, false};
}

template <class F>
constexpr Operation in_library(std::string_view name, F /*function*/) {
  return {name, arity_of<F>, apply_to_lanes<F>, true};
}

/// Exactly zero at whole numbers.
double sine_of_half_turns(double a) {
  const double whole = std::nearbyint(a);
  return std::sin(numbers::pi * (a - whole)) * (std::fmod(whole, 2) == 0 ? 1 : -1);
}

double log_of_gamma(double a) {
  int sign = 0;
  return ::lgamma_r(a, &sign);
}

constexpr std::array operations{
    in_ptx("cvt", [](double a) { return a; }),
    in_ptx("add", [](double a, double b) { return a + b; }),
    in_ptx("sub", [](double a, double b) { return a - b; }),
    in_ptx("mul", [](double a, double b) { return a * b; }),
    in_ptx("fma", [](double a, double b, double c) { return a * b + c; }),
    in_ptx("mad", [](double a, double b, double c) { return a * b + c; }),
    in_ptx("div", [](double a, double b) { return a / b; }),
    in_ptx("rcp", [](double a) { return 1 / a; }),
    in_ptx("sqrt", [](double a) { return std::sqrt(a); }),
    in_ptx("rsqrt", [](double a) { return 1 / std::sqrt(a); }),
    in_ptx("ex2", [](double a) { return std::exp2(a); }),
    in_ptx("lg2", [](double a) { return std::log2(a); }),
    in_ptx("sin", [](double a) { return std::sin(a); }),
    in_ptx("cos", [](double a) { return std::cos(a); }),
    in_ptx("tanh", [](double a) { return std::tanh(a); }),
    in_ptx("neg", [](double a) { return -a; }),
    in_ptx("abs", [](double a) { return std::abs(a); }),
    in_ptx("min", [](double a, double b) { return extreme_of<true>(a, b); }),
    in_ptx("max", [](double a, double b) { return extreme_of<false>(a, b); }),
    in_ptx("copysign", [](double sign, double a) { return std::copysign(a, sign); }),

    in_library("exp", [](double a) { return std::exp(a); }),
    in_library("exp2", [](double a) { return std::exp2(a); }),
    in_library("exp10", [](double a) { return std::pow(10.0, a); }),
    in_library("expm1", [](double a) { return std::expm1(a); }),
    in_library("log", [](double a) { return std::log(a); }),
    in_library("log2", [](double a) { return std::log2(a); }),
    in_library("log10", [](double a) { return std::log10(a); }),
    in_library("log1p", [](double a) { return std::log1p(a); }),
    in_library("pow", [](double a, double b) { return std::pow(a, b); }),
    in_library("cbrt", [](double a) { return std::cbrt(a); }),
    in_library("rcbrt", [](double a) { return 1 / std::cbrt(a); }),
    in_library("hypot", [](double a, double b) { return std::hypot(a, b); }),
    in_library("rhypot", [](double a, double b) { return 1 / std::hypot(a, b); }),
    in_library("sin", [](double a) { return std::sin(a); }),
    in_library("cos", [](double a) { return std::cos(a); }),
    in_library("tan", [](double a) { return std::tan(a); }),
    in_library("sinpi", [](double a) { return sine_of_half_turns(a); }),
    in_library("cospi", [](double a) { return sine_of_half_turns(a + 0.5); }),
    in_library("asin", [](double a) { return std::asin(a); }),
    in_library("acos", [](double a) { return std::acos(a); }),
    in_library("atan", [](double a) { return std::atan(a); }),
    in_library("atan2", [](double a, double b) { return std::atan2(a, b); }),
    in_library("sinh", [](double a) { return std::sinh(a); }),
    in_library("cosh", [](double a) { return std::cosh(a); }),
    in_library("tanh", [](double a) { return std::tanh(a); }),
    in_library("asinh", [](double a) { return std::asinh(a); }),
    in_library("acosh", [](double a) { return std::acosh(a); }),
    in_library("atanh", [](double a) { return std::atanh(a); }),
    in_library("erf", [](double a) { return std::erf(a); }),
    in_library("erfc", [](double a) { return std::erfc(a); }),
    in_library("normcdf", [](double a) { return std::erfc(-a / numbers::sqrt2) / 2; }),
    in_library("tgamma", [](double a) { return std::tgamma(a); }),
    in_library("lgamma", [](double a) { return log_of_gamma(a); }),
};

double with_digits(double value, int digits) {
  std::array<char, 32> text{};
  const char* end = std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific, digits - 1).ptr;
  std::from_chars(text.data(), end, value);
  return value;
}

/// Near a positive value, and those least likely to be so by chance first.
std::vector<double> simple_numbers_near(double value) {
  constexpr int most_denominator = 32;
  const double root_of_two_over_pi = numbers::sqrt2 * numbers::inv_sqrtpi;
  std::vector<double> near{with_digits(value, 3)};
  for (const double known :
       {numbers::pi, numbers::inv_pi, numbers::inv_sqrtpi, 1 / numbers::inv_sqrtpi, root_of_two_over_pi,
        1 / root_of_two_over_pi, numbers::e, numbers::ln2, numbers::log2e, numbers::ln10, numbers::log10e,
        numbers::ln2 * numbers::log10e, numbers::ln10 * numbers::log2e, numbers::pi / 180, 180 / numbers::pi}) {
    near.push_back(std::ldexp(known, std::ilogb(value) - std::ilogb(known)));
  }
  near.push_back(1 / std::round(1 / value));
  for (int below = 2; below <= most_denominator; ++below) near.push_back(std::round(value * below) / below);
  near.push_back(with_digits(value, 5));
  return near;
}

}  // namespace

std::optional<std::uint8_t> operation_named(std::string_view name, bool is_library) {
  const auto* found = std::ranges::find_if(
      operations, [&](const Operation& each) { return each.name == name && each.is_library == is_library; });
  if (found == operations.end()) return std::nullopt;
  return static_cast<std::uint8_t>(found - operations.begin());
}

const Operation& operation(std::uint8_t number) { return operations.at(number); }

double intended_value(float constant) {
  constexpr std::uint32_t last_bits = 0x3ff;
  if (!std::isnormal(constant) || (bits_of(constant) & last_bits) == 0 || std::trunc(constant) == constant)
    return constant;
  const float size = std::abs(constant);
  const double value = size;
  for (const double near : simple_numbers_near(value)) {
    if (static_cast<float>(near) == size) return std::copysign(near, constant);
  }
  // A launcher works out 1 / sqrtf(n) with two roundings.
  constexpr double most_under_root = 1 << 16;
  const double square = std::round(size < 1 ? 1 / (value * value) : value * value);
  const double root = size < 1 ? 1 / std::sqrt(square) : std::sqrt(square);
  const bool is_root = static_cast<float>(root) == size || 1 / std::sqrt(static_cast<float>(square)) == size;
  if (is_root && square <= most_under_root) return std::copysign(root, constant);
  const double decimal = with_digits(constant, 6);
  return static_cast<float>(decimal) == constant ? decimal : constant;
}

}  // namespace warpsmith::emulator::shadow
