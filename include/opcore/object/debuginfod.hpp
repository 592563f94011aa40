#pragma once

#include <dlfcn.h>

#include <boost/core/noncopyable.hpp>
#include <cstdlib>
#include <opcore/base/io/file.hpp>

namespace opcore::detail {

/// Fetches files by build id from the servers in `DEBUGINFOD_URLS`. libdebuginfod brings curl and
/// TLS with it, so it is loaded only when a user asks for the network.
class debuginfod_client : boost::noncopyable {
 public:
  debuginfod_client() {
    if (environment("DEBUGINFOD_URLS").empty())
      throw error{"no debuginfod server is set", "",
                  "Set DEBUGINFOD_URLS to your distribution's server."};
    library_ = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
    if (library_ == nullptr)
      throw error{"libdebuginfod is not installed", "", "Install it (Debian: libdebuginfod1)."};
    client_ = function<void*()>("debuginfod_begin")();
  }
  ~debuginfod_client() {
    if (client_ != nullptr) function<void(void*)>("debuginfod_end")(client_);
    dlclose(library_);
  }

  /// The path of a cached copy; empty if no server has the file.
  std::string debug_file(const std::string& build_id) {
    return find("debuginfod_find_debuginfo", build_id);
  }
  std::string executable(const std::string& build_id) {
    return find("debuginfod_find_executable", build_id);
  }

 private:
  template <class Signature>
  Signature* function(const char* name) {
    return reinterpret_cast<Signature*>(dlsym(library_, name));
  }

  std::string find(const char* query, const std::string& build_id) {
    if (client_ == nullptr || build_id.empty()) return {};
    char* path = nullptr;
    // A length of 0 says that the id is hexadecimal text.
    const file found{
        function<int(void*, const char*, int, char**)>(query)(client_, build_id.c_str(), 0, &path)};
    std::string result = found && path != nullptr ? path : "";
    std::free(path);
    return result;
  }

  void* library_ = nullptr;
  void* client_ = nullptr;
};

}  // namespace opcore::detail
