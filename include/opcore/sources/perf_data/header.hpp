#pragma once

#include <opcore/base/io/input_file.hpp>
#include <opcore/model/user_state.hpp>
#include <opcore/perf/event_table.hpp>
#include <opcore/perf/mapped_image.hpp>

// The layout is that of perf's Documentation/perf.data-file-format.txt.
namespace opcore::detail::perf_data {

/// The record types that perf adds to the kernel's.
enum user_record : std::uint32_t {
  first_user_record = 64,
  header_attr = 64,
  header_event_type = 65,
  header_tracing_data = 66,
  header_build_id = 67,
  finished_round = 68,
  auxtrace = 71,
  event_update = 78,
  header_feature = 80,
  compressed = 81,
  compressed_padded = 83,
  last_user_record = 84,
};

/// What a perf.data file says of itself: in its header, or in pipe mode in its first records.
class header {
 public:
  header(const input_file& input, catalog& catalog) : input_{input}, catalog_{catalog} {
    const std::string start = input.data().read_at(0, 104);
    if (!start.starts_with("PERFILE2"))
      throw error{
          start.starts_with("PERFFILE") ? "is a perf.data file of version 1"
                                        : "was recorded on a big-endian machine",
          input.name(),
          "opcore reads little-endian files from perf 3.2 and later; use perf for this one."};
    try {
      byte_cursor in{start};
      data_start = in.seek(8).u64();
      data_end = input.data().size();
      if (data_start != pipe_header_size) read_file_header(in);
    } catch (const malformed& damage) {
      throw error{"has a damaged perf.data header: " + damage.cause(), input.name(),
                  "Copy or record it again."};
    }
  }

  /// Takes the records that stand for a header in pipe mode. Throws `malformed`.
  void add(record raw) {
    byte_cursor in{raw.body()};
    if (raw.type() == header_attr) {
      auto& added = events.add(attributes_in(in.take(byte_cursor{raw.body()}.seek(4).u32())));
      while (in.remaining() >= 8) events.add_id(in.u64(), added);
    } else if (raw.type() == header_event_type) {
      add_event_type(in);
    } else if (raw.type() == header_build_id) {
      add_build_id(raw);
    } else if (raw.type() == header_feature) {
      const std::uint64_t number = in.u64();
      add_feature(number, in);
    } else if (raw.type() == event_update && in.u64() == update_name) {
      if (auto* named = events.with_id(in.u64())) named->name = in.c_string();
    }
  }

  /// The build id that the file lists for an image; empty if it lists none, or several.
  [[nodiscard]] std::string build_id_of(const image& wanted) const {
    const auto found = build_ids_.find(wanted.path);
    return found != build_ids_.end() ? found->second : "";
  }

  event_table events;
  recording_info info{.format = "perf.data"};
  std::uint64_t data_start = 0;
  std::uint64_t data_end = 0;
  /// Whether records are in files beside this one; nothing if perf did not live to say.
  std::optional<bool> has_parts = false;

 private:
  static constexpr std::uint64_t pipe_header_size = 16;
  static constexpr std::uint64_t update_name = 2;
  enum feature {
    build_ids = 2,
    host_name = 3,
    os_release = 4,
    arch = 6,
    cpu_description = 8,
    command_line = 11,
    event_descriptions = 12,
    directory_format = 24
  };

  struct section {
    std::uint64_t offset;
    std::uint64_t size;
  };

  [[nodiscard]] std::string read(section part) const {
    std::string content = input_.data().read_at(part.offset, part.size);
    if (content.size() != part.size) throw malformed{"a section lies outside the file"};
    return content;
  }

  /// The structure has grown over the years, and a file has whichever size its perf knew.
  static perf_event_attr attributes_in(bytes stored) {
    if (stored.size() < PERF_ATTR_SIZE_VER0) throw malformed{"an event's attributes are too short"};
    perf_event_attr attr{};
    std::memcpy(&attr, stored.data(), std::min(stored.size(), sizeof attr));
    return attr;
  }

  void read_file_header(byte_cursor& in) {
    const std::uint64_t entry_size = in.u64();
    const std::string attributes = read(in.read<section>());
    const auto data = in.read<section>();
    const auto event_types = in.read<section>();
    std::uint64_t id_bytes = 0;
    for (byte_cursor entries{attributes}; !entries.at_end();) {
      auto& added = events.add(attributes_in(entries.take(entry_size - sizeof(section))));
      const std::string ids = read(entries.read<section>());
      if ((id_bytes += ids.size()) > data_end) throw malformed{"the lists of event ids overlap"};
      for (byte_cursor list{ids}; list.remaining() >= 8;) events.add_id(list.u64(), added);
    }
    if (events.entries().empty()) throw malformed{"it declares no event"};
    data_start = data.offset;
    // perf fills in the size, and writes the sections that follow the data, only when it ends.
    if (data.size == 0 || data_start > data_end || data.size > data_end - data_start) {
      catalog_.warn({input_.name() + " is cut short, or its perf was killed",
                     "The report covers the records that are there."});
      has_parts.reset();
      return;
    }
    data_end = data_start + data.size;
    read_features(event_types, in.u64());
  }

  void read_features(section event_types, std::uint64_t present) try {
    const std::string types = read(event_types);
    for (byte_cursor entries{types}; !entries.at_end();)
      add_event_type(byte_cursor{entries.take(72)});
    const std::string table =
        read({data_end, sizeof(section) * static_cast<std::size_t>(std::popcount(present))});
    byte_cursor entries{table};
    for (unsigned number = 0; number < 64; ++number) {
      if ((present >> number & 1U) == 0) continue;
      const auto part = entries.read<section>();
      if (number >= build_ids && number <= directory_format)
        add_feature(number, byte_cursor{read(part)});
    }
  } catch (const malformed& damage) {
    catalog_.warn({input_.name() + " is cut short or damaged after its samples: " + damage.cause(),
                   "Event names and build ids may be missing."});
  }

  static std::string text(byte_cursor& in) {
    return std::string{byte_cursor{in.take(in.u32())}.c_string()};
  }

  void add_feature(std::uint64_t number, byte_cursor in) {
    switch (number) {
      case host_name: info.host = text(in); break;
      case os_release: info.kernel_release = text(in); break;
      case arch: info.machine = text(in); break;
      case cpu_description: info.cpu = in.at_end() ? "" : text(in); break;
      case command_line:
        for (std::uint32_t count = in.u32(); count > 0; --count)
          info.command += (info.command.empty() ? "" : " ") + text(in);
        break;
      case event_descriptions: add_event_names(in); break;
      case build_ids:
        while (!in.at_end()) {
          const std::size_t size = byte_cursor{in.rest()}.seek(6).u16();
          if (size < record::header_size) throw malformed{"a build id record has no size"};
          add_build_id(record{in.take(size).data()});
        }
        break;
      case directory_format: has_parts = in.u64() != 0; break;
      default: break;
    }
  }

  void add_event_names(byte_cursor in) {
    const std::uint32_t count = in.u32();
    const std::uint32_t attr_size = in.u32();
    for (std::uint32_t i = 0; i < count; ++i) {
      in.skip(attr_size);
      const std::uint32_t id_count = in.u32();
      const std::string name = text(in);
      const word_span ids{in.take(id_count, 8)};
      auto* named = ids.empty() ? nullptr : events.with_id(ids[0]);
      if (named == nullptr && i < events.entries().size()) named = &events.entries()[i];
      if (named != nullptr) named->name = name;
    }
  }

  /// Old files name events by `config` alone, which is sure to be unique only for tracepoints.
  void add_event_type(byte_cursor in) {
    const std::uint64_t config = in.u64();
    for (auto& each : events.entries())
      if (each.attr.type == PERF_TYPE_TRACEPOINT && each.attr.config == config)
        each.name = byte_cursor{in}.c_string();
  }

  void add_build_id(record raw) {
    constexpr unsigned has_size = 1U << 15U;
    if (raw.cpu_mode() > PERF_RECORD_MISC_USER) return;
    byte_cursor in{raw.body()};
    const bytes stored = in.seek(4).take(24);
    const std::size_t size =
        (raw.misc() & has_size) != 0 ? static_cast<unsigned char>(stored[20]) : 20;
    const std::string id = to_hex(stored.substr(0, std::min<std::size_t>(size, 20)));
    std::string path{in.c_string()};
    if (raw.cpu_mode() == PERF_RECORD_MISC_KERNEL)
      path = path.starts_with("[kernel") || base_name(path).starts_with("vmlinu")
                 ? "[kernel]"
                 : module_label(path);
    const auto [entry, is_new] = build_ids_.emplace(path, id);
    if (!is_new && entry->second != id) entry->second.clear();
  }

  const input_file& input_;
  catalog& catalog_;
  std::map<std::string, std::string> build_ids_;
};

}  // namespace opcore::detail::perf_data
