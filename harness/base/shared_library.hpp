#pragma once

#include <string>

namespace warpsmith {

/// A library loaded at run time and never unloaded: NVIDIA's keep threads and exit handlers.
class SharedLibrary {
 public:
  /// Throws EnvironmentError with the loader's reason.
  explicit SharedLibrary(const std::string& name_or_path);

  /// Null if the library lacks it.
  template <class Function>
  [[nodiscard]] Function* find(const char* name) const {
    return reinterpret_cast<Function*>(address_of(name, false));
  }

  /// Throws EnvironmentError if the library lacks it.
  template <class Function>
  [[nodiscard]] Function* get(const char* name) const {
    return reinterpret_cast<Function*>(address_of(name, true));
  }

 private:
  [[nodiscard]] void* address_of(const char* name, bool required) const;

  std::string name_;
  void* handle_;
};

}  // namespace warpsmith
