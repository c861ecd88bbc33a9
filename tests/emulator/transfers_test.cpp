#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstring>

#include "harness/base/random.hpp"
#include "tests/emulator/rig.hpp"

// The interpreter's short cuts: accesses by a whole warp, copies that are read through, and fused sums.
namespace warpsmith::emulator::transfers_test {
namespace {

/// Lane `t` takes element `(t >> shift) * step`, if it is below `lanes`.
struct Pattern {
  unsigned shift;
  unsigned step;
  unsigned lanes;
};

constexpr unsigned half_bytes = 4096;

/// Copies from the first half of `p` to the second, through shared memory. The second round knows the first's spreads.
std::string copier(unsigned bits, unsigned count, Pattern pattern) {
  std::vector<std::string> names{"v0", "v1", "v2", "v3"};
  names.resize(count);
  return fmt::format(
      R"(.reg .b{held} v<4>; .reg .b32 t, i, s, round; .reg .b64 a, b, o; .reg .pred q;
         .shared .align 32 .b8 tile[4096];
         mov.u32 t, %tid.x; setp.ge.u32 q, t, {lanes}; @q ret;
         shr.u32 i, t, {shift}; mul.lo.u32 i, i, {stride}; ld.param.u64 a, [p]; cvt.u64.u32 o, i; add.s64 b, a, o;
         mov.u32 s, tile; add.s32 s, s, i; mul.wide.u32 o, t, {spacing}; add.s64 a, a, o; mov.u32 round, 0;
  again: ld.global{type} {values}, [b]; st.shared{type} [s], {values};
         ld.shared{type} {values}, [s]; st.global{type} [a+4096], {values};
         add.u32 round, round, 1; setp.lt.u32 q, round, 2; @q bra again;)",
      fmt::arg("held", std::max(bits, 16U)), fmt::arg("lanes", pattern.lanes), fmt::arg("shift", pattern.shift),
      fmt::arg("stride", pattern.step * bits / 8 * count), fmt::arg("spacing", bits / 8 * count),
      fmt::arg("type", count > 1 ? fmt::format(".v{}.b{}", count, bits) : fmt::format(".b{}", bits)),
      fmt::arg("values", fmt::format("{{{}}}", fmt::join(names, ","))));
}

void expect_copy(unsigned bits, unsigned count, Pattern pattern, bool portable) {
  Random random(bits + count);
  std::vector<std::uint8_t> memory(std::size_t{2} * half_bytes);
  for (std::uint8_t& byte : memory) byte = static_cast<std::uint8_t>(random.below(256));
  const Compiled module = assemble(copier(bits, count, pattern));
  Rig rig(module, {.portable = portable});
  const Address address = rig.upload(memory);
  rig.run("k", shape(1, 32), address);
  const std::size_t bytes = bits / 8 * count;
  for (unsigned t = 0; t < pattern.lanes; ++t) {
    std::memcpy(&memory[half_bytes + t * bytes], &memory[(t >> pattern.shift) * pattern.step * bytes], bytes);
  }
  EXPECT_TRUE(rig.download<std::uint8_t>(address, memory.size()) == memory)
      << copier(bits, count, pattern) << (portable ? "\nportable" : "");
}

TEST(Transfers, EveryLayoutMovesTheRightBytesInEveryPattern) {
  constexpr auto patterns = std::to_array<Pattern>({{0, 1, 32}, {3, 1, 32}, {0, 3, 32}, {0, 1, 19}, {0, 2, 3}});
  for (const unsigned bits : {8, 16, 32, 64}) {
    for (const unsigned count : {1, 2, 4}) {
      for (const Pattern pattern : patterns) {
        expect_copy(bits, count, pattern, false);
        expect_copy(bits, count, pattern, true);
      }
    }
  }
}

/// What lane 5 leaves in `z`. There, `x` starts as -3, `y` as 7 and `w` as 100.
std::int64_t result_of(const std::string& code) {
  const Compiled module = assemble(R"(.reg .b32 t, x, y, u; .reg .b64 a, w, z; .reg .pred q;
      mov.u32 t, %tid.x; sub.s32 x, t, 8; add.u32 y, t, 2; cvt.u64.u32 w, t; add.u64 w, w, 95;)" +
                                   code + "ld.param.u64 a, [p]; setp.eq.u32 q, t, 5; @q st.global.u64 [a], z;");
  Rig rig(module);
  const Address out = rig.zeros<std::int64_t>(1);
  rig.run("k", shape(1, 32), out);
  return rig.download<std::int64_t>(out, 1)[0];
}

TEST(Simplifying, AFusedSumKeepsItsSignAndItsWidth) {
  EXPECT_EQ(result_of("mul.wide.s32 z, x, 4; add.s64 z, w, z;"), 88);
  EXPECT_EQ(result_of("mul.wide.u32 z, x, 4; add.s64 z, z, w;"), (1LL << 34) + 88);
  EXPECT_EQ(result_of("mul.wide.s32 z, x, 12; add.s64 z, w, z;"), 64);
  EXPECT_EQ(result_of("mul.wide.s32 z, y, 0x80000000; add.s64 z, w, z;"), 100 - (7LL << 31));
  EXPECT_EQ(result_of("cvt.s64.s32 z, x; add.s64 z, z, z;"), -6);
  EXPECT_EQ(result_of("shl.b32 u, y, 30; add.s32 u, u, x; cvt.u64.u32 z, u;"), (3LL << 30) - 3);
  EXPECT_EQ(result_of("shl.b32 u, y, 32; add.s32 u, u, y; cvt.u64.u32 z, u;"), 7);
  EXPECT_EQ(result_of("mov.u32 u, %lanemask_eq; shl.b64 z, w, u; add.s64 z, z, w;"), (100LL << 32) + 100);
}

TEST(Simplifying, ASourceThatHasChangedIsNotReadAgain) {
  EXPECT_EQ(result_of("mul.wide.s32 z, x, 4; add.u32 x, x, 1; add.s64 z, w, z;"), 88);
  EXPECT_EQ(result_of("shl.b64 w, w, 1; add.s64 z, w, 1;"), 201);
  EXPECT_EQ(result_of("mov.b32 u, x; mov.b32 x, y; mov.b32 y, u; sub.s32 u, x, y; cvt.s64.s32 z, u;"), 10);
}

}  // namespace
}  // namespace warpsmith::emulator::transfers_test
