#pragma once

#include <opcore/base/limits.hpp>
#include <opcore/symbols/demangle_d.hpp>
#include <opcore/symbols/demangle_ocaml.hpp>

// libiberty's header redeclares functions of the C library, so its entry points stand here.
extern "C" {
int cplus_demangle_v3_callback(const char*, int, void (*)(const char*, std::size_t, void*), void*);
int rust_demangle_callback(const char*, int, void (*)(const char*, std::size_t, void*), void*);
}

namespace opcore::detail {

#ifdef OPCORE_LLVM_DEMANGLER
/// A C++ name without a clone suffix. It is defined in demangler/, which the tools' build compiles.
std::optional<std::string> demangle_with_llvm(std::string_view name);
#else
inline std::optional<std::string> demangle_with_llvm(std::string_view /*name*/) {
  return std::nullopt;
}
#endif

inline std::optional<std::string> demangle_with_libiberty(std::string_view name) {
  // Back-references let a short name stand for gigabytes of text.
  struct too_long {};
  constexpr int with_parameters_and_qualifiers = 3;
  const auto append = [](const char* part, std::size_t size, void* to) {
    if (static_cast<std::string*>(to)->append(part, size).size() > limit::tidied_name_length)
      throw too_long{};
  };
  const std::string mangled{name};
  try {
    // Rust's older names are valid C++ names too, so Rust comes first.
    for (auto* decode : {rust_demangle_callback, cplus_demangle_v3_callback}) {
      std::string plain;
      if (decode(mangled.c_str(), with_parameters_and_qualifiers, append, &plain) != 0)
        return plain;
    }
  } catch (const too_long&) {
    return std::nullopt;
  }
  return std::nullopt;
}

/// Where a symbol's `.isra.0`, `.cold` or the like starts; its size if it has none. Dots are part
/// of Rust's older names, which end in `E`, and of Go's and OCaml's.
inline std::size_t clone_suffix_at(std::string_view name) {
  const std::size_t rust_end =
      name.starts_with("_ZN") && name.find("17h") != std::string_view::npos ? name.rfind('E') : 0;
  return std::min(name.find('.', rust_end), name.size());
}

inline std::optional<std::string> demangle_symbol(std::string_view name) {
  if (name.starts_with("caml")) return demangle_ocaml(name);
  // libiberty comes first, because its spelling is the one that gdb and binutils show. It refuses
  // C++ names over 1,024 bytes, and those with constraints or declared template parameters.
  if (!name.starts_with("_D"))
    if (auto plain = demangle_with_libiberty(name)) return plain;
  const std::string_view stem = name.substr(0, clone_suffix_at(name));
  auto plain = name.starts_with("_D") ? demangle_d(stem) : demangle_with_llvm(stem);
  if (!plain || plain->size() > limit::tidied_name_length) return std::nullopt;
  if (stem.size() == name.size()) return plain;
  return *plain + " [clone " + std::string{name.substr(stem.size())} + "]";
}

/// What `opcore::demangle` gives.
inline std::string demangled(std::string_view name) {
  if (!looks_mangled(name)) return std::string{name};
  // What follows is a version, `@plt`, or the place of a lambda.
  const std::string_view mangled = name.substr(0, name.find_first_of("@ "));
  auto plain = demangle_symbol(mangled);
  return plain ? plain->append(name.substr(mangled.size())) : std::string{name};
}

}  // namespace opcore::detail
