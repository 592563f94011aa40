#pragma once

#include <iosfwd>
#include <memory>
#include <opcore/base/api.hpp>
#include <string>

namespace opcore {
namespace detail {
class text_sink;
}

/// Where a report goes. Each `write_` function completes what it writes.
class output {
 public:
  /// A file, which appears only once it is whole, and never in place of a recording or a read-only
  /// file. An empty path or `-` is standard output.
  OPCORE_API output(const std::string& path = "-");
  output(const char* path) : output{std::string{path}} {}
  OPCORE_API output(std::ostream& stream);

  /// Whether a path leads to a terminal, which is no place for a binary format.
  OPCORE_API static bool is_terminal(const std::string& path);

  friend detail::text_sink& sink_of(const output& out) { return *out.sink_; }

 private:
  std::shared_ptr<detail::text_sink> sink_;
};

}  // namespace opcore

#ifndef OPCORE_COMPILED
#include <opcore/formats/detail/output_impl.hpp>
#endif
