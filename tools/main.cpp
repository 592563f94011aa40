// All tools are one program, which acts on the name that it was called by, or on its first word.
#include <csignal>
#include <opcore/base/pattern.hpp>
#include <opcore/formats/detail/terminal/progress_line.hpp>

#include "tools.hpp"

namespace opcore::tools {
namespace {

struct tool {
  std::string_view name;
  std::string_view subcommand;
  int (*run)(const arguments&);
  std::string_view purpose;
};

constexpr std::array all_tools{
    tool{"operf", "record", operf, "record a profile"},
    tool{"opreport", "report", opreport, "print tables, call graphs and trees"},
    tool{"opview", "view", opview, "browse a profile in the terminal"},
    tool{"opannotate", "annotate", opannotate, "show samples on source lines and instructions"},
    tool{"opexport", "export", opexport, "write a profile for other programs"},
    tool{"opdiff", "diff", opdiff, "compare runs, and tell change from noise"},
    tool{"opcontrol", "control", opcontrol, "record the whole system in the background"},
    tool{"ocount", "count", ocount, "count events"},
    tool{"ophelp", "events", ophelp, "list the events of this machine"},
    tool{"oparchive", "archive", oparchive, "bundle a profile with its binaries"},
    tool{"opgprof", "gprof", opgprof, "write a gmon.out for gprof"},
    tool{"opimport", "import", opimport, "convert a profile into an opcore recording"},
};

std::string_view running = "opcore";

void say(std::string_view kind, detail::ink look, const notice& message) {
  using namespace detail;
  end_progress();
  std::string text = fmt::format("{}: {}{}\n", running, kind, printable(message.text));
  if (!message.remedy.empty()) text += "  " + printable(message.remedy) + "\n";
  if (::isatty(STDERR_FILENO) != 0) text = wrapped(text, width_of_stream(STDERR_FILENO));
  if (const std::size_t at = text.find(trim(kind)); !kind.empty())
    text.replace(at, kind.size(),
                 palette::for_stream(STDERR_FILENO).paint(look, text.substr(at, kind.size())));
  write_all(STDERR_FILENO, text);
}

int run(std::string_view called_as, arguments given) {
  const auto* chosen = std::ranges::find(all_tools, called_as, &tool::name);
  if (chosen == all_tools.end()) {
    std::string listing;
    std::vector<std::string_view> subcommands;
    for (const tool& each : all_tools) {
      listing += fmt::format("\n  {:<10}{} ({})", each.subcommand, each.purpose, each.name);
      subcommands.push_back(each.subcommand);
    }
    command_line flags{"opcore COMMAND [FLAGS]",
                       "A sampling profiler for Linux. Its commands:" + listing,
                       "  opcore record ./program\n  opcore report -l"};
    given = flags.parse_until_command(given.empty() ? arguments{"--help"} : given);
    if (given.empty()) throw error{"no command was given", "", "'opcore --help' lists them."};
    chosen =
        std::ranges::find_if(all_tools, [&](const tool& each) { return given[0] == each.name; });
    if (chosen == all_tools.end())
      chosen = &all_tools.at(detail::choose(given[0], subcommands, "a command"));
    given.erase(given.begin());
  }
  running = chosen->name;
  const detail::progress_line progress{running};
  return chosen->run(given);
}

}  // namespace

void note(const notice& message) { say("", detail::ink::plain, message); }
void warn(const notice& message) { say("warning: ", detail::ink::warm, message); }
void report(const error& failure) {
  say("error: ", detail::ink::hot, {failure.what(), failure.remedy()});
}

}  // namespace opcore::tools

int main(int count, char** words) {
  using namespace opcore;
  try {
    if (count < 1) return 1;
    // A file-size limit must fail the write, not end the tool. A handler, unlike ignoring the
    // signal, is not handed on to a command that we start.
    if (std::signal(SIGXFSZ, [](int) {}) == SIG_IGN) std::signal(SIGXFSZ, SIG_IGN);
    return tools::run(detail::base_name(words[0]), {words + 1, words + count});
  } catch (const tools::command_line::finished&) {
    return 0;
  } catch (const detail::closed_pipe&) {
    return 128 + SIGPIPE;
  } catch (const error& failure) {
    tools::report(failure);
  } catch (const std::bad_alloc&) {
    tools::report(
        error{"out of memory", "", "Report on fewer files at a time, or without stacks."});
  } catch (const std::exception& failure) {
    tools::report(error{failure.what()});
  }
  return 1;
}
