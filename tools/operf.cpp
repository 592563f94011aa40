#include <opcore/formats/detail/terminal/status_line.hpp>
#include <opcore/formats/tables.hpp>
#include <opcore/record/session/run.hpp>
#include <opcore_disasm/disassemblers.hpp>
#include <opcore_disasm/instruction_effects.hpp>

#include "input_flags.hpp"

namespace opcore::tools {
namespace {

void check_rotation(const detail::recording_options& options) {
  const auto& interval = options.rotation.interval;
  if (!interval && options.rotation.keep)
    throw error{"--keep counts the files of --rotate", "", "Add --rotate TIME."};
  if (!interval) return;
  if (*interval < std::chrono::milliseconds{100})
    throw error{"--rotate needs at least 100ms", "", "Give a longer time."};
  if (options.output.appends || options.sampling.wall || !options.probes.specifications.empty())
    throw error{"--rotate cannot go with --append, --wall or --probe, which need one file", "",
                "Leave out one of them."};
}

void check_heap(const detail::recording_options& options, bool attaches) {
  if (!options.sampling.heap_interval) return;
  if (attaches || options.sampling.whole_system)
    throw error{
        "--heap needs a library loaded as a program starts, so it cannot see one that is "
        "running",
        "", std::string{"Let operf start the program. "} + detail::heap::other_ways};
  if (!options.sampling.events.empty() || options.sampling.wall || !options.sampling.stacks ||
      !options.probes.specifications.empty() || !options.target.cpus.empty() ||
      options.rotation.interval)
    throw error{"--heap makes a recording of its own, in one file and with stacks", "",
                "Leave out --events, --wall, --probe, --cpus, --no-callgraph and --rotate."};
}

detail::recording_options parse(const arguments& given) {
  detail::recording_options options{.hook_folder = OPCORE_HOOK_FOLDER};
  std::optional<bool> stacks;
  arguments processes;
  bool has_no_children = false;
  command_line flags{"operf [FLAGS] (COMMAND [ARGUMENTS] | --pid LIST | --system-wide)",
                     "Records where a program and its children spend their time, with call stacks.",
                     "  operf ./program input.txt\n  operf --pid 1234 --duration 30s\n  operf -e "
                     "page-faults:10 -o faults.opcore make"};
  flags.repeated("-p,--pid", "LIST", processes,
                 "Attach to running processes, by id or name, and their descendants. A COMMAND "
                 "then says for how long");
  flags.flag("--no-children", has_no_children, "With --pid, leave out the existing descendants");
  flags.repeated(
      "-e,--events", "EVENTS", options.sampling.events,
      "NAME[:COUNT[:MASK[:KERNEL[:USER]]]] or perf's names (default cycles, else cpu-clock)");
  flags.option(
      "-F,--frequency", "HZ",
      [&](const std::string& text) {
        options.sampling.frequency = parse_count(text, "a frequency");
      },
      fmt::format("Samples per second of CPU time (default {})", detail::default_frequency));
  flags.flag(
      "-g,--callgraph", [&] { stacks = true; },
      "Record call stacks (the default, except with --system-wide)");
  flags.flag(
      "--no-callgraph", [&] { stacks = false; }, "Record only the running function");
  flags.flag(
      "--no-runtimes", [&] { options.sampling.runtimes = false; },
      "Keep the stacks of Python, Java and node native");
  flags.option(
      "--duration", "TIME",
      [&](const std::string& text) { options.duration = detail::parse_duration(text); },
      "Stop recording after 500ms, 30s, 5m, 1h...");
  flags.option("-d,--session-dir", "DIR", options.output.session_dir,
               "Record into DIR/samples (default ./oprofile_data)");
  flags.option("-o,--output", "FILE", options.output.file, "Record into FILE instead");
  flags.flag("-a,--append", options.output.appends, "Add to the recording that is there");
  flags.option(
      "--rotate", "TIME",
      [&](const std::string& text) { options.rotation.interval = detail::parse_duration(text); },
      "Start a new file, named after its time, that often");
  flags.option(
      "--keep", "N",
      [&](const std::string& text) {
        options.rotation.keep = parse_count(text, "a number of files");
      },
      "With --rotate, remove all but the newest N files");
  flags.option("--host", "NAME", options.target.info.host,
               "Label the samples with NAME, not the machine's own");
  flags.flag("-s,--system-wide", options.sampling.whole_system,
             "Record all processes, until Ctrl-C or the command's end");
  flags.flag("-t,--separate-thread", options.target.info.separate_threads,
             "Reports get columns for each thread");
  flags.flag("-c,--separate-cpu", options.target.info.separate_cpus,
             "Reports get columns for each CPU");
  flags.option(
      "--cpus", "LIST",
      [&](const std::string& text) { options.target.cpus = detail::parse_cpu_list(text); },
      "Take samples only on these CPUs, as in 0,2-5");
  flags.option(
      "--cgroup", "GROUP",
      [&](const std::string& text) {
        if (text.empty())
          throw error{"the cgroup has no name", "",
                      "Give --cgroup a path, a service or a container's id."};
        options.target.cgroup = text;
      },
      "Record one container or service, as --system-wide does");
  flags.flag("--wall", options.sampling.wall, "Record the time that threads spend waiting, too");
  flags.flag(
      "--heap",
      [&] { options.sampling.heap_interval = options.sampling.heap_interval.value_or(0); },
      "Record who allocates memory: in all, at the peak, and still at the end");
  flags.option(
      "--heap-interval", "BYTES",
      [&](const std::string& text) {
        options.sampling.heap_interval = parse_count(text, "a number of bytes");
      },
      "The same, sampling every BYTES on average; 1 is exact (default: as fits the program)");
  flags.repeated("--probe", "SPEC", options.probes.specifications,
                 "Count and time each call of [IMAGE:]FUNCTION, a glob, or a USDT marker "
                 "PROVIDER:NAME (repeatable; needs root)");
  flags.option(
      "-k,--vmlinux", "FILE",
      [&](const std::string& path) { options.target.vmlinux = detail::checked_vmlinux(path); },
      "The running kernel's file, for its source lines and instructions");
  flags.flag(
      "--no-vmlinux", [&] { options.target.vmlinux.clear(); },
      "Name the kernel's code from /proc/kallsyms (the default)");
  flags.obsolete("-l,--lazy-conversion", "", "samples are always written as they come");
  flags.obsolete("-V,--verbose", "LIST", "opreport --stats gives the details of a recording");
  flags.flag(
      "-u", [] { parse({"--help"}); }, "The same as --help");
  options.command = flags.parse_until_command(given);
  const bool has_only_cpus =
      !options.target.cpus.empty() && options.command.empty() && processes.empty();
  if (!options.target.cgroup.empty() || has_only_cpus) options.sampling.whole_system = true;
  if (options.sampling.wall && !options.target.cpus.empty())
    throw error{"--wall follows threads on all CPUs", "", "Leave out --cpus."};
  if (!options.probes.specifications.empty() &&
      (options.sampling.whole_system || !options.target.cpus.empty()))
    throw error{"--probe counts the calls of one program, on all CPUs", "",
                "Leave out --system-wide, --cpus and --cgroup."};
  options.probes.decode = [decoder = std::make_shared<detail::combined_disassembler>()](
                              auto... what) { return decoder->decode(what...); };
  options.target.decoder = decode_effect;
  options.sampling.stacks = stacks.value_or(!options.sampling.whole_system);
  if (options.sampling.whole_system ? !processes.empty()
                                    : processes.empty() && options.command.empty())
    throw error{processes.empty() ? "nothing to profile"
                                  : "--pid and another target cannot both be profiled",
                "", "Run 'operf COMMAND', 'operf --pid PID' or 'operf --system-wide'."};
  check_heap(options, !processes.empty());
  if (has_no_children && processes.empty())
    throw error{"--no-children goes with --pid", "", "Add --pid, or leave it out."};
  if (!processes.empty()) options.target.pids = detail::find_processes(processes);
  if (!processes.empty() && !has_no_children)
    options.target.children = detail::existing_children::included;
  if (options.output.file == "-")
    throw error{"a recording does not go to standard output, which is the command's", "",
                "Give -o a file or a named pipe."};
  if (options.output.session_dir.empty())
    throw error{"the session directory has no name", "", "Give -d a folder."};
  check_rotation(options);
  return options;
}

void announce(const detail::recording_run& run, const std::vector<int>& cpus) {
  const std::vector<int> online = detail::online_cpus();
  for (const int each : cpus)
    if (std::ranges::count(online, each) == 0)
      note({fmt::format("CPU {} is offline, and gives no samples while it is", each)});
  for (const std::string& each : run.plan().notes) note({each});
  if (const auto small = run.explain_small_copy()) warn(*small);
  if (const auto interval = run.plan().options().heap_interval)
    return note({"Profiler started: " +
                 (*interval == 0   ? "a sample of the allocations"
                  : *interval == 1 ? "every allocation"
                                   : fmt::format("allocations every {} bytes", *interval))});
  arguments events;
  for (std::size_t i = 0; i < run.catalog().event_count(); ++i) {
    const event& each = run.catalog()[event_id(i)];
    events.push_back(each.frequency != 0 ? fmt::format("{} at {} Hz", each.name, each.frequency)
                                         : fmt::format("{} every {}{}", each.name, each.period,
                                                       each.is_clock() ? " ns" : ""));
  }
  note({"Profiler started: " + detail::join(events, ", ") +
        (run.plan().may_sample_kernel ? "" : ", user code only (the kernel needs root)")});
}

/// Warnings about the recording; and on a terminal, what it shows and what to try next.
void conclude(const detail::recording_options& options, const std::string& path,
              bool on_terminal) try {
  const dataset data = profile_input{.inputs = {path}}.load(
      on_terminal ? granularity::only_stacks() : granularity::flat(), inlined_frames::hidden);
  if (on_terminal) detail::write_all(STDERR_FILENO, overview(data, STDERR_FILENO));
  print_trust(data, false);
  std::string place;
  if (options.output.session_dir != detail::local_session_dir)
    place = " --session-dir " + detail::shell_word(options.output.session_dir);
  if (!options.output.file.empty()) place = " --input " + detail::shell_word(path);
  const char* report = !options.probes.specifications.empty() ? "opreport --probes"
                       : options.sampling.wall                ? "opreport --group-by own_line,state"
                       : options.sampling.heap_interval       ? "opreport --group-by own_line"
                                                              : "opreport -l";
  if (on_terminal)
    detail::write_all(STDERR_FILENO,
                      fmt::format("Next: opview{0}\n  or: {1}{0}\n  or: opannotate --source{0}\n",
                                  detail::printable(place), report));
} catch (const error& failure) {
  warn({failure.what(), failure.remedy()});
}

}  // namespace

int operf(const arguments& given) try {
  const detail::recording_options options = parse(given);
  detail::protected_files::add_command(options.command);
  detail::recording_run run{options};
  announce(run, options.target.cpus);
  detail::status_line status;
  const auto recorded = [&] { return detail::quantity(run.sample_count(), "sample"); };
  bool has_failed = false;
  try {
    run.record([&] { status.show("operf: " + recorded()); });
    status.clear();
    detail::write_all(STDERR_FILENO, fmt::format("\nProfiling done. {} in {}\n", recorded(),
                                                 detail::printable(run.path())));
    if (!options.rotation.interval && detail::file::open_regular(run.path()))
      conclude(options, run.path(), ::isatty(STDERR_FILENO) != 0);
  } catch (const detail::launch_error&) {
    throw;
  } catch (const error& failure) {
    status.clear();
    report(failure);
    has_failed = true;
  }
  if (run.command_is_running()) note({"The recording has ended. Waiting for the command to exit."});
  const int command_status = run.wait_for_command();
  run.share_interrupt();
  return has_failed && command_status == 0 ? 2 : command_status;
} catch (const detail::launch_error& failure) {
  report(failure);
  return failure.status;
}

}  // namespace opcore::tools
