#pragma once

#include <opcore/formats/detail/printable.hpp>
#include <opcore/reports/columns.hpp>

// What OProfile calls the columns of its tables, which it knows as classes.
namespace opcore::detail {

/// What a column's CPU and thread are, as far as those differ. A thread's id tells its process too.
inline std::vector<std::string> column_axes(const column_set& columns, std::size_t i,
                                            bool in_words) {
  // OProfile writes "all" for what it did not separate. Time that was not sampled has no CPU.
  const char* none = columns.catalog().info.format == "OProfile" ? "all" : "unknown";
  std::vector<std::string> parts;
  const auto add = [&](const by_key& key, const char* tag, const char* words) {
    const std::int64_t value = columns.value(i, key);
    if (!columns.differ_in(key)) return false;
    parts.push_back((in_words ? words : tag) + (value == -1 ? none : std::to_string(value)));
    return true;
  };
  add(by::cpu, "cpu:", "Samples on CPU ");
  if (!add(by::tid, "tid:", "Processes with a thread ID of "))
    add(by::pid, "tgid:", "Processes with a thread group ID of ");
  return parts;
}

/// Such as "cpu:1", or "cycles:100000" if only events are told apart.
inline std::string column_title(const column_set& columns, std::size_t i) {
  std::vector<std::string> parts = column_axes(columns, i, false);
  if (parts.empty() || columns.events().size() > 1)
    parts.push_back(fmt::format("{}:{}", columns.event_of(i).name, columns.event_of(i).period));
  return join(parts, " ");
}

/// A line for the header; empty if only events are told apart.
inline std::string column_description(const column_set& columns, std::size_t i) {
  std::vector<std::string> parts = column_axes(columns, i, true);
  if (!parts.empty() && columns.events().size() > 1) parts.push_back(columns.event_of(i).name);
  return join(parts, ", ");
}

/// The lines that say which CPU and which events a table is about.
inline std::string header_text(const recording_info& info, const column_set& columns) {
  std::string text = "CPU: " + printable(!info.cpu.empty()       ? info.cpu
                                         : !info.machine.empty() ? info.machine
                                                                 : "unknown");
  if (info.cpu_mhz > 0) text += fmt::format(", speed {:.6g} MHz (estimated)", info.cpu_mhz);
  text += '\n';
  for (const auto& [id, each] : columns.events()) {
    if (info.cpu_type == "timer") {
      text += "Profiling through timer interrupt\n";
      continue;
    }
    std::string about = each->description.empty() ? each->name : each->description;
    if (each->period == 0 && each->frequency != 0)
      about += fmt::format(", sampled at {} Hz", each->frequency);
    text += fmt::format("Counted {} events ({}) with a unit mask of {:#04x} ({}) count {}\n",
                        printable(each->name), printable(about), each->unit_mask,
                        each->unit_mask == 0 ? "No unit mask" : "as recorded", each->period);
  }
  for (std::size_t i = 0; i < columns.size(); ++i)
    if (const std::string line = column_description(columns, i); !line.empty())
      text += printable(line) + '\n';
  return text;
}

}  // namespace opcore::detail
