#pragma once

#include <stop_token>

#include "harness/base/process.hpp"

namespace warpsmith {

// Sleeps that a stop request ends at once. Each returns false if one came.
bool pause_until(Clock::time_point time, const std::stop_token& stop);
bool pause(Seconds time, const std::stop_token& stop);

}  // namespace warpsmith
