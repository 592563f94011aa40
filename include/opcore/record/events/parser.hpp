#pragma once

#include <opcore/base/pattern.hpp>
#include <opcore/model/recording_info.hpp>
#include <opcore/record/events/encoder.hpp>

namespace opcore::detail {

/// An event that is only counted has no COUNT field.
enum class event_use { sampled, counted };

/// Reads OProfile's `NAME:COUNT:MASK:KERNEL:USER`, and perf's `NAME:MODIFIERS`, `rHEX` and
/// `PMU/TERMS/MODIFIERS`.
class event_parser {
 public:
  explicit event_parser(pmu_directory pmus = pmu_directory{}, event_use use = event_use::sampled)
      : pmus_{pmus}, encoder_{pmus_}, use_{use} {}

  /// Commas separate events, except between a PMU's slashes.
  [[nodiscard]] std::vector<event_request> parse_list(std::string_view list) const {
    std::vector<event_request> events;
    std::string item;
    for (const std::string_view part : split(list, ',')) {
      item.append(item.empty() ? "" : ",").append(trim(part));
      if (std::ranges::count(item, '/') % 2 == 0) events.push_back(parse(std::exchange(item, {})));
    }
    if (!item.empty() || events.empty()) events.push_back(parse(item));
    return events;
  }

  [[nodiscard]] event_request parse(std::string_view text) const {
    event_request event =
        text.find('/') != std::string_view::npos ? parse_terms(text) : parse_fields(text);
    if (!event.kernel && !event.user) refuse(text, "counts neither kernel nor user code");
    return event;
  }

  /// On a hybrid CPU, says which kinds of core an event leaves out.
  [[nodiscard]] std::optional<notice> check_cores(const event_request& event) const {
    std::vector<std::string> left_out;
    const std::vector<std::string> cores = pmus_.hybrid_cores();
    for (const std::string& core : cores)
      if (std::ranges::count(event.encodings, pmus_.cpus_of(core),
                             &event_request::encoding::cpus) == 0)
        left_out.push_back(pmus_.describe_core(core));
    if (left_out.empty() || left_out.size() == cores.size()) return std::nullopt;
    return notice{
        fmt::format("{} is not measured on the cores of the kind {}", event.name,
                    join(left_out, " and ")),
        "Keep the program off them with taskset, or choose an event that all cores have."};
  }

 private:
  [[noreturn]] void refuse(std::string_view text, const std::string& cause,
                           const std::string& hint = {}) const {
    throw error{
        fmt::format("the event '{}' {}", text, cause), "",
        fmt::format("{}Write {}, or a name of perf's, as in cycles:u. 'ophelp' lists the events.",
                    hint,
                    use_ == event_use::sampled
                        ? "NAME[:COUNT[:MASK[:KERNEL[:USER]]]], as in cpu-clock:1000003"
                        : "NAME[:MASK[:KERNEL[:USER]]], as in page-faults:0:0:1")};
  }

  static bool apply_modifiers(std::string_view letters, event_request& event) {
    if (letters.find_first_not_of("ukpP") != std::string_view::npos) return false;
    event.may_be_less_precise = letters.find('P') != std::string_view::npos;
    event.precision = event.may_be_less_precise
                          ? 3
                          : std::min(3U, static_cast<unsigned>(std::ranges::count(letters, 'p')));
    if (letters.find_first_of("uk") == std::string_view::npos) return true;
    event.user = letters.find('u') != std::string_view::npos;
    event.kernel = letters.find('k') != std::string_view::npos;
    return true;
  }

  [[nodiscard]] event_request parse_fields(std::string_view text) const {
    auto fields = split(text, ':');
    if (fields.empty() || fields[0].empty()) refuse(text, "has no name");
    // libpfm's names have colons of their own, so the name runs up to the first number.
    const auto count = std::find_if(fields.begin() + 1, fields.end(), [](std::string_view each) {
      return !each.empty() && (each[0] == '-' || (each[0] >= '0' && each[0] <= '9'));
    });
    std::vector<std::string_view> numbers{count, fields.end()};
    fields.erase(count, fields.end());
    // In libpfm's MODEL::NAME the first three fields are the name.
    const std::ptrdiff_t name_size = fields.size() > 2 && fields[1].empty() ? 3 : 1;
    const std::string name = join(std::vector(fields.begin(), fields.begin() + name_size), ":");
    event_request event{.name = join(fields, ":")};
    fields.erase(fields.begin(), fields.begin() + name_size);
    const bool is_mask_filled = !fields.empty();
    if (!fields.empty() && apply_modifiers(fields.back(), event)) fields.pop_back();
    if (event.name.ends_with(':')) event.name.pop_back();

    if (use_ == event_use::sampled && !numbers.empty()) {
      event.period = positive(numbers[0], text);
      numbers.erase(numbers.begin());
    } else if (use_ == event_use::counted && is_mask_filled) {
      numbers.insert(numbers.begin(), "");
    }
    apply_mask_and_modes(numbers, text, event);
    if (!event.mask_text.empty() && !parse_number(event.mask_text)) fields.push_back(numbers[0]);
    if (!encoder_.encode(name, join(fields, ":"), event))
      refuse_name(name, join(fields, ":"), text);
    return event;
  }

  void apply_mask_and_modes(const std::vector<std::string_view>& fields, std::string_view text,
                            event_request& event) const {
    if (fields.size() > 3) refuse(text, "has too many fields");
    if (!fields.empty()) {
      const auto mask = parse_number(fields[0]);
      event.unit_mask = mask.value_or(0);
      event.mask_text = mask ? fmt::format("{:#x}", *mask) : std::string{fields[0]};
    }
    for (std::size_t i = 1; i < fields.size(); ++i) {
      if (fields[i] != "0" && fields[i] != "1")
        refuse(text, "must have 0 or 1 for KERNEL and USER");
      (i == 1 ? event.kernel : event.user) = fields[i] == "1";
      event.has_modes = true;
    }
  }

  /// Says whether the name or the mask is at fault.
  [[noreturn]] void refuse_name(const std::string& name, const std::string& mask,
                                std::string_view text) const {
    if (const vendor_event* known = find_vendor_event(name)) {
      std::vector<std::string> masks;
      for (const named_mask& each : known->masks) masks.push_back(each.name);
      if (!masks.empty())
        refuse(text, "needs one of its unit masks",
               suggestion(mask, masks) + "They are " + join(masks, ", ") + ". ");
    }
    if (event_request bare; encoder_.encode(name, "", bare))
      refuse(text, "takes no such unit mask", "Use 0. ");
    const std::string near = suggestion(name, encoder_.known_names());
    if (!mask.empty()) refuse_tracepoint(name, mask, near);
    refuse(name, "is not known on this machine", near);
  }

  /// Returns if `group` is known to be no group of tracepoints.
  void refuse_tracepoint(const std::string& group, const std::string& name,
                         const std::string& near) const {
    const tracefs tracing;
    if (!tracing)
      refuse(group + ":" + name,
             "is not known on this machine, or is a tracepoint, which needs root: " +
                 tracing.obstacle(),
             near + "For a tracepoint, run this with sudo. ");
    if (const auto known = tracing.events_of(group); !known.empty())
      throw error{
          fmt::format("there is no tracepoint '{}:{}'", group, name), "",
          suggestion(name, known) +
              (known.size() <= 40 ? "The group has " + join(known, ", ") + "."
                                  : "The folder events/" + group + " of tracefs lists them.")};
  }

  [[nodiscard]] std::uint64_t positive(std::string_view number, std::string_view text) const {
    const auto value = parse_number<std::int64_t>(number).value_or(0);
    if (value <= 0) refuse(text, "needs a positive whole number for its count");
    return static_cast<std::uint64_t>(value);
  }

  [[nodiscard]] event_request parse_terms(std::string_view text) const {
    const auto parts = split(text, '/');
    event_request event{.name = std::string{text}};
    if (parts.size() != 3 || !apply_modifiers(parts[2], event))
      refuse(text, "is not of the form PMU/TERMS/MODIFIERS");
    const std::string source{parts[0]};
    const auto type = pmus_.type_of(source);
    if (type) event.encodings.push_back({{}, pmus_.cpus_of(source)});
    if (type) event.encodings.back().attr.type = *type;
    if (!type) encoder_.encode(source, "", event);  // As in cycles/period=100003/.
    if (event.encodings.empty())
      refuse(text, "names no PMU or event of this machine", suggestion(source, pmus_.names()));
    for (const std::string_view term : split(parts[1], ',')) {
      if (term.starts_with("period=")) {
        event.period = positive(term.substr(7), text);
      } else if (term.starts_with("freq=")) {
        event.frequency = positive(term.substr(5), text);
      } else if (term.starts_with("name=")) {
        event.name = term.substr(5);
      } else if (!type || !pmus_.apply(source, term, event.encodings.back().attr)) {
        refuse(text, fmt::format("has a term that '{}' does not take: {}", source, term),
               suggestion(term, pmus_.events_of(source)));
      }
    }
    return event;
  }

  pmu_directory pmus_;
  event_encoder encoder_;
  event_use use_;
};

}  // namespace opcore::detail
