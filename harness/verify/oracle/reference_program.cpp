#include "harness/verify/oracle/reference_program.hpp"

#include "harness/verify/oracle/oracle.hpp"

namespace warpsmith {
namespace {

class ReferenceProgram final : public TruthSource {
 public:
  ReferenceProgram(const Task& task, TrustedProgram& program) : task_(task), program_(program) {}

  [[nodiscard]] TrueResult call(Processor& processor, const Case& test, const Disturbance& disturbance) override {
    const std::byte garbage = oracle_garbage(test);
    Outputs outputs = program_.call(processor, test, garbage, disturbance).outputs;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const auto& [elements, count, owner] = outputs[i];
      if (count == 0 || !info(elements.dtype).is_float()) continue;
      const Score unwritten = processor.run(sweep::FindBits{elements, garbage_bits(garbage, elements.width)}, count);
      if (unwritten.over_limit > 0) {
        throw Rejection(Verdict::wrong_result,
                        element_name(task_.tensors[i], test.axes, unwritten.first_over) + " was never written");
      }
    }
    return {std::move(outputs)};
  }

  [[noreturn]] void blame(const Rejection& rejection, const Axes& axes) const override {
    program_.blame(rejection, axes);
  }

  [[nodiscard]] Arithmetic arithmetic() override { return arithmetic_of(program_); }

 private:
  const Task& task_;
  TrustedProgram& program_;
};

}  // namespace

std::unique_ptr<TruthSource> make_reference_source(const Task& task, TrustedProgram& reference) {
  return std::make_unique<ReferenceProgram>(task, reference);
}

}  // namespace warpsmith
