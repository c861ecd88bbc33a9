#include <fmt/core.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "harness/base/random.hpp"
#include "harness/base/small_float.hpp"
#include "harness/emulator/instructions/float_maths.hpp"
#include "harness/emulator/lanes.hpp"
#include "tests/emulator/rig.hpp"

namespace warpsmith::emulator::instructions_test {
namespace {

/// Code that leaves its result in one of `q` (a predicate), `h` (16 bits), `d` (32) or `D` (64).
struct Case {
  const char* code;
  std::uint64_t expected;
};

/// `%laneid` is in `lane`, and the result is that of lane 5. Only `lanes` run the code.
std::uint64_t result_of(const char* code, bool portable, Mask lanes) {
  const Compiled module = assemble(fmt::format(R"(
    .reg .pred q, r, skips; .reg .b16 h, g; .reg .b32 d, e, lane; .reg .b64 D, E, out;
    .shared .align 16 .b8 s[16];
    mov.pred q, 0; mov.b16 h, 0; mov.b32 d, 0; mov.b64 D, 0; mov.u32 lane, %laneid;
    and.b32 e, %lanemask_eq, {}; setp.eq.u32 skips, e, 0; @skips bra done;
    {};
    done: selp.b64 E, 1, 0, q; or.b64 D, D, E; cvt.u64.u16 E, h; or.b64 D, D, E; cvt.u64.u32 E, d; or.b64 D, D, E;
    ld.param.u64 out, [p]; mad.wide.u32 out, lane, 8, out; st.global.b64 [out], D;)",
                                               lanes, code));
  Rig rig(module, {.portable = portable});
  const Address out = rig.zeros<std::uint64_t>(32);
  rig.run("k", shape(1, 32), out);
  const std::vector<std::uint64_t> results = rig.download<std::uint64_t>(out, 32);
  EXPECT_TRUE(has_lane(lanes, 9) || results[9] == 0) << code << " wrote a lane that was off";
  return results[5];
}

constexpr Mask all_but_one = ~(1U << 9);

void expect_all(std::initializer_list<Case> cases, const std::vector<Mask>& masks = {all_lanes, all_but_one, 1U << 5}) {
  for (const auto& [code, expected] : cases) {
    for (std::size_t variant = 0; variant < 2 * masks.size(); ++variant) {
      std::uint64_t result = 0;
      const Finding finding =
          Rig::finding_of([&, code = code] { result = result_of(code, variant % 2 == 1, masks[variant / 2]); });
      EXPECT_EQ(fmt::format("{:#x}{}", result, finding.message), fmt::format("{:#x}", expected)) << code;
    }
  }
}

TEST(Instructions, IntegerArithmetic) {
  expect_all({
      {"add.s16 h, 0x7fff, 2", 0x8001},
      {"add.sat.s32 d, 0x7ffffff0, 100", 0x7fffffff},
      {"sub.sat.s32 d, -2147483647, 100", 0x80000000},
      {"mul.hi.s32 d, -2, 3", 0xffffffff},
      {"mul.hi.u32 d, -2, 3", 2},
      {"mul.hi.u16 h, 0xffff, 0xffff", 0xfffe},
      {"mul.hi.s64 D, -1, 5", ~0ULL},
      {"mul.hi.u64 D, -1, 5", 4},
      {"mul.wide.s16 d, -2, 300", 0xfffffda8},
      {"mul.wide.s32 D, -2, 3", -6ULL},
      {"mad.hi.u32 d, 0x80000000, 6, 10", 13},
      {"mad.wide.u32 D, -1, 2, 2", 0x200000000},
      {"mul24.lo.s32 d, 0x01ffffff, 5", 0xfffffffb},
      {"mul24.hi.u32 d, 0x800000, 0x800000", 0x40000000},
      {"div.s32 d, -7, 2", 0xfffffffd},
      {"rem.s32 d, -7, 2", 0xffffffff},
      {"div.u32 d, 0xffffffff, 1", 0xffffffff},
      {"div.u32 d, 0xfffffffe, 0xffffffff", 0},
      {"div.u32 d, 5, 0", 0xffffffff},
      {"div.s32 d, 0x80000000, -1", 0x80000000},
      {"div.s64 D, 0x8000000000000000, -1", 0x8000000000000000},
      {"rem.s64 D, 0x8000000000000000, -1", 0},
      {"rem.u16 h, 0xffff, 10", 5},
      {"abs.s16 h, -5", 5},
      {"min.s32 d, -1, 1", 0xffffffff},
      {"min.u32 d, -1, 1", 1},
      {"max.relu.s32 d, -4, -2", 0},
      {"sad.s32 d, -3, 4, 10", 17},
      {"add.cc.u32 e, -1, 1; addc.cc.u32 e, -1, 0; addc.u32 d, 5, 0", 6},
      {"sub.cc.u32 e, 0, 1; subc.u32 d, 5, 0", 4},
      {"sub.cc.u64 E, 1, 1; subc.u64 D, 5, 0", 5},
      {"mad.lo.cc.u32 e, -1, -1, -1; madc.hi.u32 d, -1, -1, 0", 0xffffffff},
      {"dp4a.s32.u32 d, 0xff020304, 0xff010101, 10", 0xffffff14},
      {"dp2a.hi.s32.s32 d, 0xffff0002, 0x03040000, 0", 5},
      {"vabsdiff4.u32.u32.u32.add d, 0x01020304, 0x04030201, 100", 108},
      {"vadd2.s32.s32.s32.sat d, 0x7fff8000, 0x0001ffff, 0", 0x7fff8000},
      {"max.s16x2 d, 0xffff0005, 0x0001fffe", 0x00010005},
  });
}

TEST(Instructions, Bits) {
  expect_all({
      {"shl.b32 d, 1, 32", 0},
      {"shl.b64 D, 1, 63", 1ULL << 63},
      {"shl.b16 h, 1, 16", 0},
      {"shr.s32 d, -8, 100", 0xffffffff},
      {"shr.u64 D, -1, 64", 0},
      {"shr.s16 h, 0x8000, 3", 0xf000},
      {"add.u16 g, 0xffff, 3; shr.u16 h, g, 1", 1},
      {"shf.l.wrap.b32 d, 0x80000000, 1, 33", 3},
      {"shf.r.clamp.b32 d, 1, 2, 40", 2},
      {"lop3.b32 d, 0xf0, 0xcc, 0xaa, (0xf0 & 0xcc) ^ 0xaa", 0x6a},
      {"prmt.b32 d, 0x33221180, 0x77665544, 0x8417", 0xff441177},
      {"prmt.b32.b4e d, 0x33221100, 0x77665544, 1", 0x66770011},
      {"prmt.b32.ecr d, 0x33221100, 0, 2", 0x22221100},
      {"bfe.u32 d, 0xf0000000, 28, 8", 0xf},
      {"bfe.s32 d, 0x80000000, 40, 4", 0xffffffff},
      {"bfe.s32 d, 0x50, 4, 3", 0xfffffffd},
      {"bfe.s64 D, -1, 4, 0", 0},
      {"bfi.b32 d, 0xff, 0, 28, 8", 0xf0000000},
      {"bfind.s32 d, -2", 0},
      {"bfind.u64 d, 0", 0xffffffff},
      {"bfind.shiftamt.u32 d, 1", 31},
      {"clz.b64 d, 0", 64},
      {"popc.b64 d, -1", 64},
      {"brev.b32 d, 0x12", 0x48000000},
      {"brev.b64 D, 3", 3ULL << 62},
      {"fns.b32 d, 0xaaaaaaaa, 3, 2", 5},
      {"bmsk.clamp.b32 d, 4, 40", 0xfffffff0},
      {"szext.wrap.s32 d, 0x1f0, 8", 0xfffffff0},
      {"cnot.b32 d, 0", 1},
      {"mov.b64 D, {1, 2}", 0x200000001},
      {"mov.b64 E, 0x4444333322221111; mov.b64 {_, _, h, g}, E", 0x3333},
      {"mov.u32 d, %lanemask_le", 63},
  });
}

TEST(Instructions, Video) {
  expect_all({
      {"vadd.u32.u32.u32.sat d, 0xfffffff0, 32", 0xffffffff},
      {"mov.b32 e, 0x1280ff07; vsub.s32.s32.u32 d, e.b2, e.b1", 0xfffffe81},
      {"mov.b32 e, 0x1280ff07; vsub.s32.s32.u32.sat d.b1, e.b2, e.b1, 0x11223344", 0x11228044},
      {"mov.b32 e, 0xfffe0003; vabsdiff.u32.s32.s32.add d, e.h0, e.h1, 10", 15},
      {"vmin.s32.s32.u32.max d, -7, -1, -9", 0xfffffff9},
      {"vmax.u32.u32.u32.min d, 3, lane, 4", 4},
      {"vshl.u32.u32.u32.clamp.add d, 3, 33, 1", 1},
      {"vshl.u32.u32.u32.sat.wrap d, 3, 63", 0xffffffff},
      {"vshr.s32.s32.u32.clamp d, -64, 40", 0xffffffff},
      {"vshr.u32.u32.u32.wrap.add d, 64, 33, 1", 33},
      {"vset.s32.u32.lt.add d, -1, 0, 7", 8},
      {"vmad.u32.u32.u32.po.shr7 d, 0x10000, 0x10000, 127", 0x2000001},
      {"mov.b32 e, 0x8000; vmad.s32.s32.u32.sat d, e.h0, 0x20000, 5", 0x80000000},
      {"mov.b32 e, 0x04030201; vadd4.u32.u32.u32 d.b20, e.b0123, e.b4444, 0xaabbccdd", 0xaa03cc05},
      {"mov.b32 e, 0x7fff0002; vadd2.s32.s32.s32.sat d, e.h01, e, 0", 0x7fff7fff},
      {"mov.b32 e, 0x00090002; vabsdiff2.u32.u32.u32.add d.h1, e, e.h22, 100", 107},
      {"cvt.pack.sat.s4.s32.b32 d, -20, 5, 0xabcdef", 0xabcdef85},
      {"cvt.pack.sat.u2.s32.b32 d, 9, -1, 1", 0x1c},
      {"mov.pred r, 0; lop3.or.b32 _|q, lane, 4, 0, 0xc0, r", 1},
      {"mov.pred r, 0; lop3.and.b32 d|q, lane, 4, 0, 0xc0, r", 4},
  });
}

TEST(Instructions, FloatArithmetic) {
  expect_all({
      {"add.rn.f32 d, 1.0, 0f33800000", 0x3f800000},
      {"add.rp.f32 d, 1.0, 0f00000001", 0x3f800001},
      {"add.rp.ftz.f32 d, 1.0, 0f00000001", 0x3f800000},
      {"sub.rm.f32 d, 1.0, 1.0", 0x80000000},
      {"mul.rz.f32 d, 0f7f000000, 4.0", 0x7f7fffff},
      {"mul.ftz.f32 d, 0f80800000, 0.5", 0x80000000},
      {"mul.f32 d, 0f7f800000, 0.0", 0x7fffffff},
      {"fma.rm.f32 d, 0f3f800001, 0f3f800001, 0.0", 0x3f800002},
      {"fma.rp.f32 d, 0f3f800001, 0f3f800001, 0.0", 0x3f800003},
      {"fma.rp.f64 D, 0d3ff0000000000001, 0d3ff0000000000001, 0.0", 0x3ff0000000000003},
      {"add.sat.f32 d, 0.75, 0.75", 0x3f800000},
      {"add.sat.f32 d, 0f7fc00000, 0.75", 0},
      {"div.rz.f32 d, 1.0, 3.0", 0x3eaaaaaa},
      {"div.approx.f32 d, 0f7f000000, 0f7f000000", 0},
      {"sqrt.rp.f32 d, 2.0", 0x3fb504f4},
      {"rcp.approx.ftz.f64 D, 3.0", 0x3fd5555500000000},
      {"ex2.approx.f32 d, -149.0", 1},
      {"ex2.approx.ftz.f32 d, -127.0", 0},
      {"ex2.approx.f32 d, 128.0", 0x7f800000},
      {"ex2.approx.f32 d, 0fff800000", 0},
      {"lg2.approx.f32 d, 8.0", 0x40400000},
      {"max.f32 d, 0f7fc00000, 1.0", 0x3f800000},
      {"max.f64 D, 1.0, 0d7ff8000000000000", 0x3ff0000000000000},
      {"min.f32 d, 0.0, 0f80000000", 0x80000000},
      {"max.NaN.f32 d, 0f7fc00000, 1.0", 0x7fffffff},
      {"min.xorsign.abs.f32 d, -3.0, 2.0", 0xc0000000},
      {"copysign.f32 d, -1.0, 2.0", 0xc0000000},
      {"add.f16x2 d, 0x3c004000, 0x3c003c00", 0x40004200},
      {"mul.f16 h, 0x7bff, 0x4000", 0x7c00},
      {"mul.ftz.f16 h, 0x0400, 0x3800", 0},
      {"fma.rn.relu.f16x2 d, 0xbc003c00, 0x3c003c00, 0", 0x3c00},
      {"fma.rn.bf16 h, 0x3f88, 0x3f88, 0x0001", 0x3f91},  // A tie but for the tiny addend.
      {"fma.rn.bf16 h, 0x3f88, 0x3f88, 0", 0x3f90},
      {"max.bf16x2 d, 0x7fc03f80, 0x4000bf80", 0x40003f80},
      {"neg.f16x2 d, 0x3c00bc00", 0xbc003c00},
      {"ex2.approx.f16 h, 0x4000", 0x4400},
  });
}

TEST(Instructions, Comparisons) {
  expect_all({
      {"setp.lt.s16 q, -1, 1", 1},
      {"setp.lo.u32 q, -1, 1", 0},
      {"setp.ge.s64 q, -1, -1", 1},
      {"setp.hs.u64 q, -1, 1", 1},
      {"setp.ne.f32 q, 0f7fc00000, 1.0", 0},
      {"setp.neu.f32 q, 0f7fc00000, 1.0", 1},
      {"setp.ltu.f64 q, 2.0, 1.0", 0},
      {"setp.leu.f64 q, 1.0, 1.0", 1},
      {"setp.gtu.f32 q, 1.0, 1.0", 0},
      {"setp.geu.f32 q, 0f7fc00000, 1.0", 1},
      {"setp.num.f32 q, 1.0, 0f7fc00000", 0},
      {"setp.eq.ftz.f32 q, 0f00000001, 0.0", 1},
      {"mov.pred r, 0; setp.lt.and.s32 q, 1, 2, !r", 1},
      {"mov.pred r, 1; setp.lt.and.s32 r|q, 2, 1, r", 1},
      {"setp.gt.f16x2 r|q, 0x40000000, 0x3c003c00", 1},
      {"set.lt.f32.s32 d, 1, 2", 0x3f800000},
      {"set.gt.f16x2.f16x2 d, 0x40000000, 0x3c003c00", 0x3c000000},
      {"set.eq.u32.bf16x2 d, 0x3f80, 0x40003f80", 0xffff},
      {"slct.b32.f32 d, 1, 2, 0f80000000", 1},
      {"slct.b64.s32 D, 1, 2, -1", 2},
      {"testp.subnormal.f32 q, 0f80000001", 1},
      {"testp.normal.f32 q, 0.0", 1},
      {"testp.finite.f64 q, 0dfff0000000000000", 0},
      {"setp.lt.u32 r, lane, 3; @!r mov.b32 d, 7; @r mov.b32 d, 8", 7},
  });
}

TEST(Instructions, Conversions) {
  expect_all({
      {"cvt.s32.s8 d, 0x180", 0xffffff80},
      {"cvt.u64.s32 D, -1", ~0ULL},
      {"mov.b64 E, 0x1ffffffff; cvt.s64.s32 D, E", ~0ULL},
      {"cvt.s8.s32 h, 0x180", 0xff80},
      {"cvt.sat.u8.s32 d, -5", 0},
      {"cvt.sat.s16.u64 h, -1", 0x7fff},
      {"cvt.rzi.s32.f32 d, 3e9", 0x7fffffff},
      {"cvt.rzi.s32.f32 d, -3e9", 0x80000000},
      {"cvt.rzi.s32.f32 d, 0f7fc00000", 0},
      {"cvt.rzi.s32.f64 d, 0d7ff8000000000000", 0x80000000},
      {"cvt.rzi.u64.f32 D, 0f7fc00000", 1ULL << 63},
      {"cvt.rzi.u32.f32 d, -1.5", 0},
      {"cvt.rzi.u64.f64 D, 1e30", ~0ULL},
      {"cvt.rni.s32.f32 d, 2.5", 2},
      {"cvt.rmi.s64.f64 D, -2.5", -3ULL},
      {"cvt.rpi.f32.f32 d, -0.5", 0x80000000},
      {"cvt.rzi.f64.f64 D, -1.75", 0xbff0000000000000},
      {"cvt.rmi.f32.f32 d, 0.5", 0},
      {"cvt.rz.f32.u32 d, -1", 0x4f7fffff},
      {"cvt.rm.f32.u32 d, 0", 0},
      {"cvt.rp.f32.s64 d, 0x1000001", 0x4b800001},
      {"cvt.rm.f64.u64 D, -1", 0x43efffffffffffff},
      {"cvt.rp.f32.f64 d, 0d3ff0000000000001", 0x3f800001},
      {"cvt.sat.f32.f32 d, -2.0", 0},
      {"cvt.rn.f16.f64 h, 0d3ff0020000000001", 0x3c01},  // Rounding to fp32 first would make it a tie.
      {"cvt.rz.f16.f32 h, 1e6", 0x7bff},
      {"cvt.rm.f16.f32 h, -1e-20", 0x8001},
      {"cvt.rp.bf16.f32 h, 0f3f800001", 0x3f81},
      {"cvt.rn.f16.s32 h, 2049", 0x6800},
      {"cvt.rn.satfinite.f16.f32 h, 1e6", 0x7bff},
      {"cvt.rn.relu.f16x2.f32 d, 1.0, -2.0", 0x3c000000},
      {"cvt.rn.bf16x2.f32 d, 1.0, 2.0", 0x3f804000},
      {"cvt.f64.f16 D, 0x0001", 0x3e70000000000000},
      {"cvt.rni.s32.f16 d, 0x4300", 4},
      {"cvt.rna.tf32.f32 d, 0f3f801000", 0x3f802000},
      {"cvt.rn.satfinite.e4m3x2.f32 h, 1000.0, -1.0", 0x7eb8},
      {"cvt.rn.f16x2.e5m2x2 d, 0x3cc0", 0x3c00c000},
      {"cvt.pack.sat.u8.s32.b32 d, 300, -1, 0x1234", 0x1234ff00},
  });
}

TEST(Instructions, NarrowLoadsExtend) {
  expect_all({
      {"st.shared.u8 [s], 0x180; ld.shared.s8 D, [s]", -128ULL},
      {"st.shared.u8 [s], 0x180; ld.shared.u8 d, [s]", 0x80},
      {"mov.b64 E, -2; st.shared.u32 [s], E; ld.shared.u32 D, [s]", 0xfffffffe},
      {"st.shared.v4.u16 [s+8], {1, 2, 3, -4}; ld.shared.v2.s16 {e, d}, [s+2*6]", 0xfffffffc},
      {"st.shared.v2.b64 [s], {1, 2}; ld.v4.shared.volatile.b32 {_, _, d, _}, [s]", 2},
  });
}

TEST(Instructions, AnAddressRegisterMayChangeItsSpread) {
  const std::string fill =
      ".shared .align 4 .b8 t[128]; mad.lo.u32 e, lane, 4, t; sub.u32 d, 31, lane; st.shared.u32 [e], d;";
  expect_all(
      {
          {(fill + "ld.shared.u32 d, [e]; mov.u32 e, t; ld.shared.u32 d, [e+8]").c_str(), 29},
          {(fill +
            "mad.lo.u32 d, d, 4, t; st.shared.u32 [e], d; ld.shared.u32 e, [e]; ld.shared.u32 d, [e]; sub.u32 d, d, t")
               .c_str(),
           20},
      },
      {all_lanes});
}

TEST(Instructions, AtomicsGoLaneByLane) {
  expect_all(
      {
          {"st.shared.u32 [s], 0; atom.shared.add.u32 d, [s], lane", 10},
          {"st.shared.u32 [s], 0; atom.shared.inc.u32 d, [s], 2", 2},
          {"st.shared.u32 [s], 0; atom.shared.dec.u32 d, [s], 2", 1},
          {"st.shared.u32 [s], 1; red.shared.min.s32 [s], -3; ld.shared.u32 d, [s]", 0xfffffffd},
          {"st.shared.u64 [s], 1; red.shared.max.u64 [s], -3; ld.shared.u64 D, [s]", -3ULL},
          {"st.shared.u32 [s], 0; atom.shared.xor.b32 d, [s], lane", 4},
          {"st.shared.u32 [s], 0; atom.shared.exch.b32 d, [s], lane", 4},
          {"st.shared.u32 [s], 2; atom.shared.cas.b32 d, [s], lane, 77", 77},
          {"st.shared.u16 [s], 2; atom.shared.cas.b16 h, [s], 2, 9", 9},
          {"st.shared.f64 [s], 0.0; atom.shared.add.f64 D, [s], 0.5", 0x4004000000000000},
          {"st.shared.u32 [s], 0; atom.shared.add.noftz.f16x2 d, [s], 0x3c004000", 0x45004900},
          {"st.shared.u32 [s], 0; atom.shared.add.f32 d, [s], 0f00000001", 5},
          {"ld.param.u64 E, [p]; atom.relaxed.gpu.global.add.f32 d, [E], 0f00000001", 0},
          {"ld.param.u64 E, [p]; atom.global.v2.f32.add {e, d}, [E], {1.0, 2.0}", 0x41200000},
      },
      {all_lanes, all_but_one});
}

TEST(Instructions, WarpCollectives) {
  expect_all(
      {
          {"shfl.sync.up.b32 d, lane, 2, 0, -1", 3},
          {"shfl.sync.up.b32 d, lane, 2, 0x1c00, -1", 5},
          {"shfl.sync.down.b32 d, lane, 2, 0x181f, -1", 7},
          {"shfl.sync.down.b32 e|q, lane, 3, 0x181f, -1", 0},
          {"shfl.sync.bfly.b32 d, lane, 16, 31, -1", 21},
          {"shfl.sync.idx.b32 d, lane, 6, 0x1c1f, -1", 6},
          {"mov.b32 d, lane; shfl.sync.idx.b32 d, d, 34, 31, -1", 2},
          {"setp.lt.u32 r, lane, 4; vote.sync.ballot.b32 d, !r, -1", 0xfffffff0},
          {"setp.lt.u32 r, lane, 4; vote.sync.any.pred q, r, -1", 1},
          {"setp.lt.u32 r, lane, 4; vote.sync.all.pred q, r, -1", 0},
          {"setp.lt.u32 r, lane, 0; vote.sync.uni.pred q, r, -1", 1},
          {"and.b32 e, lane, 3; match.any.sync.b32 d, e, -1", 0x22222222},
          {"match.all.sync.b64 e|q, 7, -1", 1},
          {"redux.sync.add.s32 d, lane, -1", 496},
          {"sub.s32 e, lane, 1; redux.sync.min.s32 d, e, -1", 0xffffffff},
          {"setp.lt.u32 r, lane, 8; @r activemask.b32 d", 0xff},
          {"setp.lt.u32 r, lane, 8; bar.red.popc.u32 d, 0, r", 8},
          {"setp.lt.u32 r, lane, 8; barrier.red.or.pred q, 1, 32, r", 1},
          {"t: .branchtargets a, b; and.b32 e, lane, 1; brx.idx e, t; a: mov.b32 d, 1; bra c; b: mov.b32 d, 2; c: "
           "add.u32 d, d, 1",
           3},
          {"{ .reg .b32 d; mov.b32 d, 1; bra x; x: mov.b32 e, d; } { bra x; x: add.u32 d, d, e; }", 1},
      },
      {all_lanes});
}

template <class Format>
void expect_agreement(const SmallFloat& plain) {
  Random random(1);
  for (std::uint32_t bits = 0; bits <= 0xffff; ++bits) {
    const auto value = static_cast<float>(plain.decode(bits));
    ASSERT_TRUE(std::isnan(value) ? std::isnan(Format::decode(bits)) : bits_of(Format::decode(bits)) == bits_of(value))
        << bits;
    const float tie = value / 2 + static_cast<float>(plain.decode(bits + 1)) / 2;
    for (const float x : {value, tie, std::nextafter(tie, 0.0F), float_of(static_cast<std::uint32_t>(random.bits()))}) {
      ASSERT_EQ(Format::encode(x), plain.encode(x)) << x;
    }
  }
}

TEST(Halves, AgreeWithThePlainImplementation) {
  expect_agreement<Float16>(float16);
  expect_agreement<BFloat16>(bfloat16);
}

}  // namespace
}  // namespace warpsmith::emulator::instructions_test
