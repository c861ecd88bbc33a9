#include <gmock/gmock.h>

#include <cmath>

#include "harness/base/error.hpp"
#include "harness/base/random.hpp"
#include "harness/base/small_float.hpp"
#include "harness/base/text.hpp"
#include "harness/task/task_file.hpp"
#include "harness/task/task_request.hpp"
#include "harness/verify/cases/shapes.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::task_test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Task task_of(const std::string& definition) { return load_task(ScratchTask(definition).file()); }

std::string complaint(const std::string& from, const std::string& to) {
  try {
    static_cast<void>(task_of(edited(scale_definition, from, to)));
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

std::vector<double> values_of(const Task& task, const Case& test) {
  std::vector<double> values(task.tensors[0].elements(test.axes));
  decode(task.tensors[0].dtype, draw_inputs(task, test).tensors[0].data(), values);
  return values;
}

TEST(TaskFile, ErrorsGiveTheLineAndTheLikelyFix) {
  EXPECT_THAT(complaint("role =", "roel ="),
              AllOf(HasSubstr("task.toml:8:22"), HasSubstr("8 | y = {"), HasSubstr("did you mean `role`?")));
  EXPECT_THAT(complaint("role = \"out\"", "role = \"out\", dtype = \"f23\""), HasSubstr("unknown dtype \"f23\""));
  EXPECT_THAT(complaint("x = { shape = [\"n\"]", "x = { shape = [\"m + 1\"]"),
              AllOf(HasSubstr("task.toml:7"), HasSubstr("`m` is not an axis; did you mean `n`?")));
  EXPECT_THAT(complaint("x = { shape = [\"n\"]", "x = { shape = [\"n - 2\"]"), HasSubstr("is -1 at n=1"));
  EXPECT_THAT(complaint("n = 65536", "n = 200000"), AllOf(HasSubstr("task.toml:12"), HasSubstr("use 100000")));
  EXPECT_THAT(complaint("[[workloads]]\nn = 65536", ""), HasSubstr("add [[workloads]]"));
  EXPECT_THAT(complaint(", role = \"out\"", ""), HasSubstr("no tensor is an output"));
  EXPECT_THAT(complaint("[0.5, 2.0]", "[2.0, 0.5]"), HasSubstr("no f32 lies from 2 to 0.5"));
  EXPECT_THAT(complaint("factor = {", "x = {"), HasSubstr("`x` is taken"));
  EXPECT_THAT(complaint("format = 1", "format = 2"), HasSubstr("upgrade warpsmith"));
  EXPECT_THAT(complaint("[axes]", "[axes"), AllOf(HasSubstr("not valid TOML"), HasSubstr("task.toml:4")));
  EXPECT_THAT(complaint("reference.cu", "gone.cu"), AllOf(HasSubstr("gone.cu"), HasSubstr("task.toml:2")));
}

TEST(TaskFile, TellsModelsWhatItPermits) {
  std::string definition = edited(scale_definition, "format = 1", R"(allow = ["Race", "weak_task"]
precision = "TF32"
accumulator = "half")");
  definition = edited(definition, "x = { ", "x = { non_finite = ['-inf', 'nan'], ");
  const Task task = task_of(edited(definition, "y = { ", "y = { ties = 'lowest', "));
  EXPECT_THAT(task.allowed, testing::ElementsAre(Verdict::race));
  EXPECT_TRUE(task.may_be_weak);
  EXPECT_THAT(describe(task), AllOf(HasSubstr("rounded to tf32"), HasSubstr("kept in f16"), HasSubstr("`race`"),
                                    HasSubstr("and also -inf, nan"), HasSubstr("the lowest index")));
  EXPECT_THAT(complaint("format = 1", "allow = ['races']"), HasSubstr("did you mean `race`?"));
  EXPECT_THAT(complaint("format = 1", "allow = ['wrong_result']"), HasSubstr("unknown allow"));
  EXPECT_THAT(complaint("format = 1", "precision = 'i8'"), HasSubstr("unknown precision"));
  EXPECT_THAT(complaint("y = { ", "y = { non_finite = ['nan'], "), HasSubstr("only an input of floats"));
  EXPECT_THAT(complaint("x = { ", "x = { dtype = 'e4m3', non_finite = 'inf', "), HasSubstr("no infinity"));
}

TEST(TaskFile, FlagsCannotRunPrograms) {
  for (const std::string flag : {"-ccbin=/bin/sh", "-Xcompiler=-fplugin=x", "-DA=$(id)", "-DA=`id`"}) {
    EXPECT_THAT(complaint("format = 1", "compile_flags = ['" + flag + "']"), HasSubstr("the flag")) << flag;
  }
  EXPECT_EQ(complaint("format = 1", "compile_flags = ['-DA=1', '-Iinclude', '-use_fast_math']"), "accepted");
}

TEST(TaskFile, IsReadAsPeopleSaveIt) {
  std::string saved = edited(scale_definition, "[axes]", "[Axes]");
  saved = edited(saved, "role = \"out\"", "Role = 'OUT', dtype = 'Float32'");
  EXPECT_EQ(describe(task_of("\xEF\xBB\xBF" + replace_all(saved, "\n", "\r\n"))), describe(task_of(scale_definition)));
}

TEST(TaskFile, ScalarsTakeTheirLiteralsType) {
  const Task task = task_of(edited(scale_definition, "[scalars]", R"([scalars]
a = 2
b = 2.0
c = { range = [0, "n - 1"] }
d = { value = 1, dtype = "double" })"));
  std::vector<DType> types;
  types.reserve(task.scalars.size());
  for (const Scalar& scalar : task.scalars) types.push_back(scalar.dtype);
  EXPECT_THAT(types, testing::ElementsAre(DType::i32, DType::f32, DType::i32, DType::f64, DType::f32));
}

TEST(TaskFile, SetChangesTheWorkloads) {
  const ScratchTask scratch;
  EXPECT_EQ(describe(load_task(TaskRequest{scratch.file(), {}, {"n=77"}}).workloads[0].axes), "n=77");
  EXPECT_THROW(static_cast<void>(load_task(TaskRequest{scratch.file(), {}, {"n=0"}})), InputError);
  EXPECT_THROW(static_cast<void>(load_task(TaskRequest{scratch.file(), {}, {"rows=3"}})), InputError);
}

TEST(Expression, FollowsC) {
  const Axes axes{{"cols", 7}};
  EXPECT_EQ(Expression{"(cols + 1) / 2 * 3 - -1"}.value(axes), 13);
  EXPECT_EQ(Expression{"min(cols, 4) + max(1, cols % 4)"}.value(axes), 7);
  for (const char* bad : {"cols // 2", "cols / 0", "cols +", "1.5", "(1", "4000000000 * 4000000000", "cols cols"}) {
    EXPECT_THROW(static_cast<void>(Expression{bad}.value(axes)), InputError) << bad;
  }
}

TEST(SmallFloat, EveryValueSurvivesAndTiesGoToEven) {
  for (const SmallFloat& format : {float16, bfloat16, float8_e4m3, float8_e5m2}) {
    const std::uint32_t sign = 1U << (format.exponent_bits + format.fraction_bits);
    for (std::uint32_t bits = 0; std::isfinite(format.decode(bits + 1)); ++bits) {
      ASSERT_EQ(format.encode(-format.decode(bits)), bits | sign);
      ASSERT_EQ(format.encode((format.decode(bits) + format.decode(bits + 1)) / 2), bits + bits % 2);
    }
  }
  EXPECT_EQ(float16.decode(0x3c00), 1);
  EXPECT_EQ(float16.decode(1), 0x1p-24);
  EXPECT_EQ(round_to(DType::f16, 65520), HUGE_VAL);
  EXPECT_EQ(round_to(DType::f8e4m3, 1000), 448);
}

TEST(Cases, TheSeedDecidesThem) {
  const Task task = load_task(find_task("layernorm"));
  const auto cases = [&](std::uint64_t seed) {
    std::vector<Case> list;
    for (const WantedCase& wanted : wanted_cases(task, seed)) list.push_back(wanted.test);
    return list;
  };
  EXPECT_EQ(cases(5), cases(5));
  EXPECT_NE(cases(5), cases(6));
  EXPECT_EQ(values_of(task, cases(5)[0]), values_of(task, cases(5)[0]));
  EXPECT_NE(values_of(task, cases(5)[0]), values_of(task, cases(6)[0]));
}

TEST(Cases, EveryShapeIsOneThatTheTaskAllows) {
  Random random(1);
  for (int round = 0; round < 50; ++round) {
    Task task = task_of(scale_definition);
    Axis& axis = task.axes[0];
    axis.multiple_of = random.pick(std::vector{1, 3, 4, 48, 128});
    axis.min = axis.multiple_of * static_cast<std::int64_t>(1 + random.below(9));
    axis.max = axis.min + axis.multiple_of * static_cast<std::int64_t>(random.below(3000));
    task.workloads[0].axes[0].value = axis.max;
    for (const WantedCase& wanted : wanted_cases(task, round)) {
      for (std::optional<Axes> axes = wanted.test.axes; axes; axes = smaller_case(task, *axes, wanted.focus)) {
        const std::int64_t size = axes->at(0).value;
        ASSERT_TRUE(size >= axis.min && size <= axis.max && size % axis.multiple_of == 0) << size;
      }
    }
  }
}

TEST(Cases, ValuesStayInTheirRangeAfterRounding) {
  for (const std::string dtype : {"f32", "f16", "bf16", "f8e4m3", "i32", "u8"}) {
    const Task task =
        task_of(edited(scale_definition, "x = { ", "x = { range = [0.3, 7.7], dtype = '" + dtype + "', "));
    for (int kind = 0; kind <= static_cast<int>(Values::mixed); ++kind) {
      EXPECT_THAT(values_of(task, {{{"n", 999}}, static_cast<Values>(kind), 3}),
                  testing::Each(AllOf(testing::Ge(0.3), testing::Le(7.7))))
          << dtype;
    }
  }
}

TEST(Cases, EachKindHasWhatItPromises) {
  using testing::Contains;
  const auto drawn = [](const std::string& keys, Values values) {
    return values_of(task_of(edited(scale_definition, "x = { ", "x = { " + keys)), {{{"n", 999}}, values, 3});
  };
  EXPECT_THAT(drawn("range = [-4.0, 9.0], ", Values::negative), testing::Each(testing::Le(0)));
  EXPECT_THAT(drawn("dtype = 'i32', ", Values::negative), testing::Each(testing::Lt(0)));
  EXPECT_THAT(drawn("dtype = 'i16', ", Values::ends), AllOf(Contains(-32768), Contains(32767), Contains(0)));
  EXPECT_GT(std::ranges::count(drawn("", Values::sparse), 0), 600);
  const std::vector<double> sorted = drawn("dtype = 'i32', ", Values::sorted);
  EXPECT_TRUE(std::ranges::is_sorted(sorted) || std::ranges::is_sorted(sorted, std::greater()));
  for (const double value : drawn("", Values::lopsided)) ASSERT_LT(round_to(DType::f16, value), value);
  EXPECT_EQ(values_named(name_of(Values::mixed)), Values::mixed);
}

TEST(Cases, APartCanBeRedrawnOrPlanted) {
  const Task task = task_of(scale_definition);
  const Case plain{{{"n", 100}}, Values::normal, 3};
  Case other = plain;
  other.redraw = 1;
  other.redrawn = {0, 0.5, 0.75};
  const std::vector<double> before = values_of(task, plain);
  const std::vector<double> after = values_of(task, other);
  for (std::size_t i = 0; i < before.size(); ++i) EXPECT_EQ(before[i] != after[i], i >= 50 && i < 75) << i;
  other.planted = {42, 1e9};
  other.scalars = {{"factor", 7}};
  EXPECT_THAT(values_of(task, other), AllOf(testing::Contains(42), testing::Each(testing::Le(42))));
  EXPECT_EQ(draw_scalars(task, other).scalars.at(0), 2);
}

TEST(Cases, AScaledWorkloadKeepsItsDivisibility) {
  const Task task = load_task(find_task("sgemm"));
  EXPECT_EQ(describe(smaller_workload(task, {{"m", 4096}, {"n", 4096}, {"k", 4096}}).value()),
            "m=4096, n=4096, k=2048");
  EXPECT_EQ(describe(smaller_workload(task, {{"m", 4097}, {"n", 8}, {"k", 8}}).value()), "m=2049, n=8, k=8");
}

TEST(Cases, AScaledWorkloadGivesUpRowsBeforeTheirLength) {
  const Task task = load_task(find_task("softmax"));
  EXPECT_EQ(describe(smaller_workload(task, {{"rows", 512}, {"cols", 16384}}).value()), "rows=256, cols=16384");
  EXPECT_EQ(describe(smaller_workload(task, {{"rows", 256}, {"cols", 16384}}).value()), "rows=256, cols=8192");
  // Its rows are the output's columns, so they are no items.
  EXPECT_EQ(describe(smaller_workload(load_task(find_task("transpose")), {{"rows", 512}, {"cols", 16384}}).value()),
            "rows=512, cols=8192");
}

}  // namespace
}  // namespace warpsmith::task_test
