#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "harness/base/files.hpp"
#include "harness/base/random.hpp"
#include "harness/base/small_float.hpp"
#include "harness/compile/opaque_maths.hpp"
#include "harness/emulator/observers/shadow/tracker.hpp"
#include "tests/emulator/rig.hpp"

namespace warpsmith::emulator::following_test {
namespace {

using shadow::Tracker;

constexpr int threads = 128;
constexpr int inputs = 256;

const Compiled& kernels() {
  static const Compiled compiled = [] {
    const std::string source = read_file(Path(WARPSMITH_SOURCE_DIR) / "tests/shadow/kernels.cu");
    Compiled made = compile(with_opaque_maths(source).value().text, {"-arch=compute_90a"});
    made.code.ptx = with_maths_instructions(made.code.ptx);
    return made;
  }();
  return compiled;
}

double x(int i) {
  static const std::vector<float> values = [] {
    Random random(1);
    std::vector<float> drawn(inputs);
    for (float& value : drawn) value = static_cast<float>(random.bell());
    return drawn;
  }();
  return values.at(i);
}

double third(int i) { return x(i) / 3; }

/// One launch under a Tracker.
class Shadowed {
 public:
  explicit Shadowed(const std::string& kernel, Tracker::Rules rules = {})
      : tracker(std::move(rules)),
        rig(kernels(), {.instruction_budget = 1'000'000, .extra_checkers = {&tracker}, .for_shadow = true}),
        y(rig.zeros<float>(inputs)) {
    std::vector<float> values(inputs);
    for (int i = 0; i < inputs; ++i) values[i] = static_cast<float>(x(i));
    rig.run(kernel, shape(1, threads), rig.upload(values), y, rig.zeros<float>(inputs), 1 / std::sqrt(80.0F));
  }

  [[nodiscard]] double exact(Address tensor, int i) {
    const Address address = tensor + i * sizeof(float);
    return tracker.exact_at(address, sizeof(float), rig.download<float>(address, 1)[0]);
  }

  void expect(int count, const std::function<double(int)>& wanted) {
    double error = 0;
    for (int i = 0; i < count; ++i) error += std::abs(exact(y, i) - wanted(i)) / count;
    EXPECT_LT(error, 1e-14);
    EXPECT_FALSE(tracker.loss());
  }

  Tracker tracker;
  Rig rig;
  Address y;
};

TEST(Following, ShadowsSurviveEveryWayOfMoving) {
  for (const char* kernel :
       {"selected", "shuffled", "shuffled_apart", "through_memory", "byte_by_byte", "called", "packed_halves",
        "packed_bf16", "packed_fp8", "sign_by_bits", "copied_ahead", "matrix_loaded", "through_half"}) {
    SCOPED_TRACE(kernel);
    Shadowed(kernel).expect(threads, third);
  }
}

TEST(Following, CopiesTakeShadowsAlongAndFillsDropThem) {
  Shadowed run("selected");
  const Address copy = run.rig.zeros<float>(threads);
  run.rig.device().copy({{copy, threads * sizeof(float)}, run.y});
  run.rig.device().fill({{run.y, sizeof(float)}, std::byte{0}});
  EXPECT_EQ(run.exact(copy, 0), third(0));
  EXPECT_EQ(run.exact(run.y, 0), 0);
  EXPECT_FALSE(run.tracker.loss());
}

TEST(Following, WhatTheHostReadsIsALossOnlyIfItCanComeBack) {
  Shadowed run("selected");
  static_cast<void>(run.rig.download<float>(run.y, 1));
  run.rig.device().begin_step({Synchronize()});
  EXPECT_FALSE(run.tracker.loss());
  run.rig.device().begin_step({Upload()});
  EXPECT_TRUE(run.tracker.loss());
}

TEST(Following, AtomicsKeepShadows) {
  double sum = 0;
  double largest = 0;
  for (int i = 0; i < threads; ++i) {
    sum += third(i);
    largest = std::max(largest, third(i));
  }
  Shadowed("sum_by_atomics").expect(1, [&](int) { return sum; });
  Shadowed("sum_by_swapping").expect(1, [&](int) { return sum; });
  Shadowed("maximum_as_integer").expect(1, [&](int) { return largest; });
}

TEST(Following, TensorCoresMultiplyExactly) {
  Shadowed("by_wmma").expect(inputs, [](int i) {
    double sum = 0;
    for (int k = 0; k < 16; ++k) sum += third(i / 16 * 16 + k) * third(k * 16 + i % 16);
    return sum;
  });
  Shadowed("by_wgmma").expect(threads, [](int i) {
    const auto at = [](int row, int k) { return third((row / 8 * 64 + k / 4 * 32 + row % 8 * 4 + k % 4) % inputs); };
    double sum = 0;
    for (int k = 0; k < 8; ++k) sum += at(i / 32 * 16 + i % 32 / 4, k) * at(i % 4 * 2 + 1, k);
    return sum;
  });
}

TEST(Following, MathsIsExact) {
  Shadowed("library").expect(threads, [](int i) {
    const double a = x(i);
    return std::exp(a) + std::tanh(a) + std::pow(std::abs(a), 1.5) + std::erf(a) + std::sin(a) * std::cos(a) +
           std::log1p(a * a);
  });
  Shadowed("intrinsics").expect(threads, [](int i) {
    const double a = x(i);
    return std::exp(a) + std::log1p(a * a) + 1 / std::sqrt(2 + a * a) + a / 7 + std::clamp(a / 3, 0.0, 1.0);
  });
  Shadowed("half_intrinsics").expect(threads, [](int i) {
    const double a = third(i);
    return std::exp(a) + std::sin(a) + std::cos(a) + 1 / std::sqrt(a * a + 1);
  });
}

TEST(Following, ConstantsStandForWhatWasRounded) {
  const auto product = [](double scale) {
    return [scale](int i) { return std::sqrt(2 / std::numbers::pi) * (x(i) + 0.044715) / 3 * scale; };
  };
  Shadowed("constants").expect(threads, product(1 / std::sqrt(80.0)));
  const float scalar = 1 / std::sqrt(80.0F);
  Shadowed("constants", {.exact_constants = {scalar}}).expect(threads, product(scalar));
  constexpr float high_part_of_ln2 = 0.693145751953125F;  // NOLINT(modernize-use-std-numbers)
  for (const float exact : {0.5F, 0x1p-23F, 16777215.0F, high_part_of_ln2})
    EXPECT_EQ(shadow::intended_value(exact), exact);
}

TEST(Following, RoundingOnPurposeIsKept) {
  Shadowed("rounded_whole").expect(threads, [](int i) { return std::rint(x(i) * 7.3) * 4 / 3; });
  Shadowed("through_half", {.deliberate = {FloatFormat::f16}}).expect(threads, [](int i) {
    return float16.decode(float16.encode(third(i)));
  });
}

TEST(Following, IntegerArithmeticStartsAShadowOverAndSaysWhere) {
  for (const auto& [kernel, mark] : {std::pair("guessed_root", "trick"), std::pair("exponent_raised", "raised")}) {
    Shadowed run(kernel);
    EXPECT_NEAR(run.exact(run.y, 5), run.rig.download<float>(run.y, threads)[5], 1e-6);
    EXPECT_EQ(run.tracker.loss().value_or(shadow::Loss()).line, kernels().line_of(mark));
  }
}

TEST(OpaqueMaths, RenamesOnlyCallsOfTheLibraryAndKeepsTrackOfLines) {
  EXPECT_FALSE(with_opaque_maths("float exp = t.log(1) + p->sin(2) + Mine::cos(3);  // expf(4)\n"));
  EXPECT_FALSE(with_opaque_maths("half tanh(half a);\nhalf b = tanh(c);\n"));
  const OpaqueSource made =
      with_opaque_maths("#line 1 \"a.h\"\nint a;\n#line 7 \"kernel.cu\"\nfloat b = cuda::std::exp(c);\n").value();
  EXPECT_THAT(made.text, testing::EndsWith("int a;\nfloat b = warpsmith_exp(c);\n"));
  EXPECT_EQ(made.lines.back(), 7);
  EXPECT_EQ(made.lines.end()[-2], 0);
}

}  // namespace
}  // namespace warpsmith::emulator::following_test
