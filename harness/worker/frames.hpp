#pragma once

#include "harness/base/channel.hpp"
#include "harness/base/json_fwd.hpp"

namespace warpsmith {

// A frame is a length, then CBOR, which unlike JSON text carries source that is not UTF-8.
// A worker answers each request with any number of progress frames (`waited`, `notice`, `before_rivals`), and then one
// reply.

[[nodiscard]] Channel::Status send_frame(const Channel& channel, const Json& frame);
[[nodiscard]] Channel::Status receive_frame(const Channel& channel, Json& frame, Clock::time_point deadline,
                                            const std::stop_token& stop = {});

}  // namespace warpsmith
