#include "harness/compile/editable.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/process.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
#include "harness/compile/compile_commands.hpp"
#include "harness/compile/line_map.hpp"
#include "harness/compile/new_text.hpp"
#include "harness/compile/slice.hpp"
#include "harness/task/task_file.hpp"
#include "knowledge_base/diff.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::editable_test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::ThrowsMessage;

const std::string kernel_header =
    "\xEF\xBB\xBF#ifndef SCALE_H\r\n#define SCALE_H\r\n#include \"util.h\"\r\n"
    "constexpr int BLOCK = 256;\r\n"
    "__global__ void other(float* y) { y[0] = 0; }\n"
    "__global__ void scale_kernel(const float* x, float* y, int n, float factor) {\r\n"
    "  int i = blockIdx.x * BLOCK + threadIdx.x;\r\n"
    "  if (i < n) y[i] = factor * x[i];\r\n"
    "}\r\n#endif  // caf\xE9";
const std::string launcher = R"(  #include "all.cuh"  // Every kernel.
#include "des noyaux/écaille.cuh"
void scale(const float* x, float* y, int n, float factor) {
  scale_kernel<<<blocks(n, BLOCK), BLOCK>>>(x, y, n, factor);
}
int main() { other<<<1, 1>>>(nullptr); }
)";

class Editable : public testing::Test {
 public:
  Editable() {
    write_file(header, kernel_header);
    write_file(header.parent_path() / "util.h", "inline int blocks(int n, int size) { return (n + size - 1) / size; }");
    write_file(scratch.folder() / "util.h", "#error a namesake");
    write_file(scratch.folder() / "all.cuh", "#pragma once\n#include \"des noyaux/écaille.cuh\"\n");
    task.editable = kernel_headers(task);
    join_editable_headers(task);
  }

  [[nodiscard]] int line_of(std::string_view part) const {
    const std::string& text = task.baseline.text;
    return 1 + static_cast<int>(std::ranges::count(text.substr(0, text.find(part)), '\n'));
  }

  ScratchTask scratch{scale_definition, launcher};
  Task task = load_task(scratch.file());
  Path header = std::filesystem::canonical(scratch.folder()) / "des noyaux/écaille.cuh";
};

TEST_F(Editable, OnlyTheHeadersOfCalledKernelsAreChosen) {
  EXPECT_THAT(task.editable, ElementsAre(header));
  EXPECT_THAT(kernel_headers(task), IsEmpty());
  EXPECT_THAT(task.baseline.text, AllOf(HasSubstr("#include \"des noyaux/util.h\""), Not(HasSubstr("inline int"))));
  EXPECT_EQ(as_candidate(task, launcher), task.baseline.text);
  EXPECT_THAT(EditableFiles(task).changes_for(task.baseline.text), IsEmpty());
}

TEST_F(Editable, AChangeComesBackAsAPatchThatGitApplies) {
  const Slice slice(task.baseline.text, task.code());
  EXPECT_THAT(slice.text(), AllOf(HasSubstr("BLOCK = 256"), Not(HasSubstr("other"))));
  const auto change = [](const std::string& text) {
    return replace_all(replace_all(replace_all(text, "256", "64"), "caf", "th"), ", BLOCK>>>", ", BLOCK, 0>>>");
  };
  const Path root = header.parent_path().parent_path().parent_path();
  std::string patch;
  for (const auto& [path, before, after] : EditableFiles(task).changes_for(slice.splice(change(slice.text())))) {
    EXPECT_EQ(after, change(before));
    patch += git_patch(path.lexically_relative(root), before, after);
  }
  const std::optional<Path> git = find_program("git");
  if (!git) GTEST_SKIP() << "git is not installed";
  write_file(root / "fast.patch", patch);
  const ProcessResult applied = run_process({{*git, "apply", "fast.patch"}, keyless_environment(), root});
  EXPECT_EQ(applied.status, 0) << applied.errors;
  EXPECT_EQ(read_file(header), change(kernel_header));
  EXPECT_EQ(read_file(task.baseline.path), change(launcher));
}

TEST_F(Editable, LinesAreShownAsTheUserCountsThem) {
  const LineMap lines(task.baseline.text);
  const int store = line_of("y[i] =");
  EXPECT_EQ(lines.describe(store, "src/a.cu"), "src/des noyaux/écaille.cuh:8");
  EXPECT_EQ(lines.describe(line_of("scale_kernel<<<"), "src/a.cu"), "src/a.cu:4");
  EXPECT_EQ(lines.in_compiler_log("kernel.cu(" + std::to_string(store) + "): error", "a.cu"),
            "des noyaux/écaille.cuh(8): error");

  const Json original{{"finding", {{"line", store}, {"message", "a baseline 3 at line " + std::to_string(store)}}}};
  Json shown = original;
  place_lines(shown, lines);
  EXPECT_EQ(shown["finding"]["line"], 8);
  EXPECT_EQ(shown["finding"]["file"], "des noyaux/écaille.cuh");
  EXPECT_EQ(shown["finding"]["message"], "a baseline 3 at line 8 of des noyaux/écaille.cuh");
  EXPECT_EQ(unplace_lines(shown).place(store), lines.place(store));
  EXPECT_EQ(shown["finding"]["line"], store);
  EXPECT_EQ(shown["finding"]["message"], original["finding"]["message"]);
}

TEST_F(Editable, AHeaderMustStayWhole) {
  const auto settings = build_settings(task, Precision::declared, "sm_90a", {});
  const std::string& text = task.baseline.text;
  EXPECT_THAT(headers_left_open(edited(text, "256", "64"), *settings), IsEmpty());
  EXPECT_EQ(headers_left_open(edited(text, "#pragma once\n", ""), *settings).size(), 1);
  EXPECT_THAT(headers_left_open(edited(text, "x[i];\n}", "x[i];"), *settings), Not(IsEmpty()));
}

TEST_F(Editable, AHeaderThatCannotBeEditedIsNamed) {
  task.baseline.text = launcher;
  task.editable = {scratch.folder() / "util.h"};
  EXPECT_THAT([&] { join_editable_headers(task); }, ThrowsMessage<InputError>(HasSubstr("does not include")));
  task.baseline.text = "#include \"util.h\"\n#include \"util.h\"\n";
  EXPECT_THAT([&] { join_editable_headers(task); }, ThrowsMessage<InputError>(HasSubstr("more than once")));
}

TEST(CompileCommands, OnlyWhatIsSafeIsTakenFromADatabaseThatIsMerelyFound) {
  const TemporaryFolder scratch;
  const Path root = std::filesystem::canonical(scratch.path()) / "my project";
  const Path source = root / "src/deep/a.cu";
  write_file(source, "");
  write_file(root / ".git/HEAD", "");
  EXPECT_THAT(project_flags(source).announcement, IsEmpty());

  write_file(root / "build/debug/includes.rsp", "-I\"../../third party\" -isystem=/etc");
  const Json entries{{{"directory", "/"}, {"file", "a.cu"}, {"arguments", {"nvcc", "-DOTHER"}}},
                     {{"directory", root / "build/debug"},
                      {"file", "../../src/deep/a.cu"},
                      {"command",
                       "nvcc -ccbin ./evil -DTILE=32 -D 'A=$(id)' -I ../../include -I../../.git --options-file "
                       "includes.rsp @/etc/passwd -Xcompiler -DHOST -std=c++20 --use_fast_math -O3 -c a.cu"}}};
  write_file(root / "build/debug/compile_commands.json", json_text(entries));
  const ProjectFlags found = project_flags(source);
  EXPECT_THAT(found.flags, ElementsAre("-DTILE=32", "-I" + (root / "include").string(),
                                       "-I" + (root / "third party").string(), "--std=c++20", "--use_fast_math"));
  EXPECT_THAT(found.announcement, AllOf(HasSubstr("build/debug/compile_commands.json"), HasSubstr("left out"),
                                        HasSubstr("-I/etc"), HasSubstr("@/etc/passwd")));

  write_file(root / "named.json", json_text(Json::array({{{"file", source}, {"command", "nvcc -I/opt/mine"}}})));
  EXPECT_THAT(project_flags(source, root / "named.json").flags, ElementsAre("-I/opt/mine"));
  EXPECT_THAT([&] { return project_flags(root / "b.cu", root / "build/debug"); },
              ThrowsMessage<InputError>(HasSubstr("does not list")));
}

}  // namespace
}  // namespace warpsmith::editable_test
