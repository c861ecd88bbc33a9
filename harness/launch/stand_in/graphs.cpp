// Graphs captured from streams. A graph is the requests that were held back, and launching it sends them.

#include "link.hpp"

// NOLINTBEGIN(readability-identifier-naming): what CUDA's handles point to.
struct CUgraph_st {
  struct Node {
    warpsmith::stand_in::Message work;  ///< Its stream is 0 for the one that the graph is launched in.
    warpsmith::stand_in::Payload payload;
  };
  std::vector<Node> nodes;
};

struct CUgraphExec_st {
  CUgraph_st graph;
};
// NOLINTEND(readability-identifier-naming)

namespace warpsmith::stand_in {
namespace {

/// A stream or event of the launcher's, and the graph's own that takes its place.
struct Substitute {
  uint32_t handle;
  uint32_t own;
};

struct Capture {
  CUgraph_st graph;
  std::vector<Substitute> substitutes;  ///< The first is for the stream where it began. Empty if none is going on.

  [[nodiscard]] const Substitute* find(uint64_t handle) const {
    const Substitute* latest = nullptr;
    for (const Substitute& each : substitutes) latest = each.handle == handle ? &each : latest;
    return latest;
  }

  /// False if the work is not captured. A stream joins the capture by waiting for one of its events.
  bool take(Message work, const char* payload, size_t bytes) {
    if (work.request == Request::wait_for_event && find(work.words[0]) != nullptr) {
      work.words[0] = find(work.words[0])->own;
      if (find(work.stream) == nullptr) substitutes.push_back({work.stream, new_handle() + protocol::non_blocking});
    }
    if (find(work.stream) == nullptr) return false;
    if (work.request == Request::synchronize_stream) fail("the host waits for a stream that is being captured");
    if (work.request == Request::record_event) {
      substitutes.push_back({static_cast<uint32_t>(work.words[0]), new_handle()});
      work.words[0] = substitutes.back().own;
    }
    work.stream = find(work.stream)->own;
    if (work.line == 0) work.line = take_line();
    graph.nodes.push_back({work, Payload(payload, payload + bytes)});
    return true;
  }
};

Capture& capture() {
  static Capture only;
  return only;
}

}  // namespace

cudaError_t enqueue(Message work, const void* payload, size_t bytes) {
  return capture().take(work, static_cast<const char*>(payload), bytes) ? cudaSuccess : tell(work, payload, bytes);
}

void refuse_in_capture(uint32_t stream, const char* what) {
  if (capture().find(stream) != nullptr) refuse(what);
}

}  // namespace warpsmith::stand_in

using namespace warpsmith::stand_in;

extern "C" {

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  if (number_of(stream) == warpsmith::protocol::legacy_stream) return fail("the default stream cannot be captured");
  if (!capture().substitutes.empty()) return refuse("two captures at once");
  capture().substitutes.push_back({number_of(stream), 0});
  return cudaSuccess;
}
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  if (capture().substitutes.empty() || capture().substitutes.front().handle != number_of(stream)) {
    return fail("cudaStreamEndCapture was given a stream in which no capture began");
  }
  *graph = new CUgraph_st(capture().graph);
  capture() = {};
  return cudaSuccess;
}
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  const bool is_captured = capture().find(number_of(stream)) != nullptr;
  return give(status, is_captured ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone);
}
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long /*flags*/) {
  *executable = new CUgraphExec_st{*graph};
  return cudaSuccess;
}
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags) {
  return cudaGraphInstantiate(executable, graph, flags);
}
cudaError_t cudaGraphUpload(cudaGraphExec_t /*executable*/, cudaStream_t /*stream*/) { return cudaSuccess; }
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  refuse_in_capture(number_of(stream), "a graph within a graph");
  for (const auto& [held, payload] : executable->graph.nodes) {
    Message work = held;
    if (work.stream == 0) work.stream = number_of(stream);
    tell(work, payload.data(), payload.size());
  }
  return cudaSuccess;
}
cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}

}  // extern "C"
