#pragma once

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <filesystem>
#include <opcore/formats/jsonl.hpp>
#include <opcore/formats/output.hpp>

#include "input_flags.hpp"

namespace opcore::tools {

/// What `opexport` was asked for, checked.
struct export_options {
  enum class format : std::uint8_t {
    folded,
    pprof,
    callgrind,
    speedscope,
    firefox,
    svg,
    html,
    jsonl
  };

  profile_input input;
  format chosen{};
  std::string path;
  jsonl_options table;
  std::optional<std::chrono::seconds> bucket;

  explicit export_options(const arguments& given) {
    command_line flags{"opexport [FLAGS] [SPECIFICATION]",
                       "Writes a profile as a web page, a picture, or for another program to read.",
                       "  opexport -o profile.html\n"
                       "  opexport -o cpu.pb.gz && go tool pprof -top cpu.pb.gz\n"
                       "  opexport --format=folded --input perf.data --where comm=worker"};
    const std::vector<std::string_view> names{"folded",  "pprof", "callgrind", "speedscope",
                                              "firefox", "svg",   "html",      "jsonl"};
    std::optional<format> asked;
    flags.option(
        "--format", "FORMAT",
        [&](const std::string& name) { asked = format(choose(name, names, "a format")); },
        fmt::format("{} (default: as FILE's name tells, or else folded)", fmt::join(names, ", ")));
    flags.option("-o,--output-file", "FILE", path, "Write to FILE");
    flags.option(
        "--interval", "TIME", [this](const std::string& text) { bucket = parse_bucket(text); },
        "jsonl: the length of a time bucket (default 1m)");
    flags.flag("--gzip", table.is_gzipped, "jsonl: compress (the default if FILE ends in .gz)");
    flags.flag("--partition", table.is_partitioned, "jsonl: write FILE/date=DAY/host=HOST/*.jsonl");
    declare_input(flags, input);
    declare_presentation(flags, input);
    const arguments words = flags.parse(given);
    chosen = asked ? *asked : format_for(path);
    if ((bucket || table.is_gzipped || table.is_partitioned) && chosen != format::jsonl)
      throw error{"--interval, --gzip and --partition are for jsonl", "", "Add --format=jsonl."};
    table.is_gzipped |= path.ends_with(".gz");
    if (chosen == format::jsonl && table.is_gzipped && output::is_terminal(path))
      throw error{"gzip is not written to a terminal", "", "Name a file, as in -o table.jsonl.gz."};
    if (chosen == format::pprof && output::is_terminal(path))
      throw error{"pprof is a binary format, and is not written to a terminal", "",
                  "Name a file, as in -o profile.pb.gz."};
    input.specify(words);
    check_destination();
  }

 private:
  static std::chrono::seconds parse_bucket(const std::string& text) {
    const auto whole = std::chrono::floor<std::chrono::seconds>(parse_duration(text));
    if (whole != parse_duration(text))
      throw error{"'" + text + "' is not a whole number of seconds", "",
                  "Give --interval 1s or more."};
    return whole;
  }

  void check_destination() const {
    const bool has_no_file = path.empty() || path == "-";
    if (chosen == format::html && has_no_file && output::is_terminal(path))
      throw error{"an HTML report is not for a terminal", "",
                  "Add -o report.html, and open that file in a browser."};
    if (table.is_partitioned && has_no_file)
      throw error{"--partition writes a folder", "", "Name it with -o."};
    if (chosen == format::jsonl && input.options({}, {}).needs().interval.count() != 0)
      throw error{"--where time: counts from a recording's start, and jsonl by the calendar", "",
                  "Choose by the table's time column instead."};
  }

  /// The format that a file's name asks for.
  static format format_for(const std::string& path) {
    constexpr std::array<std::pair<const char*, format>, 14> patterns{{
        {"*.htm", format::html},
        {"*.html", format::html},
        {"*.jsonl", format::jsonl},
        {"*.jsonl.gz", format::jsonl},
        {"*.svg", format::svg},
        {"*.pb", format::pprof},
        {"*.pb.gz", format::pprof},
        {"*.pprof", format::pprof},
        {"*.pprof.gz", format::pprof},
        {"*.prof", format::pprof},
        {"*speedscope.json", format::speedscope},
        {"*firefox.json", format::firefox},
        {"*.callgrind", format::callgrind},
        {"callgrind.out*", format::callgrind},
    }};
    const std::string name = std::filesystem::path{path}.filename();
    const auto is_like = [&](const char* pattern) {
      return ::fnmatch(pattern, name.c_str(), FNM_CASEFOLD) == 0;
    };
    for (const auto& [pattern, meant] : patterns)
      if (is_like(pattern)) return meant;
    if (is_like("*.json") || is_like("*.gz"))
      throw error{"the name does not tell which format to write", path,
                  is_like("*.json") ? "Add --format=speedscope or --format=firefox."
                                    : "Add --format; only pprof and jsonl are written with gzip."};
    return format::folded;
  }
};

}  // namespace opcore::tools
