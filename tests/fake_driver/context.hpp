#pragma once

#include <cuda.h>

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>

#include "harness/base/random.hpp"
#include "harness/emulator/emulator.hpp"
#include "tests/fake_driver/hooks.hpp"

namespace warpsmith::fake {

/// Ends a driver call with this result.
struct Failure {
  CUresult result;
};

inline void require(bool condition, CUresult otherwise = CUDA_ERROR_INVALID_VALUE) {
  if (!condition) throw Failure{otherwise};
}

/// A small card, so that work sized to fill it emulates quickly.
[[nodiscard]] DeviceSpec fake_card();

struct Stream {
  /// Does its work and returns true, or returns false to be tried again.
  using Operation = std::function<bool(Stream&)>;

  std::deque<std::pair<Operation, double>> queue;  ///< With the time at which each was enqueued.
  double clock_ns = 0;
};

struct Event {
  struct Mark {
    bool is_reached = false;
    double time_ns = 0;
  };

  bool has_timing = true;
  std::shared_ptr<Mark> last_record;
};

struct LoadedModule;

struct Function {
  LoadedModule* module = nullptr;
  const KernelInfo* kernel = nullptr;
  int dynamic_shared_limit = 0;
  unsigned largest_cluster = 8;
};

struct LoadedModule {
  DeviceCode code;
  std::unique_ptr<Module> emulated;
  std::map<std::string, Function> functions;
  std::map<Address, std::size_t> variables;  ///< Those asked for.
};

/// A card's context. As on hardware, work is only queued at first: it runs when the host polls or blocks, and in an
/// order unkind to missing waits.
class Context {
 public:
  Context();

  /// Each of these is one call of the host, and takes it a while.
  void enqueue(Stream& stream, Stream::Operation operation);
  void enqueue_transfer(Stream& stream, Work::Kind kind, std::size_t bytes, std::function<void()> transfer);
  void enqueue_kernel(Stream& stream, Launch launch);

  /// Runs what can run, and returns whether the stream is then idle.
  [[nodiscard]] bool poll(Stream& stream);

  /// For a call that blocks until all work is done. Where hardware would block for ever, the process aborts.
  void synchronize();

  [[nodiscard]] bool is_device_memory(Address address, std::size_t bytes) const;
  [[nodiscard]] bool is_pinned(const void* pointer) const;
  [[nodiscard]] std::size_t free_bytes() const;

  std::unique_ptr<emulator::Emulator> emulator;
  std::list<Stream> streams = std::list<Stream>(1);  ///< The first is the default one.
  std::list<Event> events;
  std::list<LoadedModule> modules;
  std::map<Address, std::size_t> allocations;
  std::map<Address, Bytes> pinned;
  CUresult sticky_error = CUDA_SUCCESS;
  double host_clock_ns = 1e6;
  int retained = 0;

 private:
  void run_all();
  [[nodiscard]] bool run_kernel(Stream& stream, const Launch& launch);
  [[nodiscard]] emulator::Counters emulate(const Launch& launch) const;
  void complete(Stream& stream, Work work, double duration_ns);

  Random noise_{1};
  double last_kernel_end_ns_ = 0;
  bool is_hung_ = false;
};

/// Whether the fake runs this code's kernels. The one that measures the tensor cores' ceiling would take long to
/// emulate, so it is only charged for its iterations.
[[nodiscard]] bool is_emulated(const DeviceCode& code);

}  // namespace warpsmith::fake
