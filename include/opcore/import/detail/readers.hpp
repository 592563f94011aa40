#pragma once

#include <opcore/import/detail/coming_files.hpp>
#include <opcore/import/detail/input_paths.hpp>
#include <opcore/import/detail/oprofile_images.hpp>
#include <opcore/import/detail/perf_data_code.hpp>
#include <opcore/import/detail/program_name.hpp>
#include <opcore/import/open.hpp>
#include <opcore/sources/folded/reader.hpp>
#include <opcore/sources/foreign_formats.hpp>
#include <opcore/sources/opcore/reader.hpp>
#include <opcore/sources/oprofile/reader.hpp>
#include <opcore/sources/perf_data/reader.hpp>
#include <opcore/sources/perf_script/reader.hpp>
#include <opcore/sources/pprof/reader.hpp>
#include <opcore/symbols/file_symbols.hpp>

namespace opcore {

namespace detail {

template <SampleSource Reader, class... Arguments>
batch_reader make_reader(Arguments&&... arguments) {
  return [reader = std::make_shared<Reader>(std::forward<Arguments>(arguments)...)] {
    return reader->next_batch();
  };
}

/// Puts the recording that began first in front, since the times of all count from its start.
inline void lead_with_earliest(std::vector<std::string>& paths) {
  if (paths.size() < 2) return;
  std::vector<std::uint64_t> starts(paths.size());
  // A file of another format has the start 0, which this makes the latest.
  in_parallel(paths.size(),
              [&](std::size_t i) { starts[i] = native::reader::start_of(paths[i]) - 1; });
  std::swap(paths.front(), paths[std::ranges::min_element(starts) - starts.begin()]);
}

/// `early` may be null.
inline batch_reader open_reader(const std::string& path, catalog& catalog, open_options options,
                                native::early_chunks* early = nullptr) {
  constexpr std::size_t telling_size = 1U << 20U;
  const char* formats =
      "opcore reads its own recordings, perf.data, the text of perf script, OProfile's folders, "
      "pprof and folded stacks.";

  if (is_directory(path)) {
    const std::string archive = archive_of(path);
    if (options.search.root.empty()) options.search.root = archive;
    return make_reader<oprofile::reader<oprofile_images>>(path, archive, catalog,
                                                          oprofile_images{catalog, options.search});
  }
  input_file input{path};
  if (input.cut_short())
    catalog.warn({input.name() + " is compressed, and is cut short or damaged", "Copy it again."});
  const std::string start = input.data().read_at(0, 8);
  if (native::reader::recognises(start))
    return make_reader<native::reader>(std::move(input), catalog, options.stacks, false, early);
  if (perf_data::recognises(start))
    return make_reader<perf_data::reader<perf_data_code>>(std::move(input), catalog, options.stacks,
                                                          options.search, options.decoder);
  const std::string more = input.data().read_at(0, telling_size);
  if (pprof::document::recognises(more)) {
    options.search.kallsyms.clear();  // A pprof file has nothing to check such a list by.
    return make_reader<pprof::reader<file_symbols>>(input, catalog, file_symbols{options.search});
  }
  if (const auto foreign = foreign_format(more))
    throw error{"is " + foreign->text, input.name(), foreign->remedy};
  if (perf_script::reader::recognises(more))
    return make_reader<perf_script::reader>(std::move(input), catalog);
  // A first line can be longer than that.
  if (folded::reader::recognises(more) ||
      (more.size() == telling_size && more.find(';') != bytes::npos &&
       more.find_first_of(bytes{"\0\r\n", 3}) == bytes::npos))
    return make_reader<folded::reader>(std::move(input), catalog);
  if (start.starts_with(oprofile::sample_file::magic))
    throw error{"is one of OProfile's sample files", input.name(),
                "Name its session directory instead."};
  for (const bytes magic : {"\x1f\x8b", "\x28\xb5\x2f\xfd", "\xfd\x37zXZ", "BZh", "PK\3\4"})
    if (start.starts_with(magic))
      throw error{"is compressed twice, or not by gzip or zstd", input.name(),
                  "Decompress it first."};
  throw error{start.empty() ? "is empty" : "is not a profile", input.name(), formats};
}

/// A source may learn its command late, and the program is told from it by the images.
inline batch_reader without_arguments(batch_reader read, catalog& catalog) {
  return [read = std::move(read), &catalog] {
    const std::span<const sample> batch = read();
    if (batch.empty()) drop_arguments(catalog);
    return batch;
  };
}

}  // namespace detail

OPCORE_API profile open_all(const std::vector<std::string>& paths, const open_options& options) {
  std::vector<std::string> files;
  for (const std::string& given : paths)
    std::ranges::move(detail::resolve_input(given), std::back_inserter(files));
  detail::lead_with_earliest(files);
  std::deque<detail::profile_part> inputs;
  const auto coming = std::make_shared<detail::coming_files>(files);
  for (const std::string& path : files) {
    const auto open = [path, options, coming](catalog& catalog) -> detail::batch_reader {
      catalog.has_skipped_stacks = !options.stacks;
      // The reader is destroyed before the chunks that it uses.
      auto read =
          [both = std::pair{coming, detail::open_reader(path, catalog, options, coming->next())}] {
            return both.second();
          };
      if (options.arguments) return read;
      return detail::without_arguments(std::move(read), catalog);
    };
    inputs.push_back({path == "-" ? "standard input" : path, open});
  }
  return profile{std::move(inputs)};
}

}  // namespace opcore
