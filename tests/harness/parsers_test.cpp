// Seeded damage to valid inputs. The libFuzzer targets in fuzz/ search the same ground for longer.

#include <gtest/gtest.h>

#include "harness/base/error.hpp"
#include "harness/base/random.hpp"
#include "harness/emulator/decode/loaded_module.hpp"
#include "harness/task/task_file.hpp"
#include "tests/support/scratch_task.hpp"
#include "tests/support/slicer_properties.hpp"

namespace warpsmith::parsers_test {
namespace {

std::string seed_file(const char* name) { return read_file(Path(WARPSMITH_SOURCE_DIR) / "fuzz/seeds" / name); }

/// With a few runs of bytes replaced by pieces or by other parts of itself, and perhaps cut short.
std::string damaged(std::string text, const std::vector<std::string>& pieces, Random& random) {
  for (std::size_t edits = 1 + random.below(3); edits > 0; --edits) {
    const std::string copied = text.substr(random.below(text.size()), random.below(30));
    const std::size_t at = random.below(text.size());
    text.replace(at, random.below(6), random.below(3) == 0 ? copied : random.pick(pieces));
  }
  if (random.below(8) == 0) text.resize(random.below(text.size()));
  return text;
}

TEST(Parsers, AnyCudaFileIsSlicedAndSplitWithoutLoss) {
  Random random(7);
  const std::string seed = seed_file("slicer/mixed.txt");
  const std::vector<std::string> pieces{"{",          "}",
                                        "(",          ")",
                                        "<",          "<<<",
                                        ">>>",        ";",
                                        "\"",         "/*",
                                        "\n#",        "=",
                                        "template ",  "__global__ ",
                                        "namespace ", "operator",
                                        "\\\n",       "R\"(",
                                        "enum ",      "[",
                                        "\r\n",       "\n#pragma unroll\n",
                                        "\n#if\n",    "%:"};
  for (int round = 0; round < 1500; ++round) {
    const std::string file = damaged(seed, pieces, random);
    ASSERT_STREQ(broken_slicer_property(file), nullptr) << file;
  }
}

TEST(Parsers, AnyTaskFileLoadsOrIsAnInputError) {
  Random random(8);
  const ScratchTask scratch;
  const std::vector<std::string> pieces{
      "[",   "]",   "{",           "}", "\"", "=", "\n",   "-",    "0",     "9999999999999999999",
      "nan", "/ 0", "* n * n * n", "(", ",",  ".", "true", "\xFF", "1e300", "[[workloads]]\n"};
  int loaded = 0;
  for (int round = 0; round < 1000; ++round) {
    write_file(scratch.file(), damaged(scale_definition, pieces, random));
    try {
      const Task task = load_task(scratch.file());
      for (const Workload& workload : task.workloads) EXPECT_GE(task.footprint(workload.axes), 0) << task.definition;
      ++loaded;
    } catch (const InputError& error) {
      EXPECT_STRNE(error.what(), "");
    }
  }
  EXPECT_GT(loaded, 0);
}

/// How many of its kernels decode.
int kernels_decoded(const std::string& ptx) {
  int decoded = 0;
  try {
    emulator::Memory memory;
    emulator::LoadedModule module(ptx, memory, false);
    for (const emulator::ptx::Function& function : module.unit().functions) {
      if (!function.is_kernel || !function.has_body) continue;
      static_cast<void>(module.kernel(std::string(function.name)));
      ++decoded;
    }
  } catch (const Rejection& rejection) {
    EXPECT_NE(rejection.finding.message, "") << ptx;
  }
  return decoded;
}

TEST(Parsers, AnyPtxDecodesOrIsARejection) {
  Random random(9);
  const std::string seed = seed_file("ptx/families.ptx");
  ASSERT_EQ(kernels_decoded(seed), 2);
  const std::vector<std::string> pieces{"{",   "}",    "[",         "]",  ";", ",",           "%r1",        "%p1",
                                        ".v4", ".b64", ".pred",     "-1", "|", "99999999999", "0f7FC00000", "again",
                                        "@",   "!",    "<9999999>", "",   "_", ".shared"};
  for (int round = 0; round < 3000; ++round) static_cast<void>(kernels_decoded(damaged(seed, pieces, random)));
}

}  // namespace
}  // namespace warpsmith::parsers_test
