// Needs the headers of NVIDIA's cuDNN frontend among the toolkit's.
#include <cuda_bf16.h>
#include <cudnn_frontend.h>

#include <map>
#include <stdexcept>
#include <tuple>

namespace fe = cudnn_frontend;
using bf16 = __nv_bfloat16;

enum Id : int64_t { Q = 1, K, V, OUT };

static void check(fe::error_t error) {
  if (error.is_bad()) throw std::runtime_error(error.get_message());
}

static void describe(fe::graph::Graph& graph, int64_t batch, int64_t seq, int64_t kv_heads, int64_t group) {
  graph.set_io_data_type(fe::DataType_t::BFLOAT16);
  graph.set_intermediate_data_type(fe::DataType_t::FLOAT).set_compute_data_type(fe::DataType_t::FLOAT);
  const auto tensor = [&](Id id, int64_t heads) {
    return graph.tensor(fe::graph::Tensor_attributes()
                            .set_uid(id)
                            .set_dim({batch, heads, seq, 64})
                            .set_stride({seq * heads * 64, 64, heads * 64, 1}));
  };
  const auto q = tensor(Q, kv_heads * group);
  const auto options =
      fe::graph::SDPA_attributes().set_generate_stats(false).set_causal_mask(true).set_attn_scale(0.125f);
  const auto out = graph.sdpa(q, tensor(K, kv_heads), tensor(V, kv_heads), options)[0];
  out->set_output(true).set_uid(OUT).set_dim(q->get_dim()).set_stride(q->get_stride());
}

void causal_attention(const bf16* q, const bf16* k, const bf16* v, bf16* out, int batch, int seq, int kv_heads,
                      int group, cudaStream_t stream) {
  static cudnnHandle_t handle = nullptr;
  static std::map<std::tuple<int, int, int, int>, std::pair<fe::graph::Graph, void*>> plans;
  if (handle == nullptr && cudnnCreate(&handle) != CUDNN_STATUS_SUCCESS)
    throw std::runtime_error("cuDNN did not start");
  cudnnSetStream(handle, stream);
  auto& [graph, space] = plans[{batch, seq, kv_heads, group}];
  if (space == nullptr) {
    describe(graph, batch, seq, kv_heads, group);
    check(graph.build(handle, {fe::HeurMode_t::A, fe::HeurMode_t::FALLBACK}));
    if (cudaMalloc(&space, graph.get_workspace_size() + 1) != cudaSuccess)
      throw std::runtime_error("no memory for cuDNN");
  }
  std::unordered_map<int64_t, void*> pointers{{Q, (void*)q}, {K, (void*)k}, {V, (void*)v}, {OUT, out}};
  check(graph.execute(handle, pointers, space));
}
