#pragma once

#include <opcore/analysis/filter.hpp>
#include <opcore/base/api.hpp>
#include <opcore/model/profile.hpp>

namespace opcore {
namespace detail {
class staged_file;

OPCORE_API std::uint64_t convert(const catalog& catalog, const batch_reader& next_batch,
                                 any_symbol_table table, const sample_filter& chosen,
                                 staged_file& out);
OPCORE_API std::shared_ptr<staged_file> stage_recording(const std::string& path);
}  // namespace detail

/// Writes the chosen samples of any source as an opcore recording, with the names of their frames,
/// as `opimport` does. The lines of a `LineTable` of your own are stored too. Returns how many
/// there were.
template <SampleSource Source, SymbolTable Table>
std::uint64_t write_recording(const std::string& path, Source& source, Table& table,
                              const sample_filter& chosen = {}) {
  return detail::convert(source.catalog(), detail::batches_of(source),
                         detail::any_symbol_table::of(table), chosen,
                         *detail::stage_recording(path));
}

}  // namespace opcore

#ifndef OPCORE_COMPILED
#include <opcore/formats/detail/recording_writer.hpp>
#endif
