// Uses each public name as a program may. Every later release must compile this file unchanged, so
// it is only ever added to.
#include <opcore/core.hpp>
#include <opcore/model/disassembler.hpp>
#include <opcore/opcore.hpp>
#include <opcore/self_recorder.hpp>
#include <opcore_disasm/disassemblers.hpp>
#include <opcore_disasm/instruction_effects.hpp>
#include <range/v3/view/filter.hpp>

using namespace opcore;
using std::size_t;
using std::string;
using std::uint64_t;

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
static_assert(std::movable<profile> && std::movable<catalog> && std::copyable<table> &&
              std::copyable<sample_view>);

void values() {
  const error failure{"cause", "where", "remedy"};
  are<string>(failure.cause(), failure.where(), failure.remedy(), error{"cause"}.what(),
              demangle("_Z1f"));
  const file_offset at{.value = 1};
  are<file_offset>(at + 1, at - 1);
  are<uint64_t>(at - at, elf_address{1}.value);
  are<bool>(at < at + 1, sample{} == sample{}, frame{} == frame{}, task{} < task{},
            event{} == event{}, symbol{} == symbol{}, notice{} == notice{},
            source_location{} == source_location{});
  are<image_id>(image_id::unknown, image_id::truncated);
  are<image_kind>(image_kind::unknown, image_kind::truncated, image_kind::file, image_kind::kernel,
                  image_kind::module, image_kind::vdso, image_kind::anonymous, image_kind::jit);
  are<stack_method>(stack_method::none, stack_method::unwound, stack_method::frame_pointers,
                    stack_method::imported, stack_method::arcs);
  are<thread_state>(thread_state::running, thread_state::blocked, thread_state::runnable,
                    thread_state::idle);
  are<cpu_mode>(cpu_mode::user, cpu_mode::kernel);
  are<frame>({.image = {}, .offset = at});
  are<task>({.pid = 1, .tid = 1, .comm = "", .app = {}, .host = "", .cgroup = "", .cmdline = ""});
  are<sample>({.stack = stack_id::empty,
               .task = task_id::unknown,
               .event = event_id{},
               .cpu = 0,
               .time = 0,
               .count = 1,
               .weight = 1,
               .mode = {},
               .state = {},
               .lasts = false});
  are<event>({.name = "",
              .description = "",
              .unit = opcore::weight_unit::nanoseconds,
              .period = 1,
              .frequency = 1,
              .unit_mask = 0,
              .samples_kernel = true,
              .samples_user = true,
              .stacks = {}});
  are<source_location>({.function = "", .file = "", .line = 1, .function_line = 1});
  are<notice>({.text = "", .remedy = ""});
  are<recording_info>({.format = "",
                       .command = "",
                       .host = "",
                       .kernel_release = "",
                       .machine = "",
                       .cpu = "",
                       .cpu_mhz = 1,
                       .started = 1,
                       .finished = 1,
                       .cpu_type = "",
                       .separate_threads = true,
                       .separate_cpus = true,
                       .separate_libraries = true,
                       .separate_kernel = true,
                       .program = "",
                       .run = 1});
  const symbol named{.name = "", .start = at, .size = 1, .address = {}, .placeholder = false};
  const image code{.kind = {},
                   .path = "",
                   .build_id = "",
                   .content_hash = "",
                   .base = 0,
                   .base_symbol = "",
                   .pid = 0,
                   .created = 0,
                   .problem = "",
                   .found_at = "",
                   .id = {},
                   .symbols = {{at, named}},
                   .lines = {{at, {}}}};
  are<bool>(named.contains(at), code.in_kernel(), code.symbol_at(at) != nullptr,
            code.label().empty());
  tally sum{.samples = 1, .weight = 1, .weight_squares = 1};
  sum += tally{};
  are<double>(sum.percent_of(sum), sum.confidence_in(sum).low, interval{.low = 0, .high = 1}.high);
}

void sources(memory_source& source) {
  catalog& names = source.catalog();
  are<event>(names[names.add(event{})], names[names.add(event{}, 1)]);
  are<image>(names[names.add(image{})]);
  are<task>(names[names.add(task{})]);
  const stack_id stack = names.add(stack_id::empty, frame{});
  are<frame>(names[names.add(frame{})], names[frame_id{names.leaf(names.caller(stack))}]);
  names.add(image_id{}, symbol{});
  names.add(frame{}, std::vector<source_location>{});
  names.warn(notice{});
  are<size_t>(names.event_count(), names.image_count(), names.task_count(), names.frame_count(),
              names.stack_count(), names.counted("lost_samples"));
  are<recording_info>(names.info);
  are<counters>(names.counters);
  are<std::vector<sample>>(names.arcs);
  are<std::vector<notice>>(names.warnings);
  source.add(sample{});
  source.rewind();

  const search_paths search{
      .root = "", .image_paths = {""}, .kallsyms = "", .debuginfod = false, .vmlinux = ""};
  const open_options options{.stacks = true, .search = search, .arguments = true};
  are<profile>(open("a"), open("a", options), open_all({"a", "b", "c"}), open_all({"a"}, options));
  are<profile>(
      self_recorder{}.stop(),
      self_recorder{self_recorder_options{
                        .events = "", .frequency = 1, .stacks = true, .decoder = decode_effect}}
          .stop());
  symbolizer{}.prefetch(names);
  are<source_location>(symbolizer{search}.find_line(image{}, {}));
  are<string>(symbolizer::demangle(""), recorded_symbols::demangle(""));
}

void views(const sample_view& taken) {
  are<sample>(taken.raw());
  are<tally>(taken.amount());
  are<catalog>(taken.catalog());
  are<event>(taken.event());
  are<task>(taken.task());
  are<image>(taken.app(), taken.image());
  are<std::string_view>(taken.symbol(), taken.file(), taken.caller_of("f"), taken.stack().at(0));
  are<bool>(taken.stack_contains("f"), taken.line() == 0, where("comm=a")(taken));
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
             aggregate(samples(source, table_of_lines), own_policy{}),
             table{{rows.begin(), rows.end()}});
  are<size_t>(rows.size(), rows.empty(), rows[0].labels.size());
  for (const row& each : rows) {
    are<event_id>(each.event);
    are<string>(each.event_name, each.label());
    are<tally>(each.amount, each.total);
    are<double>(each.percent(), each.confidence().high);
  }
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
