#pragma once

#include <opcore/formats/detail/export_terms.hpp>
#include <opcore/formats/detail/gzip_sink.hpp>
#include <opcore/formats/exports.hpp>
#include <opcore/sources/pprof/schema.hpp>
#include <protozero/pbf_builder.hpp>

namespace opcore::detail::pprof {

/// Writes profile.proto in gzip. Each event has two types of sample: its count and its weight.
class writer {
 public:
  writer(text_sink& out, naming& names) : out_{out}, names_{names}, catalog_{names.catalog} {
    text("");
  }

  /// Call once. `remarks` become the comments that pprof shows above its reports.
  void write(const dataset& samples, std::span<const std::string> remarks) {
    naming::require(names_.kept.threads, "threads");
    write_types(exported_events(samples));
    std::map<text_id, std::uint64_t> by_app;
    for (const sample_view& each : samples) {
      write_sample(each);
      by_app[names_.images.label(each.task().app)] += each.amount().samples;
    }
    for (const frame_id frame : locations_.keys()) cover(frame);
    // pprof takes the first mapping for the program.
    const auto app = std::ranges::max_element(by_app, {}, [](auto& each) { return each.second; });
    for (const bool are_programs : {true, false})
      for (const auto& [id, each] : mappings_)
        if ((names_.images.label(id) == app->first) == are_programs) write_mapping(id, each);
    for (const frame_id frame : locations_.keys()) write_location(frame);
    for (const function_key& each : functions_.keys()) write_function(each);
    write_summary(remarks);
    out_.finish();
  }

 private:
  template <class Field>
  using builder = protozero::pbf_builder<Field>;
  /// A pprof function has one file, so lines from another make another function of the same name.
  using function_key = std::pair<function_id, text_id>;

  /// The sampled part of an image. Recordings keep no run-time addresses, so it is mapped where
  /// the linker put it.
  struct extent {
    file_offset first{~std::uint64_t{0}};
    file_offset last{};
    std::uint64_t shift = 0;  ///< From an offset to an address.
    bool has_lines = false;
  };

  std::uint64_t text(std::string_view value) { return strings_.intern(printable(value)); }

  /// Writes one of the profile's messages, whose fields `fill` adds.
  template <class Field, class Fill>
  void put(profile_field tag, Fill fill) {
    std::string body;
    builder<Field> fields{body};
    fill(fields);
    put(tag, body);
  }

  void put(profile_field tag, const std::string& content) {
    std::string encoded;
    builder<profile_field>{encoded}.add_bytes(tag, content);
    out_.write(encoded);
  }

  void put(profile_field tag, std::uint64_t number) {
    std::string encoded;
    builder<profile_field>{encoded}.add_uint64(tag, number);
    out_.write(encoded);
  }

  void put_type(profile_field tag, const std::string& name, weight_unit unit) {
    put<type_field>(tag, [&](auto& type) {
      type.add_uint64(type_field::name, text(name));
      type.add_uint64(type_field::unit,
                      text(std::array{"count", "nanoseconds", "bytes"}[index(unit)]));
    });
  }

  void write_types(const std::vector<exported_event>& events) {
    // pprof refuses a file without any type.
    if (events.empty()) return put_type(profile_field::sample_type, "samples", weight_unit::count);
    const bool is_alone = events.size() == 1;
    has_weights_ = !is_alone || !events[0].is_plain_count();
    for (const exported_event& each : events) {
      columns_.intern(each.id);
      std::string counted = each.title + "_samples";
      if (is_alone && (!has_weights_ || each.title != "samples")) counted = "samples";
      // By these names pprof knows a heap profile.
      if (each.unit == weight_unit::bytes && each.title.ends_with("_space"))
        counted = each.title.substr(0, each.title.rfind('_')) + "_objects";
      put_type(profile_field::sample_type, counted, weight_unit::count);
      if (has_weights_) put_type(profile_field::sample_type, each.title, each.unit);
    }
    put_type(profile_field::period_type, events[0].title, events[0].unit);
    put(profile_field::period, catalog_[events[0].id].period);
    put(profile_field::default_type, text(events[0].title));
  }

  void write_sample(const sample_view& taken) {
    std::vector<std::uint64_t> stack;
    for (const frame_id frame : frames_from_root(catalog_, taken.raw().stack))
      stack.push_back(locations_.intern(frame) + 1);
    std::vector<std::uint64_t> values(2 * columns_.size());
    const std::size_t column = columns_.intern(taken.raw().event);
    values[2 * column] = taken.amount().samples;
    values[2 * column + 1] = taken.amount().weight;
    if (!has_weights_) values.pop_back();
    put<sample_field>(profile_field::sample, [&](auto& fields) {
      fields.add_packed_uint64(sample_field::location, stack.rbegin(), stack.rend());
      fields.add_packed_uint64(sample_field::value, values.begin(), values.end());
      add_labels(fields, taken);
    });
  }

  void add_labels(builder<sample_field>& to, const sample_view& taken) {
    const auto add = [&](label key, label_field kind, std::uint64_t value) {
      builder<label_field> fields{to, sample_field::label};
      fields.add_uint64(label_field::key, text(label_keys[index(key)]));
      fields.add_uint64(kind, value);
      // pprof takes a 0 without a unit for no label.
      if (kind == label_field::number && value == 0)
        fields.add_uint64(label_field::unit, text(label_keys[index(key)]));
    };
    const auto add_text = [&](label key, std::string_view value) {
      if (!value.empty()) add(key, label_field::text, text(value));
    };
    const task& thread = taken.task();
    if (thread.pid >= 0) add(label::pid, label_field::number, thread.pid);
    if (thread.tid >= 0) add(label::tid, label_field::number, thread.tid);
    add_text(label::comm, thread.comm);
    add_text(label::app, names_[names_.images.label(thread.app)]);
    add_text(label::host, thread.host);
    add_text(label::cgroup, thread.cgroup);
    add_text(label::mode, taken.raw().mode == cpu_mode::kernel ? "kernel" : "user");
    add_text(label::state, state_name(taken.raw().state));
  }

  void cover(frame_id id) {
    const frame place = catalog_[id];
    if (place.image == image_id::truncated) return;
    const function& holder = names_[names_.frames.holder(id)];
    const auto [entry, is_new] = mappings_.try_emplace(place.image);
    extent& mapped = entry->second;
    // Functions that took turns at one address are told apart only by their offsets.
    const image_kind kind = catalog_[place.image].kind;
    if ((is_new || holder.address.value != 0) && kind != image_kind::jit &&
        kind != image_kind::source)
      mapped.shift = names_.frames.address(id) - place.offset.value;
    // To disassemble, pprof needs whole functions, and Go's needs a file from its very start.
    const bool is_whole = holder.image == place.image && holder.size > 1;
    const bool is_file = kind == image_kind::file;
    mapped.first = is_file ? file_offset{} : std::min(mapped.first, place.offset);
    mapped.last = std::max(
        {mapped.last, place.offset, is_whole ? holder.start + (holder.size - 1) : place.offset});
    mapped.has_lines = mapped.has_lines || names_.frames.locations(id).front().line != 0;
  }

  void write_mapping(image_id id, const extent& mapped) {
    put<mapping_field>(profile_field::mapping, [&](auto& fields) {
      fields.add_uint64(mapping_field::id, index(id) + 1);
      fields.add_uint64(mapping_field::start, mapped.first.value + mapped.shift);
      fields.add_uint64(mapping_field::limit, mapped.last.value + mapped.shift + 1);
      fields.add_uint64(mapping_field::offset, mapped.first.value);
      fields.add_uint64(mapping_field::file, text(catalog_[id].label()));
      fields.add_uint64(mapping_field::build_id, text(catalog_[id].build_id));
      // Also for unnamed code: pprof must not go and name it from a file that nobody has checked.
      fields.add_bool(mapping_field::has_functions, true);
      for (const auto flag :
           {mapping_field::has_files, mapping_field::has_lines, mapping_field::has_inlines})
        fields.add_bool(flag, mapped.has_lines);
    });
  }

  /// The mark of a cut stack has no mapping, and the reason for the cut as its address.
  void write_location(frame_id id) {
    const frame place = catalog_[id];
    const bool is_code = place.image != image_id::truncated;
    put<location_field>(profile_field::location, [&](auto& fields) {
      fields.add_uint64(location_field::id, locations_.intern(id) + 1);
      if (is_code) fields.add_uint64(location_field::mapping, index(place.image) + 1);
      fields.add_uint64(location_field::address,
                        place.offset.value + (is_code ? mappings_.at(place.image).shift : 0));
      for (const code_location& each : names_.frames.shown_locations(id)) {
        builder<line_field> line{fields, location_field::line};
        line.add_uint64(line_field::function, functions_.intern({each.function, each.file}) + 1);
        line.add_uint64(line_field::line, each.line);
      }
    });
  }

  void write_function(function_key key) {
    const function& named = names_[key.first];
    const code_location origin = names_.frames.origin(key.first);
    put<function_field>(profile_field::function, [&](auto& fields) {
      fields.add_uint64(function_field::id, functions_.intern(key) + 1);
      fields.add_uint64(function_field::name, text(exported_name(names_.name_in_data(key.first))));
      // Where the two names are the same, pprof cuts out whatever stands in <> and ().
      if (named.linkage_name != named.name && !named.is_folded)
        fields.add_uint64(function_field::system_name, text(names_[named.linkage_name]));
      fields.add_uint64(function_field::file, text(names_[key.second]));
      if (origin.file == key.second) fields.add_uint64(function_field::start_line, origin.line);
    });
  }

  void write_summary(std::span<const std::string> remarks) {
    const recording_info& info = catalog_.info;
    put(profile_field::time, info.started);
    if (info.started != 0 && info.finished > info.started)
      put(profile_field::duration, info.finished - info.started);
    if (!info.command.empty())
      put(profile_field::comment, text(std::string{command_comment} + info.command));
    for (const std::string& each : remarks) put(profile_field::comment, text(each));
    for (const std::string& each : strings_.keys()) put(profile_field::string, each);
  }

  gzip_sink out_;
  naming& names_;
  const catalog& catalog_;
  bool has_weights_ = true;
  interner<event_id> columns_;
  interner<std::string> strings_;
  interner<frame_id> locations_;
  interner<function_key> functions_;
  std::map<image_id, extent> mappings_;
};

}  // namespace opcore::detail::pprof

OPCORE_API std::vector<opcore::notice> opcore::write_pprof(const output& out, const dataset& data) {
  detail::pprof::writer{sink_of(out), detail::naming_of(data)}.write(data,
                                                                     detail::remarks_on(data));
  sink_of(out).finish();
  return {};
}
