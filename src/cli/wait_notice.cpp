#include "src/cli/wait_notice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "harness/base/pause.hpp"

namespace warpsmith::cli {

std::jthread notice_of_wait(Console& console, std::string doing, std::string advice) {
  return std::jthread([&console, doing = std::move(doing), advice = std::move(advice)](const std::stop_token& stop) {
    constexpr std::chrono::seconds patience{20};
    // Each wait is as long as all before it.
    for (auto waited = patience; pause(std::max(waited / 2, patience), stop); waited *= 2)
      console.progress(
          fmt::format("Still {} after {} s.{}", doing, waited.count(), waited == patience ? " " + advice : ""));
  });
}

}  // namespace warpsmith::cli
