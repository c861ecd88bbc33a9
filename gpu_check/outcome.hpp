#pragma once

#include <stdexcept>
#include <string>

namespace warpsmith::gpu_check {

enum class Status { ok, failed, skipped };

/// What one check found on one subject.
struct Outcome {
  Status status = Status::skipped;
  std::string detail;
  std::string figures = "{}";   ///< What it was judged on, as JSON.
  bool is_out_of_time = false;  ///< Skipped for lack of time, and so worth another try.
};

[[nodiscard]] inline Status ok_if(bool holds) { return holds ? Status::ok : Status::failed; }

/// Ends a check that cannot be made here or now. Any other exception fails it.
class Skipped : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class OutOfTime : public Skipped {
 public:
  using Skipped::Skipped;
};

/// What `check` returns, or the outcome that its exception stands for.
template <class Check>
[[nodiscard]] Outcome attempt(const Check& check) {
  try {
    return check();
  } catch (const OutOfTime& reason) {
    return {.detail = reason.what(), .is_out_of_time = true};
  } catch (const Skipped& reason) {
    return {Status::skipped, reason.what()};
  } catch (const std::exception& error) {
    return {Status::failed, error.what()};
  }
}

}  // namespace warpsmith::gpu_check
