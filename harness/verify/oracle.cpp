#include "harness/verify/oracle.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/verify/sensitivity.hpp"

namespace warpsmith {
namespace {

constexpr std::byte finite_garbage{0x5a};

/// Tensors of the cases kept. With their truth they take up to four times as much.
constexpr double kept_bytes = 256 << 20;

/// A baseline further out than this many floors is itself wrong, and may not widen the limit.
constexpr double baseline_tolerance = 4;

/// The other garbage, so that an element which nobody writes cannot match.
std::byte oracle_garbage(const Case& test) { return garbage_for(test) == poison ? finite_garbage : poison; }

bool is_garbage(const Bytes& data, DType dtype, std::size_t index, std::byte garbage) {
  const std::size_t width = info(dtype).bytes;
  return std::ranges::all_of(std::span(data).subspan(index * width, width), [&](std::byte b) { return b == garbage; });
}

double element(const Bytes& data, DType dtype, std::size_t index) {
  double value = 0;
  decode(dtype, &data[index * info(dtype).bytes], {&value, 1});
  return value;
}

double unit_roundoff(const Task& task) {
  const auto is_narrow = [](const Tensor& tensor) {
    return info(tensor.dtype).is_float() && tensor.dtype != DType::f64;
  };
  return std::ranges::any_of(task.tensors, is_narrow) ? 0x1p-24 : 0x1p-53;
}

}  // namespace

std::byte garbage_for(const Case& test) { return test.seed % 2 == 0 ? poison : finite_garbage; }

Oracle::Oracle(const Task& task, TrustedProgram& baseline, TrustedProgram* reference, Budget& budget, Prepare prepare)
    : task_(task),
      baseline_(baseline),
      truth_(reference != nullptr ? *reference : baseline),
      budget_(budget),
      prepare_(std::move(prepare)) {}

Oracle::Known& Oracle::known(const Case& test) {
  if (const auto found = std::ranges::find(known_, test, &Known::test); found != known_.end()) {
    known_.splice(known_.begin(), known_, found);
    return known_.front();
  }
  auto old = known_.begin();
  for (double held = 0; old != known_.end() && held < kept_bytes; ++old) held += task_.footprint(old->test.axes);
  known_.erase(old, known_.end());
  return known_.emplace_front(Known{test, std::make_shared<Inputs>(draw_inputs(task_, test))});
}

std::shared_ptr<const Inputs> Oracle::inputs(const Case& test) { return known(test).inputs; }

std::vector<Bytes> Oracle::true_outputs(const Case& test, const Inputs& inputs) {
  prepare_(test.axes);
  try {
    std::vector<Bytes> outputs = truth_.call(inputs, oracle_garbage(test)).outputs;
    const std::uint64_t unwritten = 0x0101010101010101 * std::to_integer<std::uint64_t>(oracle_garbage(test));
    for (std::size_t i = 0; i < outputs.size() && &truth_ != &baseline_; ++i) {
      if (!info(task_.tensors[i].dtype).is_float()) continue;
      const std::span words(reinterpret_cast<const std::uint64_t*>(outputs[i].data()), outputs[i].size() / 8);
      if (const auto found = std::ranges::find(words, unwritten); found != words.end()) {
        throw Rejection(Verdict::wrong_result,
                        element_name(task_.tensors[i], test.axes, found - words.begin()) + " was never written");
      }
    }
    return outputs;
  } catch (const Rejection& rejection) {
    truth_.blame(rejection, test.axes);
  }
}

Oracle::Worst Oracle::worst_score(const Known& known, const std::vector<Bytes>& outputs, double limit) const {
  Worst worst;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& tensor = task_.tensors[i];
    if (!tensor.is_output()) continue;
    const Truth truth{.dtype = stored_as(tensor.dtype, truth_.precision()),
                      .values = known.truth[i],
                      .slack = known.slack.empty() ? std::span<const float>() : known.slack[i],
                      .row_length = row_length(task_, tensor, known.test.axes),
                      .unit_roundoff = unit_roundoff(task_),
                      .ulps = &truth_ == &baseline_ ? 2 : 1};
    if (const Score found = score(tensor.dtype, outputs[i], truth, limit); found.error > worst.score.error) {
      worst = {i, found};
    }
  }
  return worst;
}

std::optional<CallResult> Oracle::baseline_result(const Known& known) {
  prepare_(known.test.axes);
  try {
    return baseline_.call(*known.inputs, oracle_garbage(known.test));
  } catch (const Rejection&) {
    return std::nullopt;
  }
}

std::size_t Oracle::baseline_reads_back(const Case& test) {
  return baseline_result(known(test)).value_or(CallResult()).bytes_read_back;
}

std::optional<Accuracy> Oracle::judge(const Case& test, const std::vector<Bytes>& outputs) {
  Known& entry = known(test);
  if (entry.truth.empty()) entry.truth = true_outputs(test, widened(task_, *entry.inputs, truth_.precision()));
  // Against the baseline, both sides round.
  const double floor = error_floor(budget_.demand(test.axes).longest_reduction) * (&truth_ == &baseline_ ? 2 : 1);
  Worst worst = worst_score(entry, outputs, floor);

  // What follows only widens the limit, so it is worked out only for a case that fails without it.
  if (worst.score.error > floor && std::isfinite(worst.score.error) && entry.slack.empty()) {
    entry.slack = sensitivity(task_, test, *entry.inputs, truth_.precision(), entry.truth,
                              [&](const Inputs& inputs) { return true_outputs(test, inputs); });
    worst = worst_score(entry, outputs, floor);
  }
  if (worst.score.error <= floor) return Accuracy{worst.score.error, floor};

  double limit = floor;
  if (const std::optional<CallResult> baseline = baseline_result(entry)) {
    const auto [tensor, own] = worst_score(entry, baseline->outputs, floor);
    if (own.error <= baseline_tolerance * floor) limit = std::max(floor, 2 * own.error);
    const DType dtype = task_.tensors[tensor].dtype;
    const bool overflows = std::isinf(own.error) && info(dtype).is_float() &&
                           !std::isfinite(element(baseline->outputs[tensor], dtype, own.worst)) &&
                           !is_garbage(baseline->outputs[tensor], dtype, own.worst, oracle_garbage(test));
    if (overflows && test.values != Values::normal) return std::nullopt;
  }
  if (worst.score.error > limit) reject(entry, outputs, limit);
  return Accuracy{worst.score.error, limit};
}

void Oracle::reject(const Known& known, const std::vector<Bytes>& outputs, double limit) const {
  const auto [i, found] = worst_score(known, outputs, limit);
  const Tensor& tensor = task_.tensors[i];
  const auto name = [&](std::size_t index) { return element_name(tensor, known.test.axes, index); };
  const double wanted = element(known.truth[i], stored_as(tensor.dtype, truth_.precision()), found.worst);
  const int digits = info(tensor.dtype).is_float() && tensor.dtype != DType::f64 ? 9 : 17;

  std::string message = name(found.worst);
  if (tensor.role == Role::out && is_garbage(outputs[i], tensor.dtype, found.worst, garbage_for(known.test))) {
    message += " was never written, or was added to without being set first";
  } else {
    message += fmt::format(" is {:.{}g}, and should be {:.{}g}", element(outputs[i], tensor.dtype, found.worst), digits,
                           wanted, digits);
    if (std::isfinite(found.error)) message += fmt::format(" (error {:.3g}, limit {:.0f})", found.error, limit);
  }
  message += fmt::format("; {} of {} elements wrong", found.over_limit, tensor.elements(known.test.axes));
  if (found.first_over != found.worst) message += ", the first " + name(found.first_over);
  throw Rejection(Verdict::wrong_result, fmt::format("{}, on {} inputs", message, name_of(known.test.values)));
}

}  // namespace warpsmith
