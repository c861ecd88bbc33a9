#include "src/cli/wait_notice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <utility>

namespace warpsmith::cli {

std::jthread notice_of_wait(Console& console, std::string doing, std::string advice) {
  return std::jthread([&console, doing = std::move(doing), advice = std::move(advice)](const std::stop_token& stop) {
    constexpr std::chrono::seconds patience{20};
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any timer;
    // Each wait is as long as all before it.
    for (auto waited = patience;
         !timer.wait_for(lock, stop, std::max(waited / 2, patience), [&] { return stop.stop_requested(); });
         waited *= 2)
      console.progress(
          fmt::format("Still {} after {} s.{}", doing, waited.count(), waited == patience ? " " + advice : ""));
  });
}

}  // namespace warpsmith::cli
