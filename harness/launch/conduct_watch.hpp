#pragma once

#include <map>

#include "harness/launch/stream_order.hpp"

namespace warpsmith {

/// Works out a call's StreamConduct from its steps, which bear the launcher's own handles for streams.
///
/// The call is read twice. In the lenient reading the caller works in the legacy default stream, which its `stream`
/// waits for. In the strict one the caller works in `stream` alone, and that is non-blocking, as PyTorch's are.
class ConductWatch {
 public:
  explicit ConductWatch(std::vector<Extent> tensors = {});

  void add(const Step& step);

  /// Pinned memory has changed under the asynchronous copy from it at this line.
  void note_restaging(int line) { restaged_at_ = line; }

  [[nodiscard]] StreamConduct finish();

 private:
  struct Work {
    StreamOrder::Moment moment;
    std::string description;
    int line = 0;
  };

  struct Reading {
    explicit Reading(bool strict);
    StreamOrder::Moment add(const Step& step);
    void note(const Step& step, bool touches_tensors);
    [[nodiscard]] std::optional<Work> unjoined();

    bool is_strict;
    Step callers_work;
    StreamOrder order;
    StreamOrder::Moment before_call;
    std::optional<Work> premature;
    std::map<std::uint32_t, Work> last_work;  ///< By stream.
  };

  [[nodiscard]] bool is_in_tensor(Address address) const;
  [[nodiscard]] bool points_to_tensor(const Bytes& data) const;
  [[nodiscard]] bool touches_tensors(const Operation& operation) const;

  std::vector<Extent> tensors_;
  bool has_stored_pointers_ = false;  ///< To tensors, where any later kernel may find them.
  std::optional<int> restaged_at_;
  Reading lenient_{false};
  Reading strict_{true};
};

}  // namespace warpsmith
