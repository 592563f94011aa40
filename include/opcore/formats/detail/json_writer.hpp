#pragma once

#include <nlohmann/json.hpp>
#include <opcore/formats/detail/amount_text.hpp>
#include <opcore/formats/grid.hpp>
#include <opcore/model/catalog.hpp>

namespace opcore::detail {

using json = nlohmann::ordered_json;

/// JSON has escapes for control characters, but none for bytes that are not UTF-8.
inline json json_text(std::string_view text) { return printable(text, "\t\n\r"); }

/// Where a profile came from and how far to trust it: the head of every JSON report.
inline json json_head(const catalog& catalog, const std::vector<notice>& warnings) {
  json head{{"format", catalog.info.format},
            {"command", json_text(catalog.info.command)},
            {"host", json_text(catalog.info.host)},
            {"events", json::array()},
            {"warnings", json::array()}};
  for (std::size_t i = 0; i < catalog.event_count(); ++i) {
    const event& each = catalog[event_id(i)];
    head["events"].push_back({{"name", json_text(each.name)},
                              {"unit", unit_name(each.unit)},
                              {"period", each.period},
                              {"frequency", each.frequency}});
  }
  for (const notice& each : warnings)
    head["warnings"].push_back(
        {{"text", json_text(each.text)}, {"remedy", json_text(each.remedy)}});
  return head;
}

/// One object: the head's members, and `rows` with an object for each row, one to a line.
inline void write_json(text_sink& out, const grid& data, const json& head) {
  out.write("{\n");
  for (const auto& member : head.items())
    out.print("  \"{}\": {},\n", member.key(), member.value().dump());
  out.write("  \"rows\": [");
  for (const auto& row : data.rows) {
    json object = json::object();
    for (std::size_t i = 0; i < row.size(); ++i)
      object[data.columns[i].name] = !data.columns[i].is_numeric() ? json_text(row[i])
                                     : row[i].empty()              ? json{}
                                                                   : json::parse(row[i]);
    out.print("{}\n    {}", &row == data.rows.data() ? "" : ",", object.dump());
  }
  out.write("\n  ]\n}\n");
}

}  // namespace opcore::detail
