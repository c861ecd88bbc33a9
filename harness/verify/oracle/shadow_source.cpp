#include "harness/verify/oracle/shadow_source.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
#include "harness/compile/inline_headers.hpp"
#include "harness/compile/line_map.hpp"
#include "harness/compile/opaque_maths.hpp"
#include "harness/emulator/observers/shadow/tracker.hpp"
#include "harness/verify/bench.hpp"
#include "harness/verify/preparation.hpp"

namespace warpsmith {
namespace {

namespace shadow = emulator::shadow;

class ShadowSource final : public TruthSource {
 public:
  ShadowSource(const Task& task, TrustedProgram& baseline, const Compiler& compiler, Budget& budget,
               const DeviceSpec& device, std::function<bool(const Finding&)> accepts)
      : task_(task),
        baseline_(baseline),
        compiler_(compiler),
        budget_(budget),
        accepts_(std::move(accepts)),
        emulator_(emulator::make_emulator(device)) {}

  [[nodiscard]] bool is_reference() const override { return false; }

  [[nodiscard]] TrueResult call(Processor& processor, const Case& test, const Disturbance& disturbance) override {
    if (!processor.is_private() || !budget_.affords(test.axes, CaseSize::large))
      return {.caveat = "the largest cases would take too long with a shadow"};
    try {
      return run(processor, test, disturbance);
    } catch (const Rejection& rejection) {
      // The baseline's own run will say what is wrong with it, if anything is.
      return {.caveat = rejection.finding.verdict == Verdict::unsupported
                            ? rejection.finding.message
                            : fmt::format("its shadow met a {}", name_of(rejection.finding.verdict))};
    }
  }

  [[noreturn]] void blame(const Rejection& rejection, const Axes& axes) const override {
    baseline_.blame(rejection, axes);
  }

  [[nodiscard]] Arithmetic arithmetic() override {
    const Arithmetic own = arithmetic_of(baseline_);
    Arithmetic exact{.adds_atomically = own.adds_atomically, .has_curves = own.has_curves};
    if (own.computes()) exact.rounded.emplace(FloatFormat::f64, 0);
    return exact;
  }

 private:
  void build() {
    const Program& plain = baseline_.program();
    const Arithmetic own = scan_arithmetic(plain.code.ptx);
    for (const auto& [format, line] : own.rounded) {
      if (is_deliberate(task_, own, format)) deliberate_.insert(format);
    }
    program_ = plain;
    const std::string text = plain_text(task_.baseline.text);
    std::optional<OpaqueSource> source =
        with_opaque_maths(with_headers_inlined(text, compiler_.settings().scope).value_or(text));
    if (!source) return;
    try {
      program_ = compiler_.compile(source->text, Way::fast);
      program_->code.ptx = with_maths_instructions(program_->code.ptx);
      lines_ = std::move(source->lines);
    } catch (const Rejection&) {
      caveat_ = "the file does not build with its maths calls kept whole, so their fp32 code is followed";
    }
  }

  TrueResult run(Processor& processor, const Case& test, const Disturbance& disturbance) {
    if (!program_) build();
    const Inputs scalars = draw_scalars(task_, test, disturbance);
    shadow::Tracker tracker({deliberate_, {scalars.scalars.begin(), scalars.scalars.end()}});
    const SettingsScope scope(*emulator_, {.instruction_budget = budget_.instruction_limit(test.axes),
                                           .accepts = accepts_,
                                           .extra_checkers = {&tracker},
                                           .for_shadow = true});
    // Taken out while it runs, so that a fault leaves none behind.
    std::unique_ptr<LoadedProgram> loaded = std::move(loaded_);
    if (!loaded) loaded = std::make_unique<LoadedProgram>(program_.value(), *emulator_);
    Workspace real(task_, test.axes, *emulator_);
    real.spoil(oracle_garbage(test));
    real.draw_inputs(processor, test, disturbance);
    static_cast<void>(prepare_and_call(real, *loaded, scalars));
    loaded_ = std::move(loaded);

    const std::vector<Extent> tensors = real.arguments(scalars).tensors;
    Outputs outputs = real.outputs(processor);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i].count == 0 || !info(task_.tensors[i].dtype).is_float()) continue;
      const auto width = static_cast<std::size_t>(outputs[i].elements.width);
      const auto values = std::make_shared<std::vector<double>>(values_of(processor, outputs[i]));
      for (std::size_t at = 0; at < values->size(); ++at) {
        const Address address = tensors[i].address + real.layout(i).offset(at) * width;
        (*values)[at] = tracker.exact_at(address, width, (*values)[at]);
      }
      outputs[i] = Array::on_host(std::as_bytes(std::span(*values)), DType::f64, values);
    }
    return {std::move(outputs), tracker.loss() ? describe(*tracker.loss()) : caveat_};
  }

  [[nodiscard]] std::string describe(const shadow::Loss& loss) const {
    const auto own = static_cast<std::size_t>(loss.line);
    const int line = lines_.empty() ? loss.line : own < lines_.size() ? lines_[own] : 0;
    const std::string where = line > 0 ? LineMap(task_.baseline.text).reworded(fmt::format(" on line {}", line)) : "";
    switch (loss.cause) {
      case shadow::Loss::Cause::bits_changed:
        return fmt::format("integer arithmetic has changed the bits of a float that is used{}",
                           where.empty() ? " later" : where);
      case shadow::Loss::Cause::read_by_host:
        return "the launcher reads computed floats back to the host";
      default:
        return fmt::format("it cannot follow an instruction{}", where);
    }
  }

  const Task& task_;
  TrustedProgram& baseline_;
  const Compiler& compiler_;
  Budget& budget_;
  std::function<bool(const Finding&)> accepts_;
  std::unique_ptr<emulator::Emulator> emulator_;

  // Made when first needed.
  std::optional<Program> program_;
  std::set<FloatFormat> deliberate_;
  std::vector<int> lines_;  ///< As OpaqueSource has them; empty if the program is the baseline's own.
  std::string caveat_;      ///< Of every case.
  std::unique_ptr<LoadedProgram> loaded_;
};

FloatFormat coarsest_tensor(const Task& task, bool with_inputs) {
  FloatFormat coarsest = FloatFormat::f64;
  bool has_floats = false;
  for (const Tensor& tensor : task.tensors) {
    const std::optional<FloatFormat> format = format_of(tensor.dtype);
    if (!format || (!with_inputs && !tensor.is_output())) continue;
    coarsest = std::max(coarsest, *format);
    has_floats = true;
  }
  return has_floats ? coarsest : FloatFormat::f32;
}

}  // namespace

std::unique_ptr<TruthSource> make_shadow_source(const Task& task, TrustedProgram& baseline, const Compiler& compiler,
                                                Budget& budget, const DeviceSpec& device,
                                                std::function<bool(const Finding&)> accepts) {
  return std::make_unique<ShadowSource>(task, baseline, compiler, budget, device, std::move(accepts));
}

bool is_deliberate(const Task& task, const Arithmetic& baseline, FloatFormat format) {
  const FloatFormat allowed =
      std::max({std::optional(coarsest_tensor(task, true)), task.precision, task.accumulator}).value();
  return roundoff(format) > roundoff(allowed) && !baseline.operated.contains(format) &&
         !baseline.multiplied.contains(format) && !baseline.summed.contains(format);
}

Task with_baselines_precision(const Task& task, const Arithmetic& baseline) {
  Task permissive = task;
  const auto permit = [](std::optional<FloatFormat>& permitted, FloatFormat format) {
    permitted = std::max(permitted, std::optional(format));
  };
  for (const Lowering& lowering : lowerings_of(task, baseline)) {
    if (lowering.is_sum) {
      permit(permissive.accumulator, lowering.format);
    } else if (!is_deliberate(task, baseline, lowering.format) && !baseline.splits) {
      permit(permissive.precision, lowering.format);
    }
  }
  // As when products of halves are rounded to halves, and then summed in fp32.
  for (const auto& [format, line] : baseline.operated) {
    if (format > coarsest_tensor(task, false)) permit(permissive.precision, format);
  }
  return permissive;
}

}  // namespace warpsmith
