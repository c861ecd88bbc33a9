#include "harness/launch/kernel_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "harness/measure/occupancy.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t default_shared_limit = std::size_t{48} * 1024;
constexpr std::size_t max_announced_bytes = std::size_t{64} << 20;
constexpr std::size_t max_quoted_symbol = 200;

std::uint32_t narrow_word(std::uint64_t word) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(word, UINT32_MAX));
}

}  // namespace

KernelTable::KernelTable(const Program& program, Device& device)
    : code_(program.code), device_(device), module_(device.load(program.code)) {
  for (const HostHandle& handle : program.handles) announce(handle);
}

void KernelTable::announce(const HostHandle& handle) {
  announced_bytes_ += sizeof handle + handle.symbol.size();
  if (announced_bytes_ > max_announced_bytes) {
    throw Rejection(Verdict::unsupported, "the names of the launcher's kernels and variables take over 64 MiB");
  }
  handles_.try_emplace(handle.address, handle);
}

const std::string& KernelTable::symbol_at(std::uint64_t handle) const {
  if (auto found = handles_.upper_bound(handle); found != handles_.begin()) {
    const HostHandle& known = (--found)->second;
    if (handle - known.address < known.size) return known.symbol;
  }
  throw Rejection(Verdict::launch_error,
                  "a CUDA call was given something that is neither a kernel nor a device variable");
}

Extent KernelTable::variable(std::uint64_t handle) {
  if (const std::optional<Extent> extent = module_->variable(symbol_at(handle))) return *extent;
  throw Rejection(Verdict::launch_error,
                  symbol_at(handle).substr(0, max_quoted_symbol) + " is not a __device__ or __constant__ variable");
}

const KernelInfo& KernelTable::kernel(std::uint64_t handle) const {
  const auto found = std::ranges::find(code_.kernels, symbol_at(handle), &KernelInfo::symbol);
  if (found != code_.kernels.end()) return *found;
  throw Rejection(Verdict::launch_error, symbol_at(handle).substr(0, max_quoted_symbol) + " is not a kernel");
}

KernelAllowance& KernelTable::allowance(const KernelInfo& kernel) {
  const std::size_t left =
      default_shared_limit - std::min<std::size_t>(kernel.static_shared_bytes, default_shared_limit);
  return allowances_.try_emplace(&kernel, KernelAllowance{left}).first->second;
}

protocol::Words KernelTable::describe(const KernelInfo& kernel) {
  int threads = std::min(kernel.max_threads, 1024);
  while (threads > 32 && occupancy(device_.spec(), kernel, threads, 0).blocks_per_sm == 0) threads -= 32;
  return {narrow_word(kernel.registers),
          narrow_word(kernel.static_shared_bytes),
          narrow_word(kernel.stack_bytes),
          narrow_word(threads),
          allowance(kernel).dynamic_shared_bytes,
          kernel.cluster.x,
          kernel.cluster.y,
          kernel.cluster.z,
          allowance(kernel).largest_cluster(device_.spec())};
}

void KernelTable::allow_shared(const KernelInfo& kernel, std::uint64_t bytes) {
  const int most = device_.spec().shared_per_block_kib * 1024 - kernel.static_shared_bytes;
  if (most < 0 || bytes > static_cast<std::uint64_t>(most)) {
    throw Rejection(
        Verdict::launch_error,
        fmt::format("cudaFuncSetAttribute asks for {} B of dynamic shared memory for {}, and the {} allows {}", bytes,
                    kernel.name, device_.spec().name, most));
  }
  allowance(kernel).dynamic_shared_bytes = bytes;
}

std::uint64_t KernelTable::resident_blocks(const KernelInfo& kernel, std::uint64_t threads, std::uint64_t shared) {
  if (threads == 0 || threads > 1024 || shared > allowance(kernel).dynamic_shared_bytes) return 0;
  return occupancy(device_.spec(), kernel, static_cast<int>(threads), shared).blocks_per_sm;
}

std::uint64_t KernelTable::resident_clusters(const protocol::Words& shape) {
  Launch asked = unchecked_launch(shape);
  // The grid plays no part.
  asked.shape.grid = asked.shape.cluster;
  asked.shape.is_cooperative = false;
  check_launch(device_.spec(), *asked.kernel, asked.shape, allowance(*asked.kernel));
  return device_.resident_clusters(asked);
}

Launch KernelTable::unchecked_launch(const protocol::Words& shape) const {
  const auto extent = [&](std::size_t x) {
    return Dim3{narrow_word(shape[x]), narrow_word(shape[x + 1]), narrow_word(shape[x + 2])};
  };
  constexpr Dim3 unset{0, 0, 0};
  const KernelInfo& info = kernel(shape[0]);
  const Dim3 own_cluster = info.cluster == unset ? Dim3{} : info.cluster;
  return {.module = module_.get(),
          .kernel = &info,
          .shape = {extent(1), extent(4), narrow_word(shape[7]), extent(8) == unset ? own_cluster : extent(8),
                    (shape[11] & protocol::cooperative) != 0},
          .starts_early = (shape[11] & protocol::starts_early) != 0};
}

Launch KernelTable::launch(const protocol::Words& shape, const Bytes& arguments) {
  Launch launch = unchecked_launch(shape);
  const std::vector<std::uint32_t>& sizes = launch.kernel->parameter_sizes;
  check_launch(device_.spec(), *launch.kernel, launch.shape, allowance(*launch.kernel));
  if (arguments.size() != std::reduce(sizes.begin(), sizes.end(), std::size_t{})) {
    throw Rejection(Verdict::launch_error, "the arguments do not fit the parameters of " + launch.kernel->name);
  }
  auto next = arguments.begin();
  for (const std::uint32_t size : sizes) {
    launch.arguments.emplace_back(next, next + size);
    next += size;
  }
  return launch;
}

}  // namespace warpsmith
