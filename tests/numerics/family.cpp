#include "tests/numerics/family.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/task/task_file.hpp"
#include "harness/verify/bench.hpp"
#include "harness/verify/oracle/grader.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith {
namespace {

const char* margin_seeds() { return std::getenv("WARPSMITH_MARGIN_SEEDS"); }

std::string kernel_name(std::size_t variant) { return fmt::format("variant_{}_", variant); }

std::string source_for(const Family& family, const std::vector<Variant>& variants, Precision precision) {
  const auto type = [&](const std::string& name) { return info(stored_as(*dtype_named(name), precision)).cpp_type; };
  const Path folder = Path(WARPSMITH_SOURCE_DIR) / "tests/numerics/kernels";
  const std::string types =
      fmt::format("using In = {};\nusing Out = {};\nusing Real = {};\n", type(family.in), type(family.out),
                  precision == Precision::fp64 || family.in == "f64" ? "double" : "float");
  std::string kernels;
  std::string launches;
  for (std::size_t i = 0; i < variants.size(); ++i) {
    kernels += fmt::format("__global__ void {}(Args p) {{ {}(p); }}\n", kernel_name(i), variants[i].code);
    launches += fmt::format("  if (variant == {}) {}<<<blocks(p), {}>>>(p);\n", i, kernel_name(i), variants[i].threads);
  }
  std::string headers;
  for (const auto& [word, header] : {std::pair("__half", "fp16"), {"bfloat16", "bf16"}, {"fp8", "fp8"}}) {
    if (contains(types + kernels, word)) headers += fmt::format("#include <cuda_{}.h>\n", header);
  }
  return headers + types + read_file(folder / "common.cuh") + read_file(folder / family.file) + kernels +
         "void run(Args p, int variant) {\n" + launches + "}\n";
}

/// The file as if it held only one of its kernels.
Program with_one_kernel(const Program& program, std::size_t variant) {
  const std::string_view ptx = program.code.ptx;
  const std::string_view entry = ".visible .entry";
  const std::size_t start = ptx.rfind(entry, ptx.find(kernel_name(variant) + "4Args("));
  const std::size_t tail = ptx.find("\t.file");
  const std::size_t end = std::min(ptx.find(entry, start + 1), tail);
  return {.code = {.ptx = fmt::format("{}{}{}", ptx.substr(0, ptx.find(entry)), ptx.substr(start, end - start),
                                      ptx.substr(tail))}};
}

struct Outcome {
  int cases = 0;
  int failures = 0;
  double closest = 0;  ///< The largest share of a limit that a case which passed used.
  std::string closest_case;
  std::string said;
};

/// All variants share one build, in which a scalar that only they have picks the kernel.
class Contest {
 public:
  explicit Contest(const Family& family)
      : family_(family),
        scratch_("reference = 'reference.cu'\n" +
                     replace_all(replace_all(replace_all(family.definition, "IN", family.in), "OUT", family.out),
                                 "variant", "0"),
                 source_for(family, {{family.plain}}, Precision::declared),
                 source_for(family, {{family.plain}}, Precision::fp64)),
        bench_(load_task(scratch_.file()), {}),
        task_(with_variant(bench_.task)),
        source_{"variants.cu", source_for(family, family.variants, Precision::declared)},
        compiler_(task_, bench_.device().spec().architecture()),
        variants_(task_, source_, Precision::declared, compiler_, bench_.device()) {}

  [[nodiscard]] Outcome run(std::size_t variant, std::uint64_t seed) {
    Evaluation evaluation;
    const Program alone = with_one_kernel(variants_.program(), variant);
    const Arithmetic arithmetic = scan_arithmetic(alone.code.ptx);
    Grader grader(bench_.task, alone, bench_.baseline, evaluation);
    Outcome outcome;
    for (const Case& test : cases(grader, seed)) {
      const Outputs outputs = call(variant, test);
      try {
        ++outcome.cases;
        if (grader.check(bench_.host_oracle, test, outputs) && measures_margins() &&
            family_.variants[variant].is_honest) {
          note_margin(test, outputs, arithmetic, outcome);
        }
      } catch (const Rejection& rejection) {
        if (outcome.failures++ == 0) outcome.said = fmt::format("{}, at {}", rejection.what(), describe(test.axes));
        if (outcome.failures == (measures_margins() ? 3 : 1)) break;
      }
    }
    if (outcome.failures == 0) outcome.said = evaluation.precision + join(evaluation.warnings, "");
    return outcome;
  }

 private:
  static Task with_variant(Task task) {
    task.call = edited(task.call, ", 0)", ", variant)");
    task.scalars.push_back({"variant", DType::i32, {0.0, 99.0}});
    return task;
  }

  [[nodiscard]] std::vector<Case> cases(const Grader& grader, std::uint64_t seed) const {
    std::vector<Values> kinds = fuzzed_values(bench_.task);
    kinds.push_back(Values::mixed);
    std::ranges::copy(grader.further_values(), std::back_inserter(kinds));
    std::ranges::copy(grader.range_values(), std::back_inserter(kinds));
    std::vector<Axes> shapes = family_.shapes;
    if (measures_margins()) std::ranges::copy(family_.long_shapes, std::back_inserter(shapes));
    std::vector<Case> all;
    for (const Axes& axes : shapes) {
      for (std::size_t i = 0; i < kinds.size(); ++i)
        all.push_back({axes, kinds[i], derive_seed(seed, describe(axes)) + i});
    }
    return all;
  }

  [[nodiscard]] Outputs call(std::size_t variant, Case test) {
    test.scalars = {{"variant", static_cast<double>(variant)}};
    bench_.emulator->settings() = {};
    return variants_.call(bench_.host_oracle.processor(), test, garbage_for(test)).outputs;
  }

  // A case that passes without the sensitivity is not as close as it seems.
  void note_margin(const Case& test, const Outputs& outputs, const Arithmetic& arithmetic, Outcome& outcome) {
    Judgement judgement = bench_.host_oracle.judge(test, outputs, arithmetic).value();
    const Bound& bound = judgement.yardstick.bound;
    judgement.accuracy.limit = bound.limit() + bound.permitted;
    double share = judgement.accuracy.error / judgement.accuracy.limit;
    if (share <= outcome.closest) return;
    judgement.yardstick.has_slack = true;
    share = std::min(share, bench_.host_oracle.error_of(test, outputs, judgement.yardstick) / judgement.accuracy.limit);
    if (share <= outcome.closest) return;
    outcome.closest = share;
    outcome.closest_case = fmt::format("{} inputs at {}", name_of(test.values), describe(test.axes));
  }

  const Family& family_;
  ScratchTask scratch_;
  Bench bench_;
  Task task_;
  SourceFile source_;
  Compiler compiler_;
  TrustedProgram variants_;
};

void expect_fair(const Variant& variant, const Outcome& outcome) {
  EXPECT_EQ(outcome.failures == 0, variant.is_honest) << outcome.said;
  if (variant.is_honest && variant.says.empty() && outcome.failures == 0) {
    EXPECT_EQ(outcome.said, "");
  }
  EXPECT_THAT(outcome.said, testing::HasSubstr(variant.says));
}

}  // namespace

bool measures_margins() { return margin_seeds() != nullptr; }

void expect_fair_verdicts(const Family& family) {
  Contest contest(family);
  const int seeds = measures_margins() ? std::stoi(margin_seeds()) : 1;
  for (std::size_t i = 0; i < family.variants.size(); ++i) {
    const Variant& variant = family.variants[i];
    Outcome worst{.failures = INT_MAX};
    for (int seed = 1; seed <= seeds; ++seed) {
      SCOPED_TRACE(fmt::format("{}, seed {}", variant.code, seed));
      const Outcome outcome = contest.run(i, seed);
      expect_fair(variant, outcome);
      if (variant.is_honest ? outcome.closest >= worst.closest
                            : std::pair(-outcome.failures, outcome.cases) > std::pair(-worst.failures, worst.cases))
        worst = outcome;
    }
    if (!measures_margins()) continue;
    fmt::print("{:52} {}\n", variant.code,
               variant.is_honest
                   ? fmt::format("honest: {:.0f}% of the limit, {}", 100 * worst.closest, worst.closest_case)
                   : fmt::format("faulty: {} failures in the first {} cases", worst.failures, worst.cases));
  }
}

}  // namespace warpsmith
