#pragma once

#include <opcore/base/byte_cursor.hpp>
#include <opcore/base/text.hpp>
#include <opcore/model/recording_info.hpp>

// Profiles that opcore recognises but does not read.
namespace opcore::detail {

/// DTrace prints each stack as indented frames, and then its count on a line of its own.
inline bool is_dtrace_output(bytes start) {
  bool follows_frame = false;
  bool found = false;
  for_each_line(start, [&](std::string_view line) {
    found = found || (follows_frame && parse_number(line) && !line.starts_with("0x"));
    const bool has_count = parse_decimal(line.substr(line.find_last_of(" \t") + 1)).has_value();
    follows_frame = !has_count && (line.find('`') != bytes::npos || line.starts_with("0x"));
  });
  return found;
}

/// What a file that begins with `start` is, and how to convert it. Many of these have lines that
/// end in a number, so ask this before taking a file for folded stacks.
inline std::optional<notice> foreign_format(bytes start) {
  using namespace std::string_view_literals;
  constexpr std::size_t head_size = 4096;
  const bytes head = trim(without_byte_order_mark(start.substr(0, head_size)));
  const auto has = [&](bytes sign) { return head.find(sign) != bytes::npos; };
  const auto has_line = [&](const std::string& sign) {
    return head.starts_with(sign) || has("\n" + sign) || has("\r" + sign);
  };
  const auto is_json_with = [&](bytes sign) {
    return head.starts_with('{') && start.find(sign) != bytes::npos;
  };
  const auto by_script = [](const std::string& script) {
    return "Convert it with FlameGraph's script: " + script + " FILE > NEW.folded";
  };
  const char* record_again = "Give opcore the recording that it was made from";

  if (start.starts_with("FLR\0"sv))
    return notice{
        "a Java Flight Recorder (JFR) file",
        "Convert it with async-profiler's converter: jfrconv -o collapsed FILE NEW.folded"};
  for (const bytes sign :
       {"heap profile: "sv, "goroutine profile: total "sv, "--- contention:"sv,
        "threadcreate profile: total "sv, "--- mutex:"sv, "\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"sv})
    if (start.starts_with(sign))
      return notice{"in one of pprof's old formats",
                    "Convert it with: go tool pprof -proto -output NEW.pb.gz PROGRAM FILE"};
  if (start.starts_with("gmon\1\0\0\0"sv))
    return notice{"gprof's gmon.out, which has no stacks",
                  "Read it with: gprof PROGRAM FILE. For opcore, record with: operf PROGRAM"};
  if (is_json_with("speedscope.app/file-format-schema"))
    return notice{"a speedscope file",
                  std::string{record_again} + ", or record with: py-spy record --format raw"};
  if (is_json_with("\"callFrame\""))
    return notice{"a V8 .cpuprofile", "Record with: operf node --perf-basic-prof SCRIPT"};
  if (is_json_with("\"preprocessedProfileVersion\""))
    return notice{"a Firefox Profiler file", std::string{record_again} + ", or record with operf."};
  if (head.starts_with("<!DOCTYPE html") || head.starts_with("<!doctype html"))
    return notice{"an HTML page",
                  std::string{record_again} +
                      ". Convert async-profiler's with: jfrconv -o collapsed FILE NEW.folded"};
  if ((head.starts_with("<?xml") && has("<svg")) || head.starts_with("<svg "))
    return notice{
        "an SVG picture, such as a flame graph",
        std::string{record_again} + ". py-spy writes one with: py-spy record --format raw"};
  if (head.starts_with("# callgrind format") || (has_line("events: ") && has_line("fn=")) ||
      (has_line("events: ") && has_line("cmd: ")))
    return notice{"a callgrind or cachegrind file, which has no stacks",
                  "Read it with: callgrind_annotate FILE. For opcore, record with: operf PROGRAM"};
  if (has_line("time_unit: ") && has_line("snapshot="))
    return notice{"a massif file", "Read it with: ms_print FILE"};
  if (has_line("# Overhead ") || has_line("# Children "))
    return notice{"the text of perf report",
                  "Give opcore the perf.data file, or: perf script > NEW"};
  if (has("Performance counter stats for "))
    return notice{"the text of perf stat, which has no samples", "Record with: operf PROGRAM"};
  if (has(". ... raw event: size "))
    return notice{"the text of perf script -D", "Give opcore the perf.data file itself."};
  if (head.starts_with("goroutine ") && has("]:"))
    return notice{"a dump of Go's goroutines",
                  "Fetch /debug/pprof/goroutine without ?debug=, which gives a pprof file."};
  if ((head.starts_with('[') || head.starts_with('{')) &&
      (has("\"traceEvents\"") || has("\"ph\":")))
    return notice{"a Chrome trace", by_script("stackcollapse-chrome-tracing.py")};
  if (has_line("Full thread dump "))
    return notice{"a Java thread dump", by_script("stackcollapse-jstack.pl")};
  if (head.starts_with("Analysis of sampling ") || has_line("Call graph:"))
    return notice{"the output of macOS's sample", by_script("stackcollapse-sample.awk")};
  if (has_line("@[") && (head.starts_with("Attaching ") || has("]: ")))
    return notice{"the output of bpftrace", by_script("stackcollapse-bpftrace.pl")};
  if (is_dtrace_output(start)) return notice{"raw DTrace output", by_script("stackcollapse.pl")};
  return std::nullopt;
}

}  // namespace opcore::detail
