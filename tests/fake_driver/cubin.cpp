#include "tests/fake_driver/cubin.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "harness/base/text.hpp"

namespace warpsmith::fake {
namespace {

template <class Value>
Value read_at(const char* image, std::size_t offset) {
  Value value;
  std::memcpy(&value, image + offset, sizeof value);
  return value;
}

std::map<std::string, Elf64_Shdr> sections_of(const char* image) {
  const auto header = read_at<Elf64_Ehdr>(image, 0);
  const auto section = [&](std::size_t index) {
    return read_at<Elf64_Shdr>(image, header.e_shoff + index * header.e_shentsize);
  };
  const char* names = image + section(header.e_shstrndx).sh_offset;
  std::map<std::string, Elf64_Shdr> sections;
  for (std::size_t index = 0; index < header.e_shnum; ++index)
    sections[names + section(index).sh_name] = section(index);
  return sections;
}

int number_at(std::string_view text, std::size_t at) { return std::stoi(std::string(text.substr(at, 12))); }

/// Of ".param .u64 .ptr .align 1 x" or ".param .align 8 .b8 x[16]".
std::uint32_t parameter_size(std::string_view line) {
  std::size_t type = 0;
  do {
    type = line.find('.', type + 1);
  } while (std::isdigit(line.at(type + 2)) == 0);
  const std::size_t bracket = line.find('[');
  return number_at(line, type + 2) / 8 * (bracket == std::string_view::npos ? 1 : number_at(line, bracket + 1));
}

/// Of ".maxntid 16, 16, 1".
int product_of(std::string_view line) {
  int product = number_at(line, line.find(' '));
  for (std::size_t at = line.find(','); at != std::string_view::npos; at = line.find(',', at + 1)) {
    product *= number_at(line, at + 1);
  }
  return product;
}

std::vector<KernelInfo> kernels_of(const std::string& ptx) {
  constexpr std::string_view entry = ".entry ";
  std::vector<KernelInfo> kernels;
  bool in_heading = false;
  for (const std::string_view line : split_lines(ptx)) {
    if (const std::size_t at = line.find(entry); at != std::string_view::npos) {
      const std::string symbol(line.substr(at + entry.size(), line.find('(') - at - entry.size()));
      std::erase_if(kernels, [&](const KernelInfo& declared) { return declared.symbol == symbol; });
      kernels.push_back({.symbol = symbol, .name = symbol});
      in_heading = true;
    } else if (line.starts_with('{') || line.starts_with(';')) {
      in_heading = false;
    } else if (in_heading && line.starts_with(".param")) {
      kernels.back().parameter_sizes.push_back(parameter_size(line));
    } else if (in_heading && line.starts_with(".maxntid")) {
      kernels.back().max_threads = product_of(line);
    }
  }
  return kernels;
}

}  // namespace

int target_of(const DeviceCode& code) {
  constexpr std::string_view marker = ".target sm_";
  return number_at(code.ptx, code.ptx.find(marker) + marker.size());
}

std::optional<DeviceCode> read_cubin(const void* image) {
  const auto* bytes = static_cast<const char*>(image);
  if (std::strncmp(bytes, ELFMAG, SELFMAG) != 0) return std::nullopt;
  const std::map<std::string, Elf64_Shdr> sections = sections_of(bytes);
  const auto text = sections.find(".nv_debug_ptx_txt");
  if (text == sections.end()) return std::nullopt;

  DeviceCode code{.ptx = {bytes + text->second.sh_offset, text->second.sh_size}};
  std::ranges::replace(code.ptx, '\0', '\n');
  code.kernels = kernels_of(code.ptx);
  // From Hopper on, the section counts the system's part too.
  const int reserved = target_of(code) >= 90 ? 1024 : 0;
  for (KernelInfo& kernel : code.kernels) {
    if (const auto shared = sections.find(".nv.shared." + kernel.symbol); shared != sections.end()) {
      kernel.static_shared_bytes = std::max(0, static_cast<int>(shared->second.sh_size) - reserved);
    }
  }
  return code;
}

}  // namespace warpsmith::fake
