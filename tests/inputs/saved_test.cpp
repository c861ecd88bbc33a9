#include "harness/base/finding.hpp"
#include "harness/base/toml_value.hpp"
#include "harness/compile/compiler.hpp"
#include "harness/compile/header_names.hpp"
#include "harness/compile/line_diff.hpp"
#include "harness/compile/new_text.hpp"
#include "harness/compile/slice.hpp"
#include "harness/task/data_file.hpp"
#include "harness/task/task_file.hpp"
#include "harness/task/task_request.hpp"
#include "tests/inputs/support.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::saved_test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;

std::string described(const std::string& definition) { return describe(load_task(ScratchTask(definition).file())); }

TEST(SavedTask, EveryEncodingGivesTheSameTaskAndTheSameLines) {
  const std::string latin1 = "# caf\xE9\ndescription = \"\"\"na\xEFve\nsum\"\"\"\n" + scale_definition;
  for (const std::string& saved : as_people_save(latin1))
    EXPECT_EQ(described(saved), "naïve\nsum\n" + described(scale_definition));
  for (const std::string& saved : as_people_save(edited(latin1, "role", "roel")))
    EXPECT_THAT(refusal_of([&] { return described(saved); }), HasSubstr("task.toml:11:22"));
}

TEST(SavedTask, SlipsWithOneMeaningAreUnderstood) {
  const std::vector<std::pair<std::string, std::string>> slips{{"x = { ", "X = { host = False, dtype = 'np.Float32', "},
                                                               {"\nn =", "\nN ="},
                                                               {"factor =", "Factor\u00A0="},
                                                               {"100000", "1e5"},
                                                               {"\n", "\r\r\n"}};
  for (const auto& [from, to] : slips)
    EXPECT_EQ(described(edited(scale_definition, from, to)), described(scale_definition)) << to;
  EXPECT_EQ(describe(load_task(TaskRequest{ScratchTask().file(), {}, {"N=7"}}).workloads[0].axes), "n=7");
  EXPECT_THAT(refusal_of([] { return described("call = “f()”"); }), HasSubstr("straight quotes"));
}

TEST(SavedTask, MendingLeavesStringsAndCommentsAlone) {
  const TomlValue root = TomlValue::parse(R"(a = "True\t\u00e9\"" # "C:\dir
b = """x \
  TRUE""""
c = 'FALSE\'
d = "..\utils\new")",
                                          "");
  EXPECT_EQ(root.at("a").text(), "True\té\"");
  EXPECT_EQ(root.at("b").text(), "x TRUE\"");
  EXPECT_EQ(root.at("c").text(), "FALSE\\");
  EXPECT_EQ(root.at("d").text(), R"(..\utils\new)");
}

TEST(SavedTask, ItsFilesMayBeNamedAsOnWindows) {
  const ScratchTask scratch(R"(compile_flags = ['-Iparts\INC'])"
                            "\n" +
                            edited(scale_definition, "reference.cu", R"(parts\reference.cu)"));
  const Path folder = scratch.folder();
  fs::create_directories(folder / "Parts/inc");
  fs::rename(folder / "reference.cu", folder / "Parts/Reference.cu");
  fs::rename(folder / "kernel.cu", folder / "KERNEL.CU");
  fs::rename(scratch.file(), folder / "Task.toml");
  for (const Path& named : {folder, folder / "KERNEL.CU"}) {
    const Task task = load_task(find_task(named));
    EXPECT_EQ(task.baseline.text, scale_kernel);
    EXPECT_EQ(task.reference.value().text, scale_reference);
    EXPECT_EQ(task.compile_flags.at(0), "-I" + (folder / "Parts/inc").string());
  }
  EXPECT_EQ(find_task("Softmax"), find_task("softmax"));
}

TEST(SavedMatrix, EveryEncodingGivesTheSameEntries) {
  for (const std::string& saved :
       as_people_save("%%MatrixMarket matrix coordinate real general\n% \xE9\n2 2 1\n2 1 5\n")) {
    const SparseMatrix matrix = parse_mtx(saved, "a.mtx");
    ASSERT_EQ(matrix.entries.size(), 1);
    EXPECT_EQ(std::pair(matrix.entries[0].row, matrix.entries[0].real), std::pair(1, 5.0));
  }
}

TEST(SavedSource, AResultDiffersFromTheFileOnlyInTheChange) {
  const std::string before = "// caf\xE9\n#define TWICE(x) \\\n  2 * x\n" + scale_kernel + "int main() {}  // \xB5s\n";
  const std::vector<std::string> files = as_people_save(before);
  const std::vector<std::string> wanted = as_people_save(edited(before, "256;", "128;  // \xD7\x32"));
  const TemporaryFolder folder;
  const Path path = folder.path() / "kernel.cu";
  for (std::size_t i = 0; i < files.size(); ++i) {
    write_file(path, files[i]);
    const Slice slice(read_source(path).text, "scale()");
    // A model is sent U+FFFD for a byte that is not UTF-8.
    const std::string rewritten = replace_all(edited(slice.text(), "256;", "128;  // ×2"), "\xE9", "\uFFFD");
    EXPECT_EQ(in_encoding_of(path, slice.splice(rewritten)), wanted[i]) << i;
    EXPECT_EQ(in_encoding_of(path, slice.splice(slice.text())), files[i]) << i;
  }
}

TEST(SavedSource, ALineThatACompilerWouldReadIsNotTakenForAComment) {
  EXPECT_EQ(plain_text("// one\rtwo();"), "// one\ntwo();");
  EXPECT_EQ(plain_text("// one \\\r\r\ntwo();"), "// one \\\n\ntwo();");
}

class WindowsHeaders : public testing::Test {
 public:
  WindowsHeaders() {
    write_file(scratch.folder() / "parts/one.h", in_utf16("#pragma once\n#include \"..\\TWO.H\"\n// caf\xE9\n"));
    write_file(scratch.folder() / "two.h", "\xEF\xBB\xBF#pragma once\rconstexpr int ONE = 1;");
    write_file(scratch.folder() / "Math.h", "#error not the system's\n");
  }

  std::string source = "#include <math.h>\n#include \"Parts\\One.h\"\n#include \"two.h\"\n" +
                       edited(scale_kernel, "factor * x", "ONE * factor * x");
  ScratchTask scratch{scale_definition, source};
  Task task = load_task(scratch.file());
};

TEST_F(WindowsHeaders, BothWaysBuildThem) {
  const Compiler compiler(task, "sm_90a");
  EXPECT_EQ(compiler.compile(source, Way::fast).compiler, "nvrtc");
  try {
    static_cast<void>(compiler.compile(edited(source, "ONE * ", "ONE * TWO * "), Way::faithful));
    ADD_FAILURE();
  } catch (const Rejection& rejection) {
    EXPECT_EQ(rejection.finding.line, 7);
    EXPECT_THAT(rejection.finding.message, AllOf(HasSubstr("\"TWO\" is undefined"), Not(HasSubstr("\"ONE\""))));
  }
  EXPECT_EQ(toolchain_spelling("CUDA_FP16.h"), "cuda_fp16.h");
}

TEST_F(WindowsHeaders, AModelMustSpellItsOwnExactly) {
  const Compiler compiler(task, "sm_90a");
  EXPECT_THAT(side_effects(source, compiler.settings()), testing::IsEmpty());
  EXPECT_THAT(side_effects("#include \"Two.h\"\n" + source, compiler.settings()).at(0).text, HasSubstr("letter case"));
}

}  // namespace
}  // namespace warpsmith::saved_test
