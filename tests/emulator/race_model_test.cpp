#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "harness/base/random.hpp"
#include "harness/emulator/checker.hpp"
#include "harness/emulator/run/warp.hpp"
#include "tests/emulator/rig.hpp"

// The race checker against a model that gives every thread a whole vector clock and compares every pair of accesses.
namespace warpsmith::emulator::race_model_test {
namespace {

constexpr unsigned blocks = 2;
constexpr unsigned block_warps = 3;
constexpr unsigned block_threads = block_warps * warp_size;
constexpr unsigned all_threads = blocks * block_threads;
constexpr unsigned tile_bytes = 2048;
constexpr unsigned data_bytes = 4096;
constexpr unsigned steps = 30;
constexpr unsigned memory_bytes = data_bytes + 16 + (steps + 1) * block_threads * 16;

/// A thread's reads, its other accesses and its copies are ordered by different things, so each has a time of its own.
enum Stream : unsigned { reads, writes, copies, stream_count };

using Time = std::uint8_t;

struct Clock {
  std::array<Time, std::size_t{all_threads} * stream_count> times{};

  Time& at(unsigned thread, Stream stream) { return times[thread * stream_count + stream]; }
  void join(const Clock& other) {
    for (std::size_t i = 0; i < times.size(); ++i) times[i] = std::max(times[i], other.times[i]);
  }
};

struct Knowing {
  Clock known;
  Clock fenced;

  void join(const Knowing& other) {
    known.join(other.known);
    fenced.join(other.fenced);
  }
};

struct Thread : Knowing {
  std::array<Time, stream_count> made{};
  Time waited = 0;  ///< Of its copies.
  std::vector<Time> groups;

  [[nodiscard]] Time over(Stream stream) const { return stream == copies ? waited : made[stream]; }
};

struct Past {
  unsigned thread;
  Stream stream;
  Time time;
  AccessKind kind;
};

/// What the observers of all blocks share.
struct State {
  bool has_race = false;
  std::vector<Thread> threads{all_threads};
  std::vector<std::vector<Past>> history{memory_bytes / 2 + blocks * tile_bytes};
  std::map<Address, Clock> flags;
  std::map<std::pair<std::uint64_t, std::uint64_t>, Knowing> phases;
};

/// Every store writes a value of its own, and flags are touched only by strong accesses.
class Model final : public Observer {
 public:
  explicit Model(State& state) : state_(state) {}

  void access(const Warp& warp, const Access& access) override {
    const Ordering ordering = access.instruction.ordering;
    const Address origin = access.space == Space::shared ? memory_bytes + warp.block->number * 2 * tile_bytes : 0;
    for (const unsigned lane : Lanes(access.lanes)) {
      const Address address = origin + access.offsets[lane];
      if (ordering.is_strong && !ordering.is_atomic) {
        use_flag(id_of(warp, lane), state_.flags[address], access);
      } else {
        touch(id_of(warp, lane), address, access);
      }
    }
  }

  void fence(const Warp& warp, Mask lanes, Ordering /*ordering*/) override {
    for (const unsigned lane : Lanes(lanes)) fence(id_of(warp, lane));
  }
  void sync_lanes(const Warp& warp, Mask lanes) override { learn(warp, lanes, given_by(warp, lanes)); }
  void meet_lanes(const Warp& warp, Mask lanes) override { learn(warp, lanes, given_by(warp, lanes, true)); }
  void arrive(const Warp& warp, unsigned barrier) override { barriers_[barrier].join(given_by(warp, all_lanes)); }

  void pass_barrier(const Block& block, unsigned barrier, Mask waiting_warps) override {
    for (const unsigned warp : Lanes(waiting_warps)) learn(block.warps[warp], all_lanes, barriers_[barrier]);
    barriers_.erase(barrier);
  }

  void signal(const Warp& warp, Mask lanes, const Signal& signal) override {
    state_.phases[{warp.block->number, signal.phase}].join(given_by(warp, lanes));
  }
  void await(const Warp& warp, Mask lanes, const Signal& signal) override {
    learn(warp, lanes, state_.phases[{warp.block->number, signal.phase}]);
  }

  void commit_group(const Warp& warp, Mask lanes, Completion /*kind*/) override {
    for (const unsigned lane : Lanes(lanes)) {
      Thread& thread = state_.threads[id_of(warp, lane)];
      thread.groups.push_back(thread.made[copies]);
    }
  }

  void wait_groups(const Warp& warp, Mask lanes, Completion /*kind*/, std::uint32_t newest, bool /*reads*/) override {
    for (const unsigned lane : Lanes(lanes)) {
      Thread& thread = state_.threads[id_of(warp, lane)];
      if (thread.groups.size() > newest) thread.waited = std::max(thread.waited, thread.groups.rbegin()[newest]);
    }
  }

 private:
  static unsigned id_of(const Warp& warp, unsigned lane) {
    return static_cast<unsigned>(warp.block->number) * block_threads + warp.index * warp_size + lane;
  }

  void touch(unsigned id, Address address, const Access& access) {
    Thread& thread = state_.threads[id];
    const bool loads = access.kind == AccessKind::load;
    const Stream stream = access.completion != Completion::at_once ? copies : loads ? reads : writes;
    // No store is narrower than two bytes.
    for (Address pair = address / 2; 2 * pair < address + access.instruction.bytes; ++pair) {
      for (const Past& past : state_.history[pair]) {
        const bool conflicts = past.kind != access.kind || past.kind == AccessKind::store;
        const bool is_ordered = past.time < thread.known.at(past.thread, past.stream) ||
                                (past.thread == id && past.time < thread.over(past.stream));
        state_.has_race |= conflicts && !is_ordered;
      }
      state_.history[pair].push_back({id, stream, thread.made[stream], access.kind});
    }
    ++thread.made[stream];
  }

  void fence(unsigned id) {
    Thread& thread = state_.threads[id];
    thread.fenced.join(thread.known);
    for (const Stream stream : {reads, writes, copies}) thread.fenced.at(id, stream) = thread.over(stream);
  }

  void use_flag(unsigned id, Clock& flag, const Access& access) {
    if (access.kind == AccessKind::load) return state_.threads[id].join({flag, flag});
    if (access.instruction.ordering.releases) fence(id);
    flag = state_.threads[id].fenced;
  }

  Knowing given_by(const Warp& warp, Mask lanes, bool only_reads = false) {
    Knowing all;
    for (const unsigned lane : Lanes(lanes)) all.join(state_.threads[id_of(warp, lane)]);
    for (const unsigned lane : Lanes(lanes)) {
      for (const Stream stream : {reads, writes, copies}) {
        const unsigned id = id_of(warp, lane);
        if (stream == reads || !only_reads) all.known.at(id, stream) = state_.threads[id].over(stream);
      }
    }
    return all;
  }

  void learn(const Warp& warp, Mask lanes, const Knowing& news) {
    for (const unsigned lane : Lanes(lanes)) state_.threads[id_of(warp, lane)].join(news);
  }

  State& state_;
  std::map<unsigned, Knowing> barriers_;
};

class ModelChecker final : public Checker {
 public:
  bool begin_launch(const Grid& /*grid*/) override { return true; }
  std::unique_ptr<Observer> make_observer() override { return std::make_unique<Model>(state); }

  State state;
};

/// Random PTX, a step at a time.
class Writer {
 public:
  explicit Writer(std::uint64_t seed) : random_(seed), uses_flags_(seed % 2 == 0), uses_copies_(seed % 3 == 0) {}

  static constexpr const char* declarations = R"(
.shared .align 16 .b8 tile[2048];
.shared .align 8 .b64 gate;)";

  /// `p` points at the data, which the flags follow, and then what copies read.
  static constexpr const char* start = R"(
.reg .b32 t, b, w, l, x, x2, v, s, g; .reg .b64 d, y, y2; .reg .pred on, q;
ld.param.u64 d, [p]; mov.u32 t, %tid.x; mov.u32 b, %ctaid.x; shr.u32 w, t, 5; and.b32 l, t, 31;
mov.u32 s, tile; mad.lo.u32 g, b, 96, t;
setp.eq.u32 on, t, 0; @on mbarrier.init.shared.b64 [gate], 96; bar.sync 0;
)";

  /// Synchronisation, which cannot race.
  std::string ordering() {
    const Mask lanes = some_lanes();
    switch (random_.below(uses_flags_ ? 12 : 7)) {
      case 0:
        return random_.below(2) == 0 ? "bar.sync 0;\n" : named_barrier();
      case 1:
      case 2:
        return guard(lanes) + fmt::format("@on bar.warp.sync {};\n", lanes);
      case 3:
        return guard(lanes) + fmt::format("@on shfl.sync.bfly.b32 v, t, 0, 31, {};\n", lanes);
      case 4:
        return gate_step();
      case 5:
      case 6:
        if (!uses_copies_) return named_barrier();
        return guard(lanes) + "@on cp.async.commit_group;\n" + guard(some_lanes()) +
               fmt::format("@on cp.async.wait_group {};\n", random_.below(2));
      case 7:
        return guard(lanes) + "@on fence.acq_rel.gpu;\n";
      case 8:
      case 9:
        return guard(Mask{1} << random_.below(2)) + fmt::format("@on st.{}.gpu.global.b32 [d + {}], t;\n",
                                                                random_.below(2) == 0 ? "release" : "relaxed", flag());
      default:
        return guard(lanes) + fmt::format("@on ld.acquire.gpu.global.b32 v, [d + {}];\n", flag());
    }
  }

  std::string access() {
    const bool is_shared = random_.below(2) == 0;
    const std::uint64_t kind = random_.below(uses_copies_ && is_shared ? 8 : 6);
    const bool loads = kind < 3;
    const unsigned bytes =
        kind == 3 ? 4 : random_.pick(kind > 5 ? std::array{4U, 4U, 8U, 16U} : std::array{2U, 4U, 4U, 16U});
    const std::string text = guard(some_lanes()) + address(is_shared, bytes) +
                             fmt::format("add.u32 v, g, {}; mul.lo.u32 v, v, 0x10001;\n@on ", ++accesses_ * 256);
    const char* space = is_shared ? "shared" : "global";
    const char* place = is_shared ? "[x]" : "[y]";
    const std::string type = bytes == 16 ? "v4.b32" : fmt::format("u{}", 8 * (loads && kind == 0 ? 1 : bytes));
    const char* values = bytes == 16 ? "{v, v, v, v}" : "v";
    if (loads) return text + fmt::format("ld.{}.{} {}, {};\n", space, type, values, place);
    // Through other registers, since a load just before an atomic on its register is excused.
    if (kind == 3) return text + (is_shared ? "red.shared.add.u32 [x2], v;\n" : "red.global.add.u32 [y2], v;\n");
    if (kind <= 5) return text + fmt::format("st.{}.{} {}, {};\n", space, type, place, values);
    return text + fmt::format("mad.wide.u32 y, t, 16, d; @on cp.async.ca.shared.global [x], [y + {}], {};\n",
                              data_bytes + 16 + accesses_ * block_threads * 16, bytes);
  }

 private:
  std::uint64_t flag() { return data_bytes + 4 * random_.below(2); }

  Mask some_lanes() {
    const auto any = static_cast<Mask>(random_.bits());
    return random_.pick(std::array<Mask, 8>{all_lanes, all_lanes, all_lanes, 0xffff, 0xffff00, 1, 3, any | 1});
  }

  std::string guard(Mask lanes) {
    const unsigned warps = random_.pick(std::array{7U, 7U, 7U, 1U, 1U, 2U, 4U});
    const unsigned which_blocks = random_.pick(std::array{3U, 3U, 1U, 2U});
    return fmt::format(
        "shr.u32 x, {}, l; shr.u32 v, {}, w; and.b32 x, x, v; shr.u32 v, {}, b; and.b32 x, x, v;\n"
        "and.b32 x, x, 1; setp.ne.u32 on, x, 0;\n",
        lanes, warps, which_blocks);
  }

  std::string address(bool is_shared, unsigned bytes) {
    const unsigned count = (is_shared ? tile_bytes : data_bytes) / bytes;
    const unsigned stride = random_.pick(std::array{1U, 1U, 1U, 1U, 0U, 2U, 5U, 67U, count - 1});
    const unsigned flip = random_.pick(std::array{0U, 0U, 0U, 1U, 16U, 32U});
    const unsigned offset = random_.pick(std::array{0U, 0U, 0U, 1U, 128U, 200U});
    const unsigned block_offset = is_shared || random_.below(3) == 0 ? 0 : count / 2;
    return fmt::format(
        "xor.b32 x, t, {}; mad.lo.u32 x, x, {}, {}; mad.lo.u32 x, b, {}, x; and.b32 x, x, {};\n"
        "mad.wide.u32 y, x, {}, d; mad.lo.u32 x, x, {}, s; mov.b32 x2, x; mov.b64 y2, y;\n",
        flip, stride, offset, block_offset, count - 1, bytes, bytes);
  }

  std::string named_barrier() {
    if (barriers_ == 15) return "";
    const std::uint64_t first = random_.below(block_warps);
    return fmt::format("setp.eq.u32 on, w, {1}; @on bar.sync {0}, 64; setp.eq.u32 on, w, {2}; @on bar.{3} {0}, 64;\n",
                       ++barriers_, first, (first + 1 + random_.below(2)) % block_warps,
                       random_.below(2) == 0 ? "sync" : "arrive");
  }

  /// All threads arrive in one step, and wait in a later one.
  std::string gate_step() {
    const unsigned step = gate_steps_++;
    if (step % 2 == 0) return "mbarrier.arrive.shared.b64 y, [gate];\n";
    return fmt::format("wait{0}: mbarrier.test_wait.parity.shared.b64 q, [gate], {1}; @!q bra wait{0};\n", step,
                       step / 2 % 2);
  }

  Random random_;
  bool uses_flags_;
  bool uses_copies_;
  unsigned accesses_ = 0;
  unsigned barriers_ = 0;
  unsigned gate_steps_ = 0;
};

/// Grows a program by the steps that leave it free of races. Counts the verdicts on all that were tried.
void grow_program(std::uint64_t seed, std::map<Verdict, int>& counts) {
  Random random(~seed);
  std::vector<std::uint64_t> memory(memory_bytes / 8);
  for (std::uint64_t& word : memory) word = random.bits();
  Writer writer(seed);
  std::string program = Writer::start;
  for (unsigned step = 0; step < steps; ++step) {
    for (std::uint64_t i = random.below(3); i > 0; --i) program += writer.ordering();
    const std::string longer = program + writer.access();
    ModelChecker model;
    const Compiled compiled = assemble(longer + "ret;", Writer::declarations);
    Rig rig(compiled);
    const auto judge = [&](const Settings& settings) {
      rig.device().settings() = settings;
      return rig.judge("k", shape(blocks, block_threads), rig.upload(memory));
    };
    ASSERT_EQ(summary(judge({.extra_checkers = {&model}})), "correct") << longer;
    const Finding finding = judge({.check_races = true});
    ASSERT_EQ(finding.verdict, model.state.has_race ? Verdict::race : Verdict::correct)
        << "seed " << seed << ": " << summary(finding) << longer;
    ++counts[finding.verdict];
    if (!model.state.has_race) program = longer;
  }
}

TEST(RaceModel, AgreesOnRandomPrograms) {
  std::map<Verdict, int> counts;
  constexpr std::uint64_t programs = 24;
  const char* chosen = std::getenv("WARPSMITH_RACE_SEED");
  const std::uint64_t first = chosen != nullptr ? std::stoull(chosen) : 0;
  for (std::uint64_t seed = first; seed < first + programs && !HasFatalFailure(); ++seed) grow_program(seed, counts);
  EXPECT_GT(counts[Verdict::race], programs * steps / 4);
  EXPECT_GT(counts[Verdict::correct], programs * steps / 4);
}

}  // namespace
}  // namespace warpsmith::emulator::race_model_test
