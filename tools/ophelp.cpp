#include <opcore/oprofile/detail/event_list_writer.hpp>
#include <opcore/record/events/queries.hpp>

#include "tools.hpp"

namespace opcore::tools {
namespace {

enum class question { list_or_code, cpu_type, default_event, check, unit_mask, extra_mask };

struct ophelp_options {
  question asked = question::list_or_code;
  std::string cpu_type;
  bool ignores_count = false;
  bool is_xml = false;
  arguments events;
};

ophelp_options parse_ophelp(const arguments& given) {
  ophelp_options options;
  command_line flags{"ophelp [FLAGS] [EVENT...]",
                     "Lists the events that this machine offers, or prints an event's number.",
                     "  ophelp\n  ophelp --check-events CPU_CLK_UNHALTED:100000 page-faults:10\n"
                     "  ophelp --cpu-type skl L2_RQSTS"};
  const auto asks = [&](question asked) {
    return [&options, asked] {
      if (options.asked != question::list_or_code && options.asked != asked)
        throw error{"only one question can be answered", "", "Give one of -r, -d, -e, -u and -E."};
      options.asked = asked;
    };
  };
  flags.option("-c,--cpu-type", "TYPE", options.cpu_type,
               "Answer for another CPU, without trying events; TYPE is libpfm4's, such as skl");
  flags.flag("-r,--get-cpu-type", asks(question::cpu_type), "Print the CPU's type");
  flags.flag("-d,--get-default-event", asks(question::default_event), "Print the default event");
  flags.flag("-e,--check-events", asks(question::check),
             "Check each EVENT, and print its position");
  flags.flag("-i,--ignore-count", options.ignores_count,
             "Take events without a count, as ocount does");
  flags.option(
      "--callgraph", "DEPTH",
      [](const std::string& depth) {
        if (!detail::parse_number(depth))
          throw error{"'" + depth + "' is not a depth", "", "Give a whole number."};
        note({"--callgraph has no effect: call stacks do not raise the minimum count"});
      },
      "Accepted, and has no effect");
  flags.flag("-u,--unit-mask", asks(question::unit_mask), "Print the default unit mask of EVENT");
  flags.flag("-E,--extra-mask", asks(question::extra_mask),
             "Print the value of the mask that EVENT names");
  flags.flag("-X,--xml", options.is_xml, "List the events as XML");
  options.events = flags.parse(given);

  const bool takes_none =
      options.asked == question::cpu_type || options.asked == question::default_event;
  if (takes_none && !options.events.empty())
    throw error{"-r and -d take no event", "", "Leave out '" + options.events.front() + "'."};
  if (!takes_none && options.asked != question::list_or_code && options.events.empty())
    throw error{"no event was given", "", "Name one, as in: ophelp -e cpu-clock:1000003"};
  return options;
}

void answer_for_events(const ophelp_options& options, detail::text_sink& out) {
  detail::event_queries queries{options.cpu_type.empty(), options.ignores_count};
  std::size_t position = 0;
  for (const std::string& each : options.events) {
    if (options.asked == question::check) {
      for (std::size_t left = queries.check(each); left != 0; --left) out.print("{} ", position++);
    } else {
      out.print("{}\n", options.asked == question::unit_mask    ? queries.default_unit_mask(each)
                        : options.asked == question::extra_mask ? queries.mask_value(each)
                                                                : queries.code(each));
    }
  }
  if (options.asked == question::check) out.write("\n");
  for (const std::string& each : queries.notes) note({each});
}

}  // namespace

int ophelp(const arguments& given) {
  const ophelp_options options = parse_ophelp(given);
  if (!options.cpu_type.empty()) {
    detail::assume_cpu_model(options.cpu_type);
    if (detail::vendor_models().empty())
      note({"there is no table for the CPU type '" + options.cpu_type +
            "', so only generic events and OProfile's common names are known"});
  }
  const detail::event_survey survey{options.cpu_type};
  detail::text_sink out;
  if (options.asked == question::cpu_type) {
    out.print("{}\n", detail::printable(survey.cpu_type()));
  } else if (options.asked == question::default_event) {
    out.print("{}\n", detail::event_queries::default_event(survey.has_counters()));
  } else if (!options.events.empty()) {
    answer_for_events(options, out);
  } else if (options.is_xml) {
    detail::event_list_writer::write_xml(out, survey.list());
  } else {
    detail::event_list_writer::write_text(out, survey.list());
  }
  out.finish();
  return 0;
}

}  // namespace opcore::tools
