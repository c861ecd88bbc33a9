#include <fmt/core.h>

#include <ctime>

#include "harness/base/files.hpp"
#include "harness/base/random.hpp"
#include "harness/base/small_float.hpp"
#include "harness/compile/nvrtc.hpp"
#include "harness/emulator/emulator.hpp"

// Processor time of a 512^3 product of halves on the emulator's tensor cores, beside that of a plain loop.
namespace warpsmith {
namespace {

constexpr std::size_t size = 512;  // As in kernels.cu.

template <class Work>
double seconds_of(Work work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

/// A times its transpose.
std::vector<float> plain_product(const std::vector<float>& a) {
  std::vector<float> c(size * size);
  for (std::size_t i = 0; i < c.size(); ++i) {
    float sum = 0;
    for (std::size_t k = 0; k < size; ++k) sum += a[i / size * size + k] * a[i % size * size + k];
    c[i] = sum;
  }
  return c;
}

double emulate(const DeviceCode& code, const char* name, const emulator::Settings& settings,
               const std::vector<float>& a, std::vector<float>& c) {
  const auto device = emulator::make_emulator(load_device_spec("h100"));
  device->settings() = settings;
  const auto module = device->load(code);
  std::vector<std::uint16_t> halves;
  halves.reserve(a.size());
  for (const float value : a) halves.push_back(static_cast<std::uint16_t>(float16.encode(value)));
  const Address in = device->allocate(2 * a.size(), "a", 2);
  const Address out = device->allocate(4 * c.size(), "c", 4);
  device->write(in, std::as_bytes(std::span(halves)));
  std::vector<Bytes> arguments;
  for (const Address address : {in, in, out}) {
    const auto bytes = std::as_bytes(std::span(&address, 1));
    arguments.emplace_back(bytes.begin(), bytes.end());
  }
  const KernelInfo kernel{.symbol = name};
  const double seconds = seconds_of([&] { device->launch({module.get(), &kernel, {{64}, {128}}, arguments}); });
  device->read(out, std::as_writable_bytes(std::span(c)));
  return seconds;
}

bool compare_speeds() {
  const NvrtcOutput compiled = run_nvrtc({.source = read_file(WARPSMITH_KERNELS), .options = {"-arch=compute_90a"}});
  if (!compiled.succeeded) throw std::runtime_error(compiled.log);
  const DeviceCode code{.ptx = compiled.ptx};
  // Small whole numbers, so that every way of summing is exact.
  Random random(1);
  std::vector<float> a(size * size);
  for (float& value : a) value = static_cast<float>(random.below(9)) - 4;
  std::vector<float> expected;
  const double plain = seconds_of([&] { expected = plain_product(a); });
  fmt::print("plain loop              {:.3f} s\n", plain);

  using Mode = std::pair<const char*, emulator::Settings>;
  const std::array modes{Mode{"unchecked", {}},
                         Mode{"checked", {.count = true, .check_races = true, .check_unwritten = true}},
                         Mode{"portable", {.portable = true}}};
  bool are_right = true;
  for (const char* kernel : {"by_mma", "by_wgmma"}) {
    for (const auto& [mode, settings] : modes) {
      std::vector<float> c(size * size);
      const double seconds = emulate(code, kernel, settings, a, c);
      fmt::print("{:10}{:14}{:.3f} s  {:.1f} times the loop{}\n", kernel, mode, seconds, seconds / plain,
                 c == expected ? "" : "  WRONG");
      are_right &= c == expected;
    }
  }
  return are_right;
}

}  // namespace
}  // namespace warpsmith

int main() { return warpsmith::compare_speeds() ? 0 : 1; }
