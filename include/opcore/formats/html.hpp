#pragma once

#include <opcore/analysis/dataset.hpp>
#include <opcore/formats/output.hpp>
#include <opcore/model/disassembler.hpp>

namespace opcore {

/// A web page that needs no other file. It needs threads, and for a timeline times. With a
/// `decoder` it has the assembly and source of the hottest functions and their callers. Sources are
/// also looked for below `source_root`.
OPCORE_API std::vector<notice> write_html(const output& out, const dataset& data,
                                          const any_disassembler& decoder = {},
                                          const std::string& source_root = {});

}  // namespace opcore

#ifndef OPCORE_COMPILED
#include <opcore/formats/detail/html/writer.hpp>
#endif
