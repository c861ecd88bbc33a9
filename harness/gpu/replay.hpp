#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "harness/gpu/card.hpp"
#include "harness/launch/device.hpp"

namespace warpsmith::gpu {

/// A plan made ready to run again and again, on streams and events of its own.
///
/// Other streams start after what the main stream already holds, and the main stream ends after all of them, so work
/// left on a side stream is waited for and timed like any other.
class Replay {
 public:
  /// `plan` or `call` must outlive this.
  Replay(Card& card, const LaunchPlan& plan);
  Replay(Card& card, const LibraryCall& call);
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  ~Replay() = default;

  /// `before_blocking` is called before anything that may need the card to make progress.
  void enqueue(const std::function<void()>& before_blocking = [] {});
  void finish() { card_.finish_kernels(launches_); }

  [[nodiscard]] std::size_t launches() const { return launches_; }
  [[nodiscard]] std::size_t transfers() const { return transfers_; }
  [[nodiscard]] bool has_overlaps() const { return (!side_streams_.empty() && !is_opaque_) || starts_early_; }

  /// It is a library's call, whose launches and transfers we cannot count.
  [[nodiscard]] bool is_opaque() const { return is_opaque_; }

  /// "`scale`", or "`scale` or `sum`".
  [[nodiscard]] const std::string& suspect() const { return suspect_; }

 private:
  using Action = std::function<void()>;  ///< Empty for a wait by the host.

  [[nodiscard]] Action action_for(const Launch& launch, CUstream stream);
  [[nodiscard]] Action action_for(const Fill& fill, CUstream stream);
  [[nodiscard]] Action action_for(const Copy& copy, CUstream stream);
  [[nodiscard]] Action action_for(const Rows& rows, CUstream stream);
  [[nodiscard]] Action action_for(const Download& download, CUstream stream);
  [[nodiscard]] Action action_for(const Upload& upload, CUstream stream);
  [[nodiscard]] Action action_for(const RecordEvent& record, CUstream stream);
  [[nodiscard]] Action action_for(const WaitForEvent& wait, CUstream stream);
  [[nodiscard]] static Action action_for(const Synchronize& /*wait*/, CUstream /*stream*/) { return {}; }
  [[nodiscard]] static Action action_for(const Lifetime& /*kept*/, CUstream /*stream*/) {
    return [] {};
  }

  [[nodiscard]] CUstream stream_numbered(std::uint32_t number);
  [[nodiscard]] CUevent event_numbered(std::uint32_t number);
  void order(CUstream earlier, CUstream later);
  void join();

  Card& card_;
  std::map<std::uint32_t, Owned<CUstream>> side_streams_;
  std::map<std::uint32_t, Owned<CUevent>> events_;
  Owned<CUevent> link_;
  std::vector<Owned<void*>> pinned_;
  std::vector<Action> actions_;
  std::size_t launches_ = 0;
  std::size_t transfers_ = 0;
  std::string suspect_;
  bool is_opaque_ = false;
  bool starts_early_ = false;  ///< Some kernel does.
};

}  // namespace warpsmith::gpu
