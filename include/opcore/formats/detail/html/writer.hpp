#pragma once

#include <opcore/analysis/detail/trust.hpp>
#include <opcore/formats/detail/html/code_loader.hpp>
#include <opcore/formats/detail/html/code_writer.hpp>
#include <opcore/formats/detail/html/site_tree.hpp>
#include <opcore/formats/detail/html/timeline.hpp>
#include <opcore/formats/html.hpp>
#include <opcore/reports/detail/waker_names.hpp>

namespace opcore::detail {

/// Lays out the data of an HTML report, in the order in which html/js/profile.js reads it.
class html_writer {
 public:
  html_writer(const dataset& data, const frame_tree& frames, const loaded_code& loaded)
      : data_{data}, frames_{frames}, loaded_{loaded}, times_{data.samples(), data.catalog()} {}

  /// Call once.
  const std::string& write(source_store& sources) {
    write_head();
    write_tree();
    write_rows();
    write_arcs();
    write_tracks();
    write_heap_sizes();
    html_code_writer{out_, names_, sources}.write(code_, loaded_.built, functions_);
    write_functions();
    return out_.data();
  }

 private:
  enum class code_kind : std::uint8_t { program, library, kernel, generated, unnamed };

  /// The samples of one tick that the page cannot tell apart.
  struct row {
    std::array<std::uint32_t, 4> key{};  ///< Node, track, place and tick.
    std::uint64_t samples = 0;
    std::uint64_t weight = 0;
    double variance = 0;
  };

  void write_head() {
    const catalog& catalog = data_.catalog();
    const recording_info& info = catalog.info;
    const coverage& covered = contents_of(data_).covered;
    out_.texts(info.command, info.format, info.host, info.cpu, info.kernel_release);
    out_.numbers(info.started / 1'000'000, times_.tick(), times_.tick_count());
    const notice stacks = describe_stacks(catalog, covered);
    out_.texts(stacks.text, stacks.remedy).numbers(covered.with_stacks, covered.complete_stacks());
    out_.list(data_.warnings(), [&](const notice& each) { out_.texts(each.text, each.remedy); });
    out_.numbers(catalog.event_count());
    for (std::size_t i = 0; i < catalog.event_count(); ++i) {
      const event& each = catalog[event_id(i)];
      out_.texts(each.unit_mask == 0 ? each.name
                                     : fmt::format("{}:{:#x}", each.name, each.unit_mask));
      out_.numbers(index(each.unit), each.is_sampled, each.name == wall_clock_event,
                   each.states_error, each.period, each.frequency);
    }
  }

  /// Columns compress far better than records. A depth is given as the levels left since the last.
  void write_tree() {
    out_.varint(stacks_.size() - 1);
    numbers_.resize(stacks_.size());
    std::vector<site_tree::call> calls;
    std::size_t levels = 0;
    stacks_.for_each([&](std::uint32_t node, std::size_t depth, site_tree::call made) {
      out_.varint(std::exchange(levels, depth + 1) - depth);
      calls.push_back(made);
      numbers_[node] = static_cast<std::uint32_t>(calls.size());
    });
    for (const site_tree::call& each : calls) out_.varint(functions_.intern(each.callee));
    for (const site_tree::call& each : calls) out_.varint(each.site);
  }

  std::vector<row> make_rows() {
    std::vector<row> rows;
    rows.reserve(data_.samples().size());
    for (const sample_view& each : data_.samples())
      rows.push_back({{numbers_[stacks_.node_for(frames_.end_of(each))], times_.track_of(each),
                       code_.place_of(leaf_of(each), names_), times_.tick_of(each)},
                      each.amount().samples,
                      each.amount().weight,
                      each.amount().weight_squares});
    std::ranges::sort(rows, {}, &row::key);
    std::size_t kept = 0;
    for (const row& each : rows) {
      if (kept == 0 || rows[kept - 1].key != each.key) {
        rows[kept++] = each;
      } else {
        rows[kept - 1].samples += each.samples;
        rows[kept - 1].weight += each.weight;
        rows[kept - 1].variance += each.variance;
      }
    }
    rows.resize(kept);
    return rows;
  }

  /// While the earlier parts of the key stay the same, a part is the difference from the last
  /// row's.
  void write_rows() {
    const std::vector<row> rows = make_rows();
    out_.numbers(rows.size());
    for (std::size_t part = 0; part < row{}.key.size(); ++part) {
      row last;
      for (const row& each : rows) {
        const bool goes_on =
            std::equal(each.key.begin(), each.key.begin() + part, last.key.begin());
        out_.varint(each.key[part] - (goes_on ? last.key[part] : 0));
        last = each;
      }
    }
    for (const row& each : rows) out_.varint(each.samples);
    for (const row& each : rows) out_.varint(each.weight);
    const bool has_errors = std::ranges::any_of(
        data_.samples(), [](const sample_view& each) { return each.event().states_error; });
    out_.numbers(std::min(unseen_bytes(data_.catalog()), 0x1p63), has_errors);
    for (const row& each : std::span{rows}.first(has_errors ? rows.size() : 0))
      out_.numbers(std::min(std::round(std::sqrt(each.variance)), 0x1p63));
  }

  void write_arcs() {
    const catalog& catalog = data_.catalog();
    out_.list(data_.arcs(), [&](const sample_view& each) {
      const frame_id caller = catalog.leaf(catalog.caller(each.raw().stack));
      out_.numbers(times_.track_of(each), functions_.intern(names_.frames.holder(caller)));
      out_.numbers(functions_.intern(names_.frames.holder(leaf_of(each))), each.amount().weight);
    });
  }

  void write_tracks() {
    out_.list(times_.threads(), [&](const task& each) {
      out_.texts(each.comm, each.host)
          .numbers(std::int64_t{each.pid} + 1, std::int64_t{each.tid} + 1);
    });
    out_.list(times_.tracks(), [&](const timeline::track& each) {
      out_.numbers(each.event, each.thread, each.state, each.lasts, each.waker);
    });
    out_.list(times_.waits(), [&](const sample_view& each) {
      const auto [name, thread] = waker_names::of(each);
      out_.texts(name, thread);
      std::vector<std::uint32_t> stack;
      names_.for_each_function(each.catalog()[each.raw().waker].stack, [&](function_id id) {
        stack.push_back(waker_functions_.intern(id));
        return true;
      });
      out_.list(stack, [&](std::uint32_t function) { out_.numbers(function); });
    });
    out_.list(waker_functions_.keys(), [&](function_id id) { out_.texts(names_.short_name(id)); });
  }

  void write_heap_sizes() {
    std::vector<heap_size> sizes = data_.catalog().heap_sizes;
    std::ranges::stable_sort(sizes, {}, &heap_size::time);
    out_.list(sizes, [&](const heap_size& each) { out_.numbers(each.time, each.bytes); });
  }

  void write_functions() {
    const catalog& catalog = data_.catalog();
    std::set<text_id> programs;
    for (std::size_t i = 0; i < catalog.task_count(); ++i)
      programs.insert(names_.images.label(catalog[task_id(i)].app));
    interner<text_id> images;
    out_.list(functions_.keys(), [&](function_id id) {
      const function& each = names_[id];
      const text_id label = names_.images.label(each.image);
      out_.names(names_.functions.name(id), names_.short_name(id));
      out_.numbers(images.intern(label), kind_of(each, programs.contains(label)), each.is_inlined);
    });
    out_.list(images.keys(), [&](text_id label) {
      const auto found = loaded_.notes.find(label);
      const notice& note = found != loaded_.notes.end() ? found->second : loaded_.failure;
      out_.texts(names_[label], note.text, note.remedy);
    });
  }

  [[nodiscard]] code_kind kind_of(const function& shown, bool is_in_program) const {
    const image& owner = data_.catalog()[shown.image];
    if (owner.in_kernel()) return code_kind::kernel;
    if (!shown.is_named || shown.is_placeholder) return code_kind::unnamed;
    if (is_generated_code(owner)) return code_kind::generated;
    return is_in_program ? code_kind::program : code_kind::library;
  }

  const dataset& data_;
  naming& names_ = naming_of(data_);
  const frame_tree& frames_;
  const loaded_code& loaded_;
  html_code code_{loaded_.listings};
  site_tree stacks_{frames_, code_, names_};
  std::vector<std::uint32_t> numbers_;  // Of its nodes, depth first.
  timeline times_;
  interner<function_id> functions_;
  interner<function_id> waker_functions_;
  html_data out_;
};

}  // namespace opcore::detail

OPCORE_API std::vector<opcore::notice> opcore::write_html(const output& out, const dataset& data,
                                                          const any_disassembler& decoder,
                                                          const std::string& source_root) {
  using namespace detail;
  naming& names = naming_of(data);
  naming::require(names.kept.threads, "threads");
  const frame_tree frames{data};
  std::vector<notice> warnings;
  loaded_code loaded;
  // The rest of the report is worth having even where nothing can be disassembled.
  try {
    if (decoder) loaded = code_loader{names, decoder}.load(frames);
  } catch (const error& failure) {
    loaded.failure = warnings.emplace_back(notice{
        std::string{"the report has no source or assembly: "} + failure.what(), failure.remedy()});
  }
  text_sink& sink = sink_of(out);
  source_store sources{{.root = source_root}};
  sources.on_read([&](const std::string& source) { sink.quote(source); });
  write_html_page(sink, html_writer{data, frames, loaded}.write(sources));
  sink.finish();
  return warnings;
}
