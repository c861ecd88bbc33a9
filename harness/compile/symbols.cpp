#include "harness/compile/symbols.hpp"

#include <cxxabi.h>
#include <elf.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <map>
#include <memory>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/outline.hpp"

namespace warpsmith {
namespace {

template <class Record>
Record record_at(std::string_view image, std::size_t offset) {
  if (offset > image.size() || image.size() - offset < sizeof(Record)) {
    throw EnvironmentError("the linker wrote a damaged executable; check that the disk is not full");
  }
  Record record;
  std::memcpy(&record, image.data() + offset, sizeof record);
  return record;
}

int leading_number(std::string_view text) {
  int value = 0;
  std::from_chars(text.begin(), text.end(), value);
  return value;
}

/// 12, for the label " registers" in "Used 12 registers"; 0 without the label.
int number_before(std::string_view line, std::string_view label) {
  const std::size_t end = line.find(label);
  if (end == std::string_view::npos || end == 0) return 0;
  return leading_number(line.substr(line.find_last_not_of("0123456789", end - 1) + 1));
}

/// Reads `4, 2` as 4 by 2 by 1.
Dim3 extents_at(const std::vector<Token>& tokens, std::size_t at) {
  std::array<std::uint32_t, 3> extents{1, 1, 1};
  for (std::size_t i = 0; i < extents.size() && at < tokens.size(); ++i, at += 2) {
    extents.at(i) = leading_number(tokens[at].text);
    if (at + 1 == tokens.size() || tokens[at + 1] != ",") break;
  }
  return {extents[0], extents[1], extents[2]};
}

/// CuTe's types fill a screen, and are too long even for the demangler. A number tells such instances apart.
void shorten_long_names(std::vector<KernelInfo>& kernels) {
  constexpr std::size_t longest = 200;
  std::map<std::string, int> instances;
  for (KernelInfo& kernel : kernels) {
    if (kernel.name.size() <= longest) continue;
    std::string name(base_name(kernel.name));
    std::string_view mangled = kernel.name == kernel.symbol ? std::string_view(kernel.symbol) : "";
    mangled.remove_prefix(std::min(mangled.find_first_not_of("_ZNL"), mangled.size()));
    for (std::size_t length = 0; (length = leading_number(mangled)) > 0;) {
      mangled.remove_prefix(std::to_string(length).size());
      name = mangled.substr(0, length);
      mangled.remove_prefix(name.size());
    }
    const int number = ++instances[name];
    kernel.name = name + (number == 1 ? "<...>" : "<... " + std::to_string(number) + ">");
  }
}

/// Reads `.entry name(.param .u64 a, .param .align 8 .b8 b[24]) .maxntid 256, 1, 1`.
KernelInfo read_entry(std::string_view header) {
  const std::vector<Token> tokens = tokenize(header);
  KernelInfo kernel{.symbol = std::string(tokens.at(2).text)};
  kernel.name = source_name(kernel.symbol);
  std::vector<std::uint32_t>& sizes = kernel.parameter_sizes;
  for (std::size_t at = 3; at + 1 < tokens.size(); ++at) {
    const std::string_view next = tokens[at + 1].text;
    if (tokens[at] == "[" && !sizes.empty()) sizes.back() *= leading_number(next);
    if (tokens[at] != ".") continue;
    if (next == "param") sizes.push_back(0);
    if (!sizes.empty() && sizes.back() == 0) sizes.back() = leading_number(next.substr(1)) / 8;
    if (next == "maxntid" || next == "reqntid") {
      const Dim3 block = extents_at(tokens, at + 2);
      kernel.max_threads = static_cast<int>(block.x * block.y * block.z);
    }
    if (next == "reqnctapercluster") kernel.cluster = extents_at(tokens, at + 2);
  }
  return kernel;
}

void read_ptxas_log(std::string_view log, DeviceCode& code) {
  constexpr std::string_view heading = "Function properties for ";
  auto kernel = code.kernels.end();
  for (const std::string_view line : split_lines(log)) {
    if (line.starts_with("ptxas") && (contains(line, "warning") || contains(line, "Performance Loss"))) {
      code.warnings.emplace_back(line);
    }
    if (const std::size_t at = line.find(heading); at != std::string_view::npos) {
      kernel = std::ranges::find(code.kernels, trim(line.substr(at + heading.size())), &KernelInfo::symbol);
    }
    if (kernel == code.kernels.end()) continue;
    kernel->stack_bytes += number_before(line, " bytes stack frame");
    kernel->spill_bytes += number_before(line, " bytes spill stores") + number_before(line, " bytes spill loads");
    if (!contains(line, "Used ")) continue;
    kernel->registers = number_before(line, " registers");
    kernel->static_shared_bytes = number_before(line, " bytes smem");
  }
}

}  // namespace

std::string source_name(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!plain) return symbol;
  std::string name = replace_all(plain.get(), "(anonymous namespace)::", "");
  if (name.starts_with("void ")) name.erase(0, 5);
  if (!name.ends_with(')')) return name;
  int depth = 0;
  do {
    depth += static_cast<int>(name.back() == ')') - static_cast<int>(name.back() == '(');
    name.pop_back();
  } while (depth > 0 && !name.empty());
  return name;
}

std::string_view base_name(std::string_view source_name) {
  const std::string_view name = source_name.substr(0, source_name.find('<'));
  return name.substr(name.rfind(':') + 1);
}

std::vector<ExecutableSymbol> executable_symbols(std::string_view image, const std::vector<std::string>& parts) {
  const auto header = record_at<Elf64_Ehdr>(image, 0);
  const auto section = [&](std::size_t i) {
    return record_at<Elf64_Shdr>(image, header.e_shoff + i * sizeof(Elf64_Shdr));
  };
  std::vector<ExecutableSymbol> found;
  for (std::size_t i = 0; i < header.e_shnum; ++i) {
    const Elf64_Shdr table = section(i);
    if (table.sh_type != SHT_SYMTAB) continue;
    const std::string_view names = image.substr(section(table.sh_link).sh_offset);
    for (std::size_t at = 0; at < table.sh_size; at += sizeof(Elf64_Sym)) {
      const auto symbol = record_at<Elf64_Sym>(image, table.sh_offset + at);
      const std::string_view name = names.substr(symbol.st_name, names.find('\0', symbol.st_name) - symbol.st_name);
      if (symbol.st_size > 0 &&
          std::ranges::any_of(parts, [&](const std::string& part) { return contains(name, part); })) {
        found.push_back(
            {{symbol.st_value, symbol.st_size, std::string(name)}, ELF64_ST_TYPE(symbol.st_info) == STT_FUNC});
      }
    }
  }
  return found;
}

DeviceCode describe_device_code(std::string ptx, std::string cubin, std::string_view ptxas_log) {
  DeviceCode code{std::move(ptx), std::move(cubin)};
  for (const std::string_view line : split_lines(code.ptx)) {
    const std::size_t column = line.find(".entry ");
    if (!line.starts_with('.') || column == std::string_view::npos || line.starts_with(".file")) continue;
    const std::string_view rest = std::string_view(code.ptx).substr(line.data() - code.ptx.data() + column);
    const std::size_t end = rest.find_first_of("{;");
    if (end == std::string_view::npos || rest[end] != '{') continue;
    code.kernels.push_back(read_entry(rest.substr(0, end)));
    code.kernels.back().instructions = static_cast<int>(std::ranges::count(rest.substr(0, rest.find("\n}")), ';'));
  }
  shorten_long_names(code.kernels);
  read_ptxas_log(ptxas_log, code);
  return code;
}

}  // namespace warpsmith
