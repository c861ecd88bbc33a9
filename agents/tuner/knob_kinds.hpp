#pragma once

#include "agents/tuner/cuda_code.hpp"
#include "agents/tuner/find_knobs.hpp"

namespace warpsmith::agents {

/// What the profile says of the parts of a slice.
class ProfileReader {
 public:
  ProfileReader(const CudaCode& code, const KnobContext& context);

  /// The launch of this kernel that takes longest; null if it never ran, or there is no profile.
  [[nodiscard]] const KernelProfile* kernel(std::string_view name) const;

  /// Their lines' part of the time. Empty if the profile has no lines.
  [[nodiscard]] std::optional<double> share_of(Tokens tokens) const;

  [[nodiscard]] bool has_kernels() const { return !kernels_.empty(); }
  [[nodiscard]] bool has_hotspot(std::string_view kind) const { return hotspots_.contains(kind); }

  /// The kernel that takes longest; null if there is no profile.
  [[nodiscard]] const KernelProfile* main_kernel() const { return kernels_.empty() ? nullptr : kernels_.front(); }

 private:
  std::vector<std::string_view> lines_;
  std::vector<const KernelProfile*> kernels_;  ///< The largest share first.
  std::map<std::string_view, double> share_by_text_;
  std::set<std::string_view> hotspots_;
};

/// How many threads all launches of a kernel give a block.
struct BlockSize {
  std::string name;        ///< An expression that the kernel's head can hold, if there is one; else...
  Knobs::Formula threads;  ///< ...this, which is null if nothing is known.
};

using BlockSizes = std::map<const CudaCode::Function*, BlockSize>;

// In this order, since each ties further text to the knobs of those before it.
void add_template_arguments(const CudaCode& code, const KnobContext& context, Knobs& knobs);
[[nodiscard]] BlockSizes add_launch_sizes(const CudaCode& code, const KnobContext& context, Knobs& knobs);
void add_launch_bounds(const CudaCode& code, const BlockSizes& sizes, const ProfileReader& profile, Knobs& knobs);
void add_unrolling(const CudaCode& code, const ProfileReader& profile, Knobs& knobs);

/// Makes the literals of a kernel that stand for its block's extent along `axis` follow that knob. Returns whether
/// the kernel is built on that number, as a square tile is, so that the block's other extents must keep to it too.
bool tie_kernel(const CudaCode& code, const CudaCode::Function& kernel, std::size_t axis, bool is_flat,
                std::size_t knob, Knobs& knobs);

/// Likewise for the arithmetic that rounds a size up to whole blocks. `kernel_body` says whether a multiple of the
/// knob's value is a tile of the kernel's own.
void tie_grid(std::span<const Tokens> arithmetic, Tokens kernel_body, std::size_t knob, Knobs& knobs);

}  // namespace warpsmith::agents
