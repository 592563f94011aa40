#pragma once

#include <opcore/formats/detail/amount_text.hpp>
#include <opcore/formats/detail/json_writer.hpp>
#include <opcore/model/catalog.hpp>

namespace opcore::detail {

/// What the JSON of all reports has in common.
struct json_report : json_writer {
  explicit json_report(text_sink& out) : json_writer{&out, "\t\n\r"} {}

  /// The whole report, an object whose members `fill()` writes.
  template <class Fill>
  void document(Fill fill) {
    object(fill, layout::lines).take();
  }

  void warnings(const std::vector<notice>& all) {
    key("warnings").array(all, [&](const notice& each) {
      object_of("text", each.text, "remedy", each.remedy);
    });
  }

  /// Where a profile came from and how far to trust it.
  void head(const catalog& catalog, const std::vector<notice>& weaknesses) {
    const recording_info& info = catalog.info;
    members("format", info.format, "command", info.command, "host", info.host);
    std::vector<event> events;
    for (std::size_t i = 0; i < catalog.event_count(); ++i) events.push_back(catalog[event_id(i)]);
    key("events").array(events, [&](const event& each) {
      object_of("name", each.name, "unit", unit_name(each.unit), "period", each.period, "frequency",
                each.frequency);
    });
    warnings(weaknesses);
  }
};

}  // namespace opcore::detail
