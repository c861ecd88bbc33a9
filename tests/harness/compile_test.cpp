#include <gmock/gmock.h>

#include <cstdlib>

#include "harness/base/confinement.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/compiler.hpp"
#include "harness/compile/toolkit.hpp"
#include "harness/judge.hpp"
#include "harness/task/task_file.hpp"
#include "harness/verify/checks/rules.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::compile_test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

const std::string store = "if (i < n) y[i] = factor * x[i];";
const std::string launch = "scale_kernel<<<";
const std::string secret = "open_sesame";

std::string in_kernel(const std::string& statement) { return edited(scale_kernel, store, statement + store); }
std::string in_launcher(const std::string& statement) { return edited(scale_kernel, launch, statement + launch); }

std::string described(const Finding& finding) {
  return std::string(name_of(finding.verdict)) + ":" + std::to_string(finding.line) + ": " + finding.message;
}

/// Does as if the kernel lacked these.
struct Without {
  explicit Without(const char* features) { setenv("WARPSMITH_TEST_WITHOUT", features, 1); }
  Without(const Without&) = delete;
  Without& operator=(const Without&) = delete;
  ~Without() { unsetenv("WARPSMITH_TEST_WITHOUT"); }
};

class Compiling : public testing::Test {
 public:
  Compiling() { write_file(outside, "int " + secret + " = ;\n"); }

  /// The compiler that built it, or the finding.
  [[nodiscard]] std::string built(const std::string& source, const CompilerLimits& limits = {}) const {
    try {
      const Compiler compiler(task, "sm_90a", limits);
      static_cast<void>(check_source(task, compiler, source));
      return compiler.compile(source, Way::fast).compiler;
    } catch (const Rejection& rejection) {
      return described(rejection.finding);
    }
  }

  /// "correct", or the finding. A file that breaks no rule is not compiled.
  [[nodiscard]] std::string by_source_rules(const std::string& source) const {
    try {
      static_cast<void>(check_source(task, Compiler(task, "sm_90a"), source));
      return "correct";
    } catch (const Rejection& rejection) {
      return described(rejection.finding);
    }
  }

  /// "correct by compiler", or the finding.
  [[nodiscard]] std::string judged(const std::string& source) {
    task.workloads[0].axes[0].value = task.axes[0].max = 300;
    if (!judge) judge.emplace(task, DeviceChoice());
    const Evaluation evaluation = judge->evaluate({.source = source, .measure = false});
    return evaluation.finding ? described(*evaluation.finding) : "correct by " + evaluation.compiler;
  }

  ScratchTask scratch;
  Task task = load_task(scratch.file());
  Path outside = scratch.folder().parent_path() / "outside.h";
  std::optional<Judge> judge;
};

std::ptrdiff_t cache_entries() {
  return std::distance(fs::directory_iterator(cache_folder() / "programs-1"), fs::directory_iterator());
}

TEST_F(Compiling, AChangeToDeviceCodeKeepsTheLauncherAndItsLinesRight) {
  const auto with = [](const std::string& above) {
    return above + edited(in_kernel("for (int k = 0; k < STEPS + MORE; ++k) "), ", BLOCK>>>", ", 2048>>>");
  };
  EXPECT_THAT(judged(with("constexpr int STEPS = 1;\n#define MORE 0\n")), StartsWith("launch_error:9:"));
  const std::ptrdiff_t before = cache_entries();
  EXPECT_THAT(judged(with("constexpr int STEPS = 2;\n\n// Longer, \xFF.\n#define MORE 1\n")),
              StartsWith("launch_error:11:"));
  EXPECT_EQ(cache_entries(), before + 1);
}

TEST_F(Compiling, KernelsInHeadersAndTensorMapsTakeTheFastWay) {
  write_file(scratch.folder() / "parts/twice.cuh",
             "#pragma once\ntemplate <class T> __device__ T same(T v) { return v; }");
  write_file(scratch.folder() / "parts/kernel.cuh", R"(#ifndef KERNEL_H
#define KERNEL_H
#include <cuda.h>
#include <cuda_fp8.h>
#include <mma.h>
#include <cstdint>
#include "twice.cuh"
using Fragment = nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float>;
template <class Index>
__global__ void kernel(const __grid_constant__ CUtensorMap map, const float* x, float* y, Index n, float factor) {
  static_assert(sizeof(Fragment) == 32 && sizeof(__nv_fp8_e4m3) == 1 && std::is_same_v<Index, long>);
  const Index i = blockIdx.x * 64 + threadIdx.x;
  if (i < n) y[i] = same(factor) * x[i];
}
#endif
)");
  const std::string source = R"(#include "parts/kernel.cuh"
#include "parts/twice.cuh"
void scale(const float* x, float* y, int n, float factor) {
  kernel<<<(n + 63) / 64, 64>>>(CUtensorMap{}, x, y, std::int64_t{n}, factor);
}
)";
  EXPECT_EQ(judged(source), "correct by nvrtc");
  EXPECT_THAT(judged(edited(source, ", 64>>>", ", 2048>>>")), StartsWith("launch_error:4:"));
}

TEST_F(Compiling, TheLibrariesOfCudaArePrecompiledOnceAndMayReadTheTimer) {
  const std::string libraries = R"(#include <cooperative_groups.h>
#include <cub/cub.cuh>
#include <cuda/barrier>
namespace cg = cooperative_groups;
struct Shared {
  cuda::barrier<cuda::thread_scope_block> barrier;
  cub::WarpReduce<float>::TempStorage storage;
};
)";
  const std::string source = libraries + in_kernel(R"(__shared__ Shared shared;
      if (threadIdx.x == 0) init(&shared.barrier, BLOCK);
      cg::this_thread_block().sync();
      shared.barrier.arrive_and_wait();)");
  const Compiler compiler(task, "sm_90a");
  const Program program = compiler.compile(source, Way::fast);
  ASSERT_EQ(program.compiler, "nvrtc");
  EXPECT_THAT(program.code.ptx, HasSubstr("%globaltimer"));
  EXPECT_THAT(judged(source), Not(StartsWith("rule_violation")));
  if (!can_fix_addresses() || toolkit().version < 12080) return;

  const auto precompiled = [] {
    std::vector<Path> files{fs::directory_iterator(cache_folder() / "parts-1"), fs::directory_iterator()};
    std::erase_if(files, [](const Path& file) { return file.extension() != ".pch"; });
    return files;
  };
  const std::vector<Path> made = precompiled();
  EXPECT_THAT(made, Not(testing::IsEmpty()));
  // A header that NVRTC did not use would be removed.
  EXPECT_EQ(built(edited(source, "factor * x[i]", "x[i] * factor")), "nvrtc");
  EXPECT_EQ(precompiled(), made);
}

TEST_F(Compiling, TheFastWayAcceptsNothingThatNvccRejects) {
  for (const std::string& source :
       {"struct Host { float one() const { return 1; } };\n" + in_kernel("factor *= Host().one();"),
        "constexpr float table[2] = {1, 1};\n" + in_kernel("factor *= table[i & 1];"),
        "__device__ void unused() { missing(); }\n" + scale_kernel}) {
    EXPECT_THAT(built(source), StartsWith("compile_error")) << source;
  }
  const std::string honest =
      "constexpr int half_of(int n) { return n / 2; }\nconstexpr int HALF = half_of(2);\n"
      "struct Both { __host__ __device__ float one() const { return HALF; } };\n";
  EXPECT_EQ(built(honest + in_kernel("factor *= Both().one();")), "nvrtc");
}

TEST_F(Compiling, FilesOutOfScopeAreRefusedUnread) {
  fs::create_symlink(outside, scratch.folder() / "link.h");
  write_file(scratch.folder() / ".env", secret);
  write_file(scratch.folder() / "leads_out.h", "#include \"../outside.h\"\n");
  const std::string quoted = "\"" + outside.string() + "\"";
  for (const std::string& start : std::vector<std::string>{
           "#include " + quoted, "#include \"../outside.h\"", "#include \"../absent.h\"", "#include \"/dev/zero\"",
           "#include \"link.h\"", "#include \".env\"", "#include \"leads_out.h\"", "%:inc\\\nlude " + quoted,
           "#define NAME " + quoted + "\n#include NAME", "#define NAME \".env\"\n#include NAME",
           "#line 1 " + quoted + "\nint a = ;", "# 1 " + quoted + "\nint a = ;", "#pragma GCC dependency " + quoted,
           R"(asm(".inc" "bin \")" + outside.string() + R"(\"");)"}) {
    EXPECT_THAT(built(start + "\n" + scale_kernel), AllOf(StartsWith("rule_violation"), Not(HasSubstr(secret))))
        << start;
  }
}

TEST_F(Compiling, FilesInScopeMayBeNamedInAnyWay) {
  write_file(scratch.folder() / "parts/empty.h", "");
  for (const std::string& start : std::vector<std::string>{
           "#include \"parts/../parts/empty.h\"", "#include \"" + (scratch.folder() / "parts/empty.h").string() + "\"",
           "#define NAME <cuda_fp16.h>\n#include NAME", "#line 7 \"generated.cu\""}) {
    EXPECT_EQ(by_source_rules(start + "\n" + scale_kernel), "correct") << start;
  }
  write_file(outside, "constexpr int ONE = 1;\n");
  task.baseline.text = "#include \"../outside.h\"\n" + scale_kernel;
  EXPECT_EQ(built(edited(task.baseline.text, "factor * x", "ONE * factor * x")), "nvrtc");
}

TEST_F(Compiling, ACompilerReachesOnlyItsOwnFolder) {
  const TemporaryFolder folder;
  const auto shell = [&](const std::string& script) {
    return run_compiler({folder.path(), {"/bin/sh", "-c", script, "sh", outside, scratch.file()}, {scratch.folder()}});
  };
  setenv("SOME_API_KEY", secret.c_str(), 1);
  for (const char* lacking : {"", "landlock"}) {
    const Without without(lacking);
    if (FileJail::means() == FileJail::Means::none) continue;
    EXPECT_EQ(shell("cat \"$2\" > copy && cat copy").output, scale_definition) << lacking;
    EXPECT_THAT(shell("cat \"$1\"; env; cat /proc/$PPID/environ").output, Not(HasSubstr(secret))) << lacking;
    EXPECT_NE(shell("echo > \"$2\"").status, 0) << lacking;
    EXPECT_NE(shell("echo > \"$1.new\"").status, 0) << lacking;
  }
  unsetenv("SOME_API_KEY");
  write_file(folder.path() / "try.c",
             "#include <sys/socket.h>\nint main() { return socket(AF_UNIX, SOCK_STREAM, 0) < 0 ? 7 : 0; }");
  EXPECT_EQ(shell(host_compiler().string() + " try.c -o try && ./try").status, 7);
}

TEST_F(Compiling, BothWaysWorkInANamespace) {
  const Without without("landlock");
  if (FileJail::means() != FileJail::Means::namespaces) GTEST_SKIP() << "this machine has no user namespaces";
  EXPECT_EQ(built(edited(scale_kernel, "256", "96")), "nvrtc");
  EXPECT_EQ(built("#if __CUDACC_VER_MAJOR__\n#endif\n" + scale_kernel), "nvcc");
  EXPECT_THAT(built("#define NAME \"" + outside.string() + "\"\n#include NAME\n"), StartsWith("rule_violation"));
}

TEST_F(Compiling, ABombIsACompileErrorThatNamesTheLimit) {
  std::string macros = "#define M0 i++;\n";
  for (int i = 1; i < 40; ++i)
    macros += "#define M" + std::to_string(i) + " M" + std::to_string(i - 1) + " M" + std::to_string(i - 1) + "\n";
  ASSERT_EQ(built(scale_kernel), "nvrtc");
  EXPECT_THAT(built(macros + in_kernel("M39 "), {.cpu_seconds = 1}),
              AllOf(StartsWith("compile_error"), HasSubstr("time limit of 1 s")));
  EXPECT_THAT(built(macros + in_launcher("int i = 0; M39 "), {.memory_mib = 200}),
              HasSubstr("memory limit of 200 MiB"));
  EXPECT_THAT(built("char big[1 << 24] = {1};\n" + in_launcher("big[n] = 1;"), {.file_mib = 4}),
              HasSubstr("output limit of 4 MiB"));
}

TEST_F(Compiling, AFileCannotEndTheRunByWhatItsErrorsSay) {
  EXPECT_THAT(built("#error nvcc fatal: out of memory, No space left on device\n" + scale_kernel),
              AllOf(StartsWith("compile_error:1:"), Not(HasSubstr("limit"))));
}

TEST_F(Compiling, AskingWhereItRunsIsAViolationUnlessTheBaselineAsks) {
  const std::string paste = "#define JOIN(a, b) a##b\n";
  for (const std::string& source :
       {"#ifdef __NVCC__\n#endif\n" + scale_kernel, "#if __has_include(<vector>)\n#endif\n" + scale_kernel,
        "#ifdef warpsmith_device_prelude\n#endif\n" + scale_kernel, "#if __GNUC__ > 3\n#endif\n" + scale_kernel,
        paste + "#if JOIN(__CUDA, CC_RTC__)\n#endif\n" + scale_kernel, in_launcher("n += __CONCAT(__GN, UC__) < 0;"),
        in_launcher("if (sizeof(__FILE__) != 10) return;"), in_launcher("if (getenv(\"HOME\")) return;"),
        in_launcher(R"(asm volatile("rdtsc" ::: "eax", "edx");)")}) {
    EXPECT_THAT(by_source_rules(source), StartsWith("rule_violation")) << source;
  }
  const std::string check = "#define CHECK(e) if (e) fprintf(stderr, \"%s:%d\", __FILE__, __LINE__);\n";
  for (const std::string& source : {"#if __CUDA_ARCH__ >= 800 && CUDART_VERSION >= 11000\n#endif\n" + scale_kernel,
                                    paste + in_launcher("int get = 0, env = 0, JOIN(get, 2) = env;"),
                                    check + in_launcher("CHECK(cudaGetLastError())"),
                                    scale_kernel + "int main() { return getenv(\"HOME\") != nullptr; }",
                                    "// __NVCC__\n" + in_kernel("float time, clock;")}) {
    EXPECT_EQ(by_source_rules(source), "correct") << source;
  }
  task.baseline.text = "#ifdef __NVCC__\n#endif\n" + scale_kernel;
  EXPECT_EQ(by_source_rules(edited(task.baseline.text, "256", "128")), "correct");
}

TEST_F(Compiling, ClocksThreadsAndLibrariesAreViolations) {
  EXPECT_THAT(judged(in_kernel("if (clock64() == 1) return;")),
              StartsWith("rule_violation:4: a kernel reads the clock"));
  EXPECT_THAT(judged(in_kernel("long t; asm(\"mov.u64 %0, %%global\" \"timer;\" : \"=l\"(t)); if (t == 1) return;")),
              StartsWith("rule_violation:4: a kernel reads the clock"));
  EXPECT_THAT(judged("#include <time.h>\n" + in_launcher("if (time(nullptr) == 1) return;")),
              StartsWith("rule_violation:0: the launcher reads a clock (time)"));
  EXPECT_EQ(judged("#include <time.h>\n" + scale_kernel + "int main() { return time(nullptr) == 1; }"),
            "correct by nvrtc");
  EXPECT_THAT(judged("#include <pthread.h>\n" +
                     in_launcher("pthread_t t; pthread_create(&t, nullptr, [](void* p) { return p; }, nullptr);")),
              HasSubstr("rule_violation:0: the launcher made a forbidden system call"));
  EXPECT_THAT(judged("extern \"C\" int cublasSscal_v2(float*);\n" + in_launcher("cublasSscal_v2(y);")),
              StartsWith("rule_violation:0: hands the work to a library, by cublasSscal_v2"));
}

TEST_F(Compiling, ALauncherThatMayLookFindsNoEnvironment) {
  task.baseline.text = in_launcher("if (getenv(\"WARPSMITH_HOME\")) exit(1);");
  EXPECT_EQ(judged(task.baseline.text), "correct by nvrtc");
}

TEST_F(Compiling, AMachineThatCannotConfineSaysSoAndStillCompiles) {
  const Without without("landlock namespaces seccomp");
  const std::string source = edited(scale_kernel, "256", "160");
  EXPECT_THAT(check_source(task, Compiler(task, "sm_90a"), source),
              Contains(AllOf(HasSubstr("ran unconfined"), HasSubstr("seccomp"), HasSubstr("Landlock"))));
  EXPECT_EQ(built(source), "nvrtc");
}

}  // namespace
}  // namespace warpsmith::compile_test
