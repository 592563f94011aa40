#pragma once

#include <opcore/base/limits.hpp>
#include <string>
#include <string_view>

// libiberty's header redeclares functions of the C library, so its two entry points stand here.
extern "C" {
int cplus_demangle_v3_callback(const char*, int, void (*)(const char*, std::size_t, void*), void*);
int rust_demangle_callback(const char*, int, void (*)(const char*, std::size_t, void*), void*);
}

namespace opcore {

/// A C++ or Rust symbol as the programmer wrote it. Any other name comes back unchanged.
inline std::string demangle(std::string_view name) {
  if (!name.starts_with("_Z") && !name.starts_with("_R")) return std::string{name};
  // Back-references let a short name stand for gigabytes of text.
  struct too_long {};
  constexpr int with_parameters_and_qualifiers = 3;
  const auto append = [](const char* part, std::size_t size, void* to) {
    if (static_cast<std::string*>(to)->append(part, size).size() >
        detail::limit::tidied_name_length)
      throw too_long{};
  };
  const std::string mangled{name.substr(0, name.find('@'))};
  try {
    // Rust's older names are valid C++ names too, so Rust comes first.
    for (auto* decode : {rust_demangle_callback, cplus_demangle_v3_callback}) {
      std::string plain;
      if (decode(mangled.c_str(), with_parameters_and_qualifiers, append, &plain) != 0)
        return plain.append(name.substr(mangled.size()));
    }
  } catch (const too_long&) {
    return std::string{name};
  }
  return std::string{name};
}

}  // namespace opcore
