#pragma once

#include <array>
#include <cstdint>

/// What passes between a sandboxed launcher and the harness. Each request is a Message, then its payload, and gets
/// one reply of the same form. A failing call gets none: it ends the evaluation.
namespace warpsmith::protocol {

constexpr int channel = 3;
constexpr int aborted_status = 134;  ///< A launcher exits with it in place of SIGABRT.

// A stream's handle is a number. CUDA gives 0 and 1 to the legacy default stream, and 2 to a thread's own.
constexpr std::uint32_t legacy_stream = 0;
constexpr std::uint32_t callers_stream = 4;  ///< The `stream` of a task's call.
constexpr std::uint32_t first_handle = 6;    ///< The launcher's own streams and events are even numbers from here.
constexpr std::uint32_t non_blocking = 1;    ///< Added for a stream that does not wait for the legacy one.

/// Each comment lists the request's words, then the reply's. A handle is the launcher's address of a kernel's stub or
/// of a device variable. A shape is a handle, grid xyz, block xyz, dynamic shared memory, cluster xyz and flags.
enum class Request : std::uint64_t {
  next_call,          ///< -> payload: the call's arguments, a word each.
  announce,           ///< handle, size, payload: the symbol.
  describe_device,    ///< -> payload: DeviceFacts.
  describe_kernel,    ///< handle -> registers, shared, stack, most threads, most dynamic shared, cluster xyz, largest
                      ///< cluster, payload: the parameters' sizes.
  allow_shared,       ///< handle, bytes.
  allow_clusters,     ///< handle, whether they may be larger than is portable.
  resident_blocks,    ///< handle, threads, dynamic shared -> blocks.
  resident_clusters,  ///< shape -> clusters.
  encode_tensor_map,  ///< payload: TiledTensor -> payload: the map.
  free_memory,        ///< -> bytes.
  is_device_address,  ///< address -> 0 or 1.
  find_variable,      ///< handle -> address, bytes.
  peek,               ///< address, bytes, in a tensor that is the host's -> payload: the data.

  // From here on they have a stream and a line.
  allocate,        ///< bytes, whether in the stream's order -> address.
  release,         ///< address, whether in the stream's order.
  launch,          ///< shape, payload: the arguments.
  fill,            ///< address, bytes, rows, pitch, value.
  copy,            ///< address, bytes, rows, pitch, source, its pitch.
  upload,          ///< address, payload: the data.
  download,        ///< address, bytes, whether the host waits -> payload: the data.
  record_event,    ///< event.
  wait_for_event,  ///< event.
  synchronize_device,
  synchronize_stream,
  synchronize_event,  ///< event.
  restage,            ///< The launcher has changed pinned memory that the upload at this line may not have read.
  fail,               ///< payload: why CUDA would return an error.
  unsupported,        ///< payload: what was asked for.
};

// A shape's flags.
constexpr std::uint64_t cooperative = 1;
constexpr std::uint64_t starts_early = 2;

using Words = std::array<std::uint64_t, 12>;

struct Message {
  Request request{};
  Words words{};
  std::uint32_t stream = 0;
  std::uint32_t line = 0;  ///< Of the call in the user's file, or 0.
  std::uint64_t payload_bytes = 0;
};

struct DeviceFacts {
  std::array<char, 128> name;
  std::int64_t memory_bytes;
  int compute_capability;
  int sms;
  int clock_khz;
  int l2_bytes;
  int shared_per_sm;
  int shared_per_block;
  int shared_reserved;
  int registers_per_sm;
  int max_warps_per_sm;
  int max_blocks_per_sm;
};

/// The arguments of cuTensorMapEncodeTiled, unchecked.
struct TiledTensor {
  std::uint64_t address;
  std::array<std::uint64_t, 5> extents;
  std::array<std::uint64_t, 4> strides;
  std::array<std::uint32_t, 5> box;
  std::array<std::uint32_t, 5> steps;
  std::uint32_t type;
  std::uint32_t rank;
  std::uint32_t interleave;
  std::uint32_t swizzle;
  std::uint32_t l2_promotion;
  std::uint32_t fill;
};

}  // namespace warpsmith::protocol
