#pragma once

#include <array>
#include <cstdint>

/// What passes between a sandboxed launcher and the harness. Each request is a Message, then its payload, and gets
/// one reply of the same form. A failing call gets none: it ends the evaluation.
namespace warpsmith::protocol {

constexpr int channel = 3;

/// Streams and events are even numbers from here on. CUDA's own names for the default stream lie below.
constexpr std::uint64_t first_handle = 4;

/// Added to the number of a stream that does not wait for the default one.
constexpr std::uint64_t non_blocking = 1;

/// Each comment lists the request's words, then the reply's. A handle is the launcher's address of a kernel's stub or
/// of a device variable.
enum class Request : std::uint64_t {  // NOLINT(performance-enum-size): fills a word, so that a Message has no padding.
  next_call,                          ///< -> payload: the call's arguments, a word each.
  announce,                           ///< handle, size, payload: the symbol.
  describe_device,                    ///< -> payload: DeviceFacts.
  describe_kernel,    ///< handle -> registers, shared, stack, most threads, most dynamic shared, payload: sizes.
  allow_shared,       ///< handle, bytes.
  resident_blocks,    ///< handle, threads, dynamic shared -> blocks.
  launch,             ///< handle, grid xyz, block xyz, dynamic shared, stream, line, payload: the arguments.
  allocate,           ///< bytes -> address.
  release,            ///< address.
  is_device_address,  ///< address -> 0 or 1.
  find_variable,      ///< handle -> address, bytes.
  fill,               ///< address, bytes, stream, value.
  upload,             ///< address, unused, stream, payload: the data.
  download,           ///< address, bytes -> payload: the data.
  copy,               ///< address, bytes, stream, source.
  record_event,       ///< event, unused, stream.
  wait_for_event,     ///< event, unused, stream.
  synchronize,
  unsupported,  ///< payload: what was asked for.
};

using Words = std::array<std::uint64_t, 10>;

struct Message {
  Request request;
  Words words;
  std::uint64_t payload_bytes;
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

}  // namespace warpsmith::protocol
