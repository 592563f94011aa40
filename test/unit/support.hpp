#pragma once

#include <sys/mman.h>

#include <opcore/base/io/file.hpp>
#include <opcore/model/concepts.hpp>
#include <string>

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
using Catch::Approx;
inline auto Contains(const std::string& part) { return Catch::Matchers::ContainsSubstring(part); }
#else
#include <catch2/catch.hpp>
inline auto Contains(const std::string& part) { return Catch::Matchers::Contains(part); }
#endif

/// A file with this content, which has a path for as long as the object lives.
struct temporary_file {
  explicit temporary_file(std::string_view content) { REQUIRE(data.write(content)); }

  opcore::detail::file data{::memfd_create("test", MFD_CLOEXEC)};
  std::string path = "/proc/self/fd/" + std::to_string(data.descriptor());
};

/// A stack as "IMAGE+OFFSET" from the innermost frame outwards.
inline std::string spelled(const opcore::catalog& names, opcore::stack_id stack) {
  std::string text;
  for (; stack != opcore::stack_id::empty; stack = names.caller(stack)) {
    const opcore::frame place = names[names.leaf(stack)];
    text += (text.empty() ? "" : " ") + names[place.image].path + "+" +
            std::to_string(place.offset.value);
  }
  return text;
}
