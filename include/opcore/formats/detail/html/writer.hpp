#pragma once

#include <opcore/analysis/detail/loaded_profile.hpp>
#include <opcore/formats/detail/html/code_writer.hpp>
#include <opcore/formats/detail/html/stacks.hpp>
#include <opcore/formats/detail/html/timeline.hpp>

namespace opcore::detail {

/// Lays out the data of an HTML report, in the order in which html/js/profile.js reads it.
class html_writer {
 public:
  /// The profile must have been read with these.
  static constexpr distinctions needs{.stacks = true, .threads = true, .times = true};

  explicit html_writer(loaded_profile& loaded)
      : loaded_{loaded},
        names_{loaded.names()},
        stacks_{loaded.samples(), names_},
        times_{loaded.samples()} {}

  /// Call once. `code_notes` say why code is missing or doubtful.
  const std::string& write(html_code& code, source_store& sources,
                           const std::vector<notice>& code_notes) {
    write_head();
    write_tree();
    write_rows(code);
    write_arcs();
    write_tracks();
    html_code_writer{out_, names_, sources}.write(code, functions_);
    out_.list(code_notes, [&](const notice& each) { out_.texts(each.text); });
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
  };

  void write_head() {
    const catalog& catalog = loaded_.catalog();
    const recording_info& info = catalog.info;
    const coverage& covered = loaded_.covered();
    out_.texts(info.command, info.format, info.host, info.cpu, info.kernel_release);
    out_.numbers(info.started / 1'000'000, times_.tick(), times_.tick_count());
    const notice stacks = describe_stacks(catalog, covered);
    out_.texts(stacks.text, stacks.remedy).numbers(covered.with_stacks, covered.complete_stacks());
    out_.list(loaded_.warnings(), [&](const notice& each) { out_.texts(each.text, each.remedy); });
    out_.numbers(catalog.event_count());
    for (std::size_t i = 0; i < catalog.event_count(); ++i) {
      const event& each = catalog[event_id(i)];
      out_.texts(each.unit_mask == 0 ? each.name
                                     : fmt::format("{}:{:#x}", each.name, each.unit_mask));
      out_.numbers(index(each.unit), each.is_sampled, each.name == wall_clock_event, each.period,
                   each.frequency);
    }
  }

  /// Columns compress far better than records. A depth is given as the levels left since the last.
  void write_tree() {
    const auto nodes = std::span{stacks_.nodes()}.subspan(1);
    std::uint32_t depth = 0;
    out_.list(nodes, [&](const html_stacks::node& each) {
      out_.varint(std::exchange(depth, each.depth) + 1 - each.depth);
    });
    for (const html_stacks::node& each : nodes) out_.varint(functions_(each.function));
  }

  std::vector<row> make_rows(html_code& code) {
    std::vector<row> rows;
    rows.reserve(loaded_.samples().size());
    for (const sample_view& each : loaded_.samples())
      rows.push_back({{stacks_.node_of(each.raw().stack), times_.track_of(each),
                       code.place_of(leaf_of(each), names_), times_.tick_of(each)},
                      each.amount().samples,
                      each.amount().weight});
    std::ranges::sort(rows, {}, &row::key);
    std::size_t kept = 0;
    for (const row& each : rows) {
      if (kept == 0 || rows[kept - 1].key != each.key) {
        rows[kept++] = each;
      } else {
        rows[kept - 1].samples += each.samples;
        rows[kept - 1].weight += each.weight;
      }
    }
    rows.resize(kept);
    return rows;
  }

  /// While the earlier parts of the key stay the same, a part is the difference from the last
  /// row's.
  void write_rows(html_code& code) {
    const std::vector<row> rows = make_rows(code);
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
  }

  void write_arcs() {
    const catalog& catalog = loaded_.catalog();
    out_.list(loaded_.arcs(), [&](const sample_view& each) {
      const frame_id caller = catalog.leaf(catalog.caller(each.raw().stack));
      out_.numbers(times_.track_of(each), functions_(names_.holder_of(caller)));
      out_.numbers(functions_(names_.holder_of(leaf_of(each))), each.amount().weight);
    });
  }

  void write_tracks() {
    out_.list(times_.threads(), [&](const task& each) {
      out_.texts(each.comm, each.host)
          .numbers(std::int64_t{each.pid} + 1, std::int64_t{each.tid} + 1);
    });
    out_.list(times_.tracks(), [&](const timeline::track& each) {
      out_.numbers(each.event, each.thread, each.state, each.lasts);
    });
  }

  void write_functions() {
    const catalog& catalog = loaded_.catalog();
    std::set<text_id> programs;
    for (std::size_t i = 0; i < catalog.task_count(); ++i)
      programs.insert(names_.label_of(catalog[task_id(i)].app));
    html_numbering<text_id> images;
    out_.list(functions_.used(), [&](function_id id) {
      const function& each = names_[id];
      const text_id label = names_.label_of(each.image);
      out_.texts(names_.name_of(id));
      out_.numbers(images(label), kind_of(each, programs.contains(label)), each.is_inlined);
    });
    out_.list(images.used(), [&](text_id label) { out_.texts(names_[label]); });
  }

  [[nodiscard]] code_kind kind_of(const function& shown, bool is_in_program) const {
    const image& owner = loaded_.catalog()[shown.image];
    if (owner.in_kernel()) return code_kind::kernel;
    if (!shown.is_named || shown.is_placeholder) return code_kind::unnamed;
    if (owner.kind == image_kind::anonymous || owner.kind == image_kind::jit)
      return code_kind::generated;
    return is_in_program ? code_kind::program : code_kind::library;
  }

  loaded_profile& loaded_;
  resolver& names_;
  html_stacks stacks_;
  timeline times_;
  html_numbering<function_id> functions_;
  html_data out_;
};

}  // namespace opcore::detail
