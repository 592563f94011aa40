#pragma once

#include <opcore/base/api.hpp>
#include <opcore/model/instruction_effect.hpp>
#include <opcore/model/profile.hpp>
#include <opcore/object/search_paths.hpp>

namespace opcore {

/// How `open` reads.
struct open_options {
  bool stacks = true;     ///< False allows samples with only their own frame, which is faster.
  search_paths search{};  ///< For the binaries of perf.data, pprof and OProfile's sessions.
  /// Arguments may hold secrets, which exports would pass on. Without them `info.command` has only
  /// the program, once all is read.
  bool arguments = false;
  /// With `decode_effect` from `opcore::disasm`, perf.data is unwound through code without rules.
  detail::effect_decoder decoder = nullptr;
};

/// Opens several profiles as one. Events with the same name are added up.
OPCORE_API profile open_all(const std::vector<std::string>& paths,
                            const open_options& options = {});

/// Opens an opcore recording, a perf.data or pprof file, `perf script` text, folded stacks, a
/// session directory or archive of opcore's or OProfile's, or a folder of recordings. The content
/// tells which. `-` is standard input.
inline profile open(const std::string& path, const open_options& options = {}) {
  return open_all({path}, options);
}

}  // namespace opcore

#ifndef OPCORE_COMPILED
#include <opcore/import/detail/readers.hpp>
#endif
