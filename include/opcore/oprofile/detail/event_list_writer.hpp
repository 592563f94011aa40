#pragma once

#include <opcore/formats/detail/text_sink.hpp>
#include <opcore/record/events/listing.hpp>

namespace opcore::detail {

/// Writes `ophelp`'s list of events in OProfile's two layouts.
class event_list_writer {
 public:
  static void write_text(text_sink& out, const event_listing& listing) {
    out.print("{}\n\n{}\n", title(listing), listing.origin);
    out.write(
        "For architectures using unit masks, you may be able to specify\n"
        "unit masks by name.  See 'operf' or 'ocount' man page for more details.\n\n");
    for (const event_listing::entry& event : listing.events) {
      out.print("{}: (counter: all)\n\t{} (min count: {})\n", out.colours.bold(event.name),
                printable(event.description), event.minimum_count);
      if (!event.masks.empty())
        out.print("\tUnit masks (default {:#x})\n\t----------\n", default_mask(event.masks));
      for (const named_mask& mask : event.masks)
        out.print("\t{:#04x}: (name={}) {}\n", mask.value, mask.name, printable(mask.description));
    }
  }

  static void write_xml(text_sink& out, const event_listing& listing) {
    out.print("<help_events  schemaversion=\"2.0\">\n<header  title=\"{}\n\n\" doc=\"{}\n\"/>\n",
              xml_escaped(title(listing)), xml_escaped(listing.origin));
    const std::uint64_t counters = (std::uint64_t{1} << std::clamp(listing.counters, 1U, 32U)) - 1;
    for (const event_listing::entry& event : listing.events) {
      out.print("<event  event_name=\"{}\" desc=\"{}\" counter_mask=\"{}\" min_count=\"{}\"{}>\n",
                xml_escaped(event.name), xml_escaped(event.description), counters,
                event.minimum_count, event.masks.empty() ? "/" : "");
      if (event.masks.empty()) continue;
      const bool are_bits = std::ranges::all_of(event.masks, [](const named_mask& each) {
        return each.value != 0 && (each.value & (each.value - 1)) == 0;
      });
      out.print("<unit_masks  default=\"{}\" category=\"{}\">\n", default_mask(event.masks),
                are_bits ? "bitmask" : "exclusive");
      for (const named_mask& mask : event.masks)
        out.print("<unit_mask  name=\"{}\" mask=\"{}\" desc=\"{}\"/>\n", xml_escaped(mask.name),
                  mask.value, xml_escaped(mask.description));
      out.write("</unit_masks>\n</event>\n");
    }
    out.write("</help_events>\n");
  }

 private:
  static std::string title(const event_listing& listing) {
    return fmt::format("oprofile: available events for CPU type \"{}\"",
                       printable(listing.cpu_type));
  }
};

}  // namespace opcore::detail
