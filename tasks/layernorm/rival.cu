// Needs the headers of NVIDIA's cuDNN frontend among the toolkit's.
#include <cudnn_frontend.h>

#include <map>
#include <stdexcept>
#include <tuple>

namespace fe = cudnn_frontend;

enum Id : int64_t { X = 1, GAMMA, BETA, Y };

static void check(fe::error_t error) {
  if (error.is_bad()) throw std::runtime_error(error.get_message());
}

static void describe(fe::graph::Graph& graph, int rows, int cols, float eps) {
  graph.set_io_data_type(fe::DataType_t::FLOAT);
  graph.set_intermediate_data_type(fe::DataType_t::FLOAT).set_compute_data_type(fe::DataType_t::FLOAT);
  const auto matrix = [&](Id id, int64_t height, int64_t width) {
    return graph.tensor(
        fe::graph::Tensor_attributes().set_uid(id).set_dim({height, width, 1, 1}).set_stride({width, 1, width, width}));
  };
  auto options = fe::graph::Layernorm_attributes().set_forward_phase(fe::NormFwdPhase_t::INFERENCE);
  auto epsilon = graph.tensor(fe::graph::Tensor_attributes(eps));
  options.set_epsilon(epsilon);
  graph.layernorm(matrix(X, rows, cols), matrix(GAMMA, 1, cols), matrix(BETA, 1, cols), options)[0]
      ->set_output(true)
      .set_uid(Y);
}

void layernorm(const float* x, const float* gamma, const float* beta, float* y, int rows, int cols, float eps,
               cudaStream_t stream) {
  static cudnnHandle_t handle = nullptr;
  static std::map<std::tuple<int, int, float>, std::pair<fe::graph::Graph, void*>> plans;
  if (handle == nullptr && cudnnCreate(&handle) != CUDNN_STATUS_SUCCESS)
    throw std::runtime_error("cuDNN did not start");
  cudnnSetStream(handle, stream);
  auto& [graph, space] = plans[{rows, cols, eps}];
  if (space == nullptr) {
    describe(graph, rows, cols, eps);
    check(graph.build(handle, {fe::HeurMode_t::A, fe::HeurMode_t::FALLBACK}));
    if (cudaMalloc(&space, graph.get_workspace_size() + 1) != cudaSuccess)
      throw std::runtime_error("no memory for cuDNN");
  }
  std::unordered_map<int64_t, void*> pointers{{X, (void*)x}, {GAMMA, (void*)gamma}, {BETA, (void*)beta}, {Y, y}};
  check(graph.execute(handle, pointers, space));
}
