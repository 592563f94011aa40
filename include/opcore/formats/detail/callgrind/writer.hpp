#pragma once

#include <opcore/analysis/detail/chosen_calls.hpp>
#include <opcore/formats/detail/callgrind/costs.hpp>
#include <opcore/formats/exports.hpp>
#include <set>

namespace opcore::detail {

/// Writes the format of Valgrind's Callgrind, version 1.
class callgrind_writer {
 public:
  callgrind_writer(text_sink& out, naming& names) : out_{out}, names_{names} {}

  /// Call once. Calls to functions that were not probed are given as the samples taken during them.
  void write(const dataset& samples) {
    const std::vector<std::string> remarks = remarks_on(samples);
    const std::vector<call_group> counted = chosen_calls(samples);
    const callgrind_costs costs{samples.samples(), counted, names_};
    out_.write("# callgrind format\nversion: 1\ncreator: opcore\n");
    if (const std::string& command = names_.catalog.info.command; !trim(command).empty())
      out_.print("cmd: {}\n", printable(command));
    out_.print("desc: Calls: {}\n",
               counted.empty() ? "numbers of samples, not of calls"
                               : "counted for probed functions; numbers of samples for others");
    for (const std::string& each : remarks) out_.print("desc: Note: {}\n", printable(each));
    out_.write("positions: instr line\n");
    const tallies total = write_events(exported_events(samples));
    out_.print("summary:{}\n", spelled(total));
    for (const routine& each : costs.routines) write_routine(each, costs);
    out_.print("\ntotals:{}\n", spelled(total));
  }

 private:
  using routine = callgrind_costs::routine;
  using position = callgrind_costs::position;
  enum class name_kind : std::uint8_t { object, file, function };

  struct column {
    std::string name;
    event_id event{};
    bool is_weight = false;
  };

  tallies write_events(const std::vector<exported_event>& events) {
    tallies total;
    for (const exported_event& each : events) {
      total.add(index(each.id), each.total, false);
      // Viewers sort and size by the first column, so that one must give true shares.
      add_column(each, !each.is_even, events.size() == 1);
      if (!each.is_plain_count()) add_column(each, each.is_even, events.size() == 1);
    }
    if (events.empty()) columns_.push_back({"samples"});
    out_.write("events:");
    for (const column& each : columns_) out_.print(" {}", each.name);
    out_.write("\n");
    return total;
  }

  void add_column(const exported_event& of, bool is_weight, bool is_alone) {
    const bool is_bare = is_alone || of.is_plain_count();
    std::string name = is_weight ? of.title : is_bare ? "samples" : of.title + "_samples";
    std::ranges::replace_if(
        name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    if (std::isalpha(static_cast<unsigned char>(name[0])) == 0) name.insert(0, "e");
    while (std::ranges::count(columns_, name, &column::name) != 0) name += '_';
    const char* unit = unit_name(of.unit);
    out_.print("event: {} : {} ({})\n", name, of.title, is_weight ? unit : "samples");
    columns_.push_back({name, of.id, is_weight});
  }

  [[nodiscard]] std::string spelled(const tallies& cost) const {
    std::string text;
    for (const column& each : columns_) {
      const tally sum = cost[index(each.event)];
      text.append(" ").append(std::to_string(each.is_weight ? sum.weight : sum.samples));
    }
    return text;
  }

  /// A name is spelled once, and then goes by its number.
  void write_name(std::string_view key, name_kind kind, text_id name) {
    out_.print("{}=({})", key, index(name) + 1);
    if (spelled_.emplace(kind, name).second)
      out_.print(" {}", name == text_id::empty ? "???" : exported_name(names_[name]));
    out_.write("\n");
  }

  void move_to(text_id file, const routine& within) {
    if (std::exchange(file_, file) != file)
      write_name(file == within.start.file ? "fe" : "fi", name_kind::file, file);
  }

  void write_cost(const position& at, const tallies& cost) {
    out_.print("{:#x} {}{}\n", at.address, at.line, spelled(cost));
  }

  void write_routine(const routine& shown, const callgrind_costs& costs) {
    out_.write("\n");
    write_name("ob", name_kind::object, shown.object);
    write_name("fl", name_kind::file, file_ = shown.start.file);
    write_name("fn", name_kind::function, shown.name);
    for (const auto& [at, cost] : shown.own) {
      move_to(at.file, shown);
      write_cost(at, cost);
    }
    for (const auto& [site, made] : shown.calls) {
      const routine& callee = costs.routines[site.second];
      move_to(site.first.file, shown);
      if (callee.object != shown.object) write_name("cob", name_kind::object, callee.object);
      if (callee.start.file != file_) write_name("cfi", name_kind::file, callee.start.file);
      write_name("cfn", name_kind::function, callee.name);
      // After no calls at all, viewers would take the cost for the caller's own.
      const std::uint64_t times = callee.is_probed ? made.counted : made.samples;
      out_.print("calls={} {:#x} {}\n", std::max<std::uint64_t>(times, 1), callee.start.address,
                 callee.start.line);
      write_cost(site.first, made.cost);
    }
    move_to(shown.start.file, shown);
  }

  text_sink& out_;
  naming& names_;
  std::vector<column> columns_;
  std::set<std::pair<name_kind, text_id>> spelled_;
  text_id file_{};
};

}  // namespace opcore::detail

OPCORE_API std::vector<opcore::notice> opcore::write_callgrind(const output& out,
                                                               const dataset& data) {
  detail::callgrind_writer{sink_of(out), detail::naming_of(data)}.write(data);
  sink_of(out).finish();
  return {};
}
