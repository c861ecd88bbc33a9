#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "harness/gpu/card_lock.hpp"
#include "harness/gpu/driver.hpp"
#include "harness/gpu/monitor.hpp"
#include "harness/measure/device_spec.hpp"

namespace warpsmith::gpu {

/// A driver object that goes back to its Card, which must outlive it.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

/// One card, opened: its context, its main stream, and what the driver's errors mean.
///
/// No call here waits in the driver for a kernel, since nothing could end that wait. We poll instead, and the card is
/// idle between turns.
class Card {
 public:
  /// This process's turn on the card, which every use of the driver needs. Turns nest.
  class Turn {
   public:
    explicit Turn(Card& card);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    Card& card_;
  };

  explicit Card(int index, WaitListener waited = {});
  Card(const Card&) = delete;
  Card& operator=(const Card&) = delete;
  ~Card() = default;

  [[nodiscard]] const Driver& driver() const { return driver_; }
  [[nodiscard]] CUdevice device() const { return device_; }
  [[nodiscard]] CUcontext context() const { return context_.get(); }
  [[nodiscard]] CUstream stream() const { return stream_.get(); }
  [[nodiscard]] const std::string& uuid() const { return uuid_; }
  [[nodiscard]] int attribute(CUdevice_attribute which) const;
  [[nodiscard]] std::size_t free_bytes();

  /// What the card says of itself. The ceilings are left at zero.
  [[nodiscard]] DeviceSpec describe() const;

  [[nodiscard]] Owned<CUstream> make_stream();
  [[nodiscard]] Owned<CUevent> make_event(CUevent_flags flags);

  /// Page-locked host memory, which the card reads and writes without the host's help.
  [[nodiscard]] Owned<void*> make_pinned(std::size_t bytes);

  template <class Handle>
  [[nodiscard]] Owned<Handle> own(Handle handle, CUresult (*destroy)(Handle)) {
    return Owned<Handle>(handle, [this, destroy](Handle owned) { clean_up([&] { destroy(owned); }); });
  }

  /// Runs `action` in a turn, unless the card is lost: freeing anything would then wait for a hung kernel.
  void clean_up(const std::function<void()>& action) noexcept;

  /// Names the kernels about to run, for the finding if they fault or hang.
  void set_suspect(std::string kernels) { suspect_ = std::move(kernels); }
  void set_time_limit(Seconds limit) { time_limit_ = limit; }

  /// Throws a Rejection for a kernel's fault, and an EnvironmentError for any other failure.
  void check(CUresult result, std::string_view doing);

  /// Waits for the main stream, on which are only copies and fills.
  void finish_transfers();

  /// Waits for the main stream, allowing the time limit to each of `launches`.
  void finish_kernels(std::size_t launches);

  [[nodiscard]] bool is_lost() const { return lost_; }
  [[nodiscard]] bool is_throttled() const { return monitor_.is_throttled(); }

  /// Processes that compute on the card and do not take turns.
  [[nodiscard]] int other_processes() const;
  void warn_if_shared();

  /// A warning given before is dropped.
  void warn(const std::string& text);
  [[nodiscard]] std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  void acquire_lock();
  [[nodiscard]] bool becomes_idle_within(Seconds limit);

  Driver driver_;
  int index_;
  CUdevice device_;
  std::string uuid_;
  CardLock lock_;
  Monitor monitor_;
  bool lost_ = false;
  Seconds time_limit_{10};
  std::string suspect_ = "a kernel";
  std::set<std::string> warned_;
  std::vector<std::string> warnings_;
  Owned<CUcontext> context_;
  Owned<CUstream> stream_;
};

}  // namespace warpsmith::gpu
