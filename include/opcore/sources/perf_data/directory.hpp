#pragma once

#include <map>
#include <opcore/base/io/file_content.hpp>

// `perf record --threads` and `--kcore` write a directory, whose file `data` is a perf.data file.
// With `--threads` the kernel's records are beside it in `data.0`, `data.1` and so on: one file for
// each ring buffer, in order of time and without a header.
namespace opcore::detail::perf_data {

inline bool is_recording_directory(const std::string& path) {
  const file main = file::open_regular(path + "/data");
  return main && signature::is_perf_data(main.read_at(0, 8));
}

/// The files of records beside `path`, by their numbers.
inline std::map<std::uint32_t, std::string> parts_beside(const std::string& path) {
  std::map<std::uint32_t, std::string> parts;
  if (base_name(path) != "data") return parts;
  for (const std::string& name : list_directory(directory_of(path)))
    if (const auto number =
            name.starts_with("data.") ? parse_number<std::uint32_t>(name.substr(5)) : std::nullopt)
      parts[*number] = path + name.substr(4);
  return parts;
}

}  // namespace opcore::detail::perf_data
