#include <opcore/oprofile/detail/count_writer.hpp>
#include <opcore/record/count/run.hpp>

#include "tools.hpp"

namespace opcore::tools {
namespace {

using detail::counting_mode;

struct ocount_options {
  detail::counting_options counting;
  bool is_brief = false;
  bool is_verbose = false;
  std::string output;
};

std::vector<int> parse_ids(const std::string& text, counting_mode mode) {
  if (mode == counting_mode::cpus) {
    const auto cpus = detail::parse_ranges(text);
    if (cpus && !cpus->empty()) return *cpus;
    throw error{"'" + text + "' is not a list of CPUs", "", "Write it as in 0,2 or 3-8."};
  }
  std::vector<int> ids;
  for (const std::string_view each : detail::split(text, ','))
    ids.push_back(detail::parse_number<int>(detail::trim(each)).value_or(0));
  if (!ids.empty() && std::ranges::min(ids) > 0) return ids;
  throw error{"'" + text + "' is not a list of ids", "", "Write it as in 1234,1240."};
}

void parse_interval(const std::string& text, detail::counting_options& options) {
  std::string_view rest = text;
  const auto length = detail::parse_number<std::uint32_t>(detail::take_until(rest, ':'));
  const bool has_times = text.find(':') != std::string::npos;
  options.interval = std::uint64_t{length.value_or(0)} * 1'000'000;
  options.intervals = detail::parse_number(rest).value_or(0);
  if (options.interval == 0 || (has_times && options.intervals == 0))
    throw error{"'" + text + "' is not an interval", "",
                "Write MILLISECONDS[:TIMES] with positive whole numbers, as in 500 or 1000:10."};
}

ocount_options parse_ocount(const arguments& given) {
  ocount_options options;
  detail::counting_options& counting = options.counting;
  std::set<counting_mode> modes;
  bool by_cpu = false;
  bool by_thread = false;
  command_line flags{"ocount [FLAGS] (COMMAND [ARGUMENTS] | -s | -C CPUS | -p PIDS | -r TIDS)",
                     "Counts events in a program, in running processes or threads, or on CPUs.",
                     "  ocount ./program input.txt\n  ocount -e instructions,branch-misses make\n"
                     "  ocount -p 1234 --separate-thread\n  ocount -s -b -i 1000:10"};
  const auto ids_of = [&](counting_mode mode) {
    return [&, mode](const std::string& text) {
      modes.insert(mode);
      for (const int id : parse_ids(text, mode)) counting.ids.push_back(id);
    };
  };
  flags.flag(
      "-s,--system-wide", [&] { modes.insert(counting_mode::system); }, "Count on all CPUs");
  flags.option("-C,--cpu-list", "CPUS", ids_of(counting_mode::cpus), "Count on CPUs, as in 0,3-8");
  flags.option("-p,--process-list", "PIDS", ids_of(counting_mode::processes),
               "Count running processes, and what they start");
  flags.option("-r,--thread-list", "TIDS", ids_of(counting_mode::threads), "Count running threads");
  flags.repeated(
      "-e,--events", "EVENTS", counting.events,
      "NAME[:MASK[:KERNEL[:USER]]] or perf's names (default cycles, else software events)");
  flags.flag("-c,--separate-cpu", by_cpu, "A row for each CPU; needs -s or -C");
  flags.flag("-t,--separate-thread", by_thread, "A row for each thread; needs -p or -r");
  flags.flag("-b,--brief-format", options.is_brief,
             "Print CSV: [CPU or thread,]event,count,percent");
  flags.option(
      "-i,--time-interval", "MS[:TIMES]",
      [&](const std::string& text) { parse_interval(text, counting); },
      "Print the increase every MS milliseconds, TIMES times");
  flags.option("-f,--output-file", "FILE", options.output, "Write the counts to FILE");
  flags.flag("-V,--verbose", options.is_verbose, "Show what the kernel is asked to count");
  flags.flag(
      "-u", [&] { parse_ocount({"--help"}); }, "The same as --help");
  counting.command = flags.parse_until_command(given);

  if (!counting.command.empty()) modes.insert(counting_mode::command);
  if (modes.size() != 1)
    throw error{
        modes.empty() ? "nothing to count" : "only one kind of target can be counted", "",
        "Give a command, or one of --system-wide, --cpu-list, --process-list and --thread-list."};
  counting.mode = *modes.begin();
  if (by_cpu && counting.mode != counting_mode::system && counting.mode != counting_mode::cpus)
    throw error{"--separate-cpu is only valid with --system-wide or --cpu-list"};
  if (by_thread && counting.mode != counting_mode::processes &&
      counting.mode != counting_mode::threads)
    throw error{"--separate-thread is only valid with --process-list or --thread-list"};
  counting.separate = by_cpu || by_thread;
  return options;
}

void show_encodings(const detail::counting_plan& plan) {
  for (const detail::event_request& event : plan.events)
    for (const auto& each : event.encodings)
      note({fmt::format("{}: type {}, config {:#x}, kernel {:d}, user {:d}", event.name,
                        each.attr.type, each.attr.config, event.kernel, event.user)});
}

}  // namespace

int ocount(const arguments& given) {
  const ocount_options options = parse_ocount(given);
  detail::counting_run run{options.counting};
  if (arguments command = options.counting.command; !command.empty()) {
    command.front() = run.subject();  // As found on the PATH.
    detail::protected_files::add_command(command);
  }
  detail::text_sink out{options.output};
  for (const std::string& each : run.plan().notes) note({each});
  if (options.is_verbose) show_encodings(run.plan());
  try {
    run.start();
  } catch (const detail::launch_error& failure) {
    report(failure);
    return failure.status;
  }
  if (options.counting.command.empty() && options.counting.intervals == 0)
    note({"Counting for " + run.subject() + ". Ctrl-C or SIGINT ends it."});
  const detail::count_writer writer{options.is_brief, options.counting.interval};
  int own_status = 0;
  try {
    run.count([&](const detail::event_counts& counts) {
      writer.write(out, counts);
      out.finish();  // Each interval can be read at once.
    });
  } catch (const detail::closed_pipe&) {
    own_status = 128 + SIGPIPE;
  } catch (const error& failure) {
    report(failure);
    own_status = 2;
  }
  if (run.command_is_running() && !run.was_interrupted())
    note({"Counting has ended. Waiting for the command to exit."});
  const int command_status = run.wait_for_command();
  return command_status != 0 ? command_status : own_status;
}

}  // namespace opcore::tools
