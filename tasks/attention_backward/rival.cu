// Needs the headers of NVIDIA's cuDNN frontend among the toolkit's.
#include <cuda_bf16.h>
#include <cudnn_frontend.h>

#include <map>
#include <stdexcept>
#include <tuple>

namespace fe = cudnn_frontend;
using bf16 = __nv_bfloat16;

enum Id : int64_t { Q = 1, K, V, OUT, LSE, DOUT, DQ, DK, DV };

static void check(fe::error_t error) {
  if (error.is_bad()) throw std::runtime_error(error.get_message());
}

static void describe(fe::graph::Graph& graph, int64_t heads, int64_t seq) {
  graph.set_io_data_type(fe::DataType_t::BFLOAT16);
  graph.set_intermediate_data_type(fe::DataType_t::FLOAT).set_compute_data_type(fe::DataType_t::FLOAT);
  const auto tensor = [&](Id id, int64_t dim = 64) {
    return graph.tensor(fe::graph::Tensor_attributes()
                            .set_uid(id)
                            .set_dim({1, heads, seq, dim})
                            .set_stride({heads * seq * dim, seq * dim, dim, 1}));
  };
  const auto q = tensor(Q);
  const auto lse = tensor(LSE, 1);
  lse->set_data_type(fe::DataType_t::FLOAT);
  const auto options = fe::graph::SDPA_backward_attributes().set_causal_mask(true).set_attn_scale(0.125f);
  const auto gradients = graph.sdpa_backward(q, tensor(K), tensor(V), tensor(OUT), tensor(DOUT), lse, options);
  for (int i = 0; i < 3; ++i) {
    gradients[i]->set_output(true).set_uid(DQ + i).set_dim(q->get_dim()).set_stride(q->get_stride());
  }
}

void attention_backward(const bf16* q, const bf16* k, const bf16* v, const bf16* out, const float* lse,
                        const bf16* dout, float*, bf16* dq, bf16* dk, bf16* dv, int heads, int seq,
                        cudaStream_t stream) {
  static cudnnHandle_t handle = nullptr;
  static std::map<std::tuple<int, int>, std::pair<fe::graph::Graph, void*>> plans;
  if (handle == nullptr && cudnnCreate(&handle) != CUDNN_STATUS_SUCCESS)
    throw std::runtime_error("cuDNN did not start");
  cudnnSetStream(handle, stream);
  auto& [graph, space] = plans[{heads, seq}];
  if (space == nullptr) {
    describe(graph, heads, seq);
    check(graph.build(handle, {fe::HeurMode_t::A, fe::HeurMode_t::FALLBACK}));
    if (cudaMalloc(&space, graph.get_workspace_size() + 1) != cudaSuccess)
      throw std::runtime_error("no memory for cuDNN");
  }
  std::unordered_map<int64_t, void*> pointers{{Q, (void*)q},     {K, (void*)k},     {V, (void*)v},
                                              {OUT, (void*)out}, {LSE, (void*)lse}, {DOUT, (void*)dout},
                                              {DQ, dq},          {DK, dk},          {DV, dv}};
  check(graph.execute(handle, pointers, space));
}
