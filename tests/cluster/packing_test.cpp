#include <nlohmann/json.hpp>

#include "harness/base/confinement.hpp"
#include "harness/compile/include_scope.hpp"
#include "src/cluster/unpacked_task.hpp"
#include "tests/cluster/fixture.hpp"

namespace warpsmith::cluster::packing_test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

PackedTask packed(const TaskRequest& request, const DeviceChoice& device = {}) {
  return {request, load_task(request), device, {}};
}

std::vector<std::string> names_of(const FileTree& tree) {
  std::vector<std::string> names;
  names.reserve(tree.files.size());
  for (const auto& [path, bytes] : tree.files) names.push_back(path.filename());
  return names;
}

TEST(Packing, ATaskArrivesWithItsHeadersDataAndDeviceAndNothingElse) {
  std::string bytes;
  Path old_place;
  {
    const ScratchTask scratch;
    old_place = fs::canonical(scratch.folder().parent_path());
    write_file(old_place / "src/scale.cu", "#include <lib/one.h>\n#include \"../up.h\"\n#include \"k.cuh\"\n");
    write_file(old_place / "src/k.cuh", scale_kernel);
    write_file(old_place / "up.h", "#include <three.h>\n");
    write_file(old_place / "real/one.h", "#include \"two.h\"\n");
    write_file(old_place / "real/two.h", "// caf\xE9\r\n");
    write_file(old_place / "flagged/three.h", "// three\n");
    for (const char* unused : {"src/.env", "src/unused.h", "my tâche/notes.txt"}) write_file(old_place / unused, "x");
    fs::create_directory(old_place / "include");
    fs::create_directory_symlink("../real", old_place / "include/lib");
    const std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }\n";
    write_file(scratch.folder() / "data/x.npy",
               std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header + "AAA?BBB?");
    write_file(
        scratch.file(),
        fmt::format("source = '{0}/src/scale.cu'\neditable = '../src/k.cuh'\ncompile_flags = ['-I{0}/include']\n{1}",
                    old_place.string(), edited(scale_definition, "n = 65536", "x = 'data/x.npy'")));
    fs::copy(shipped_folder() / "configs/devices/h100.toml", old_place / "card.toml");
    bytes = packed({scratch.file(), {"-I" + (old_place / "flagged").string(), "-DA=1"}},
                   {.emulated = old_place / "card.toml"})
                .take_bytes();
  }
  EXPECT_THAT(names_of(FileTree::from_json(decode(bytes).at("tree"))),
              UnorderedElementsAre("task.toml", "reference.cu", "scale.cu", "k.cuh", "up.h", "one.h", "two.h",
                                   "three.h", "x.npy"));
  const UnpackedTask sent(bytes, {});
  const Task& task = sent.task;
  EXPECT_EQ(task.name, "my tâche");
  EXPECT_EQ(task.compile_flags.back(), "-DA=1");
  EXPECT_EQ(task.workloads.at(0).axes.at(0).value, 2);
  EXPECT_THAT(task.baseline.text, HasSubstr("scale_kernel<<<"));
  std::vector<std::string> headers;
  for (const SourceFile& each : local_headers(task.baseline.text, include_folders(task, task.baseline))) {
    headers.push_back(each.text);
  }
  EXPECT_THAT(headers, AllOf(testing::SizeIs(4), testing::Contains("// caf\xE9\r\n")));
  EXPECT_EQ(read_file(sent.device.emulated), read_file(shipped_folder() / "configs/devices/h100.toml"));
  EXPECT_EQ(sent.as_sent(task.baseline.path.string() + ":3"), (old_place / "src/scale.cu:3").string());
}

TEST(Packing, ACandidateBringsOnlyTheHeadersThatItMayInclude) {
  const ScratchTask scratch;
  for (const char* name : {"mine.h", ".hidden.h", "../outside.h"}) write_file(scratch.folder() / name, "// x");
  const std::string source = "#include \"mine.h\"\n#include \".hidden.h\"\n#include \"../outside.h\"\n";
  EXPECT_THAT(names_of(packed({scratch.file()}).further_headers(source)), UnorderedElementsAre("mine.h"));

  write_file(scratch.folder() / "kernel.cu", "#include CHOSEN_BY_A_FLAG\n" + scale_kernel);
  EXPECT_THAT(names_of(FileTree::from_json(decode(packed({scratch.file()}).take_bytes()).at("tree"))),
              UnorderedElementsAre("task.toml", "kernel.cu", "reference.cu", "mine.h"));
  write_file(scratch.folder() / "kernel.cu", "#include \"" + (scratch.folder() / "mine.h").string() + "\"\n");
  EXPECT_THAT(failure_of<InputError>([&] { packed({scratch.file()}); }), HasSubstr("name its folder with -I"));
}

/// A sound job, to be spoiled, and a folder that stands for the worker's own files.
class Untrusted : public testing::Test {
 protected:
  void SetUp() override { write_file(own_ / "own.h", "the worker's own text"); }

  [[nodiscard]] Json with_line(const std::string& line) const {
    Json sent = sound_;
    for (Json& file : sent["tree"]["files"]) {
      if (file[0].get<std::string>().ends_with("task.toml")) file[1] = line + "\n" + scale_definition;
    }
    return sent;
  }

  static std::string problem_with(const Json& sent) {
    return failure_of<InputError>([&] { const UnpackedTask task(encode(sent), {}); });
  }

  ScratchTask scratch_;
  Json sound_ = decode(packed({scratch_.file()}).take_bytes());
  TemporaryFolder folder_;
  Path own_ = fs::canonical(folder_.path());
  std::string climb_ = "../../../../../../../../../../../../../../../.." + own_.string();
};

TEST_F(Untrusted, ATaskCannotNameOrIncludeAFileOfTheWorkers) {
  const std::string escaped = "\\u002F" + own_.relative_path().string();
  for (const std::string& line :
       {"source = '" + climb_ + "/own.h'", "source = \"" + escaped + "/own.h\"", "EDITABLE = ['" + climb_ + "/own.h']",
        "rivals.r.source = '" + climb_ + "/own.h'", "compile_flags = ['-I" + climb_ + "']",
        "launcher = '#include \"" + climb_ + "/own.h\"'"}) {
    EXPECT_THAT(problem_with(with_line(line)), AllOf(HasSubstr("did not come with it"), Not(HasSubstr("own text"))))
        << line;
  }
  EXPECT_THAT(problem_with(with_line("source = '" + own_.string() + "/own.h'")), HasSubstr("own.h"));

  Json sent = sound_;
  sent["baseline"] = "#include \"" + own_.string() + "/own.h\"\n";
  EXPECT_THAT(problem_with(sent), HasSubstr("did not come with it"));
  sent = sound_;
  sent["emulated"] = own_ / "own.toml";
  EXPECT_THAT(problem_with(sent), HasSubstr("does not bring it"));
  sent = sound_;
  sent["request"]["compile_flags"].push_back("--compiler-bindir=x");
  EXPECT_THAT(problem_with(sent), HasSubstr("is not allowed"));
}

TEST_F(Untrusted, NoFileOrLinkLandsOutsideTheJobsFolder) {
  FileTree tree{{{own_ / "whole", "x"}, {"/" + climb_ + "/climbed", "x"}},
                {{"/link", "/" + climb_}, {"/link/inner", "/"}, {"/top", "/"}},
                {"/" + climb_ + "/folder"}};
  const TemporaryFolder root;
  tree.lay_out(root.path());
  EXPECT_EQ(std::distance(fs::directory_iterator(own_), {}), 1);
  EXPECT_EQ(read_file(root.path() / "link/climbed"), "x");
  EXPECT_TRUE(is_within(fs::canonical(root.path() / "link/inner"), fs::canonical(root.path())));
  tree.files["relative"] = "x";
  EXPECT_THROW(tree.lay_out(TemporaryFolder().path()), InputError);
}

}  // namespace
}  // namespace warpsmith::cluster::packing_test
