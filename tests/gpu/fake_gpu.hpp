#pragma once

#include <gtest/gtest.h>

#include <cstring>
#include <string>
#include <vector>

#include "harness/base/finding.hpp"
#include "harness/gpu/gpu.hpp"
#include "tests/fake_driver/hooks.hpp"

namespace warpsmith {

/// The GPU device on the fake driver, which starts each test as a new process would find it.
class FakeGpu : public testing::Test {
 protected:
  FakeGpu();
  ~FakeGpu() override;

  /// Sets WARPSMITH_TEST_<name> until the test ends.
  void inject(const std::string& name, const std::string& value);

  static fake::Hooks& hooks();

  /// Opened on first use.
  Gpu& gpu();
  Module& module();

  /// Ends this "process", so that the next `gpu()` is a new worker's.
  void replace_worker();

  template <class Value>
  Address upload(const std::vector<Value>& values, const std::string& name = "x") {
    const Address address = gpu().allocate(values.size() * sizeof(Value), name, sizeof(Value));
    gpu().write(address, std::as_bytes(std::span(values)));
    return address;
  }

  template <class Value>
  std::vector<Value> download(Address address, std::size_t count) {
    std::vector<Value> values(count);
    gpu().read(address, std::as_writable_bytes(std::span(values)));
    return values;
  }

  /// One warp of a kernel in fake_gpu.cpp.
  template <class... Arguments>
  Launch call(const std::string& kernel, Arguments... arguments) {
    return {&module(), &kernel_named(kernel), {.block = {32}}, {bytes_of(arguments)...}};
  }

  template <class Value>
  static Bytes bytes_of(Value value) {
    Bytes bytes(sizeof value);
    std::memcpy(bytes.data(), &value, sizeof value);
    return bytes;
  }

  /// What launching finds; `correct` if nothing.
  Finding finding_of(const Launch& launch);

  /// The message of the EnvironmentError that `action` throws; empty if it throws none.
  static std::string trouble_with(const std::function<void()>& action);

  /// The new ones, a line each.
  std::string warnings();

 private:
  static const KernelInfo& kernel_named(const std::string& name);

  std::vector<std::string> injected_;
  std::unique_ptr<Gpu> gpu_;
  std::unique_ptr<Module> module_;
};

}  // namespace warpsmith
