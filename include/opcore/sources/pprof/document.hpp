#pragma once

#include <algorithm>
#include <boost/core/noncopyable.hpp>
#include <map>
#include <opcore/sources/pprof/message.hpp>
#include <opcore/sources/pprof/schema.hpp>
#include <string>
#include <vector>

namespace opcore::detail::pprof {

/// The tables of a pprof file, as views of its bytes. Everything here throws `malformed`.
class document : boost::noncopyable {
 public:
  struct value_type {
    std::string_view name;
    std::string_view unit;
  };
  struct mapping {
    std::uint64_t id = 0;
    std::uint64_t start = 0;
    std::uint64_t limit = 0;
    std::uint64_t offset = 0;
    std::string_view file;
    std::string_view build_id;
  };
  struct function {
    std::uint64_t id = 0;
    std::string_view name;
    std::string_view system_name;
    std::string_view file;
    std::uint64_t start_line = 0;
  };
  struct line {
    const function* owner = nullptr;
    std::uint64_t number = 0;
  };
  struct location {
    std::uint64_t id = 0;
    const mapping* owner = nullptr;  ///< May be null.
    std::uint64_t address = 0;
    std::vector<line> lines;  ///< The innermost inlined function first.
  };

  /// The format has no magic number. The sign is a start whose first fields are those of a profile,
  /// with a byte among them that no text has.
  static bool recognises(std::string_view start) {
    constexpr int enough = 4;
    int fields = 0;
    std::size_t size = 0;
    try {
      for (protozero::pbf_reader in{start.data(), start.size()}; fields < enough && in.next();) {
        const auto tag = profile_field(in.tag());
        if (!is_plausible(tag, field{in})) break;
        ++fields;
        size = start.size() - in.length();
      }
    } catch (const std::exception&) {
      // The fields before the damage decide, so that a damaged profile is reported as one.
    }
    return fields >= 2 &&
           std::ranges::any_of(start.substr(0, size), [](unsigned char c) { return c < '\t'; });
  }

  /// Fields come in any order, so each table is read after those that it refers to.
  explicit document(std::string_view content) {
    each(content, profile_field::string, [&](auto text) { strings_.push_back(text); });
    if (strings_.empty() || !strings_[0].empty())
      throw malformed{"its table of strings is missing, or does not start with the empty one"};
    for_each_field<profile_field>(content, [&](auto tag, const field& value) { add(tag, value); });
    each(content, profile_field::location, [&](auto message) { add_location(message); });
    if (types.empty() && !samples.empty()) throw malformed{"its samples have no types"};
  }

  [[nodiscard]] std::string_view text(std::uint64_t position) const {
    if (position >= strings_.size()) refuse_missing("string", position);
    return strings_[position];
  }

  [[nodiscard]] const location& location_at(std::uint64_t id) const {
    return find(locations_, id, "location");
  }

  std::vector<value_type> types;
  std::vector<std::string_view> samples;  ///< Messages, still encoded.
  std::vector<std::string_view> comments;
  const mapping* main_program = nullptr;  ///< The first mapping, if there is any.
  value_type period_type;
  std::uint64_t period = 0;
  std::string_view default_type;
  std::string_view dropped_frames;  ///< A pattern.
  std::uint64_t time = 0;           ///< Nanoseconds since 1970.
  std::uint64_t duration = 0;

 private:
  template <class Entry>
  using table = std::map<std::uint64_t, Entry>;

  static bool is_plausible(profile_field tag, const field& value) {
    if (tag == profile_field::string) return value.is_bytes();
    if (tag == profile_field::comment) return value.is_bytes() || value.is_number();
    if (tag > profile_field::string && tag != profile_field::period_type)
      return tag <= profile_field::manual && value.is_number();
    for_each_field<std::uint32_t>(value.bytes(), [](auto /*tag*/, const field& /*value*/) {});
    return true;
  }

  template <class Visit>
  static void each(std::string_view content, profile_field wanted, Visit visit) {
    for_each_field<profile_field>(content, [&](auto tag, const field& value) {
      if (tag == wanted) visit(value.bytes());
    });
  }

  [[noreturn]] static void refuse_missing(const std::string& what, std::uint64_t id) {
    throw malformed{"it refers to " + what + " " + std::to_string(id) + ", which it does not have"};
  }

  template <class Entry>
  static const Entry& find(const table<Entry>& in, std::uint64_t id, const char* what) {
    const auto found = in.find(id);
    if (found == in.end()) refuse_missing(what, id);
    return found->second;
  }

  template <class Entry>
  static const Entry& define(table<Entry>& in, Entry added, const std::string& what) {
    const std::uint64_t id = added.id;
    const auto [entry, is_new] = in.try_emplace(id, std::move(added));
    if (id == 0) throw malformed{"a " + what + " has no id"};
    if (!is_new) throw malformed{"it defines " + what + " " + std::to_string(id) + " twice"};
    return entry->second;
  }

  void add(profile_field tag, const field& value) {
    using is = profile_field;
    if (tag == is::sample_type) types.push_back(read_type(value.bytes()));
    if (tag == is::sample) samples.push_back(value.bytes());
    if (tag == is::mapping) add_mapping(value.bytes());
    if (tag == is::function) add_function(value.bytes());
    if (tag == is::time) time = value.number();
    if (tag == is::duration) duration = value.number();
    if (tag == is::period_type) period_type = read_type(value.bytes());
    if (tag == is::period) period = value.number();
    if (tag == is::default_type) default_type = text(value.number());
    if (tag == is::drop_frames) dropped_frames = text(value.number());
    if (tag == is::comment) value.for_each_number([&](auto at) { comments.push_back(text(at)); });
  }

  [[nodiscard]] value_type read_type(std::string_view message) const {
    value_type found;
    for_each_field<type_field>(message, [&](auto tag, const field& value) {
      if (tag == type_field::name) found.name = text(value.number());
      if (tag == type_field::unit) found.unit = text(value.number());
    });
    return found;
  }

  void add_mapping(std::string_view message) {
    mapping found;
    for_each_field<mapping_field>(message, [&](auto tag, const field& value) {
      if (tag == mapping_field::id) found.id = value.number();
      if (tag == mapping_field::start) found.start = value.number();
      if (tag == mapping_field::limit) found.limit = value.number();
      if (tag == mapping_field::offset) found.offset = value.number();
      if (tag == mapping_field::file) found.file = text(value.number());
      if (tag == mapping_field::build_id) found.build_id = text(value.number());
    });
    const mapping* added = &define(mappings_, found, "mapping");
    if (main_program == nullptr) main_program = added;
  }

  void add_function(std::string_view message) {
    function found;
    for_each_field<function_field>(message, [&](auto tag, const field& value) {
      if (tag == function_field::id) found.id = value.number();
      if (tag == function_field::name) found.name = text(value.number());
      if (tag == function_field::system_name) found.system_name = text(value.number());
      if (tag == function_field::file) found.file = text(value.number());
      if (tag == function_field::start_line) found.start_line = value.number();
    });
    define(functions_, found, "function");
  }

  void add_location(std::string_view message) {
    location found;
    for_each_field<location_field>(message, [&](auto tag, const field& value) {
      if (tag == location_field::id) found.id = value.number();
      if (tag == location_field::address) found.address = value.number();
      if (tag == location_field::line) found.lines.push_back(read_line(value.bytes()));
      // pprof itself takes a mapping that is not there as none.
      if (tag == location_field::mapping && mappings_.contains(value.number()))
        found.owner = &mappings_.at(value.number());
    });
    define(locations_, std::move(found), "location");
  }

  [[nodiscard]] line read_line(std::string_view message) const {
    std::uint64_t id = 0;
    std::uint64_t number = 0;
    for_each_field<line_field>(message, [&](auto tag, const field& value) {
      if (tag == line_field::function) id = value.number();
      if (tag == line_field::line) number = value.number();
    });
    return {&find(functions_, id, "function"), number};
  }

  std::vector<std::string_view> strings_;
  table<mapping> mappings_;
  table<function> functions_;
  table<location> locations_;
};

/// Copies strings out of a file. A small file can use one long string a million times, so there is
/// a limit, far above what real profiles need.
class text_allowance {
 public:
  explicit text_allowance(std::uint64_t file_size) : left_{(64U << 20U) + 32 * file_size} {}

  std::string copy(std::string_view text) {
    if (text.size() > left_) throw malformed{"it repeats its strings beyond all reason"};
    left_ -= text.size();
    return std::string{text};
  }

 private:
  std::uint64_t left_;
};

}  // namespace opcore::detail::pprof
