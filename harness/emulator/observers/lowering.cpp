#include "harness/emulator/observers/lowering.hpp"

#include <span>
#include <unordered_map>

#include "harness/emulator/ptx/syntax.hpp"

namespace warpsmith::emulator {
namespace {

using ptx::Argument;
using ptx::is_one_of;
using ptx::Statement;

constexpr std::uint32_t nowhere = ~0U;
constexpr std::uint32_t most_predicated_slots = 8;  // ptxas keeps a branch over more.

bool is_sum(const Statement& statement) { return statement.name == "add" || statement.name == "sub"; }
bool is_scalar_half(const Statement& statement) {
  return is_one_of(statement.name, {"add", "sub", "mul", "fma"}) && has(statement, "f16");
}

/// From Ampere on, the integer unit does this, and not the slow one that does other conversions.
bool narrows_float(const Statement& statement) {
  const std::vector<std::string_view>& modifiers = statement.modifiers;
  return statement.name == "cvt" && modifiers.size() >= 2 && modifiers.back() == "f32" &&
         is_one_of(modifiers[modifiers.size() - 2], {"f16", "bf16", "f16x2", "bf16x2", "tf32"});
}

/// The special function unit flushes subnormals, so without `.ftz` a test and two multiplications surround it.
bool rescales_subnormals(const Statement& statement) {
  return is_one_of(statement.name, {"ex2", "lg2", "rcp", "rsqrt", "sqrt"}) && has(statement, "approx") &&
         has(statement, "f32") && !has(statement, "ftz");
}

/// When a value is ready, from the start of a stretch of code without real branches.
struct Readiness {
  std::uint32_t round_trips = 0;
  std::uint32_t cycles = 0;

  void wait_for(const Readiness& other) {
    round_trips = std::max(round_trips, other.round_trips);
    cycles = std::max(cycles, other.cycles);
  }
};

/// One function's instructions, as ptxas would fold, predicate and schedule them.
class Lowering {
 public:
  Lowering(const Kernel& kernel, std::uint32_t first, std::uint32_t end, std::vector<LoweredStep>& steps)
      : kernel_(kernel), first_(first), end_(end), steps_(steps), nodes_(end - first) {}

  void run() {
    for (std::uint32_t at = first_; at < end_; ++at) note_operands(at);
    for (std::uint32_t at = first_; at < end_; ++at) fold(at);
    for (std::uint32_t at = first_; at < end_; ++at) note_branch(at);
    for (std::uint32_t at = first_; at < end_; ++at) schedule(at);
    for (const std::uint32_t load : awaited_) steps_[load].first_use = end_;
  }

 private:
  struct Value {
    std::uint32_t writes = 0;
    std::uint32_t reads = 0;
    std::uint32_t reads_as_address = 0;
    std::uint32_t reader = 0;
    std::uint32_t load = nowhere;  ///< The global load that wrote it last.
    std::uint32_t stretch = 0;     ///< In which `ready` holds.
    Readiness ready;
  };

  struct Node {
    std::vector<Value*> results;
    std::vector<Value*> sources;
    bool has_absorbed = false;
    bool starts_stretch = false;
    bool starts_loop = false;
  };

  [[nodiscard]] const Statement& statement(std::uint32_t at) const { return *kernel_.charges[at].statement; }
  [[nodiscard]] Node& node(std::uint32_t at) { return nodes_[at - first_]; }

  void note_argument(const Argument& argument, std::uint32_t at, bool is_result) {
    for (const Argument& part : argument.parts) note_argument(part, at, is_result);
    if (argument.name.empty()) return;
    Value& value = values_[argument.name];
    (is_result ? node(at).results : node(at).sources).push_back(&value);
    ++(is_result ? value.writes : value.reads);
    if (is_result) return;
    value.reader = at;
    value.reads_as_address += argument.kind == Argument::Kind::address ? 1 : 0;
  }

  void note_operands(std::uint32_t at) {
    const Statement& own = statement(at);
    const bool has_result = !own.arguments.empty() && own.arguments[0].kind != Argument::Kind::address &&
                            !is_one_of(own.name, {"bra", "brx", "call", "bar", "barrier", "nanosleep"});
    for (const Argument& argument : own.arguments) {
      note_argument(argument, at, has_result && &argument == own.arguments.data());
    }
    if (own.guard) note_argument(*own.guard, at, false);
    if (own.name == "wgmma" && has_result) note_argument(own.arguments[0], at, false);

    LoweredStep& step = steps_[at];
    const Cost& cost = step.cost = kernel_.charges[at].cost;
    if (narrows_float(own)) step.cost = {.integer = 1, .latency = 6};
    if (rescales_subnormals(own)) step.cost.fp32 += 3;
    step.slots = cost.is_folded ? 0 : std::max(cost.fp32 + cost.fp64 + cost.fp16 + cost.integer + cost.special, 1);
    step.sums_in_fp16 = cost.tensor_flops > 0 && cost.tensor_type == TensorType::fp16 && !has(own, "f32");
  }

  /// Whether one machine instruction does both: a fused multiply-add, a scaled or threefold sum, a joined comparison.
  [[nodiscard]] bool joins(std::uint32_t feeder, std::uint32_t reader) const {
    const Statement& own = statement(feeder);
    const Statement& other = statement(reader);
    if (!is_sum(other))
      return is_one_of(own.name, {"and", "or", "xor", "not"}) && is_one_of(other.name, {"and", "or", "xor"});
    if (steps_[feeder].cost.integer > 0) return is_one_of(own.name, {"shl", "mul", "add"}) && steps_[feeder].slots <= 2;
    return own.name == "mul" && !has(own, "rn") && !has(other, "rn");
  }

  void remove(std::uint32_t at) {
    steps_[at].cost = {.is_folded = true};
    steps_[at].slots = 0;
  }

  void fold(std::uint32_t at) {
    const Statement& own = statement(at);
    if (steps_[at].slots == 0 || node(at).results.size() != 1) return;
    if (own.name != "mov" && has(own, "pred")) return remove(at);
    const Value& value = *node(at).results[0];
    if (value.writes != 1 || value.reads == 0) return;
    const bool is_displacement = own.name == "add" && own.arguments.back().kind == Argument::Kind::number &&
                                 value.reads_as_address == value.reads;
    if (is_displacement) return remove(at);
    if (value.reads != 1 || value.reader <= at || node(at).has_absorbed || node(value.reader).has_absorbed) return;
    if (kernel_.charges[at].issued_in != kernel_.charges[value.reader].issued_in || !joins(at, value.reader)) return;
    node(value.reader).has_absorbed = true;
    remove(at);
  }

  /// The first step at or after the start of a segment.
  [[nodiscard]] std::uint32_t start_of(std::uint32_t segment) const {
    const auto charges = std::span(kernel_.charges).first(end_).subspan(first_);
    return first_ + (std::ranges::lower_bound(charges, segment, {}, &Charge::issued_in) - charges.begin());
  }

  [[nodiscard]] bool is_short(std::uint32_t from, std::uint32_t to) const {
    std::uint32_t slots = 0;
    for (std::uint32_t at = from; at < to && slots <= most_predicated_slots; ++at) slots += steps_[at].slots;
    return slots <= most_predicated_slots;
  }

  void start_stretch(std::uint32_t at) {
    if (at < end_) node(at).starts_stretch = true;
  }

  void note_branch(std::uint32_t at) {
    const Statement& own = statement(at);
    if (steps_[at].cost.is_barrier || is_one_of(own.name, {"call", "brx"})) start_stretch(at + 1);
    if (own.name != "bra") return;
    const Segment& segment = kernel_.segments[kernel_.charges[at].runs_in];
    const bool is_taken_edge = segment.ending == Ending::branch && !own.guard->negated;
    const std::uint32_t target = start_of((is_taken_edge ? segment.taken : segment.next).to);
    if (target > at && is_short(at + 1, target)) return remove(at);
    start_stretch(at + 1);
    start_stretch(target);
    if (target > at) return;
    node(target).starts_loop = true;
    note_loop(target, at);
  }

  /// NVVM leaves many short loops over shared memory and registers for ptxas to unroll.
  void note_loop(std::uint32_t head, std::uint32_t branch) {
    for (std::uint32_t at = head; at <= branch; ++at) {
      if (steps_[at].cost.waits_for_global || (at > head && node(at).starts_stretch)) return;
    }
    for (std::uint32_t at = head; at <= branch && head > first_; ++at) steps_[at].loop_entry = head - 1;
  }

  void begin_stretch(std::uint32_t at) {
    ++stretch_;
    longest_ = last_store_ = {};
    unpaired_halves_.clear();
    // Loads that nothing has waited for yet travel together with the next.
    trips_paid_ = awaited_.empty() || node(at).starts_loop ? 0 : 1;
  }

  void note_wait(std::uint32_t at) {
    for (const std::uint32_t load : awaited_) steps_[load].first_use = at;
    awaited_.clear();
  }

  /// ptxas makes one instruction of two independent ones on halves.
  void pair_halves(std::uint32_t at, const Readiness& ready) {
    if (steps_[at].slots == 0 || !is_scalar_half(statement(at))) return;
    if (unpaired_halves_.insert(ready.cycles).second) return;
    unpaired_halves_.erase(ready.cycles);
    steps_[at].slots = steps_[at].cost.fp16 = 0;
  }

  void schedule(std::uint32_t at) {
    if (node(at).starts_stretch) begin_stretch(at);
    LoweredStep& step = steps_[at];
    Readiness ready = step.cost.follows_stores ? last_store_ : Readiness{};
    std::uint32_t load = nowhere;
    for (const Value* source : node(at).sources) {
      if (source->stretch == stretch_) ready.wait_for(source->ready);
      if (source->load != nowhere && !awaited_.empty() && source->load >= awaited_.front()) load = source->load;
    }
    if (load != nowhere && step.slots > 0) note_wait(at);
    if (step.cost.stores_global) last_store_.wait_for(ready);
    pair_halves(at, ready);
    if (step.cost.waits_for_global) {
      ++ready.round_trips;
      awaited_.push_back(load = at);
    }
    // A warp issues in order, so nothing overlaps a real branch or a barrier.
    if (step.cost.is_barrier || (step.slots > 0 && statement(at).name == "bra")) ready.cycles = longest_.cycles;
    ready.cycles += step.cost.latency;
    for (Value* result : node(at).results) {
      result->ready = ready;
      result->stretch = stretch_;
      result->load = load;
    }
    const Readiness before = longest_;
    longest_.wait_for(ready);
    step.round_trips = std::max(longest_.round_trips, trips_paid_) - std::max(before.round_trips, trips_paid_);
    step.cycles = longest_.cycles - before.cycles;
  }

  const Kernel& kernel_;
  std::uint32_t first_;
  std::uint32_t end_;
  std::vector<LoweredStep>& steps_;
  std::vector<Node> nodes_;
  std::unordered_map<std::string_view, Value> values_;

  std::uint32_t stretch_ = 1;
  Readiness longest_;
  Readiness last_store_;
  std::uint32_t trips_paid_ = 0;
  std::vector<std::uint32_t> awaited_;       ///< The global loads in flight.
  std::set<std::uint32_t> unpaired_halves_;  ///< By the cycle in which they can start.
};

}  // namespace

const LoweredCode& lowered_code_of(const Kernel& kernel) {
  if (kernel.lowered_code) return *kernel.lowered_code;
  LoweredCode code{std::vector<LoweredStep>(kernel.charges.size())};
  const auto first_in = [&](std::uint32_t segment) {
    return std::ranges::lower_bound(kernel.charges, segment, {}, &Charge::issued_in) - kernel.charges.begin();
  };
  for (const Function& function : kernel.functions) {
    if (function.end_segment == 0) continue;
    Lowering(kernel, first_in(function.first_segment), first_in(function.end_segment), code.steps).run();
  }
  for (const Charge& charge : kernel.charges) {
    if (charge.statement->name == "wmma" && charge.cost.tensor_flops == 0) code.fragment_lines.insert(charge.line);
  }
  kernel.lowered_code = std::make_shared<const LoweredCode>(std::move(code));
  return *kernel.lowered_code;
}

}  // namespace warpsmith::emulator
