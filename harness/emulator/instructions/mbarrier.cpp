#include "harness/emulator/instructions/asynchronous.hpp"
#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/instructions/lanewise.hpp"
#include "harness/emulator/run/async_state.hpp"

// in[0] is the mbarrier's generic address, and in[1] a count, a state or a parity.
namespace warpsmith::emulator {
namespace {

/// Calls `visit` once for each mbarrier that the lanes name, with the lanes that name it.
template <class Visit>
void for_each_mbarrier(Warp& warp, const Instruction& instruction, Mask lanes, Visit visit) {
  const Address* addresses = warp.row<Address>(instruction.in[0]);
  while (lanes != 0) {
    const unsigned leader = first_lane(lanes);
    Mask alike = 0;
    for (const unsigned lane : Lanes(lanes)) alike |= addresses[lane] == addresses[leader] ? Mask{1} << lane : 0;
    visit(Mbarrier::at({warp, instruction, leader}, addresses[leader]), alike);
    lanes &= ~alike;
  }
}

void run_initialise(Warp& warp, const Instruction& instruction, Mask lanes) {
  for (const unsigned lane : Lanes(lanes)) {
    const Actor actor{warp, instruction, lane};
    Mbarrier::initialise(actor, actor.value(instruction.in[0]), actor.word(instruction.in[1]));
  }
}

void run_invalidate(Warp& warp, const Instruction& instruction, Mask lanes) {
  for (const unsigned lane : Lanes(lanes))
    Mbarrier::invalidate({warp, instruction, lane}, warp.value(instruction.in[0], lane));
}

template <void (Mbarrier::*count)(const Actor&, std::uint32_t)>
void run_count_bytes(Warp& warp, const Instruction& instruction, Mask lanes) {
  for_each_mbarrier(warp, instruction, lanes, [&](Mbarrier& barrier, Mask alike) {
    for (const unsigned lane : Lanes(alike))
      (barrier.*count)({warp, instruction, lane}, warp.words(instruction.in[1])[lane]);
  });
}

/// in[1] counts bytes if it `expects`, and else arrivals.
template <bool drops, bool expects>
void run_arrive(Warp& warp, const Instruction& instruction, Mask lanes) {
  warp.block->async->last_arrival = &instruction;
  for_each_mbarrier(warp, instruction, lanes, [&](Mbarrier& barrier, Mask alike) {
    for (Observer* observer : warp.block->observers) observer->signal(warp, alike, barrier.open_phase());
    for (const unsigned lane : Lanes(alike)) {
      const Actor actor{warp, instruction, lane};
      const std::uint32_t count = actor.word(instruction.in[1]);
      if (expects) barrier.expect_bytes(actor, count);
      warp.row<std::uint64_t>(instruction.out[0])[lane] = barrier.arrive(actor, expects ? 1 : count, drops);
    }
  });
}

/// Unless it `counts`, the arrival is one that it has added itself.
template <bool counts>
void run_copy_arrival(Warp& warp, const Instruction& instruction, Mask lanes) {
  for_each_mbarrier(warp, instruction, lanes, [&](Mbarrier& barrier, Mask alike) {
    for (Observer* observer : warp.block->observers) observer->signal_copies(warp, alike, barrier.open_phase());
    for (const unsigned lane : Lanes(alike)) {
      barrier.tie(warp.block->async->copies[thread_of(warp, lane)]);
      if (counts) barrier.arrive({warp, instruction, lane}, 1, false);
    }
  });
}

/// The lowest bit of a state is its phase's parity.
void run_test(Warp& warp, const Instruction& instruction, Mask lanes) {
  Mask odd = 0;
  for (const unsigned lane : Lanes(lanes)) odd |= Mbarrier::parity_in(warp.value(instruction.in[1], lane)) << lane;
  Mask complete = 0;
  for_each_mbarrier(warp, instruction, lanes, [&](Mbarrier& barrier, Mask alike) {
    for (const std::uint32_t parity : {0U, 1U}) {
      const Mask asking = alike & (parity == 1 ? odd : ~odd);
      if (asking == 0) continue;
      const bool is_done = barrier.test(warp, asking, parity);
      note_wait(warp, instruction, asking, is_done, &barrier);
      complete |= is_done ? asking : 0;
    }
  });
  warp.set_predicate(instruction.out[0], lanes, complete);
}

void arrive(Decoder& decoder, Space space, bool drops) {
  constexpr std::array<Handler, 4> handlers{run_arrive<false, false>, run_arrive<false, true>, run_arrive<true, false>,
                                            run_arrive<true, true>};
  const bool expects = decoder.take("expect_tx");
  decoder.take("noComplete");
  const Operand address = generic_address(decoder, 1, space);
  const Operand count = decoder.argument_count() > 2 ? decoder.source(2, Type::u32) : decoder.literal(1);
  decoder.emit(handlers.at((drops ? 2 : 0) + (expects ? 1 : 0)), {decoder.destination(0, Type::b64)}, {address, count});
}

void test(Decoder& decoder, Space space) {
  const Operand address = generic_address(decoder, 1, space);
  const Operand phase = decoder.source(2, decoder.take("parity") ? Type::u32 : Type::b64);
  if (decoder.argument_count() > 3) decoder.argument(3);  // How long a GPU may suspend the thread.
  decoder.emit(run_test, {decoder.destination(0, Type::pred)}, {address, phase});
}

void mbarrier(Decoder& decoder) {
  decoder.take("b64");
  skip_ordering(decoder);
  const Space space = take_space(decoder);
  decoder.kernel().has_signals = true;
  decoder.cost = {.latency = costs::shared_latency};
  if (const auto form = decoder.take_one_of({"arrive", "arrive_drop"})) return arrive(decoder, space, *form == 1);
  if (decoder.take_one_of({"test_wait", "try_wait"})) return test(decoder, space);
  if (decoder.take("pending_count")) {
    decoder.cost = costs::integer;
    return emit_scalar(decoder, [](std::uint64_t state) { return Mbarrier::pending_in(state); });
  }
  constexpr std::array<Handler, 4> handlers{run_invalidate, run_initialise, run_count_bytes<&Mbarrier::expect_bytes>,
                                            run_count_bytes<&Mbarrier::complete_bytes>};
  const std::size_t form = decoder.require_one_of({"inval", "init", "expect_tx", "complete_tx"});
  if (form == 1) note_store(decoder, Space::shared, sizeof(std::uint64_t));
  const Operand address = generic_address(decoder, 0, space);
  decoder.emit(handlers.at(form), {}, {address, form == 0 ? Operand{} : decoder.source(1, Type::u32)});
}

constexpr auto opcodes = std::to_array<Opcode>({{"mbarrier", mbarrier, Nature::steering}});

}  // namespace

void decode_copy_arrival(Decoder& decoder) {
  std::ignore = decoder.require_one_of({"arrive"});
  decoder.take("b64");
  decoder.kernel().has_signals = true;
  const Operand address = generic_address(decoder, 0, take_space(decoder));
  decoder.emit(decoder.take("noinc") ? run_copy_arrival<true> : run_copy_arrival<false>, {}, {address});
}

Family mbarrier_opcodes() { return opcodes; }

}  // namespace warpsmith::emulator
