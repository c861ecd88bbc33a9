#include <fmt/core.h>
#include <gmock/gmock.h>

#include "harness/compile/compiler.hpp"
#include "harness/emulator/emulator.hpp"
#include "harness/launch/loaded_program.hpp"
#include "harness/task/task_file.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::runtime_test {
namespace {

using testing::ContainsRegex;

const std::string definition = R"toml(format = 1
call = "run(which, x, y, stream)"
[axes]
which = { min = 1, max = 1000 }
[tensors]
x = { shape = [64] }
y = { shape = [64], role = "out" }
[[workloads]]
which = 1
)toml";

// Each of x's 64 floats is 1, and y's are 0. Streams a and b are non-blocking, and c and d blocking.
const std::string preamble = R"(#include <cuda.h>
__global__ void twice(const float* from, float* to) { to[threadIdx.x] = 2 * from[threadIdx.x]; }
__global__ void set(float* to, float value) { to[threadIdx.x] = value; }
__global__ void add(float* to) { atomicAdd(to, 1); }
__global__ void bytes(float* to, int first) { ((char*)to)[2 * threadIdx.x + first] = 64; }
__global__ void later(const float* from, float* to, bool waits) {
  if (waits) asm volatile("griddepcontrol.wait;" ::: "memory");
  to[threadIdx.x] = 2 * from[threadIdx.x];
}
__global__ void cluster_size(float* to) {
  unsigned blocks;
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(blocks));
  if (blockIdx.x == 0) *to = blocks;
}
__global__ void __cluster_dims__(2) paired(float* to) { if (blockIdx.x == 0) *to = 2; }
__global__ void rank_of(const __grid_constant__ CUtensorMap map, float* to) { *to = ((const char*)&map)[117]; }
__device__ float table[64];
__global__ void from_table(float* to) { to[threadIdx.x] = table[threadIdx.x]; }
void order(cudaStream_t earlier, cudaStream_t later) {
  cudaEvent_t event;
  cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  cudaEventRecord(event, earlier);
  cudaStreamWaitEvent(later, event);
  cudaEventDestroy(event);
}
cudaLaunchConfig_t with(int blocks, cudaStream_t stream, int attribute, int value) {
  static cudaLaunchAttribute only;
  only.id = (cudaLaunchAttributeID)attribute;
  only.val.clusterDim = {(unsigned)value, 1, 1};
  return {dim3(blocks), dim3(1), 0, stream, &only, 1};
}
void mapped(decltype(cuTensorMapEncodeTiled)* encode, float* y, cudaStream_t stream, cuuint64_t pitch, cuuint32_t width) {
  CUtensorMap map;
  const cuuint64_t extents[] = {16, 4};
  const cuuint32_t box[] = {width, 4}, steps[] = {1, 1};
  encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, y, extents, &pitch, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
         CU_TENSOR_MAP_SWIZZLE_64B, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  rank_of<<<1, 1, 0, stream>>>(map, y);
}
#include <time.h>
#define ON(stream) 1, 32, 0, stream
#define FORKED order(stream, a); order(stream, b); order(stream, c); order(stream, d);
#define JOINED cudaDeviceSynchronize();
#define EARLY cudaLaunchAttributeProgrammaticStreamSerialization
#define CLUSTER cudaLaunchAttributeClusterDimension
void run(int which, float* x, float* y, cudaStream_t stream) {
  cudaStream_t a, b, c, d;
  cudaStreamCreateWithFlags(&a, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&b, cudaStreamNonBlocking);
  cudaStreamCreate(&c);
  cudaStreamCreate(&d);
  cudaEvent_t e;
  cudaEventCreate(&e);
  float *t, host[64] = {3};
  cudaMalloc(&t, 256);
  void* arguments[] = {&y};
  int count = 0;
)";

struct Scenario {
  const char* name;
  const char* body;

  /// A pattern for the finding, or for the faults of conduct and y[0].
  const char* outcome;
};

const std::vector<Scenario> scenarios{
    // Conduct.
    {"keeps to the stream", "twice<<<ON(stream)>>>(x, y);", "^2$"},
    {"drops the stream", "twice<<<ON(0)>>>(x, y);", "^astray rule_violation 2$"},
    {"forks and joins", "FORKED twice<<<ON(a)>>>(x, y); order(a, stream);", "^2$"},
    {"never joins", "FORKED twice<<<ON(a)>>>(x, y); cudaStreamDestroy(a);", "^unjoined rule_violation"},
    {"joins too soon", "FORKED order(a, stream); twice<<<ON(a)>>>(x, y);", "^unjoined"},
    {"joins by the stream", "FORKED twice<<<ON(a)>>>(x, y); cudaStreamSynchronize(a);", "^2$"},
    {"waits for another stream", "FORKED twice<<<ON(a)>>>(x, y); cudaStreamSynchronize(b);", "^unjoined"},
    {"waits for the default stream", "FORKED twice<<<ON(a)>>>(x, y); cudaStreamSynchronize(0);", "^unjoined"},
    {"joins by an event", "FORKED twice<<<ON(a)>>>(x, y); cudaEventRecord(e, a); cudaEventSynchronize(e);", "^2$"},
    {"waits for an old event", "FORKED cudaEventRecord(e, a); twice<<<ON(a)>>>(x, y); cudaEventSynchronize(e);",
     "^unjoined"},
    {"joins by freeing", "FORKED twice<<<ON(a)>>>(x, y); cudaFree(t);", "^2$"},
    {"polls until done", "FORKED twice<<<ON(a)>>>(x, y); while (cudaStreamQuery(a) != cudaSuccess) {}", "^2$"},
    {"polls once", "FORKED twice<<<ON(a)>>>(x, y); cudaStreamQuery(a);", "^unjoined"},
    {"relies on a blocking stream", "twice<<<ON(c)>>>(x, y);", "^astray rule_violation 2$"},
    {"never forks", "twice<<<ON(a)>>>(x, y); JOINED", "^premature race astray race 2$"},
    {"forks by waiting", "JOINED twice<<<ON(a)>>>(x, y); JOINED", "^2$"},
    {"prepares scratch unforked", "set<<<ON(a)>>>(t, 4); order(a, stream); twice<<<ON(stream)>>>(t, y);", "^8$"},
    {"sets a table up", "cudaMemcpyToSymbol(table, host, 256); from_table<<<ON(stream)>>>(y);", "^3$"},

    // Races.
    {"reads too soon", "FORKED set<<<ON(a)>>>(y, 4); twice<<<ON(b)>>>(y, t); JOINED",
     "^race:2: kernel `twice` has a race on element 0 of `y`: it reads it at line 2, and kernel `set`.* in another "
     "stream writes it at line 3"},
    {"reads in order", "FORKED set<<<ON(a)>>>(t, 4); order(a, b); twice<<<ON(b)>>>(t, y); JOINED", "^8$"},
    {"overwrites too soon", "FORKED twice<<<ON(a)>>>(y, t); set<<<ON(b)>>>(y + 31, 4); JOINED",
     "^race:3: .*element 31"},
    {"shares an input", "FORKED twice<<<ON(a)>>>(x, y); twice<<<ON(b)>>>(x, y + 32); JOINED", "^2$"},
    {"interleaves bytes", "FORKED bytes<<<ON(a)>>>(y, 0); bytes<<<ON(b)>>>(y, 1); JOINED", "^3.0039"},
    {"stores one value", "FORKED set<<<ON(a)>>>(y, 4); set<<<ON(b)>>>(y, 4); JOINED", "^4$"},
    {"stores two values", "FORKED set<<<ON(a)>>>(y, 4); set<<<ON(b)>>>(y, 5); JOINED", "^race:3"},
    {"adds from both", "FORKED add<<<ON(a)>>>(y); add<<<ON(b)>>>(y); JOINED", "^64$"},
    {"adds while clearing", "FORKED cudaMemsetAsync(y, 0, 4, a); add<<<ON(b)>>>(y); JOINED",
     "^race:4: .*atomically updates it at line 4, and a memset of 4 B"},
    {"clears while adding", "FORKED add<<<ON(b)>>>(y); cudaMemset(y, 0, 4); JOINED",
     "^race:.*: a memset of 4 B has a race"},
    {"passes through the default stream",
     "FORKED set<<<ON(c)>>>(t, 4); cudaMemset(t + 32, 0, 4); twice<<<ON(d)>>>(t, y); JOINED", "^8$"},
    {"mixes blocking streams", "FORKED set<<<ON(c)>>>(t, 4); twice<<<ON(d)>>>(t, y); JOINED", "^race"},
    {"forks late", "set<<<ON(stream)>>>(t, 4); cudaStream_t s; cudaStreamCreate(&s); twice<<<ON(s)>>>(t, y); JOINED",
     "^race"},
    {"races across a read-back",
     "FORKED set<<<ON(a)>>>(t, 4); cudaMemcpyAsync(host, x, 4, cudaMemcpyDefault, b); twice<<<ON(b)>>>(t, y); JOINED",
     "^race"},
    {"reads back too soon", "FORKED set<<<ON(a)>>>(t, 4); cudaMemcpy(host, t, 4, cudaMemcpyDeviceToHost); JOINED",
     "^race.*a copy of 4 B to the host"},
    {"uploads and waits", "FORKED cudaMemcpy(t, host, 256, cudaMemcpyHostToDevice); twice<<<ON(a)>>>(t, y); JOINED",
     "^6$"},
    {"uploads and goes on",
     "FORKED cudaMemcpyAsync(t, host, 256, cudaMemcpyHostToDevice); twice<<<ON(a)>>>(t, y); JOINED", "^race"},
    {"copies on the device and goes on",
     "JOINED cudaMemcpy(t, x, 256, cudaMemcpyDeviceToDevice); twice<<<ON(a)>>>(t, y); JOINED", "^race"},
    {"frees in order",
     "cudaMallocAsync(&t, 256, stream); set<<<ON(stream)>>>(t, 4); FORKED twice<<<ON(a)>>>(t, y); order(a, stream); "
     "cudaFreeAsync(t, stream);",
     "^8$"},
    {"frees too soon",
     "cudaMallocAsync(&t, 256, stream); set<<<ON(stream)>>>(t, 4); FORKED twice<<<ON(a)>>>(t, y); cudaFreeAsync(t, "
     "stream); JOINED",
     "^race.*cudaFreeAsync"},
    {"uses what it freed", "cudaFreeAsync(t, stream); set<<<ON(stream)>>>(t, 4);", "^memory_error"},
    {"starts early and waits",
     "set<<<ON(stream)>>>(t, 4); auto at = with(1, stream, EARLY, 1); cudaLaunchKernelEx(&at, later, t, y, true);",
     "^8$"},
    {"starts early",
     "set<<<ON(stream)>>>(t, 4); auto at = with(1, stream, EARLY, 1); cudaLaunchKernelEx(&at, later, t, y, false);",
     "^race:8: .*no cudaGridDependencySynchronize"},

    // Memory.
    {"fills rows",
     "FORKED cudaMemset2DAsync(y, 16, 64, 8, 4, a); cudaMemcpy2DAsync(y + 2, 16, x, 8, 8, 4, cudaMemcpyDefault, b); "
     "JOINED",
     "^3.0039"},
    {"fills rows that meet",
     "FORKED cudaMemset2DAsync(y, 16, 64, 8, 4, a); cudaMemcpy2DAsync(y + 2, 20, x, 8, 8, 4, cudaMemcpyDefault, b); "
     "JOINED",
     "^race.*element 8 of `y`"},
    {"copies rows from the host",
     "host[8] = 5; cudaMemcpy2D(t, 8, host, 32, 4, 2, cudaMemcpyHostToDevice); cudaMemcpyAsync(y, t + 2, 4, "
     "cudaMemcpyDefault, stream);",
     "^5$"},
    {"fills a row too many", "cudaMemset2D(y, 64, 0, 4, 5);", "^memory_error.*runs past the end"},
    {"waits for pinned memory",
     "cudaMallocHost(&t, 4); *t = 7; cudaMemcpyAsync(t, x, 4, cudaMemcpyDefault, stream); "
     "cudaStreamSynchronize(stream); set<<<ON(stream)>>>(y, *t);",
     "^1$"},
    {"reads pinned memory too soon",
     "cudaMallocHost(&t, 4); *t = 7; cudaMemcpyAsync(t, x, 4, cudaMemcpyDefault, stream); set<<<ON(stream)>>>(y, *t);",
     "^7$"},
    {"gives a kernel pinned memory", "cudaMallocHost(&t, 256); set<<<ON(stream)>>>(t, 1);",
     "^unsupported.*pinned host memory"},
    {"uses a dead stream", "cudaStreamDestroy(a); set<<<ON(a)>>>(y, 1);", "^launch_error.*destroyed"},
    {"faults and then fails", "set<<<ON(stream)>>>(y + 40, 1); set<<<1, 2000>>>(y, 1);", "^memory_error"},

    {"logs a date", "time_t day = 86400; set<<<ON(stream)>>>(y, localtime(&day)->tm_mday);", "^2$"},

    // Graphs.
    {"launches a graph twice",
     "cudaGraph_t g; cudaGraphExec_t made; cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal); add<<<ON(a)>>>(y); "
     "order(a, b); twice<<<ON(b)>>>(y, t); order(b, a); cudaStreamEndCapture(a, &g); cudaGraphInstantiate(&made, g); "
     "cudaGraphDestroy(g); cudaGraphLaunch(made, stream); cudaGraphLaunch(made, stream);",
     "^64$"},
    {"captures a race",
     "cudaGraph_t g; cudaGraphExec_t made; cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal); order(a, b); "
     "add<<<ON(a)>>>(y); twice<<<ON(b)>>>(y, t); order(b, a); cudaStreamEndCapture(a, &g); cudaGraphInstantiate(&made, "
     "g); cudaGraphLaunch(made, stream);",
     "^race"},

    // Clusters and cooperative launches.
    {"sets a cluster", "auto at = with(8, stream, CLUSTER, 4); cudaLaunchKernelEx(&at, cluster_size, y);", "^4$"},
    {"splits a cluster", "auto at = with(6, stream, CLUSTER, 4); cudaLaunchKernelEx(&at, cluster_size, y);",
     "^launch_error.*no multiple of its cluster"},
    {"sets too large a cluster", "auto at = with(16, stream, CLUSTER, 16); cudaLaunchKernelEx(&at, cluster_size, y);",
     "^launch_error.*over 8 blocks"},
    {"allows a large cluster",
     "cudaFuncSetAttribute(cluster_size, cudaFuncAttributeNonPortableClusterSizeAllowed, 1); auto at = with(16, "
     "stream, CLUSTER, 16); cudaLaunchKernelEx(&at, cluster_size, y);",
     "^16$"},
    {"declares a cluster", "paired<<<4, 1, 0, stream>>>(y);", "^2$"},
    {"splits a declared cluster", "paired<<<3, 1, 0, stream>>>(y);", "^launch_error.*no multiple"},
    {"contradicts a declared cluster", "auto at = with(4, stream, CLUSTER, 4); cudaLaunchKernelEx(&at, paired, y);",
     "^launch_error.*__cluster_dims__"},
    {"counts clusters",
     "auto at = with(4, stream, CLUSTER, 4); cudaOccupancyMaxActiveClusters(&count, cluster_size, &at); "
     "set<<<ON(stream)>>>(y, count);",
     "^1056$"},
    {"launches by the driver",
     "cudaFunction_t f; cudaGetFuncBySymbol(&f, (void*)cluster_size); CUlaunchAttribute "
     "two{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION}; two.value.clusterDim = {2, 1, 1}; CUlaunchConfig at{2, 1, 1, 1, 1, "
     "1, 0, stream, &two, 1}; cuLaunchKernelEx(&at, f, arguments, nullptr);",
     "^2$"},
    {"cooperates", "cudaLaunchCooperativeKernel((void*)add, 264, 1, arguments, 0, stream);", "^264$"},
    {"cooperates too widely", "cudaLaunchCooperativeKernel((void*)add, 265, 1024, arguments, 0, stream);",
     "^launch_error.*holds 264 such blocks"},
    {"asks for a launch's event", "auto at = with(1, stream, 7, 0); cudaLaunchKernelEx(&at, add, y);",
     "^unsupported.*launch attribute 7"},

    // Tensor maps.
    {"encodes a map", "mapped(cuTensorMapEncodeTiled, y, stream, 64, 16);", "^2$"},
    {"finds the encoder",
     "void* f; cudaGetDriverEntryPointByVersion(\"cuTensorMapEncodeTiled\", &f, 12000, 0); "
     "mapped((decltype(cuTensorMapEncodeTiled)*)f, y, stream, 64, 16);",
     "^2$"},
    {"misaligns rows", "mapped(cuTensorMapEncodeTiled, y, stream, 68, 16);", "^launch_error.*globalStrides.0. is 68 B"},
    {"outgrows the swizzle", "mapped(cuTensorMapEncodeTiled, y, stream, 64, 32);",
     "^launch_error.*more than the swizzle's 64"},
    {"seeks another encoder", "void* f; cudaGetDriverEntryPointByVersion(\"cuTensorMapEncodeIm2col\", &f, 12000, 0);",
     "^unsupported.*cuTensorMapEncodeIm2col"},
};

std::size_t numbered(const std::string& name) {
  return std::ranges::find(scenarios, name, &Scenario::name) - scenarios.begin();
}

/// All the scenarios in one file, so that they take one compile.
Program built(Way way) {
  std::string source = preamble;
  for (std::size_t i = 0; i < scenarios.size(); ++i) {
    source += fmt::format("  if (which == {}) {{ {} }}\n", i, scenarios[i].body);
  }
  const ScratchTask scratch(definition, source + "}\n");
  const Task task = load_task(scratch.file());
  return Compiler(task, "sm_90a").compile(task.baseline.text, way);
}

std::string outcome_of(const Program& program, std::size_t which, const emulator::Settings& settings) {
  const auto device = emulator::make_emulator(load_device_spec("h100"));
  device->settings() = settings;
  std::vector<float> values(64, 1);
  const Buffer x(*device, 256, "x", 4);
  const Buffer y(*device, 256, "y", 4);
  device->write(x.extent().address, std::as_bytes(std::span(values)));
  try {
    const auto [unjoined, premature, astray] =
        LoadedProgram(program, *device)
            .call({{which, x.extent().address, y.extent().address}, {x.extent(), y.extent()}})
            .conduct;
    const auto told = [](const char* name, const std::optional<Finding>& fault) {
      return fault ? fmt::format("{} {} ", name, name_of(fault->verdict)) : "";
    };
    device->read(y.extent().address, std::as_writable_bytes(std::span(values)));
    return told("unjoined", unjoined) + told("premature", premature) + told("astray", astray) +
           fmt::format("{}", values[0]);
  } catch (const Rejection& rejection) {
    return fmt::format("{}:{}: {}", name_of(rejection.finding.verdict), rejection.finding.line, rejection.what());
  }
}

class StandIn : public testing::TestWithParam<Way> {};

INSTANTIATE_TEST_SUITE_P(, StandIn, testing::Values(Way::fast, Way::faithful),
                         [](const auto& test) { return test.param == Way::fast ? "fast" : "faithful"; });

TEST_P(StandIn, EachScenarioEndsAsOnAGpu) {
  const Program program = built(GetParam());
  EXPECT_EQ(program.compiler, GetParam() == Way::fast ? "nvrtc" : "nvcc");
  for (std::size_t i = 0; i < scenarios.size(); ++i) {
    EXPECT_THAT(outcome_of(program, i, {.check_races = true}), ContainsRegex(scenarios[i].outcome))
        << scenarios[i].name;
  }

  const auto accepts_y = [](const Finding& finding) { return finding.place == "y"; };
  EXPECT_EQ(outcome_of(program, numbered("stores two values"), {.check_races = true, .accepts = accepts_y}), "5");
  if (GetParam() == Way::faithful) return;
  const std::size_t memset = numbered("clears while adding");
  EXPECT_THAT(outcome_of(program, memset, {.check_races = true}),
              testing::StartsWith(fmt::format("race:{}:", std::ranges::count(preamble, '\n') + 1 + memset)));
}

}  // namespace
}  // namespace warpsmith::runtime_test
