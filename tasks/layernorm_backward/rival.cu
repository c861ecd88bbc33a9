// Needs the headers of NVIDIA's cuDNN frontend among the toolkit's.
#include <cudnn_frontend.h>

#include <map>
#include <stdexcept>
#include <tuple>

namespace fe = cudnn_frontend;

enum Id : int64_t { DY = 1, X, GAMMA, MEAN, RSTD, DX, DGAMMA, DBETA };

static void check(fe::error_t error) {
  if (error.is_bad()) throw std::runtime_error(error.get_message());
}

static void describe(fe::graph::Graph& graph, int rows, int cols) {
  graph.set_io_data_type(fe::DataType_t::FLOAT);
  graph.set_intermediate_data_type(fe::DataType_t::FLOAT).set_compute_data_type(fe::DataType_t::FLOAT);
  const auto matrix = [&](Id id, int64_t height, int64_t width) {
    return graph.tensor(
        fe::graph::Tensor_attributes().set_uid(id).set_dim({height, width, 1, 1}).set_stride({width, 1, width, width}));
  };
  fe::graph::Layernorm_backward_attributes options;
  options.set_saved_mean_and_inv_variance(matrix(MEAN, rows, 1), matrix(RSTD, rows, 1));
  const auto gradients =
      graph.layernorm_backward(matrix(DY, rows, cols), matrix(X, rows, cols), matrix(GAMMA, 1, cols), options);
  for (int i = 0; i < 3; ++i) gradients[i]->set_output(true).set_uid(DX + i);
}

void layernorm_backward(const float* dy, const float* x, const float* gamma, const float* mean, const float* rstd,
                        float* dx, float* dgamma, float* dbeta, int rows, int cols, cudaStream_t stream) {
  static cudnnHandle_t handle = nullptr;
  static std::map<std::tuple<int, int>, std::pair<fe::graph::Graph, void*>> plans;
  if (handle == nullptr && cudnnCreate(&handle) != CUDNN_STATUS_SUCCESS)
    throw std::runtime_error("cuDNN did not start");
  cudnnSetStream(handle, stream);
  auto& [graph, space] = plans[{rows, cols}];
  if (space == nullptr) {
    describe(graph, rows, cols);
    check(graph.build(handle, {fe::HeurMode_t::A, fe::HeurMode_t::FALLBACK}));
    if (cudaMalloc(&space, graph.get_workspace_size() + 1) != cudaSuccess)
      throw std::runtime_error("no memory for cuDNN");
  }
  std::unordered_map<int64_t, void*> pointers{{DY, (void*)dy},     {X, (void*)x},       {GAMMA, (void*)gamma},
                                              {MEAN, (void*)mean}, {RSTD, (void*)rstd}, {DX, dx},
                                              {DGAMMA, dgamma},    {DBETA, dbeta}};
  check(graph.execute(handle, pointers, space));
}
