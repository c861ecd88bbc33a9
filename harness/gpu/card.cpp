#include "harness/gpu/card.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <thread>

#include "harness/base/finding.hpp"

namespace warpsmith::gpu {
namespace {

constexpr Seconds lock_patience{600};
constexpr Seconds transfer_limit{120};

/// Another program's kernels take time slices from ours, which the kernel on trial should not pay for.
constexpr int shared_card_allowance = 4;

struct Fault {
  CUresult result;
  Verdict verdict;
  const char* what;
};

/// What a kernel can do to ruin its context.
constexpr std::array faults{
    Fault{CUDA_ERROR_ILLEGAL_ADDRESS, Verdict::memory_error, "read or wrote an address outside any allocation"},
    Fault{CUDA_ERROR_MISALIGNED_ADDRESS, Verdict::memory_error,
          "used an address not aligned to the size of the access"},
    Fault{CUDA_ERROR_INVALID_ADDRESS_SPACE, Verdict::memory_error, "used an address in the wrong memory space"},
    Fault{CUDA_ERROR_HARDWARE_STACK_ERROR, Verdict::memory_error, "overflowed or corrupted its stack"},
    Fault{CUDA_ERROR_LAUNCH_TIMEOUT, Verdict::timeout, "ran until the display's watchdog ended it"},
    Fault{CUDA_ERROR_ASSERT, Verdict::launch_error, "failed an assertion"},
    Fault{CUDA_ERROR_ILLEGAL_INSTRUCTION, Verdict::launch_error, "ran an illegal instruction"},
    Fault{CUDA_ERROR_INVALID_PC, Verdict::launch_error, "jumped to an invalid address"},
    Fault{CUDA_ERROR_LAUNCH_FAILED, Verdict::launch_error, "trapped, or made an invalid access"},
    // CUDA_ERROR_TENSOR_MEMORY_LEAK, which older headers lack.
    Fault{static_cast<CUresult>(721), Verdict::launch_error, "ended without freeing its tensor memory"},
};

CUdevice find_device(const Driver& driver, int index) {
  const std::size_t count = driver.card_names().size();
  if (index < 0 || static_cast<std::size_t>(index) >= count) {
    throw EnvironmentError(fmt::format("there is no GPU {}: the driver sees {}, numbered from 0", index, count));
  }
  CUdevice device = 0;
  driver.require(driver.cuDeviceGet(&device, index), "finding the card");
  return device;
}

std::string uuid_of(const Driver& driver, CUdevice device) {
  CUuuid uuid{};
  driver.require(driver.cuDeviceGetUuid(&uuid, device), "identifying the card");
  std::string text;
  for (const char byte : uuid.bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

/// Empty if the card has none.
std::string bus_id_of(const Driver& driver, CUdevice device) {
  std::array<char, 32> id{};
  return driver.cuDeviceGetPCIBusId(id.data(), static_cast<int>(id.size()) - 1, device) == CUDA_SUCCESS ? id.data()
                                                                                                        : "";
}

}  // namespace

Card::Turn::Turn(Card& card) : card_(card) {
  if (card.lost_) throw EnvironmentError("the GPU was lost to an earlier fault; only a new process can use it");
  card.driver_.require(card.driver_.cuCtxSetCurrent(card.context()), "selecting the card");
  card.acquire_lock();
}

Card::Turn::~Turn() {
  // A hung kernel runs until this process ends, and so must the turn.
  if (!card_.lost_) card_.lock_.release();
}

Card::Card(int index, WaitListener waited)
    : index_(index),
      device_(find_device(driver_, index)),
      uuid_(uuid_of(driver_, device_)),
      lock_(lock_file(uuid_), std::move(waited)),
      monitor_(bus_id_of(driver_, device_), attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1e3) {
  if (!lock_.is_usable()) {
    warn(
        fmt::format("{} cannot be locked, so workers may disturb each other's timings; make it writable, or use "
                    "--jobs 1",
                    lock_file(uuid_).string()));
  }
  // Making a context runs work on the card. If it fails, closing the file frees the lock.
  acquire_lock();
  CUcontext context = nullptr;
  driver_.require(driver_.cuDevicePrimaryCtxRetain(&context, device_), "opening the card");
  context_ = Owned<CUcontext>(context, [this](CUcontext) {
    if (!lost_ && lock_.acquire(lock_patience)) driver_.cuDevicePrimaryCtxRelease(device_);
  });
  const Turn turn(*this);
  lock_.release();
  stream_ = make_stream();
}

void Card::acquire_lock() {
  if (lock_.acquire(lock_patience)) return;
  throw EnvironmentError(
      fmt::format("GPU {} is busy: another warpsmith has held it for {} s; resume or end that one (`fuser {}` names "
                  "it), or pick another card with --device gpu:N",
                  index_, lock_patience.count(), lock_file(uuid_).string()));
}

int Card::attribute(CUdevice_attribute which) const {
  int value = 0;
  driver_.require(driver_.cuDeviceGetAttribute(&value, which, device_), "describing the card");
  return value;
}

std::size_t Card::free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(driver_.cuMemGetInfo(&free, &total), "asking for the free memory");
  return free;
}

DeviceSpec Card::describe() const {
  std::size_t memory = 0;
  driver_.require(driver_.cuDeviceTotalMem(&memory, device_), "describing the card");
  return {
      .name = driver_.card_names().at(index_),
      .compute_capability = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                            attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
      .sms = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .clock_mhz = attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1e3,
      .memory_gib = static_cast<double>(memory) / 0x1p30,
      .l2_mib = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE) / 0x1p20,
      .shared_per_sm_kib = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / 1024,
      .shared_per_block_kib = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) / 1024,
      .shared_reserved_kib = attribute(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK) / 1024,
      .registers_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
      .max_warps_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / 32,
      .max_blocks_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
  };
}

Owned<CUstream> Card::make_stream() {
  CUstream stream = nullptr;
  check(driver_.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "making a stream");
  return own(stream, driver_.cuStreamDestroy);
}

Owned<CUevent> Card::make_event(CUevent_flags flags) {
  CUevent event = nullptr;
  check(driver_.cuEventCreate(&event, flags), "making an event");
  return own(event, driver_.cuEventDestroy);
}

Owned<void*> Card::make_pinned(std::size_t bytes) {
  void* memory = nullptr;
  check(driver_.cuMemHostAlloc(&memory, bytes, CU_MEMHOSTALLOC_DEVICEMAP), "locking host memory");
  return own(memory, driver_.cuMemFreeHost);
}

void Card::clean_up(const std::function<void()>& action) noexcept {
  if (lost_) return;
  try {
    const Turn turn(*this);
    action();
  } catch (const std::exception&) {
    lost_ = true;
  }
}

void Card::check(CUresult result, std::string_view doing) {
  if (result == CUDA_SUCCESS) return;
  if (const auto* fault = std::ranges::find(faults, result, &Fault::result); fault != faults.end()) {
    lost_ = true;
    throw Rejection(fault->verdict, fmt::format("{} {} ({})", suspect_, fault->what, driver_.error_name(result)));
  }
  // An error that sticks, such as one of ECC, comes back from every later call.
  if (stream_ && result == driver_.cuStreamQuery(stream())) lost_ = true;
  driver_.require(result, doing);
}

bool Card::becomes_idle_within(Seconds limit) {
  constexpr Seconds spin{2e-3};
  const Clock::time_point start = Clock::now();
  while (true) {
    // Read before asking, so that a process suspended in between does not see a timeout.
    const Seconds waited = Clock::now() - start;
    if (const CUresult result = driver_.cuStreamQuery(stream()); result != CUDA_ERROR_NOT_READY) {
      check(result, "waiting for the card");
      return true;
    }
    if (waited > limit) return false;
    if (waited > spin) std::this_thread::sleep_for(std::min(waited / 100, spin));
  }
}

void Card::finish_transfers() {
  if (becomes_idle_within(transfer_limit)) return;
  lost_ = true;
  throw EnvironmentError("the GPU has stopped answering; check it with `nvidia-smi` and `dmesg`");
}

void Card::finish_kernels(std::size_t launches) {
  Seconds limit = time_limit_ * std::max<std::size_t>(launches, 1);
  if (becomes_idle_within(limit)) return;
  if (other_processes() > 0) {
    warn_if_shared();
    if (becomes_idle_within(limit * (shared_card_allowance - 1))) return;
    limit *= shared_card_allowance;
  }
  lost_ = true;
  throw Rejection(Verdict::timeout,
                  fmt::format("{} had not finished after {:.3g} s on the GPU", suspect_, limit.count()));
}

int Card::other_processes() const { return std::max(0, monitor_.compute_processes() - lock_.members()); }

void Card::warn_if_shared() {
  if (other_processes() > 0) {
    warn(
        fmt::format("another program is using GPU {}, so times may be long and noisy; end it (`nvidia-smi` names "
                    "it), or pick another card with --device gpu:N",
                    index_));
  } else if (monitor_.graphics_processes() > 0) {
    warn(fmt::format("GPU {} also drives a display, which adds noise to times; leave the desktop idle", index_));
  }
}

void Card::warn(const std::string& text) {
  if (warned_.insert(text).second) warnings_.push_back(text);
}

}  // namespace warpsmith::gpu
