#include "agents/tuner/configurations.hpp"

#include <gtest/gtest.h>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::agents::configurations_test {
namespace {

using Cells = std::vector<std::string>;

ConfigurationTable table_of(std::string_view text, const Cells& spaces = {}) {
  const TemporaryFolder folder;
  write_file(folder.path() / "list.csv", text);
  return crossed_with(read_configurations(folder.path() / "list.csv"), spaces);
}

std::string complaint_about(std::string_view text, const Cells& spaces = {}) {
  try {
    table_of(text, spaces);
  } catch (const InputError& error) {
    return error.what();
  }
  return "none";
}

TEST(Configurations, AreReadAsSpreadsheetsWriteThem) {
  const ConfigurationTable table = table_of(
      "\xEF\xBB\xBF"
      "A, B\r\n\r\n# a note\r\n1,\"f(2, \"\"x\"\")\"\r\n3,\r\n",
      {"C=5,6"});
  EXPECT_EQ(table.names, (Cells{"A", "B", "C"}));
  ASSERT_EQ(table.rows.size(), 4);
  EXPECT_EQ(table.rows[1], (Cells{"1", "f(2, \"x\")", "6"}));
  EXPECT_EQ(table.rows[2], (Cells{"3", "", "5"}));
  EXPECT_EQ(csv_line(table.rows[1]), "1,\"f(2, \"\"x\"\")\",6\n");
}

TEST(Configurations, MayBePartedBySemicolonsOrTabsAmongEmptyCells) {
  for (const char* text : {"sep=;\nA;B;;\n;;;\n16;0,5;;\n", "A\tB\n16\t0.5\n", "A,B,\n,,\n16,0.5,\n"}) {
    const ConfigurationTable table = table_of(text);
    EXPECT_EQ(table.names, (Cells{"A", "B"})) << text;
    EXPECT_EQ(table.rows, (std::vector<Cells>{Cells{"16", "0.5"}})) << text;
  }
}

TEST(Configurations, FaultsNameTheirPlace) {
  EXPECT_PRED2(contains, complaint_about("A,B\n1,2\n3\n"), "list.csv:3: it has 1 values for 2 names");
  EXPECT_PRED2(contains, complaint_about("16,32\n1,2\n"), "`16` is not a macro's name");
  EXPECT_PRED2(contains, complaint_about("A\n"), "has no configuration");
  EXPECT_PRED2(contains, complaint_about("A\n1 \\\n"), "backslash");
  EXPECT_PRED2(contains, complaint_about("A\n1\n", {"A=2"}), "`A` is given twice");
  EXPECT_PRED2(contains, complaint_about("A\n1\n", {"B=2,,3"}), "a value is missing");
}

TEST(Configurations, ChangeDefinitionsWhereTheyStand) {
  const auto with = [](std::string_view source, const Cells& flags = {}) {
    return configured(source, {{"N", "8"}}, flags);
  };
  EXPECT_EQ(with("#ifndef N\n#define N (2 * 2) // Rows.\n#endif\n"), "#ifndef N\n#define N 8 // Rows.\n#endif\n");
  EXPECT_EQ(with("#define N\n"), "#define N 8\n");
  EXPECT_EQ(with("constexpr int M = 1, N = max(2, 3), K{N};"), "constexpr int M = 1, N = 8, K{N};");
  EXPECT_EQ(with("const int N{4};"), "const int N{8};");
  EXPECT_EQ(with("const bool is = N == 4;\n"), "#define N 8\nconst bool is = N == 4;\n");
  EXPECT_EQ(with("int x[N];\n", {"-DN=4"}), "#undef N\n#define N 8\nint x[N];\n");
}

}  // namespace
}  // namespace warpsmith::agents::configurations_test
