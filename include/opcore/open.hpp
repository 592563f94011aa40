#pragma once

#include <opcore/model/profile.hpp>
#include <opcore/perf_data_code.hpp>
#include <opcore/sources/folded/reader.hpp>
#include <opcore/sources/opcore/reader.hpp>
#include <opcore/sources/perf_data/reader.hpp>
#include <opcore/sources/session.hpp>

namespace opcore {

struct open_options {
  bool stacks = true;     ///< False allows samples with only their own frame, which is faster.
  search_paths search{};  ///< For the binaries that unwinding a perf.data file needs.
};

namespace detail {

template <SampleSource Reader, class... Arguments>
batch_reader make_reader(Arguments&&... arguments) {
  return [reader = std::make_shared<Reader>(std::forward<Arguments>(arguments)...)] {
    return reader->next_batch();
  };
}

inline batch_reader open_reader(const std::string& path, catalog& names,
                                const open_options& options) {
  constexpr std::size_t telling_size = 1U << 20U;  // One folded stack can be very long.
  const char* formats = "opcore reads its own recordings, perf.data and folded stacks.";
  if (is_directory(path) && !exists(session_file(path)))
    throw error{"is a folder without a recording in samples/current.opcore", path, formats};
  input_file input{is_directory(path) ? session_file(path) : path};
  if (input.cut_short())
    names.warn({input.name() + " is compressed, and is cut short or damaged", "Copy it again."});
  const std::string start = input.data().read_at(0, 8);
  if (native::reader::recognises(start))
    return make_reader<native::reader>(std::move(input), names, options.stacks);
  if (perf_data::recognises(start))
    return make_reader<perf_data::reader<perf_data_code>>(std::move(input), names, options.stacks,
                                                          options.search);
  if (folded::reader::recognises(input.data().read_at(0, telling_size)))
    return make_reader<folded::reader>(std::move(input), names);
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff"))
    throw error{"is UTF-16 text", input.name(), "Save it as UTF-8."};
  throw error{start.empty() ? "is empty" : "is not a profile", input.name(), formats};
}

}  // namespace detail

/// Opens several profiles as one. Events with the same name are added up.
inline profile open_all(const std::vector<std::string>& paths, const open_options& options = {}) {
  std::deque<detail::reader_opener> inputs;
  for (const std::string& path : paths)
    inputs.emplace_back(
        [path, options](catalog& names) { return detail::open_reader(path, names, options); });
  return profile{std::move(inputs)};
}

/// Opens an opcore recording or its session directory, a perf.data file, or folded stacks. The
/// content tells which. `-` is standard input.
inline profile open(const std::string& path, const open_options& options = {}) {
  return open_all({path}, options);
}

}  // namespace opcore
