#pragma once

#include <opcore/analysis/dataset.hpp>

namespace opcore {
namespace detail {
class jsonl_output;
}

struct jsonl_options {
  bool is_gzipped = false;
  bool is_partitioned = false;  ///< The path is a folder, for date=DAY/host=HOST/*.jsonl.
};

/// Writes profiles as one table for query engines, which docs/fleet.md describes. They are taken
/// one at a time, so their number costs no memory.
class jsonl_writer {
 public:
  /// How to load a profile for a table with buckets of this length.
  static granularity needs(std::chrono::seconds bucket) {
    return {.cpus = false,
            .cmdlines = false,
            .interval = bucket,
            .on_calendar = true,
            .idle_threads = true};
  }

  OPCORE_API explicit jsonl_writer(const std::string& path, const jsonl_options& options = {});

  /// `origin` is the path of the profile. If that does not say when it began, its file's time
  /// stands for it, so that exporting it again replaces its partitions.
  OPCORE_API void add(const dataset& data, const std::string& origin = "-");
  /// Completes the output. Gives the first warning of each kind, and how many files have it.
  OPCORE_API std::vector<notice> finish();

 private:
  std::shared_ptr<detail::jsonl_output> out_;
};

}  // namespace opcore

#ifndef OPCORE_COMPILED
#include <opcore/formats/detail/jsonl/writer.hpp>
#endif
