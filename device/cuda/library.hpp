// A shared library opened at run time, so that one binary serves machines with and without it.
#pragma once

#include <dlfcn.h>

#include <string>

#include "core/errors.hpp"

namespace ft {

// Stays open for the life of the process.
class Library {
 public:
  explicit Library(std::string path)
      : path_{std::move(path)},
        handle_{dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL)},
        error_{handle_ == nullptr ? dlerror() : ""} {}

  explicit operator bool() const { return handle_ != nullptr; }
  [[nodiscard]] const std::string& error() const { return error_; }

  template <class Function>
  [[nodiscard]] Function* function_if_any(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(handle_, name));
  }

  template <class Function>
  [[nodiscard]] Function* function(const char* name) const {
    if (auto* found = function_if_any<Function>(name)) return found;
    throw NoDevice{path_ + " has no " + name + "; firtune needs CUDA 12 or later"};
  }

 private:
  std::string path_;
  void* handle_;
  std::string error_;
};

}  // namespace ft

// Declares a member that points to a function of `library`, with the type and the versioned name that
// the header gives it.
#define FT_QUOTED(name) #name
#define FT_IMPORT(name) decltype(::name)* const name = library.function<decltype(::name)>(FT_QUOTED(name))
