#include "harness/gpu/card_lock.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <thread>

namespace warpsmith::gpu {
namespace {

// The file stays empty; its bytes are only locked. Whoever waits for the card's byte holds the door's, so that a
// process that releases the card and asks again at once goes second. Each CardLock holds one seat for life, to be
// counted.
constexpr int door_byte = 0;
constexpr int card_byte = 1;
constexpr int first_seat = 2;
constexpr int seats = 256;

struct flock byte_range(int byte, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

Descriptor open_for_all_users(const Path& file) {
  constexpr int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW;
  constexpr mode_t everyone = 0666;
  Descriptor made(open(file.c_str(), flags | O_CREAT | O_EXCL, everyone));
  // In a sticky folder, O_CREAT is refused on another user's file.
  if (made.number() < 0) return Descriptor(open(file.c_str(), flags));
  fchmod(made.number(), everyone);
  return made;
}

}  // namespace

CardLock::CardLock(const Path& file, WaitListener waited)
    : file_(open_for_all_users(file)), waited_(std::move(waited)) {
  for (int seat = 0; seat < seats && !usable_; ++seat) usable_ = try_lock(first_seat + seat);
}

bool CardLock::acquire(Seconds patience) {
  if (usable_ && depth_ == 0) {
    const Clock::time_point deadline = deadline_after(patience);
    if (!lock(door_byte, deadline)) return false;
    const bool acquired = lock(card_byte, deadline);
    unlock(door_byte);
    if (!acquired) return false;
  }
  ++depth_;
  return true;
}

void CardLock::release() {
  if (--depth_ == 0 && usable_) unlock(card_byte);
}

int CardLock::members() const {
  int count = 1;
  for (int seat = 0; seat < seats && usable_; ++seat) {
    struct flock range = byte_range(first_seat + seat, F_WRLCK);
    if (fcntl(file_.number(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK) ++count;
  }
  return count;
}

bool CardLock::try_lock(int byte) const {
  struct flock range = byte_range(byte, F_WRLCK);
  return fcntl(file_.number(), F_OFD_SETLK, &range) == 0;
}

bool CardLock::lock(int byte, Clock::time_point deadline) {
  constexpr Seconds worth_reporting{0.05};
  for (Clock::time_point last = Clock::now(); !try_lock(byte);) {
    if (last >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    const Clock::time_point now = Clock::now();
    unreported_wait_ += now - std::exchange(last, now);
    if (waited_ && unreported_wait_ >= worth_reporting) waited_(std::exchange(unreported_wait_, {}));
  }
  return true;
}

void CardLock::unlock(int byte) const {
  struct flock range = byte_range(byte, F_UNLCK);
  fcntl(file_.number(), F_OFD_SETLK, &range);
}

}  // namespace warpsmith::gpu
