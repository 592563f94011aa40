#pragma once

#include <opcore/base/duration.hpp>
#include <opcore/formats/detail/export_terms.hpp>
#include <opcore/formats/detail/json_writer.hpp>
#include <opcore/reports/detail/function_tree.hpp>

namespace opcore::detail {

/// One profile as the rows of a table for query engines. docs/fleet.md describes the columns.
class jsonl_table {
 public:
  /// The rows of one day and host. Either is empty if it is not known.
  struct partition {
    std::string date;
    std::string host;

    friend auto operator<=>(const partition&, const partition&) = default;
  };

  explicit jsonl_table(const dataset& data) : names_{naming_of(data)} {
    const granularity& kept = names_.kept;
    if (!kept.on_calendar || kept.interval.count() == 0 || !kept.threads)
      throw error{"the dataset has no buckets of time, or no threads", "",
                  "Load it with jsonl_writer::needs."};
    const std::uint64_t started = names_.catalog.info.started;
    const auto interval = static_cast<std::uint64_t>(kept.interval.count());
    const std::uint64_t origin = started - started % interval;
    const auto name_of = [&](function_id function) {
      return names_.length == name_length::shortened
                 ? names_.texts.intern(names_.shown.of(function))
                 : names_[function].name;
    };
    for (const sample_view& each : data) {
      const auto date = [&](const char* format) {
        return started != 0 ? calendar_text(origin + each.raw().time, format) : "";
      };
      const auto [head, is_new] = heads_.insert(head_of(each, date("%FT%TZ")));
      if (is_new) places_.push_back({date("%F"), each.task().host});
      sums_[{head, stacks_.nonempty_node_of(names_, each.raw().stack, 0, name_of)}] +=
          each.amount();
    }
  }

  /// Calls `visit(partition, write)`, where `write(sink)` writes that partition's rows.
  template <class Visit>
  void for_each_partition(Visit visit) const {
    // Rows are sorted by their heads, and then by the names on their stacks, each as first met.
    std::vector<std::uint32_t> ranks(stacks_.size());
    std::uint32_t passed = 0;
    stacks_.walk(
        [&](std::uint32_t node, std::size_t /*depth*/) { return (ranks[node] = ++passed) != 0; },
        [](std::uint32_t /*node*/) {},
        [&](std::uint32_t a, std::uint32_t b) { return stacks_.label(a) < stacks_.label(b); });
    std::map<partition, std::vector<row_key>> rows;
    for (const auto& each : sums_) rows[places_[each.first.first]].push_back(each.first);
    for (auto& each : rows)
      std::ranges::sort(each.second, {},
                        [&](row_key key) { return pack(key.first, ranks[key.second]); });
    for (const auto& each : rows)
      visit(each.first, [&](auto& sink) {
        json_writer json;
        for (const row_key& key : each.second)
          sink.write(json.object([&] { write_row(json, key); }).take());
      });
  }

 private:
  using row_key = std::pair<std::uint32_t, std::uint32_t>;  ///< A head, and the end of a stack.
  /// The columns that come before the stack.
  using row_head = std::array<std::string, 12>;
  static constexpr std::array head_names{"time", "host", "cgroup", "process", "app",   "build_id",
                                         "pid",  "comm", "event",  "state",   "image", "symbol"};

  static row_head head_of(const sample_view& taken, const std::string& time) {
    naming& names = naming_of(taken);
    const task& thread = taken.task();
    const image& app = taken.app();
    const bool has_program = thread.app != image_id::unknown && !app.in_kernel();
    const std::string path = app.label();
    return {time,
            thread.host,
            thread.cgroup,
            exported_name(has_program ? base_name(path) : thread.comm),
            path,
            !app.build_id.empty() ? app.build_id : app.content_hash,
            thread.pid >= 0 ? std::to_string(thread.pid) : "",
            exported_name(thread.comm),
            taken.event().name,
            state_name(taken.raw().state),
            taken.image().label(),
            exported_name(names.name_in_data(names.frames.innermost(leaf_of(taken))))};
  }

  void write_row(json_writer& json, const row_key& key) const {
    const row_head& head = heads_[key.first];
    for (std::size_t i = 0; i < head.size(); ++i) {
      const std::string_view name = head_names.at(i);
      json.key(name);
      head.at(i).empty() ? json.value(nullptr)
      : name == "pid"    ? json.value(numeral{head.at(i)})
                         : json.value(head.at(i));
    }
    json.key("stack").values(stacks_.path_to(key.second),
                             [&](text_id name) { return exported_name(names_[name]); });
    json.members("samples", sums_.at(key).samples, "weight", sums_.at(key).weight);
  }

  naming& names_;
  interner<row_head> heads_;
  std::vector<partition> places_;  // By head.
  function_tree<text_id> stacks_;
  boost::unordered_flat_map<row_key, tally> sums_;
};

}  // namespace opcore::detail
