#pragma once

#include <opcore/oprofile/detail/layout.hpp>

namespace opcore::detail {

/// An attribute's value, in its quotes.
inline std::string xml_text(std::string_view text) { return '"' + xml_escaped(text) + '"'; }

/// For each column, "c0", "c1"... by CPU and event; all empty if those do not differ.
inline std::vector<std::string> xml_class_names(const column_set& columns) {
  std::map<std::pair<std::int64_t, event_id>, std::string> known;
  for (std::size_t i = 0; i < columns.size(); ++i)
    known.try_emplace({columns.value(i, by::cpu), columns.event_id_of(i)});
  std::size_t number = 0;
  for (auto& each : known) each.second = known.size() > 1 ? fmt::format("c{}", number++) : "";
  std::vector<std::string> names;
  for (std::size_t i = 0; i < columns.size(); ++i)
    names.push_back(known.at({columns.value(i, by::cpu), columns.event_id_of(i)}));
  return names;
}

/// Everything of an XML report that comes before its samples. `options` are names and values.
inline void write_xml_head(text_sink& out, const recording_info& info, const column_set& columns,
                           const std::string& title,
                           const std::vector<std::pair<std::string, std::string>>& options) {
  std::string_view processor = info.cpu_type;
  const std::string_view family = take_until(processor, '/');
  out.print("<?xml version=\"1.0\" ?>\n<profile  schemaversion=\"3.1\" cputype={}\n processor={}\n",
            xml_text(family.empty() ? info.machine : family),
            xml_text(family.empty() ? info.cpu : processor));
  const bool has_cpus = columns.differ_in(by::cpu);
  if (has_cpus)
    out.print(" separatedcpus=\"{}\"\n", columns.value(columns.size() - 1, by::cpu) + 1);
  out.print(" mhz=\"{:.6g}\"\n title={}>\n<options ", info.cpu_mhz, xml_text(title));
  for (const auto& [name, value] : options) out.print(" {}={}", name, xml_text(value));
  out.write("/>\n<setup>\n");
  const auto& events = columns.events();
  for (std::size_t i = 0; const auto& [id, each] : events)
    out.print("<eventsetup  id=\"{}\" eventname={} unitmask=\"{}\" setupcount=\"{}\"/>\n", i++,
              xml_text(each->name), each->unit_mask, each->period);
  out.write("</setup>\n\n");

  const auto names = xml_class_names(columns);
  if (names.empty() || names[0].empty()) return;
  out.write("<classes>\n");
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (std::ranges::find(names, names[i]) != names.begin() + static_cast<long>(i)) continue;
    out.print("<class  name=\"{}\"", names[i]);
    if (has_cpus) out.print(" cpu=\"{}\"", columns.value(i, by::cpu));
    if (events.size() > 1)
      out.print(R"( event="{}" mask="{}")", events.find(columns.event_id_of(i)) - events.begin(),
                columns.event_of(i).unit_mask);
    out.write("/>\n");
  }
  out.write("</classes>\n");
}

}  // namespace opcore::detail
