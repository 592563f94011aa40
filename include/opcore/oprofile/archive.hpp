#pragma once

#include <opcore/formats/output.hpp>
#include <opcore/oprofile/input.hpp>

namespace opcore::oprofile {

struct archive_result {
  std::string specification;  ///< The words by which a tool reads the archive, quoted for a shell.
  std::vector<notice> warnings;
};

/// As `oparchive`: bundles the specified profile with its binaries and debug files in `folder`.
OPCORE_API archive_result write_archive(const std::string& folder, const profile_input& input);
/// Only lists the files that it would be made from. Returns the same warnings.
OPCORE_API std::vector<notice> list_archive(const output& out, const profile_input& input);

/// As `opimport --abi`: rewrites one of OProfile's sample files from the layout that the file
/// `abi_path` describes to this machine's. False for a JIT object, which needs no conversion.
OPCORE_API bool convert_sample_file(const std::string& path, const std::string& abi_path,
                                    const std::string& to, bool even_if_native = false);

}  // namespace opcore::oprofile

#ifndef OPCORE_COMPILED
#include <opcore/oprofile/detail/archive_impl.hpp>
#endif
