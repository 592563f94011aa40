// Folded stacks, and the gzip and zstd wrappers that any profile may have.
#include <zstd.h>

#include "target.hpp"

namespace opcore::fuzz::folded_target {
namespace {

strings seeds() {
  const std::string plain = "p;main;f(int, char) 3\np;[truncated];g;g 18446744073709551\n# note\n";
  std::string packed(ZSTD_compressBound(plain.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), 1));
  return {plain, packed, "p;f_[j];g_[i];h_[k] 1.25\n 3\nq 1e+03\n",
          "\xef\xbb\xbfp;_ZN1a1bEv\t1\r\n\r\n=q;\x1b[0m;\xff 2"};
}

const target registered{"folded", report_on, seeds};

}  // namespace
}  // namespace opcore::fuzz::folded_target
