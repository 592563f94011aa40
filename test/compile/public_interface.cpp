// Uses each name that the manual shows, as a program may. A change that breaks this file needs an
// upgrade step in the changelog.
#include <opcore/core.hpp>
#include <opcore/formats/html.hpp>
#include <opcore/formats/live.hpp>
#include <opcore/model/disassembler.hpp>
#include <opcore/opcore.hpp>
#include <opcore/oprofile/annotation.hpp>
#include <opcore/oprofile/archive.hpp>
#include <opcore/oprofile/gprof.hpp>
#include <opcore/oprofile/tables.hpp>
#include <opcore/self_recorder.hpp>
#include <opcore_disasm/disassemblers.hpp>
#include <opcore_disasm/instruction_effects.hpp>
#include <range/v3/view/filter.hpp>

using namespace opcore;
using std::string;
using notices = std::vector<notice>;

/// Each value must convert to `Type`.
template <class Type>
void are(const std::type_identity_t<Type>& /*first*/,
         const std::convertible_to<Type> auto&... /*others*/) {}

struct own_source {
  opcore::catalog names;
  [[nodiscard]] const opcore::catalog& catalog() const { return names; }
  static std::span<const sample> next_batch() { return {}; }
};
struct own_symbols {
  static std::optional<symbol> find_symbol(const image& /*owner*/, file_offset /*at*/) {
    return {};
  }
};
struct own_lines : own_symbols {
  static std::vector<source_location> find_lines(const image& /*owner*/, file_offset /*at*/) {
    return {};
  }
  static source_location find_line(const image& /*owner*/, file_offset /*at*/) { return {}; }
  static string demangle(std::string_view name) { return string{name}; }
};
struct own_policy {
  static int key(const sample_view& /*taken*/) { return 0; }
  static std::vector<string> label(const sample_view& /*taken*/) { return {}; }
};
struct own_disassembler {
  static std::optional<instruction> decode(instruction_set /*set*/, std::string_view /*code*/,
                                           elf_address /*at*/) {
    return {};
  }
};

static_assert(SampleSource<own_source> && SampleSource<profile> && SampleSource<memory_source>);
static_assert(SymbolTable<own_symbols> && SymbolTable<symbolizer> && SymbolTable<recorded_symbols>);
static_assert(LineTable<own_lines> && LineTable<symbolizer> && AggregationPolicy<own_policy>);
static_assert(Disassembler<own_disassembler> && Disassembler<combined_disassembler> &&
              Disassembler<capstone_disassembler> && Disassembler<zydis_disassembler>);
static_assert(std::derived_from<error, std::runtime_error>);

void sources(memory_source& source, const error& failure) {
  are<string>(failure.cause(), failure.where(), failure.remedy());
  catalog& known = source.catalog();
  const image_id code = known.add(image{.path = ""});
  known.add(code, symbol{"", {0}, 1});
  known.add(frame{code, file_offset{0}},
            {source_location{.file = "", .line = 1, .declaration = ""}});
  source.add({.stack = known.add(stack_id::empty, frame{}),
              .task = known.add(task{.cmdline = ""}),
              .event = known.add(
                  event{.name = "", .unit = weight_unit::bytes, .period = 1, .is_sampled = true}),
              .time = 0,
              .weight = 1});
  are<recording_info>(known.info);
  are<counters>(known.counters);
  are<std::vector<sample>>(known.arcs);
  are<notices>(known.warnings);

  const open_options options{.arguments = true, .decoder = decode_effect};
  are<profile>(open("a"), open("a", options), open_all({"a", "b"}), self_recorder{}.stop(),
               self_recorder{{.frequency = 1, .decoder = decode_effect}}.stop());
  symbolizer symbols{search_paths{}};
  write_recording("a", source, symbols);
}

void views(const sample_view& taken) {
  are<sample>(taken.raw());
  are<event>(taken.event());
  are<task>(taken.task());
  const stack_frame top = taken.frames().at(0);
  are<image>(taken.app(), taken.image(), top.function.image());
  are<std::string_view>(taken.symbol(), taken.file(), taken.caller_of("f"), taken.stack().at(0),
                        top.function.name(), top.file);
  are<bool>(taken.stack_contains("f"), taken.line() == top.line, where("comm=a")(taken));
}

void reports(own_source& source, own_lines& table_of_lines) {
  using opcore::operator&;
  const auto are_policies = [](const AggregationPolicy auto&... /*each*/) {};
  are_policies(by::host, by::app, by::pid, by::tid, by::comm, by::cmdline, by::cpu, by::cgroup,
               by::mode, by::state, by::image, by::symbol, by::caller, by::file, by::line,
               by::address, by::time(std::chrono::seconds{1}), by::caller_of("f"), by::keys("pid"),
               per_process, per_library, per_kernel, per_thread, per_cpu,
               own_policy{} & own_policy{});
  auto chosen = samples(source, table_of_lines, inlined_frames::shown) |
                ranges::views::filter(where("comm=a"));
  const table rows = aggregate(chosen, by::pid & own_policy{}).top(1);
  are<table>(aggregate(samples(source, table_of_lines, inlined_frames::hidden), own_policy{}),
             aggregate(samples(source, table_of_lines), own_policy{}));
  are<std::size_t>(rows.size(), rows.empty(), rows[0].labels.size());
  for (const row& each : rows) {
    are<event_id>(each.event);
    are<string>(each.event_name, each.label());
    are<tally>(each.amount, each.total);
    are<double>(each.percent(), each.confidence().high);
  }
}

void datasets(own_source& source, own_lines& lines, const output& out) {
  const dataset data = load(source, lines,
                            {.keep = {.stacks = true, .times = true},
                             .filter = {{where("pid=1")}},
                             .inlines = inlined_frames::shown});
  auto hot = data.samples() | ranges::views::filter(where("comm=a"));
  are<notice>(data.warnings().at(0), *data.stack_summary());
  write_table(out, hot, aggregate(hot, by::pid), {"pid"}, {.format = table_format::csv});
  write_trees(out, hot,
              call_tree(hot, per_process, {tree_direction::bottom_up, 1, recursion::kept}));
  write_statistics(out, data);
  write_calls(out, data, probed_calls(data, {"tid"}));
  are<graph_arc>(call_graph(hot, per_kernel).at(0).arcs.at(0));
  are<notices>(write_folded(out, hot), write_pprof(out, hot), write_callgrind(out, hot),
               write_speedscope(out, hot), write_firefox(out, hot), write_flame_graph(out, hot),
               write_html(out, hot, own_disassembler{}), jsonl_writer{"a"}.finish(),
               show_live("a", {}, {}, {"symbol"}));
  diff_runs runs;
  runs.add(diff_side::base, data, "a");
  write_diff(out, runs.compare());
  write_diff_flame_graph(out, runs.compare());

  oprofile::profile_input input;
  input.specify({"session:previous"});
  oprofile::write_images(out, input.load({}, inlined_frames::hidden));
  oprofile::write_symbols(out, data);
  oprofile::write_differential(out, data, data);
  oprofile::write_gmon(out, data);
  are<notices>(oprofile::write_call_graph(out, data), oprofile::write_xml(out, data, {}, {}, false),
               oprofile::write_annotation(out, annotate(data, own_disassembler{})),
               oprofile::write_archive("a", input).warnings);
}

void instructions() {
  are<instruction_set>(instruction_set::x86_64, instruction_set::x86, instruction_set::aarch64,
                       instruction_set::arm, instruction_set::thumb);
  are<control_flow>(control_flow::next, control_flow::call, control_flow::branch,
                    control_flow::jump, control_flow::stop);
  are<instruction>({.size = 1, .text = "", .flow = {}, .target = elf_address{}, .reference = {}});
  are<std::optional<instruction>>(combined_disassembler{}.decode({}, "", {}),
                                  capstone_disassembler{x86_syntax::att}.decode({}, "", {}),
                                  zydis_disassembler{x86_syntax::intel}.decode({}, "", {}));
}
