#include <fmt/core.h>

#include "harness/base/toml_value.hpp"
#include "harness/task/task_file.hpp"
#include "harness/task/task_request.hpp"
#include "tests/inputs/support.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::limits_test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// `form` for each number from 1, with that number for {0} and the one before it for {1}.
std::string numbered(std::string_view form, int count) {
  std::string text;
  for (int i = 1; i <= count; ++i) text += fmt::format(fmt::runtime(form), i, i - 1);
  return text;
}

std::string loading(const ScratchTask& scratch) {
  return refusal_of([&] { return load_task(TaskRequest{scratch.file()}); });
}

std::string with_task(const std::string& from, const std::string& to) {
  return loading(ScratchTask(edited(scale_definition, from, to)));
}

std::string with_source(const std::string& text) { return loading(ScratchTask(scale_definition, text)); }

TEST(Limits, OfToml) {
  const auto parsing = [](const std::string& text) { return refusal_of([&] { return TomlValue::parse(text, "a"); }); };
  for (const std::string& deep : {repeated("a.", 100'000) + "a = 1", "[" + repeated("'a'.", 100'000) + "a]",
                                  "a = " + repeated("[", 100'000), "a = " + repeated("{a = ", 100'000)}) {
    EXPECT_THAT(parsing(deep), AllOf(HasSubstr("limit of 64"), HasSubstr("a:1:")));
  }
  EXPECT_EQ(
      parsing("# " + repeated(".[", 99) + "\na = '" + repeated(".[", 99) + "'\nb = [" + repeated("0.5,", 99) + "]"),
      "accepted");
  EXPECT_THAT(with_task("[axes]", repeated(" ", 1 << 20)), AllOf(HasSubstr("limit of 1 MiB"), HasSubstr("help:")));
}

TEST(Limits, OfATask) {
  EXPECT_EQ(with_task("[axes]", "[axes]" + numbered("\na{0} = 1", 63)), "accepted");
  EXPECT_THAT(with_task("[axes]", "[axes]" + numbered("\na{0} = 1", 64)), HasSubstr("limit of 64 axes"));
  EXPECT_THAT(with_task("[scalars]", "[scalars]" + numbered("\na{0} = 1", 253)), HasSubstr("limit of 256"));
  EXPECT_THAT(with_task("65536", "65536" + numbered("\n[[workloads]]\nn = {0}", 1024)), HasSubstr("limit of 1024"));
  EXPECT_THAT(with_task("[\"n\"]", "[" + repeated("1, ", 33) + "]"), HasSubstr("limit of 32 extents"));
  EXPECT_THAT(with_task("\"n\"", "'" + repeated("(", 9999) + "n'"), HasSubstr("limit of 200 terms"));
  EXPECT_THAT(with_task("\"n\"", "'n * n * n * n * n'"), HasSubstr("does not fit 64 bits"));
  for (const char* huge : {"'n', 'n', 'n'", "'n', 'n', 'n', 'n', 'n'"})
    EXPECT_THAT(with_task("\"n\"", huge), AllOf(HasSubstr("limit of 1 TiB"), HasSubstr("`x` has the shape [65536, ")));
}

TEST(Limits, OfWhatASourceIs) {
  EXPECT_THAT(with_source(repeated("\n", (4 << 20) + 1)), AllOf(HasSubstr("limit of 4 MiB"), HasSubstr("help:")));
  EXPECT_THAT(with_source("\xEF\xBB\xBF\r\n"), HasSubstr("kernel.cu is empty"));
  EXPECT_THAT(with_source(scale_kernel + in_utf16("// appended")), HasSubstr("line 9 holds a zero byte"));
  EXPECT_THAT(loading(ScratchTask("")), HasSubstr("task.toml is empty"));
  EXPECT_THAT(refusal_of([] { return find_task("/dev/zero"); }), HasSubstr("a pipe or a device"));
}

TEST(Limits, OfNesting) {
  EXPECT_EQ(with_source(repeated("{", 1000) + "\n" + repeated("#if 1\n", 1000)), "accepted");
  EXPECT_EQ(with_source(repeated("#if A\nvoid f() {\n#else\nvoid g() {\n#endif\n}\n", 1001)), "accepted");
  EXPECT_THAT(with_source(repeated("(\n", 1001)), HasSubstr("kernel.cu:1001: brackets nest deeper"));
  EXPECT_THAT(with_source(repeated("#ifdef A\n", 1001)), HasSubstr("kernel.cu:1001: conditionals nest deeper"));
  const std::string chain = numbered("#define M{0} M{1}\n", 1002);
  EXPECT_EQ(with_source(chain + "M999"), "accepted");
  for (const char* use : {"M1002", "M600 M1002"})
    EXPECT_THAT(with_source(chain + use), HasSubstr("macros nest deeper"));
}

TEST(Limits, OfMacros) {
  const std::string doubling = numbered("#define M{0} M{1} M{1}\n", 60);
  const std::string twice =
      "#define TWICE(x) x x\n#define NAME(x) #x\n#define FIRST(x, ...) x\n#define SELF SELF SELF\n";
  for (const char* use : {"M20", "NAME(M60)", "FIRST(1, 2, M60)", "SELF TWICE"})
    EXPECT_EQ(with_source(doubling + twice + use), "accepted") << use;
  for (const std::string& use : {std::string("M60"), std::string("#if M60"), std::string("FIRST((1, M60))"),
                                 repeated("TWICE(", 40) + "1" + repeated(")", 40)}) {
    EXPECT_THAT(with_source(doubling + twice + use), AllOf(HasSubstr(":65:"), HasSubstr("20 million tokens"))) << use;
  }
}

TEST(Limits, OfIncludes) {
  const ScratchTask scratch(scale_definition, "#include \"0.h\"\n");
  const auto write_header = [&](int number, const std::string& start, int next) {
    write_file(scratch.folder() / fmt::format("{}.h", number), fmt::format("{}#include \"{}.h\"\n", start, next));
  };
  write_header(0, "", 1);
  write_header(1, "#pragma once\n", 0);
  EXPECT_EQ(loading(scratch), "accepted");
  write_header(1, "\n", 0);
  EXPECT_THAT(loading(scratch), HasSubstr("1.h:2: 0.h is included from within itself"));
  for (int i = 1; i <= 200; ++i) write_header(i, "", i + 1);
  EXPECT_THAT(loading(scratch), HasSubstr("199.h:1: includes nest deeper than the limit of 200"));
}

}  // namespace
}  // namespace warpsmith::limits_test
