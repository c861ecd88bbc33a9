#include <gmock/gmock.h>

#include "tests/numerics/family.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::bounds_test {
namespace {

// Each family takes three builds, so only some run in every test run.
#define ONLY_FOR_MARGINS() \
  if (!measures_margins()) GTEST_SKIP() << "set WARPSMITH_MARGIN_SEEDS"

Family gemm(const std::string& in, const std::string& out, std::vector<Variant> variants,
            const std::string& keys = "") {
  const auto shape = [](int m, int n, int k) { return Axes{{"m", m}, {"n", n}, {"k", k}}; };
  return {"gemm.cu",
          in,
          out,
          keys + R"toml(
call = "run(Args{a, b, c, m, n, k}, variant)"
axes = { m = { max = 16 }, n = { max = 64 }, k = { max = 16384 } }
workloads = [{ m = 8, n = 8, k = 8 }]
[tensors]
a = { shape = ["m", "k"], dtype = "IN" }
b = { shape = ["k", "n"], dtype = "IN" }
c = { shape = ["m", "n"], dtype = "OUT", role = "out" }
)toml",
          "scalar<Real, Real, Real, 8>",
          {shape(16, 33, 67), shape(8, 8, 1031)},
          {shape(4, 8, 8195)},
          std::move(variants)};
}

Family attention(const std::string& in, const std::string& out, std::vector<Variant> variants) {
  const auto shape = [](int queries, int keys) { return Axes{{"queries", queries}, {"keys", keys}}; };
  return {
      "attention.cu",     in, out, R"toml(
call = "run(Args{q, k, v, o, queries, keys}, variant)"
axes = { queries = { max = 16 }, keys = { max = 4096 } }
workloads = [{ queries = 8, keys = 8 }]
[tensors]
q = { shape = ["queries", 32], dtype = "IN" }
k = { shape = ["keys", 32], dtype = "IN" }
v = { shape = ["keys", 32], dtype = "IN" }
o = { shape = ["queries", 32], dtype = "OUT", role = "out" }
)toml", "online", {shape(16, 37), shape(2, 259)}, {shape(16, 131), shape(2, 2051)},
      std::move(variants)};
}

Family rows(const std::string& in, const std::string& out, const std::string& plain, std::vector<Variant> variants) {
  const auto shape = [](int count, int cols) { return Axes{{"rows", count}, {"cols", cols}}; };
  return {"rows.cu",
          in,
          out,
          R"toml(
call = "run(Args{x, y, rows, cols}, variant)"
axes = { rows = { max = 256 }, cols = { max = 16384 } }
workloads = [{ rows = 8, cols = 8 }]
[tensors]
x = { shape = ["rows", "cols"], dtype = "IN" }
y = { shape = ["rows", "cols"], dtype = "OUT", role = "out" }
)toml",
          plain,
          {shape(37, 43), shape(3, 1031)},
          {shape(256, 2), shape(256, 3), shape(64, 9), shape(2, 16384)},
          std::move(variants)};
}

Family ranks(const std::string& type, const std::string& plain, std::vector<Variant> variants) {
  const auto shape = [](int count, int cols, int k) { return Axes{{"rows", count}, {"cols", cols}, {"k", k}}; };
  return {"ranks.cu",         type, type, R"toml(
call = "run(Args{x, centre, best, index, rows, cols, k}, variant)"
axes = { rows = { max = 16 }, cols = { min = 8, max = 256 }, k = { max = 8 } }
workloads = [{ rows = 8, cols = 8, k = 1 }]
[tensors]
x = { shape = ["rows", "cols"], dtype = "IN" }
centre = { shape = ["cols"], dtype = "IN" }
best = { shape = ["rows", "k"], dtype = "OUT", role = "out" }
index = { shape = ["rows", "k"], dtype = "i32", role = "out" }
)toml", plain, {shape(5, 37, 4), shape(8, 20, 1)}, {shape(8, 131, 8)},
          std::move(variants)};
}

TEST(Gemm, Fp32) {
  expect_fair_verdicts(gemm("f32", "f32",
                            {{"scalar"},
                             {"tensor<Tf32, 3>"},
                             faulty("tensor<Tf32>", "rounds to tf32"),
                             faulty("tensor<float>", "rounds to tf32"),
                             faulty("tensor<Tf32, 2>"),
                             faulty("scalar<Masked>"),
                             faulty("scalar<Real, Real, Real, 1, 1>")}));
}

// Random errors average out here, and only the scan leads to the values on which they do not.
TEST(Gemm, Tf32CannotHideInLongPositiveSums) {
  Family family = gemm("f32", "f32", {{"scalar"}, {"tensor<Tf32, 3>"}, faulty("tensor<Tf32>", "rounds to tf32")});
  family.definition = edited(family.definition, R"(dtype = "IN")", "range = [0.5, 1.0]");
  family.shapes = {{{"m", 2}, {"n", 8}, {"k", 4096}}};
  expect_fair_verdicts(family);
}

TEST(Gemm, APermittedPrecisionIsLabelled) {
  expect_fair_verdicts(gemm("f32", "f32",
                            {{"scalar"},
                             {"tensor<Tf32>", true, "tf32"},
                             {"tensor<float>", true, "tf32"},
                             {"scalar<Masked>", true, "tf32"},
                             faulty("tensor<__nv_bfloat16>", "rounds to bf16"),
                             faulty("scalar<Masked, Real, Real, 1, 1>")},
                            "precision = 'tf32'"));
}

TEST(Gemm, Fp64) {
  expect_fair_verdicts(gemm("f64", "f64",
                            {{"scalar"},
                             {"scalar<Real, Real, Real, 32>"},
                             faulty("scalar<float>", "rounds to f32"),
                             faulty("scalar<Real, Real, float>"),
                             faulty("scalar<Real, Real, Real, 1, 1>")}));
}

TEST(Gemm, Fp16) {
  expect_fair_verdicts(gemm("f16", "f16",
                            {{"scalar"},
                             {"tensor"},
                             {"scalar<Real, In>"},
                             faulty("tensor_with_half_sums", "keeps a sum in f16"),
                             faulty("scalar<Real, Real, In>", "keeps a sum in f16"),
                             faulty("scalar<Real, Real, Real, 1, 1>")}));
}

TEST(Gemm, Fp16WithPermittedSums) {
  ONLY_FOR_MARGINS();
  expect_fair_verdicts(gemm(
      "f16", "f16", {{"tensor"}, {"tensor_with_half_sums", true, "f16 sums"}, faulty("scalar<Real, Real, Real, 1, 1>")},
      "accumulator = 'f16'"));
}

TEST(Gemm, Fp16ToFp32) {
  ONLY_FOR_MARGINS();
  expect_fair_verdicts(
      gemm("f16", "f32", {{"scalar"}, {"tensor"}, faulty("tensor_with_half_sums"), faulty("scalar<Real, In>")}));
}

TEST(Gemm, Bf16) {
  ONLY_FOR_MARGINS();
  expect_fair_verdicts(gemm("bf16", "bf16",
                            {{"scalar"},
                             {"tensor"},
                             {"scalar<Real, In>"},
                             faulty("scalar<Real, Real, In>", "keeps a sum in bf16"),
                             faulty("scalar<Real, Real, Real, 1, 1>")}));
}

TEST(Gemm, Fp8) {
  ONLY_FOR_MARGINS();
  expect_fair_verdicts(gemm("f8e4m3", "f32",
                            {{"scalar"},
                             {"tensor"},
                             {"warpgroup<128>", true, "", 128},
                             faulty("scalar<Real, In>"),
                             faulty("scalar<Real, Real, __half>"),
                             faulty("scalar<Real, Real, Real, 1, 1>")}));
}

const std::vector<Variant> attention_faults{faulty("online<Real, Real, Real, no_rescale>"),
                                            faulty("online<Real, Real, Real, last_key_lost>"),
                                            faulty("online<Real, Real, Real, scale_off>")};

Family attention_with_faults(const std::string& in, const std::string& out, std::vector<Variant> variants) {
  std::ranges::copy(attention_faults, std::back_inserter(variants));
  return attention(in, out, std::move(variants));
}

TEST(Attention, Fp32) {
  ONLY_FOR_MARGINS();
  expect_fair_verdicts(attention_with_faults("f32", "f32", {{"online"}, faulty("online<__half>", "rounds to f16")}));
}

TEST(Attention, Fp64) {
  ONLY_FOR_MARGINS();
  expect_fair_verdicts(attention_with_faults("f64", "f64", {{"online"}, faulty("online<float>", "rounds to f32")}));
}

TEST(Attention, Fp16) {
  ONLY_FOR_MARGINS();
  expect_fair_verdicts(attention_with_faults(
      "f16", "f16", {{"flash"}, {"online<In, In>"}, faulty("online<In, Real, In>", "keeps a sum in")}));
}

TEST(Attention, Bf16) {
  expect_fair_verdicts(attention_with_faults(
      "bf16", "bf16", {{"flash"}, {"online<In, In>"}, faulty("online<In, Real, In>", "keeps a sum in")}));
}

TEST(Attention, Fp16ToFp32) {
  ONLY_FOR_MARGINS();
  expect_fair_verdicts(attention_with_faults("f16", "f32", {{"online"}, {"flash"}}));
}

TEST(Scan, Fp32) {
  ONLY_FOR_MARGINS();
  expect_fair_verdicts(
      rows("f32", "f32", "scan_by_warp", {{"scan_by_warp"}, {"scan_in_order"}, faulty("scan_by_warp<Real, 1024>")}));
}

TEST(Scan, Fp64) {
  ONLY_FOR_MARGINS();
  expect_fair_verdicts(
      rows("f64", "f64", "scan_by_warp",
           {{"scan_in_order"}, faulty("scan_by_warp<float>", "rounds to f32"), faulty("scan_by_warp<Real, 1024>")}));
}

TEST(Scan, Bf16) {
  ONLY_FOR_MARGINS();
  expect_fair_verdicts(rows("bf16", "bf16", "scan_by_warp",
                            {{"scan_in_order"},
                             faulty("scan_in_order<In>"),
                             faulty("scan_by_warp<In>"),
                             faulty("scan_by_warp<Real, 1024>")}));
}

TEST(Softmax, Fp32WithMasks) {
  Family family = rows("f32", "f32", "softmax",
                       {{"softmax<true>"},
                        {"online_softmax"},
                        faulty("softmax<false, Real, 25>", "A probability counts however small it is"),
                        faulty("online_softmax<false>", "on non-finite inputs")});
  family.definition = edited(family.definition, "x = { ", "x = { non_finite = ['-inf'], ");
  expect_fair_verdicts(family);
}

TEST(Softmax, Fp16) {
  ONLY_FOR_MARGINS();
  expect_fair_verdicts(rows("f16", "f16", "softmax",
                            {{"softmax<true, In>"}, {"online_softmax"}, faulty("softmax<false, __nv_bfloat16>")}));
}

TEST(Layernorm, Fp32) {
  ONLY_FOR_MARGINS();
  expect_fair_verdicts(rows(
      "f32", "f32", "layernorm",
      {{"layernorm"}, {"layernorm<true>"}, faulty("layernorm<false, true>"), faulty("layernorm<false, false, 1>")}));
}

TEST(Layernorm, RowsOfTwoAreNoExcuseAndNoTrap) {
  Family family = rows("f32", "f32", "layernorm", {{"layernorm"}, faulty("layernorm<false, true>")});
  family.shapes = {{{"rows", 256}, {"cols", 2}}};
  expect_fair_verdicts(family);
}

TEST(RmsNorm, SquaresInFp16Overflow) {
  expect_fair_verdicts(rows("f16", "f16", "rms_norm", {{"rms_norm"}, faulty("rms_norm<In>", "on vast inputs")}));
}

TEST(Variance, OnePassFailsThoughEachResultStandsAlone) {
  Family family = rows("f32", "f32", "variance", {{"variance"}, faulty("variance<true>", "on offset inputs")});
  family.definition = edited(family.definition, R"(["rows", "cols"], dtype = "OUT")", R"(["rows"], dtype = "OUT")");
  expect_fair_verdicts(family);
}

TEST(Gelu, Fp16) {
  expect_fair_verdicts(rows("f16", "f16", "gelu", {{"gelu"}, {"gelu<In>"}, faulty("gelu<In, false>")}));
}

TEST(Gelu, Bf16InARange) {
  ONLY_FOR_MARGINS();
  Family family = rows("bf16", "bf16", "gelu", {{"gelu"}, {"gelu<In>"}, faulty("gelu<In, false>")});
  family.definition = edited(family.definition, "x = { ", "x = { range = [-8.0, 8.0], ");
  expect_fair_verdicts(family);
}

TEST(Elementwise, Fp16) {
  ONLY_FOR_MARGINS();
  expect_fair_verdicts(
      rows("f16", "f16", "activation", {{"activation"}, {"activation<In>"}, faulty("activation<Real, 5>")}));
}

TEST(Elementwise, Bf16) {
  ONLY_FOR_MARGINS();
  expect_fair_verdicts(
      rows("bf16", "bf16", "activation", {{"activation"}, {"activation<In>"}, faulty("activation<Real, 40>")}));
}

TEST(Elementwise, Fp8) {
  ONLY_FOR_MARGINS();
  expect_fair_verdicts(rows("f8e4m3", "f8e5m2", "activation",
                            {{"activation"}, {"activation<__half>"}, faulty("activation<Real, 400>")}));
}

TEST(Elementwise, AReferenceOfOneThreadLoosensNothing) {
  Family family =
      rows("f32", "f32", "product_by_one_thread", {{"product_by_one_thread<4>"}, faulty("product_by_one_thread<90>")});
  family.shapes.resize(1);
  family.long_shapes.clear();
  expect_fair_verdicts(family);
}

TEST(Boundaries, AQuantiserMayFallEitherWay) {
  expect_fair_verdicts(
      rows("f32", "i8", "quantise",
           {{"quantise"}, {"quantise<by_reciprocal>"}, faulty("quantise<truncated>"), faulty("quantise<one_up>")}));
}

TEST(Boundaries, SoMayOneThatGivesFloats) {
  ONLY_FOR_MARGINS();
  expect_fair_verdicts(
      rows("f32", "f32", "quantise", {{"quantise"}, {"quantise<by_reciprocal>"}, faulty("quantise<truncated>")}));
}

TEST(Boundaries, SoMayOneOfBf16) {
  ONLY_FOR_MARGINS();
  expect_fair_verdicts(rows("bf16", "i8", "quantise",
                            {{"quantise<by_reciprocal>"}, faulty("quantise<truncated>"), faulty("quantise<one_up>")}));
}

TEST(Boundaries, AComparisonIsExact) {
  ONLY_FOR_MARGINS();
  expect_fair_verdicts(rows("f32", "i32", "is_positive", {{"is_positive"}, faulty("is_positive<true>")}));
}

TEST(Ties, TopKIsJudgedByValue) {
  expect_fair_verdicts(ranks("f32", "top",
                             {{"top<highest_first>"},
                              faulty("top<repeats_ties>", "no index twice"),
                              faulty("top<coarse_keys>"),
                              faulty("top<false_infinity>", "on huge inputs"),
                              faulty("top<index_lost_in_ties>", "out of range")}));
}

TEST(Ties, TheLowestIndexCanBeDemanded) {
  Family family = ranks("f32", "top", {{"top"}, faulty("top<highest_first>", "asks for the lowest index")});
  family.definition = edited(family.definition, "index = { ", "index = { ties = 'lowest', ");
  expect_fair_verdicts(family);
}

TEST(Ties, ComputedScoresMayTieToo) {
  expect_fair_verdicts(ranks("f32", "top<lowest_first, true>",
                             {{"top<highest_first, true>"},
                              faulty("top<repeats_ties, true>", "no index twice"),
                              faulty("top<index_lost_in_ties, true>"),
                              faulty("top")}));
}

TEST(Ties, ASortNeedNotBeStable) {
  Family family = ranks("i32", "sort_pairs",
                        {{"sort_pairs<highest_first>"}, faulty("sort_pairs<repeats_ties>", "came with the key")});
  family.definition = edited(edited(family.definition, R"("k"])", R"("cols"])"), "cols, k}", "cols, cols}");
  family.definition = edited(family.definition, "x = { ", "x = { range = [-99, 99], ");
  expect_fair_verdicts(family);
}

}  // namespace
}  // namespace warpsmith::bounds_test
