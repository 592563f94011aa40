#include <opcore/analysis/detail/chosen_calls.hpp>
#include <opcore/formats/detail/callgrind/writer.hpp>
#include <opcore/formats/detail/firefox/writer.hpp>
#include <opcore/formats/detail/flame/writer.hpp>
#include <opcore/formats/detail/folded_writer.hpp>
#include <opcore/formats/detail/pprof_writer.hpp>
#include <opcore/formats/detail/speedscope_writer.hpp>

#include "html_export.hpp"
#include "jsonl_export.hpp"

namespace opcore::tools {
namespace {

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
constexpr std::array<std::string_view, 8> format_names{
    "folded", "pprof", "callgrind", "speedscope", "firefox", "svg", "html", "jsonl"};

/// The format that a file's name asks for.
format format_for(const std::string& path) {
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
  const std::string name = detail::to_lower(detail::base_name(path));
  for (const auto& [pattern, meant] : patterns)
    if (detail::matches(pattern, name)) return meant;
  if (name.ends_with(".json") || name.ends_with(".gz"))
    throw error{"the name does not tell which format to write", path,
                name.ends_with(".json")
                    ? "Add --format=speedscope or --format=firefox."
                    : "Add --format; only pprof and jsonl are written with gzip."};
  return format::folded;
}

bool is_terminal(const std::string& path) {
  if (path.empty() || path == "-") return ::isatty(STDOUT_FILENO) != 0;
  if (std::error_code ignored; !std::filesystem::is_character_file(path, ignored)) return false;
  const detail::file device{::open(path.c_str(), O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)};
  return ::isatty(device.descriptor()) != 0;
}

detail::distinctions needs_of(format chosen) {
  const bool has_timeline = chosen == format::speedscope || chosen == format::firefox;
  return {
      .stacks = true, .threads = has_timeline || chosen == format::pprof, .times = has_timeline};
}

/// How far to trust the profile, for the formats that can carry it to whoever opens the file.
std::vector<std::string> remarks_on(const detail::loaded_profile& loaded) {
  std::vector<std::string> remarks;
  if (loaded.covered().entries != 0)
    remarks.push_back(detail::describe_stacks(loaded.catalog(), loaded.covered()).text);
  for (const notice& each : loaded.warnings(false)) remarks.push_back(each.text);
  return remarks;
}

void write_first_event(detail::text_sink& out, detail::loaded_profile& loaded, format chosen) {
  const auto events = detail::exported_events(loaded.samples());
  const auto first = events.empty() ? detail::exported_event{} : events[0];
  if (chosen == format::firefox) {
    detail::firefox::writer{out, loaded.names(), first}.write(loaded.samples(), remarks_on(loaded));
  } else if (chosen == format::svg) {
    detail::write_flame_graph(out, loaded, first.id);
  } else {
    detail::write_folded(out, loaded.samples(), first.id, loaded.names());
  }
  if (events.size() > 1)
    warn({fmt::format("the {} format holds one event, so only {} was written",
                      format_names[detail::index(chosen)], first.title),
          "Choose another with --where event=NAME."});
}

void write(detail::text_sink& out, detail::loaded_profile& loaded, format chosen,
           const detail::selection& filters) {
  detail::resolver& names = loaded.names();
  if (chosen == format::pprof) {
    detail::pprof::writer{out, names}.write(loaded.samples(), remarks_on(loaded));
  } else if (chosen == format::callgrind) {
    detail::callgrind_writer{out, names}.write(
        loaded.samples(), detail::chosen_calls(loaded, filters), remarks_on(loaded));
  } else if (chosen == format::speedscope) {
    detail::speedscope_writer{out, names}.write(loaded.samples());
  } else {
    write_first_event(out, loaded, chosen);
  }
}

}  // namespace

int opexport(const arguments& given) {
  profile_input input;
  std::optional<format> asked;
  std::string output;
  command_line flags{"opexport [FLAGS] [SPECIFICATION]",
                     "Writes a profile as a web page, a picture, or for another program to read.",
                     "  opexport -o profile.html\n"
                     "  opexport -o cpu.pb.gz && go tool pprof -top cpu.pb.gz\n"
                     "  opexport --format=folded --input perf.data --where comm=worker"};
  flags.option(
      "--format", "FORMAT",
      [&](const std::string& name) {
        asked = format(detail::choose(name, format_names, "a format"));
      },
      detail::join(format_names, ", ") + " (default: as FILE's name tells, or else folded)");
  flags.option("-o,--output-file", "FILE", output, "Write to FILE");
  jsonl_export table;
  table.declare(flags);
  input.declare(flags);
  input.declare_presentation(flags);
  const arguments words = flags.parse(given);
  const format chosen = asked ? *asked : format_for(output);
  if (table.has_flags() && chosen != format::jsonl)
    throw error{"--interval, --gzip and --partition are for jsonl", "", "Add --format=jsonl."};
  if (chosen == format::jsonl && table.is_binary(output) && is_terminal(output))
    throw error{"gzip is not written to a terminal", "", "Name a file, as in -o table.jsonl.gz."};
  if (chosen == format::pprof && is_terminal(output))
    throw error{"pprof is a binary format, and is not written to a terminal", "",
                "Name a file, as in -o profile.pb.gz."};
  input.specify(words);
  input.merges_builds = chosen == format::svg;
  if (chosen == format::jsonl) {
    table.write(input, output);
    return 0;
  }
  if (chosen == format::html) {
    export_html(input, output);
    return 0;
  }

  detail::text_sink out{output};
  const auto loaded = input.load(needs_of(chosen), true);
  write(out, *loaded, chosen, input.chosen);
  out.finish();
  tell_trust(*loaded, true);
  return 0;
}

}  // namespace opcore::tools
