#pragma once

#include <opcore/analysis/detail/warning_digest.hpp>
#include <opcore/formats/detail/jsonl/partitions.hpp>

#include "profile_input.hpp"

namespace opcore::tools {

/// `opexport --format=jsonl`, with the flags that only it has.
class jsonl_export {
 public:
  void declare(command_line& flags) {
    flags.option(
        "--interval", "TIME",
        [this](const std::string& text) {
          interval_ = static_cast<std::uint64_t>(detail::parse_duration(text).count());
          if (*interval_ % second != 0)
            throw error{"'" + text + "' is not a whole number of seconds", "",
                        "Give --interval 1s or more."};
        },
        "jsonl: the length of a time bucket (default 1m)");
    flags.flag("--gzip", is_gzipped_, "jsonl: compress (the default if FILE ends in .gz)");
    flags.flag("--partition", is_partitioned_, "jsonl: write FILE/date=DAY/host=HOST/*.jsonl");
  }

  [[nodiscard]] bool has_flags() const { return interval_ || is_gzipped_ || is_partitioned_; }
  [[nodiscard]] bool is_binary(const std::string& output) const {
    return is_gzipped_ || output.ends_with(".gz");
  }

  /// The inputs are taken one at a time, so their number costs no memory.
  void write(const profile_input& input, const std::string& output) const {
    if (is_partitioned_ && (output.empty() || output == "-"))
      throw error{"--partition writes a folder", "", "Name it with -o."};
    detail::distinctions of_filters;
    input.chosen.add_needs(of_filters);
    if (of_filters.interval != 0)
      throw error{"--where time: counts from a recording's start, and jsonl by the calendar", "",
                  "Choose by the table's time column instead."};
    const std::uint64_t interval = interval_.value_or(60 * second);
    detail::jsonl_output out{output, is_binary(output), is_partitioned_};
    profile_input part = input;
    part.chosen.may_match_nothing = input.inputs.size() > 1;
    detail::warning_digest warnings;
    std::optional<error> mismatch;
    bool has_matched = false;
    for (const std::string& path : input.inputs) {
      part.inputs = {path};
      const auto loaded = part.load(detail::jsonl_table::needs(interval), true);
      const std::uint64_t started = loaded->catalog().info.started;
      out.add({loaded->samples(), loaded->names(), interval},
              started != 0 ? started : time_written(path));
      warnings.add(path, loaded->warnings());
      mismatch = loaded->mismatch();
      has_matched = has_matched || !mismatch;
    }
    if (mismatch && !has_matched) throw error{*mismatch};
    out.finish();
    for (const notice& each : warnings.all()) warn(each);
  }

 private:
  static constexpr std::uint64_t second = 1'000'000'000;

  /// Stands for a profile that does not say when it began. Each piped one is new.
  static std::uint64_t time_written(const std::string& path) {
    const auto source =
        path == "-" ? detail::file{} : detail::file{::open(path.c_str(), O_PATH | O_CLOEXEC)};
    return source && !S_ISFIFO(source.status().st_mode)
               ? detail::to_nanoseconds(source.status().st_mtim)
               : detail::now(CLOCK_REALTIME);
  }

  std::optional<std::uint64_t> interval_;
  bool is_gzipped_ = false;
  bool is_partitioned_ = false;
};

}  // namespace opcore::tools
