#include "harness/emulator/instructions/matrix/arithmetic.hpp"

#include <cmath>
#include <cstring>
#include <numeric>

#include "harness/base/small_float.hpp"
#include "harness/emulator/instructions/float_maths.hpp"
#include "harness/emulator/observers/shadow/follower.hpp"

namespace warpsmith::emulator::shadow {
namespace {

double largest_of(FloatFormat format) {
  constexpr std::array largest{HUGE_VAL, 0x1.fffffep127, 0x1.ffcp127, 65504.0, 0x1.fep127, 448.0, 57344.0};
  return largest.at(static_cast<std::size_t>(format));
}

/// Adding one of these, or a little more, leaves no bits for a fraction.
bool is_rounder(double addend, FloatFormat format) {
  constexpr double most_bias = 1024;
  const double whole = format == FloatFormat::f64 ? 0x1p52 : 0x1p23;
  const double size = std::abs(addend);
  return size == whole || (size >= 1.5 * whole && size <= 1.5 * whole + most_bias);
}

void apply_modifiers(const Step& step, const Sources& sources, Values& results, Mask lanes) {
  if (!step.saturates && !step.rectifies && !step.stays_finite && !step.keeps_nan && !step.mixes_signs) return;
  for (const unsigned lane : Lanes(lanes)) {
    double& result = results[lane];
    const double a = sources[0][lane];
    const double b = sources[1][lane];
    if (step.mixes_signs) {
      const bool is_least = operation(step.operation).name == "min";
      const double size = is_least ? std::fmin(std::abs(a), std::abs(b)) : std::fmax(std::abs(a), std::abs(b));
      result = std::signbit(a) == std::signbit(b) ? size : -size;
    }
    if (step.keeps_nan && std::isunordered(a, b)) result = a + b;
    if (step.saturates) result = saturate(result);
    if (step.rectifies && result <= 0) result = 0;
    if (step.stays_finite) result = std::clamp(result, -largest_of(step.to()), largest_of(step.to()));
  }
}

void set_real(const Warp& warp, const Number& number, unsigned lane, double value) {
  const std::uint64_t bits = number.format == FloatFormat::f64   ? std::bit_cast<std::uint64_t>(value)
                             : number.format == FloatFormat::f32 ? bits_of(canonical(static_cast<float>(value)))
                             : number.format == FloatFormat::f16 ? float16.encode(value)
                                                                 : bfloat16.encode(value);
  std::memcpy(warp.row<std::byte>(number.row) + lane * bytes_in(number.row.width) + number.element * number.bytes(),
              &bits, number.bytes());
}

FloatFormat format_of_element(Element element) {
  using enum FloatFormat;
  return std::array{f16, bf16, tf32, f8e4m3, f8e5m2, f32, f64}.at(static_cast<std::size_t>(element));
}

/// Calls `visit(number, at)` for each float of each register. `at(lane)` is its line times the length, plus its place.
template <class Visit>
void for_each_number(const Operand* registers, const Fragment& fragment, Visit visit) {
  const unsigned per_register = Fragment::per_register(fragment.element);
  unsigned taken = 0;
  fragment.for_each_block([&](unsigned line, unsigned place) {
    for (unsigned part = 0; part < fragment.run; ++part, ++taken) {
      visit(Number{registers[taken / per_register], format_of_element(fragment.element), taken % per_register},
            [&](unsigned lane) {
              return (line + lane / Fragment::block_runs) * fragment.length + place +
                     lane % Fragment::block_runs * fragment.run + part;
            });
    }
  });
}

}  // namespace

unsigned Number::bytes() const { return std::array{8U, 4U, 4U, 2U, 2U, 1U, 1U}[static_cast<std::size_t>(format)]; }

double Number::value_in(std::uint64_t bits) const {
  const auto own = static_cast<std::uint32_t>(bits >> 8 * element * bytes());
  switch (format) {
    case FloatFormat::f64:
      return std::bit_cast<double>(bits);
    case FloatFormat::f16:
      return Float16::decode(own);
    case FloatFormat::bf16:
      return BFloat16::decode(own);
    case FloatFormat::f8e4m3:
      return float8_e4m3.decode(own & 0xff);
    case FloatFormat::f8e5m2:
      return float8_e5m2.decode(own & 0xff);
    default:
      return float_of(own);
  }
}

Values Follower::real_values(const Warp& warp, const Number& number) {
  Values values;
  const std::uint32_t* words = warp.words(number.row);
  if (number.bytes() == 4) {
    for (unsigned lane = 0; lane < warp_size; ++lane) values[lane] = float_of(words[lane]);
  } else if (number.format == FloatFormat::f16) {
    for (unsigned lane = 0; lane < warp_size; ++lane)
      values[lane] = Float16::decode(words[lane] >> 16 * number.element);
  } else {
    for (unsigned lane = 0; lane < warp_size; ++lane) values[lane] = number.value_in(warp.value(number.row, lane));
  }
  return values;
}

void Follower::read(const Warp& warp, const Number& number, Mask lanes, int line, Values& exact) {
  if (number.row.bank == Bank::launch && number.format == FloatFormat::f32)
    return exact.fill(tracker_.value_of_constant(float_of(warp.words(number.row)[0])));
  exact = real_values(warp, number);
  const Mask some = held(number.row, number.top_byte()) & lanes;
  if (some == 0) return;
  const Plane& plane = cells_of(number.row)->plane(number.row, number.top_byte());
  std::uint32_t changed = some ^ all_lanes;
  for (unsigned lane = 0; lane < warp_size; ++lane)
    changed |= bits_of(static_cast<float>(exact[lane])) ^ bits_of(plane.real[lane]);
  if (changed == 0) {
    exact = plane.exact;
    return;
  }
  for (const unsigned lane : Lanes(some))
    exact[lane] = tracker_.resolve({plane.exact[lane], plane.real[lane], true}, exact[lane], line);
}

void Follower::write(const Warp& warp, const Number& number, Mask lanes, const Values& exact) {
  const Values real = real_values(warp, number);
  Plane plane;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    // A branch on the real bits may have let through what only the shadow cannot take, such as the root of -1e-17.
    const bool is_spoiled = !(std::abs(exact[lane]) < HUGE_VAL) & (std::abs(real[lane]) < HUGE_VAL);
    plane.exact[lane] = is_spoiled ? real[lane] : exact[lane];
    plane.real[lane] = static_cast<float>(real[lane]);
  }
  cells_of(number.row)->set(number.row, number.top_byte(), lanes, plane);
  tracker_.note_computing();
}

bool Follower::rounds_on_purpose(const Warp& warp, const Instruction& instruction, Mask lanes) const {
  const Step step = Step::unpacked(instruction.immediate);
  if (step.kind == Step::Kind::forgets) return true;
  if (step.to() > step.from()) return tracker_.is_deliberate(step.to());
  bool adds_a_rounder = false;
  for (const unsigned i : Lanes(step.from() <= FloatFormat::f32 ? step.addends : 0)) {
    const Number addend{instruction.in[i], step.from()};
    adds_a_rounder |= is_rounder(addend.value_in(warp.value(addend.row, first_lane(lanes))), step.from());
  }
  return adds_a_rounder;
}

Values Follower::compute(const Warp& warp, const Instruction& instruction, unsigned element, Mask lanes) {
  const Step step = Step::unpacked(instruction.immediate);
  const Operation& function = operation(step.operation);
  Sources sources;
  if (step.kind == Step::Kind::gathers) {
    read(warp, {instruction.in[element], step.from()}, lanes, instruction.line, sources[0]);
  } else if (step.kind == Step::Kind::from_signed || step.kind == Step::Kind::from_unsigned) {
    const int unused = instruction.in[0].width == Width::wide ? 0 : 32;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const std::uint64_t bits = warp.value(instruction.in[0], lane);
      sources[0][lane] = step.kind == Step::Kind::from_unsigned
                             ? static_cast<double>(bits)
                             : static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused);
    }
  } else {
    for (unsigned i = 0; i < function.arity; ++i)
      read(warp, {instruction.in[i], step.from(), element}, lanes, instruction.line, sources[i]);
  }
  Values results{};
  function.apply(sources, results, lanes);
  apply_modifiers(step, sources, results, lanes);
  return results;
}

void Follower::take_step(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Step step = Step::unpacked(instruction.immediate);
  const Operand result = instruction.out[0];
  if (rounds_on_purpose(warp, instruction, lanes)) return clear(result, lanes);
  std::array<Values, 2> exact;
  for (unsigned i = 0; i < step.elements; ++i) exact[i] = compute(warp, instruction, i, lanes);
  for (unsigned i = 0; i < step.elements && step.kind == Step::Kind::calls; ++i) {
    Values real;
    operation(step.operation)
        .apply({real_values(warp, {instruction.in[0], step.from(), i}),
                real_values(warp, {instruction.in[1], step.from(), i})},
               real, lanes);
    for (const unsigned lane : Lanes(lanes)) set_real(warp, {result, step.to(), i}, lane, real[lane]);
  }
  clear(result, lanes);
  for (unsigned i = 0; i < step.elements; ++i) write(warp, {result, step.to(), i}, lanes, exact[i]);
}

void Follower::multiply(Warp& warp, const Instruction& instruction) {
  const Product product = Product::unpacked(instruction.immediate);
  const auto [m, n, k] = std::array<unsigned, 3>{product.m, product.n, product.k};
  const bool is_voltas = product.a == Element::f16 && k == 4;
  if (is_voltas) tracker_.note({Loss::Cause::unknown_instruction, instruction.line});
  if (is_voltas || is_integer(product.a)) {
    instruction.run(warp, instruction, all_lanes);
    return clear_results(instruction, all_lanes);
  }
  const OperandList& operands = grid_.kernel.operand_lists[instruction.more];
  const Operand* next = operands.in.data();
  const auto take = [&](const Fragment& fragment) {
    std::vector<double> matrix(std::size_t{fragment.lines} * fragment.length);
    for_each_number(next, fragment, [&](const Number& number, const auto& at) {
      Values values;
      read(warp, number, all_lanes, instruction.line, values);
      for (unsigned lane = 0; lane < warp_size; ++lane) matrix[at(lane)] = values[lane];
    });
    next += fragment.registers();
    return matrix;
  };
  const std::vector<double> a = take(left_fragment(product.a, m, k));
  const std::vector<double> b = take(right_fragment(product.b, n, k));
  const bool adds_c = !instruction.in[0].exists() || warp.predicate(instruction.in[0]) != 0;
  std::vector<double> sums = adds_c ? take(sum_fragment(product.c, m, n)) : std::vector<double>(std::size_t{m} * n);
  for (std::size_t row = 0; row < m; ++row) {
    for (std::size_t column = 0; column < n; ++column) {
      const double sum = std::transform_reduce(&a[row * k], &a[row * k] + k, &b[column * k], 0.0);
      sums[row * n + column] += product.negates ? -sum : sum;
    }
  }

  instruction.run(warp, instruction, all_lanes);
  clear_results(instruction, all_lanes);
  for_each_number(operands.out.data(), sum_fragment(product.d, m, n), [&](const Number& number, const auto& at) {
    Values values;
    for (unsigned lane = 0; lane < warp_size; ++lane) values[lane] = sums[at(lane)];
    write(warp, number, all_lanes, values);
  });
}

}  // namespace warpsmith::emulator::shadow
