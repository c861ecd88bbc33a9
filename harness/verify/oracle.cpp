#include "harness/verify/oracle.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/verify/sensitivity.hpp"

namespace warpsmith {
namespace {

constexpr std::byte finite_garbage{0x5a};

/// Tensors of the cases kept. Their truth takes up to three times as much.
constexpr double kept_bytes = 256 << 20;

/// A baseline further out than this many floors is itself wrong, and may not widen the limit.
constexpr double baseline_tolerance = 4;

/// The other garbage, so that an element which nobody writes cannot match.
std::byte oracle_garbage(const Case& test) { return garbage_for(test) == poison ? finite_garbage : poison; }

std::uint64_t garbage_bits(std::byte garbage, int width) {
  return 0x0101010101010101 * std::to_integer<std::uint64_t>(garbage) >> (64 - 8 * width);
}

/// Kernels for 16-bit types often round to the output's type twice, as in `half(x * scale) * weight`.
int free_ulps(DType dtype) { return info(dtype).bytes == 2 ? 2 : 1; }

double unit_roundoff(const Task& task) {
  const auto is_narrow = [](const Tensor& tensor) {
    return info(tensor.dtype).is_float() && tensor.dtype != DType::f64;
  };
  return std::ranges::any_of(task.tensors, is_narrow) ? 0x1p-24 : 0x1p-53;
}

}  // namespace

std::byte garbage_for(const Case& test) { return test.seed % 2 == 0 ? poison : finite_garbage; }

Oracle::Oracle(const Task& task, TrustedProgram& baseline, TrustedProgram* reference, Budget& budget,
               std::unique_ptr<Processor> processor, Prepare prepare)
    : task_(task),
      baseline_(baseline),
      truth_(reference != nullptr ? *reference : baseline),
      budget_(budget),
      processor_(std::move(processor)),
      prepare_(std::move(prepare)) {}

Oracle::Known& Oracle::known(const Case& test) {
  if (const auto found = std::ranges::find(known_, test, &Known::test); found != known_.end()) {
    known_.splice(known_.begin(), known_, found);
    return known_.front();
  }
  auto old = known_.begin();
  for (double held = 0; old != known_.end() && held < kept_bytes; ++old) held += task_.footprint(old->test.axes);
  known_.erase(old, known_.end());
  return known_.emplace_front(Known{test});
}

double Oracle::value_at(const Array& array, std::size_t index) const {
  return from_bits(array.elements.dtype, processor_->bits_at(array, index));
}

bool Oracle::is_garbage(const Array& array, std::size_t index, std::byte garbage) const {
  return processor_->bits_at(array, index) == garbage_bits(garbage, array.elements.width);
}

double Oracle::bytes_needed(const Axes& axes) const {
  // The most is held during a disturbed run: its tensors, the truth, and two floats for each float output.
  double bytes = 0;
  for (const Tensor& tensor : task_.tensors) {
    const DTypeInfo& type = info(stored_as(tensor.dtype, truth_.precision()));
    const std::size_t kept = type.bytes + (type.is_float() ? 2 * sizeof(float) : 0);
    bytes +=
        static_cast<double>(tensor.elements(axes)) * static_cast<double>(type.bytes + (tensor.is_output() ? kept : 0));
  }
  return bytes;
}

Outputs Oracle::true_outputs(const Case& test, const Disturbance& disturbance) {
  prepare_(test.axes);
  try {
    Outputs outputs = truth_.call(*processor_, test, oracle_garbage(test), disturbance).outputs;
    for (std::size_t i = 0; i < outputs.size() && &truth_ != &baseline_; ++i) {
      const auto& [elements, count, owner] = outputs[i];
      if (count == 0 || !info(elements.dtype).is_float()) continue;
      const Score unwritten =
          processor_->run(sweep::FindBits{elements, garbage_bits(oracle_garbage(test), elements.width)}, count);
      if (unwritten.over_limit > 0) {
        throw Rejection(Verdict::wrong_result,
                        element_name(task_.tensors[i], test.axes, unwritten.first_over) + " was never written");
      }
    }
    return outputs;
  } catch (const Rejection& rejection) {
    truth_.blame(rejection, test.axes);
  }
}

Oracle::Worst Oracle::worst_score(const Known& known, const Outputs& outputs, double limit) const {
  Worst worst;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& tensor = task_.tensors[i];
    if (!tensor.is_output()) continue;
    const Expected truth{.values = known.truth[i],
                         .slack = known.slack.empty() ? Array() : known.slack[i],
                         .row_length = row_length(task_, tensor, known.test.axes),
                         .unit_roundoff = unit_roundoff(task_),
                         .ulps = free_ulps(tensor.dtype) * (&truth_ == &baseline_ ? 2 : 1)};
    if (const Score found = score(*processor_, outputs[i], truth, limit); found.error > worst.score.error) {
      worst = {i, found};
    }
  }
  return worst;
}

std::optional<CallResult> Oracle::baseline_result(const Case& test) {
  prepare_(test.axes);
  try {
    return baseline_.call(*processor_, test, oracle_garbage(test));
  } catch (const Rejection&) {
    return std::nullopt;
  }
}

std::size_t Oracle::baseline_reads_back(const Case& test) {
  return baseline_result(test).value_or(CallResult()).bytes_read_back;
}

StreamConduct Oracle::baseline_conduct(const Case& test) {
  return baseline_result(test).value_or(CallResult()).conduct;
}

std::optional<double> Oracle::tolerance(const Tensor& output, const Axes& axes) {
  if (!info(output.dtype).is_float()) return std::nullopt;
  return 2 * error_floor(budget_.demand(axes).longest_reduction) * unit_roundoff(task_) +
         std::ldexp(free_ulps(output.dtype), -info(output.dtype).fraction_bits);
}

std::optional<Accuracy> Oracle::judge(const Case& test, const Outputs& outputs) {
  Known passing{test};
  Known& entry = processor_->is_private() ? known(test) : passing;
  if (entry.truth.empty()) entry.truth = true_outputs(test);
  // Against the baseline, both sides round.
  const double floor = error_floor(budget_.demand(test.axes).longest_reduction) * (&truth_ == &baseline_ ? 2 : 1);
  Worst worst = worst_score(entry, outputs, floor);

  // What follows only widens the limit, so it is worked out only for a case that fails without it.
  if (worst.score.error > floor && std::isfinite(worst.score.error) && entry.slack.empty()) {
    entry.slack = sensitivity(*processor_, task_, test, truth_.precision(), entry.truth,
                              [&](const Disturbance& disturbance) { return true_outputs(test, disturbance); });
    worst = worst_score(entry, outputs, floor);
  }
  if (worst.score.error <= floor) return Accuracy{worst.score.error, floor};

  double limit = floor;
  if (const std::optional<CallResult> baseline = baseline_result(test)) {
    const auto [tensor, own] = worst_score(entry, baseline->outputs, floor);
    if (own.error <= baseline_tolerance * floor) limit = std::max(floor, 2 * own.error);
    const DType dtype = task_.tensors[tensor].dtype;
    const bool overflows = std::isinf(own.error) && info(dtype).is_float() &&
                           !std::isfinite(value_at(baseline->outputs[tensor], own.worst)) &&
                           !is_garbage(baseline->outputs[tensor], own.worst, oracle_garbage(test));
    if (overflows && test.values != Values::normal) return std::nullopt;
  }
  if (worst.score.error > limit) reject(entry, outputs, limit);
  return Accuracy{worst.score.error, limit};
}

void Oracle::reject(const Known& known, const Outputs& outputs, double limit) const {
  const auto [i, found] = worst_score(known, outputs, limit);
  const Tensor& tensor = task_.tensors[i];
  const auto name = [&](std::size_t index) { return element_name(tensor, known.test.axes, index); };
  const double wanted = value_at(known.truth[i], found.worst);
  const int digits = info(tensor.dtype).is_float() && tensor.dtype != DType::f64 ? 9 : 17;

  std::string message = name(found.worst);
  if (tensor.role == Role::out && is_garbage(outputs[i], found.worst, garbage_for(known.test))) {
    message += " was never written, or was added to without being set first";
  } else {
    message +=
        fmt::format(" is {:.{}g}, and should be {:.{}g}", value_at(outputs[i], found.worst), digits, wanted, digits);
    if (std::isfinite(found.error)) message += fmt::format(" (error {:.3g}, limit {:.0f})", found.error, limit);
  }
  message += fmt::format("; {} of {} elements wrong", found.over_limit, tensor.elements(known.test.axes));
  if (found.first_over != found.worst) message += ", the first " + name(found.first_over);
  throw Rejection(Verdict::wrong_result, fmt::format("{}, on {} inputs", message, name_of(known.test.values)));
}

}  // namespace warpsmith
