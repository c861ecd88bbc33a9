#include "agents/llm/purse.hpp"

namespace warpsmith::llm {

bool Purse::reserve(double usd, const std::stop_token& stop) {
  const auto fits = [&](double beside) { return !limit_usd_ || spent_usd_ + beside + usd <= *limit_usd_; };
  std::unique_lock lock(mutex_);
  settled_.wait(lock, stop, [&] { return fits(reserved_usd_) || !fits(0); });
  if (stop.stop_requested() || !fits(reserved_usd_)) return false;
  ++reservations_;
  reserved_usd_ += usd;
  return true;
}

void Purse::settle(double reserved_usd, double charged_usd) {
  const std::scoped_lock lock(mutex_);
  // What rounding leaves over would be waited for without end.
  reserved_usd_ = --reservations_ == 0 ? 0 : reserved_usd_ - reserved_usd;
  spent_usd_ += charged_usd;
  settled_.notify_all();
}

double Purse::spent_usd() const {
  const std::scoped_lock lock(mutex_);
  return spent_usd_;
}

Tab::Tab(std::vector<Purse*> purses, std::function<bool(int)> may_send)
    : purses_(std::move(purses)), may_send_(std::move(may_send)) {
  std::erase(purses_, nullptr);
}

bool Tab::reserve(double worst_usd, const std::stop_token& stop) {
  reserved_usd_ = worst_usd;
  while (purses_held_ < purses_.size() && purses_[purses_held_]->reserve(worst_usd, stop)) ++purses_held_;
  const bool is_stopped = stop.stop_requested();
  ran_short_ = !is_stopped && purses_held_ < purses_.size();
  if (is_stopped || ran_short_ || (may_send_ && !may_send_(attempts_))) {
    settle(0);
    return false;
  }
  ++attempts_;
  return true;
}

void Tab::settle(std::optional<double> cost_usd) {
  const double charged_usd = cost_usd.value_or(reserved_usd_);
  (cost_usd ? known_usd_ : doubtful_usd_) += charged_usd;
  while (purses_held_ > 0) purses_[--purses_held_]->settle(reserved_usd_, charged_usd);
  reserved_usd_ = 0;
}

}  // namespace warpsmith::llm
