#pragma once

#include <sys/mman.h>

#include <opcore/base/byte_writer.hpp>
#include <opcore/base/io/file.hpp>
#include <string>
#include <vector>

namespace opcore::fuzz {

using detail::byte_cursor;
using detail::byte_writer;
using detail::bytes;
using strings = std::vector<std::string>;

/// One parser under test. Defining one at namespace scope adds it to the program.
struct target {
  /// `run` may throw `opcore::error`, which is how bad input is refused. `seeds` gives valid input.
  target(const char* name, void (*run)(bytes), strings (*seeds)()) noexcept
      : name{name}, run{run}, seeds{seeds}, previous{std::exchange(latest, this)} {}

  static inline const target* latest = nullptr;
  const char* name;
  void (*run)(bytes);
  strings (*seeds)();
  const target* previous;
};

/// Ends the run with a finding unless `holds`.
void expect(bool holds, const char* promise);

/// Opens `content` as a profile, and makes each kind of report from it.
void report_on(bytes content);
void report_on_path(const std::string& path);

/// A file that has a path for as long as the object lives.
struct memory_file {
  explicit memory_file(bytes content) { expect(data.write(content), "memory can be written"); }

  detail::file data{::memfd_create("input", MFD_CLOEXEC)};
  std::string path = "/proc/self/fd/" + std::to_string(data.descriptor());
};

}  // namespace opcore::fuzz
