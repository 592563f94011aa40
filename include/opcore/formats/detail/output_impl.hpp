#pragma once

#include <opcore/formats/detail/text_sink.hpp>
#include <opcore/formats/output.hpp>

namespace opcore {

OPCORE_API output::output(const std::string& path)
    : sink_{std::make_shared<detail::text_sink>(path)} {}
OPCORE_API output::output(std::ostream& stream)
    : sink_{std::make_shared<detail::text_sink>(stream)} {}

OPCORE_API bool output::is_terminal(const std::string& path) {
  if (path.empty() || path == "-") return ::isatty(STDOUT_FILENO) != 0;
  if (std::error_code ignored; !std::filesystem::is_character_file(path, ignored)) return false;
  const detail::file device{::open(path.c_str(), O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)};
  return ::isatty(device.descriptor()) != 0;
}

}  // namespace opcore
