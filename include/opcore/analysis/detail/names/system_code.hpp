#pragma once

#include <opcore/analysis/detail/names/name_parts.hpp>

// Tells the code of the system and of toolchains by its paths and names.
namespace opcore::detail {

using word_list = std::initializer_list<std::string_view>;

inline bool starts_with_any(std::string_view text, word_list starts) {
  return std::ranges::any_of(starts, [&](auto each) { return text.starts_with(each); });
}

inline bool contains_any(std::string_view text, word_list parts) {
  return std::ranges::any_of(parts,
                             [&](auto each) { return text.find(each) != std::string_view::npos; });
}

/// Where distributions, toolchains and the package managers of languages put their files. Programs
/// in /usr/local/bin, /usr/src and /opt are as a rule the user's.
inline bool is_installed_path(std::string_view path) {
  return starts_with_any(path, {"/usr/lib", "/usr/bin/", "/usr/sbin/", "/usr/share/", "/lib/",
                                "/lib32/", "/lib64/", "/bin/", "/sbin/", "/usr/local/lib",
                                "/usr/local/go/", "/nix/store/", "/gnu/store/", "/snap/"}) ||
         contains_any(path,
                      {"site-packages/", "dist-packages/", "node_modules/", "/lib/python3",
                       "/lib/python2", "/.cargo/registry/", "/cargo/registry/", "/.cargo/git/",
                       "rustup/toolchains/", "/pkg/mod/", "/.pyenv/", "/.nvm/", "/.sdkman/",
                       "/lib/jvm/", "/.conan", "/vcpkg_installed/", "/_deps/"});
}

inline bool is_system_source(std::string_view path) {
  return is_installed_path(path) ||
         starts_with_any(path, {"/rustc/", "/rust/deps/", "/usr/src/rustc", "/usr/local/include/",
                                "library/std/", "library/core/", "library/alloc/", "<"}) ||
         contains_any(path, {"/usr/include/", "/include/c++/", "/lib/gcc/", "/lib/clang/",
                             "/lib/rustlib/", "/libgcc/", "/libstdc++-v3/"});
}

/// The libraries of a language count wherever they are, as in a conda environment.
inline bool is_system_binary(std::string_view path) {
  return is_installed_path(path) ||
         starts_with_any(
             base_name(path),
             {"libc.so",   "libc-2",      "libm.so",     "libm-2",   "libpthread", "ld-linux",
              "ld-musl",   "libstdc++",   "libc++",      "libgcc_s", "libgomp",    "libomp",
              "libpython", "libjvm",      "libjava",     "libnode",  "libstd-",    "libasan",
              "libtsan",   "libjemalloc", "libtcmalloc", "python3",  "python2"}) ||
         base_name(path) == "node" || base_name(path) == "java";
}

/// The first element of the import path of each package of Go's standard library.
inline bool is_go_library(std::string_view name) {
  constexpr std::string_view packages =
      " archive bufio bytes cmp compress container context crypto database debug embed encoding "
      "errors expvar flag fmt go hash html image index internal io iter log maps math mime net os "
      "path plugin reflect regexp runtime slices sort strconv strings sync syscall testing text "
      "time type unicode unique unsafe vendor weak ";
  const std::size_t end = name.find_first_of("./:");
  return packages.find(" " + std::string{name.substr(0, end)} + " ") != std::string_view::npos;
}

/// Whether a function is known by its name alone to be a standard library's, or the start-up
/// code's.
inline bool is_system_name(std::string_view name) {
  if (name.starts_with('[')) return !name.starts_with("[folded: ");
  if (name == "_start" || name.ends_with("@plt")) return true;
  const name_parts whole{name};
  const name_parts::part& first = whole.parts.front();
  std::string path = first.home.empty() ? whole.path_from(0) : first.home + "::";
  replace_all(path, "&dyn ", "");
  return starts_with_any(
      path,
      {"std::", "__",    "core::", "alloc::", "hashbrown::", "operator new", "operator delete",
       "_dl_",  "_IO_",  "java.",  "java/",   "Ljava/",      "javax.",       "jdk.",
       "jdk/",  "Ljdk/", "sun.",   "sun/",    "Lsun/",       "runtime."});
}

}  // namespace opcore::detail
