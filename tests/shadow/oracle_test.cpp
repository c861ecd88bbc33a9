#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "harness/base/text.hpp"
#include "harness/judge.hpp"
#include "harness/task/starter_tasks.hpp"
#include "harness/task/task_file.hpp"
#include "harness/verify/bench.hpp"
#include "harness/verify/oracle/oracle_notes.hpp"
#include "harness/verify/oracle/shadow_source.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::oracle_test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

/// Or those that WARPSMITH_SHADOW_TASKS names, a line each.
std::vector<std::string> tasks_to_compare() {
  const char* others = std::getenv("WARPSMITH_SHADOW_TASKS");
  if (others == nullptr) return starter_task_names();
  const std::vector<std::string_view> lines = split_lines(others);
  return {lines.begin(), lines.end()};
}

class ShippedTask : public testing::TestWithParam<std::string> {};

/// docs/oracle.md has the figures that this prints.
TEST_P(ShippedTask, HasAShadowThatAgreesWithItsReference) {
  Bench bench(load_task(find_task(GetParam())), {});
  const auto shadow =
      make_shadow_source(bench.task, bench.baseline, bench.compiler, bench.budget, bench.device().spec(), {});
  Processor& processor = bench.host_oracle.processor();
  double shadows = 0;
  double baselines = 0;
  for (const auto& [size, values] : {std::pair(19, Values::normal), {67, Values::positive}, {300, Values::normal}}) {
    const Case test = bench.budget.fit_case({{shape_near(bench.task, size), values, 1}});
    const Outputs truth = bench.host_oracle.truth(test);
    const TrueResult result = shadow->call(processor, test, {});
    ASSERT_EQ(result.caveat, "");
    const Outputs real = bench.baseline.call(processor, test, poison).outputs;
    for (std::size_t i = 0; i < truth.size(); ++i) {
      if (truth[i].count == 0) continue;
      const Expected expected{truth[i], {}, row_length(bench.task, bench.task.tensors[i], test.axes), 1, 0};
      shadows = std::max(shadows, score(processor, result.outputs[i], expected, HUGE_VAL).error);
      baselines = std::max(baselines, score(processor, real[i], expected, HUGE_VAL).error);
    }
  }
  fmt::print("{}: shadow {:.1e}, baseline {:.1e}\n", GetParam(), shadows, baselines);
  EXPECT_LT(shadows, 1e-13);
}

INSTANTIATE_TEST_SUITE_P(Shadow, ShippedTask, testing::ValuesIn(tasks_to_compare()));

const std::string row_definition = R"toml(format = 1
call = "run(x, y, rows, cols)"
axes = { rows = { min = 1, max = 65536 }, cols = { min = 16, max = 1024 } }
tensors = { x = { shape = ["rows", "cols"] }, y = { shape = ["rows", "cols"], role = "out" } }
workloads = [{ rows = 8, cols = 64 }]
)toml";

/// A task with no reference, and a formula for each row. Its candidates are worked out on the host, to save compiling.
class RowTask {
 public:
  using Row = std::span<const double>;
  using Formula = std::function<double(Row, double)>;

  explicit RowTask(const std::string& body)
      : scratch_(row_definition, fmt::format(R"(__global__ void each_row(const float* x, float* y, int rows, int n) {{
  const int row = blockIdx.x * 32 + threadIdx.x;
  if (row >= rows) return;
  x += row * n, y += row * n;
  {}
}}
void run(const float* x, float* y, int rows, int cols) {{ each_row<<<(rows + 31) / 32, 32>>>(x, y, rows, cols); }}
)",
                                             body)),
        bench_(load_task(scratch_.file()), {}) {}

  /// "passes", "proves nothing" or "fails". With no formula, of the baseline itself.
  std::string judge(Values values, const Formula& formula = {}) {
    return judge(bench_.host_oracle, values, formula, 9);
  }

  /// As on a GPU, where the baseline's own results are all there is.
  std::string judge_without_shadow(Values values, const Formula& formula) {
    Oracle large(
        bench_.task, bench_.baseline, nullptr, bench_.budget, make_host_processor(),
        [&](const Axes& axes) { bench_.prepare(bench_.device(), axes); }, &bench_.host_oracle);
    return judge(large, values, formula, 200);
  }

  Evaluation notes() {
    Evaluation evaluation{.oracle = "shadow"};
    note_oracle(bench_, evaluation);
    return evaluation;
  }

  static constexpr int columns = 40;

 private:
  std::string judge(Oracle& oracle, Values values, const Formula& formula, std::int64_t rows) {
    const Case test{{{"rows", rows}, {"cols", columns}}, values, 2};
    Processor& processor = bench_.host_oracle.processor();
    bench_.prepare(bench_.device(), test.axes);
    const Outputs outputs = bench_.baseline.call(processor, test, garbage_for(test)).outputs;
    const std::vector<double> x = input_values(bench_.task, 0, test);
    for (std::size_t i = 0; formula && i < x.size(); ++i)
      outputs[1].elements.set(i, formula(Row(x).subspan(i / columns * columns, columns), x[i]));
    try {
      return oracle.judge(test, outputs, arithmetic_of(bench_.baseline)) ? "passes" : "proves nothing";
    } catch (const Rejection&) {
      return "fails";
    }
  }

  ScratchTask scratch_;
  Bench bench_;
};

RowTask::Formula normalised(double divisor) {
  return [divisor](RowTask::Row row, double value) {
    double mean = 0;
    double squares = 0;
    for (const double each : row) mean += each / RowTask::columns;
    for (const double each : row) squares += (each - mean) * (each - mean);
    return (value - mean) / std::sqrt(squares / divisor + 1e-5);
  };
}

TEST(NoReference, AnInexactBaselineIsToldAndHoldsOthersToNoWorse) {
  RowTask task(R"(float sum = 0, squares = 0;
  for (int i = 0; i < n; ++i) sum += x[i], squares += x[i] * x[i];
  for (int i = 0; i < n; ++i) y[i] = (x[i] - sum / n) * rsqrtf(squares / n - sum / n * sum / n + 1e-5f);)");
  EXPECT_EQ(task.judge(Values::offset, normalised(40)), "passes");
  EXPECT_THAT(task.notes().warnings, Not(Contains(HasSubstr("loses digits"))));
  EXPECT_EQ(task.judge(Values::offset), "passes");
  EXPECT_THAT(task.notes().warnings, Contains(HasSubstr("loses digits on offset inputs")));
  EXPECT_EQ(task.judge(Values::offset, normalised(20)), "fails");
  EXPECT_EQ(task.judge(Values::normal, normalised(40.01)), "fails");

  EXPECT_EQ(task.judge_without_shadow(Values::mixed, normalised(40)), "passes");
  EXPECT_EQ(task.judge_without_shadow(Values::mixed, normalised(20)), "fails");
}

TEST(NoReference, ABaselineThatOverflowsCondemnsNobody) {
  RowTask task(R"(float sum = 0;
  for (int i = 0; i < n; ++i) sum += expf(x[i]);
  for (int i = 0; i < n; ++i) y[i] = expf(x[i]) / sum;)");
  const RowTask::Formula softmax = [](RowTask::Row row, double value) {
    double sum = 0;
    for (const double each : row) sum += std::exp(each - value);
    return 1 / sum;
  };
  EXPECT_EQ(task.judge(Values::towering, softmax), "passes");
  EXPECT_EQ(task.judge(Values::towering), "proves nothing");
  EXPECT_EQ(task.judge(Values::largest, softmax), "proves nothing");
  EXPECT_EQ(task.judge(Values::normal, [&](RowTask::Row row, double value) { return softmax(row, value) * 1.0001; }),
            "fails");
}

TEST(NoReference, TheBaselineStandsInForAShadowThatCannotFollow) {
  RowTask task("for (int i = 0; i < n; ++i) y[i] = __fadd_rn(x[i], 4194304.0f) - 4194304.0f;");
  EXPECT_EQ(task.judge(Values::normal), "passes");
  EXPECT_EQ(task.judge(Values::normal, [](RowTask::Row /*row*/, double value) { return value; }), "fails");
  const Evaluation evaluation = task.notes();
  EXPECT_EQ(evaluation.oracle, "baseline");
  EXPECT_THAT(evaluation.warnings, Contains(HasSubstr("`y` is far from its shadow")));
}

TEST(NoReference, TheResultNamesTheShadowAndWhatItCannotKnow) {
  const ScratchTask scratch(edited(scale_definition, "reference = \"reference.cu\"", ""));
  Judge judge(load_task(scratch.file()), {});
  const Evaluation own = judge.evaluate({.source = scale_kernel, .measure = false});
  EXPECT_EQ(own.verdict(), Verdict::correct);
  EXPECT_EQ(own.oracle, "shadow");
  EXPECT_THAT(own.warnings, Contains(HasSubstr("cannot show whether its formula is the one you meant")));
  EXPECT_EQ(judge.evaluate({edited(scale_kernel, "x[i];", "x[i] * 1.00001f;")}).verdict(), Verdict::wrong_result);
}

}  // namespace
}  // namespace warpsmith::oracle_test
