#include <fmt/core.h>

#include "harness/emulator/decode/function_builder.hpp"
#include "harness/emulator/flow.hpp"
#include "harness/emulator/instructions/matrix/descriptor.hpp"
#include "harness/emulator/instructions/matrix/product.hpp"
#include "harness/emulator/instructions/matrix/warpgroup.hpp"
#include "harness/emulator/run/findings.hpp"

// Each warp computes its own 16 of the 64 rows when it issues a wgmma. The four meet only at the wait, since real code
// lets one thread speak for the whole warpgroup after it.
namespace warpsmith::emulator {
namespace {

using Kind = ptx::Argument::Kind;

constexpr unsigned warp_rows = 16;

/// The block must hold all four warps.
std::span<Warp> warpgroup_of(Warp& warp, const Instruction& instruction) {
  const unsigned first = warp.index / warpgroup_warps * warpgroup_warps;
  const std::uint64_t threads = warp.block->grid.shape.block.count();
  if (std::uint64_t{first + warpgroup_warps} * warp_size > threads) {
    fail(warp, instruction, 0, Verdict::sync_error,
         fmt::format("runs wgmma without a whole warpgroup: it needs threads {}..{}, and the block has {}",
                     first * warp_size, (first + warpgroup_warps) * warp_size - 1, threads));
  }
  return std::span(warp.block->warps).subspan(first, warpgroup_warps);
}

void run_fence(Warp& warp, const Instruction& /*instruction*/, Mask /*lanes*/) { matrix_queue(warp).has_fenced = true; }

void run_issue(Warp& warp, const Instruction& instruction, Mask /*lanes*/) {
  std::ignore = warpgroup_of(warp, instruction);
  MatrixQueue& queue = matrix_queue(warp);
  if (!queue.has_fenced) fail(warp, instruction, 0, Verdict::sync_error, "runs wgmma.mma_async before any wgmma.fence");
  ++queue.issued;
}

void run_commit(Warp& warp, const Instruction& /*instruction*/, Mask lanes) {
  MatrixQueue& queue = matrix_queue(warp);
  queue.running_groups.push_back(queue.issued);
  ++queue.committed_groups;
  ++warp.block->changes;
  for (Observer* observer : warp.block->observers) observer->commit_group(warp, lanes, Completion::matrix_group);
}

/// Whether the other warps have committed the groups that this one waits for, which are all but the `newest`.
bool have_all_committed(Warp& warp, const Instruction& instruction, std::size_t newest) {
  const MatrixQueue& own = matrix_queue(warp);
  if (own.running_groups.size() <= newest) return true;
  const std::uint32_t last = own.running_groups[own.running_groups.size() - newest - 1];
  for (Warp& other : warpgroup_of(warp, instruction)) {
    const MatrixQueue& theirs = matrix_queue(other);
    const bool has_committed = theirs.committed_groups + newest >= own.committed_groups;
    if (has_committed && theirs.issued >= last) continue;
    if (!has_committed && other.alive != 0) return false;
    fail(warp, instruction, 0, Verdict::sync_error,
         fmt::format("waits for a wgmma that warp {} never runs; all four warps of a warpgroup must run it",
                     other.index));
  }
  return true;
}

/// out[0] tells whether to try again.
void run_wait(Warp& warp, const Instruction& instruction, Mask lanes) {
  const auto newest = static_cast<std::uint32_t>(instruction.immediate);
  const bool is_over = have_all_committed(warp, instruction, newest);
  warp.set_predicate(instruction.out[0], lanes, is_over ? 0 : all_lanes);
  if (!is_over) {
    warp.spin.suspicion = SpinDetector::patience;
    return;
  }
  for (MatrixQueue& queue = matrix_queue(warp); queue.running_groups.size() > newest;
       queue.running_groups.pop_front()) {
    queue.finished = queue.running_groups.front();
  }
  for (Observer* observer : warp.block->observers) {
    observer->wait_groups(warp, lanes, Completion::matrix_group, newest, false);
  }
}

std::int64_t take_constant(Decoder& decoder, std::size_t index) {
  const ptx::Argument& argument = decoder.argument(index);
  if (argument.kind != Kind::number) decoder.refuse("an operand is not a constant");
  return static_cast<std::int32_t>(argument.number.bits);
}

void decode_wait(Decoder& decoder) {
  FunctionBuilder& function = decoder.function();
  decoder.emit(nullptr, {}, {});
  const FunctionBuilder::Label again = function.end_segment(Ending::jump).next.to;
  const Operand must_retry = decoder.temporary(Width::predicate);
  Instruction& wait = decoder.emit(run_wait, {must_retry}, {});
  wait.immediate = static_cast<std::uint64_t>(take_constant(decoder, 0));
  wait.flow = Flow::steers;
  function.branch(must_retry, false, again, decoder.statement().line).is_guard = true;
}

Product take_product(Decoder& decoder) {
  Product product = take_shape(decoder);
  product.unit = Unit::warpgroup;
  product.c = product.d = take_element(decoder);
  product.a = take_element(decoder);
  product.b = take_element(decoder);
  take_options(decoder, product);
  if (bits_in(product.a) < 8 || product.a == Element::f64) decoder.refuse("its type is not emulated");
  if (product.m != warpgroup_warps * warp_rows || product.n % 8 != 0 || product.k * bits_in(product.a) != 256) {
    decoder.refuse("it has no such shape");
  }
  product.m = warp_rows;
  return product;
}

void decode_product(Decoder& decoder) {
  Product product = take_product(decoder);
  const bool has_a_in_registers = decoder.argument(1).kind == Kind::vector;
  const Operand adds_c = decoder.source(3, Type::pred);
  if (!is_integer(product.a)) product.negates = take_constant(decoder, 4) * take_constant(decoder, 5) < 0;
  if (bits_in(product.a) == 16) {
    product.transposes_a = !has_a_in_registers && take_constant(decoder, 6) != 0;
    product.transposes_b = take_constant(decoder, has_a_in_registers ? 6 : 7) != 0;
  }

  decoder.emit(run_issue, {}, {});
  const std::vector<Operand> sums =
      result_registers(decoder, 0, product.d, sum_fragment(product.d, product.m, product.n).registers());
  emit_product(decoder, product,
               {sums,
                has_a_in_registers ? source_registers(decoder, 1, product.a,
                                                      left_fragment(product.a, product.m, product.k).registers())
                                   : fetch_factor(decoder, 1, {warp_rows, true, product.transposes_a}),
                fetch_factor(decoder, 2, {product.n, false, product.transposes_b}), sums},
               handler_for(product));
  decoder.last_emitted().in[0] = adds_c;

  // A line is 32 bytes, a wavefront 128, and the four warps share B.
  const unsigned own_lines = (has_a_in_registers ? 0 : warp_rows) + product.n / warpgroup_warps;
  decoder.cost.operand_wavefronts = static_cast<std::uint8_t>((own_lines + 3) / 4);
  decoder.cost.latency = static_cast<std::uint8_t>(std::max(product.n / 2, 16));
}

}  // namespace

void decode_wgmma(Decoder& decoder) {
  const std::size_t operation = decoder.require_one_of({"mma_async", "wait_group", "commit_group", "fence"});
  gather_warp(decoder);
  if (operation == 0) return decode_product(decoder);
  if (operation == 1) return decode_wait(decoder);
  decoder.emit(operation == 2 ? run_commit : run_fence, {}, {});
}

MatrixQueue& matrix_queue(Warp& warp) {
  if (!warp.matrix_queue) warp.matrix_queue = std::make_shared<MatrixQueue>();
  return *warp.matrix_queue;
}

}  // namespace warpsmith::emulator
