#include "harness/base/notices.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

namespace warpsmith {
namespace {

std::mutex notices_mutex;
std::vector<std::string> notices_posted;

}  // namespace

void post_notice(const std::string& text) {
  const std::scoped_lock lock(notices_mutex);
  if (std::ranges::count(notices_posted, text) == 0) notices_posted.push_back(text);
}

std::vector<std::string> take_notices() {
  const std::scoped_lock lock(notices_mutex);
  return std::exchange(notices_posted, {});
}

}  // namespace warpsmith
