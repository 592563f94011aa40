#pragma once

#include <opcore/model/catalog.hpp>
#include <opcore/sources/oprofile/file_name.hpp>
#include <opcore/sources/oprofile/sample_file.hpp>

namespace opcore::detail::oprofile {

/// What the reader needs from someone who can look at the recorded files.
template <class Files>
concept ImageFinder = requires(Files& files, image& wanted, const std::string& path) {
  // Completes an image's identity, given its time when it was recorded and whether it is kernel
  // code. Returns the file offset that the image's sample positions count from.
  { files.identify(wanted, std::uint64_t{}, true) } -> std::same_as<std::uint64_t>;
  // The functions of a relocatable file: a JIT object, or a kernel module.
  { files.functions_in(path) } -> std::same_as<std::vector<symbol>>;
};

/// The `SampleSource` for one session folder of OProfile 0.9.7 and later. It has counts by
/// position, and arcs between positions, but neither times nor whole stacks.
template <ImageFinder Files>
class reader {
 public:
  /// `archive` is the top of the archive that holds the session, if it is in one.
  reader(std::string folder, const std::string& archive, opcore::catalog& catalog, Files files)
      : folder_{std::move(folder)},
        catalog_{catalog},
        files_{std::move(files)},
        listed_{folder_, archive} {
    if (listed_.samples.empty())
      throw error{"holds no sample files", folder_, "Name a session that has samples."};
    read_layout();
    read_side_files();
    // Flat files go first: they alone tell the vDSO from other anonymous code, and have images'
    // times.
    std::ranges::stable_sort(listed_.samples, {}, [](const file_name& each) {
      return std::tuple{each.callee.has_value(), each.unit_mask, each.event, each.period};
    });
    std::vector<sample_file> contents;
    contents.reserve(listed_.samples.size());
    for (const file_name& each : listed_.samples) {
      contents.push_back(read(each));
      if (!each.callee) image_of(each.image, contents.back().image_time, contents.back().is_kernel);
    }
    describe(contents.front());
    for (std::size_t i = 0; i < contents.size(); ++i) add(listed_.samples[i], contents[i]);
    if (!listed_.strangers.empty())
      catalog_.warn({fmt::format(
          "{} files in {} are not named like sample files and were skipped, such as {}",
          listed_.strangers.size(), folder_, listed_.strangers[0])});
  }

  opcore::catalog& catalog() { return catalog_; }
  std::span<const sample> next_batch() {
    return std::exchange(is_read_, true) ? std::span<const sample>{} : samples_;
  }

 private:
  struct known_image {
    image_id id;
    std::uint64_t origin;  ///< What its positions count from.
  };

  /// A session from a 32-bit or big-endian machine needs its `abi` file, and so no conversion.
  void read_layout() {
    const std::string path = folder_ + "/../../abi";
    try {
      if (const auto text = read_file(path)) layout_ = abi::parse(*text);
    } catch (const malformed& damage) {
      catalog_.warn({path + " was ignored: " + damage.cause()});
    }
  }

  void read_side_files() {
    for (const auto& [relative_path, path] : listed_.side_files) {
      const std::string_view name = base_name(path);
      if (name.ends_with(".jo")) jit_objects_[std::string{name}] = path;
      if (name.starts_with("lost_"))
        catalog_.counters[counter::discarded_samples] +=
            parse_number(read_setting(path)).value_or(0);
      if (directory_of(path).ends_with("/throttled")) ++catalog_.counters[counter::throttled];
    }
  }

  [[nodiscard]] sample_file read(const file_name& name) const {
    const std::string path = folder_ + "/" + name.relative_path;
    const auto content = read_file(path);
    if (!content) throw error{errno_text(errno), path, "Read it as its owner, or with sudo."};
    try {
      return parse_either(*content);
    } catch (const malformed& damage) {
      throw error{damage.cause(), path,
                  "Every share depends on it. Restore it, or move it away to report on the rest."};
    }
  }

  /// Files that opimport has converted may lie beside the `abi` of their old machine.
  [[nodiscard]] sample_file parse_either(bytes content) const try {
    return sample_file::parse(content, std::nullopt);
  } catch (const malformed&) {
    if (!layout_ || layout_ == abi::native()) throw;
    return sample_file::parse(content, layout_);
  }

  static std::string cpu_name(std::uint32_t type) {
    const std::map<std::uint32_t, const char*> known{{4, "timer"},
                                                     {32, "i386/core_2"},
                                                     {35, "x86-64/family10"},
                                                     {41, "i386/arch_perfmon"},
                                                     {44, "i386/core_i7"},
                                                     {47, "i386/nehalem"},
                                                     {53, "x86-64/family15h"},
                                                     {54, "i386/westmere"},
                                                     {57, "i386/sandybridge"},
                                                     {63, "i386/ivybridge"},
                                                     {67, "i386/haswell"},
                                                     {69, "x86-64/generic"},
                                                     {77, "i386/broadwell"},
                                                     {80, "i386/skylake"}};
    return known.contains(type) ? known.at(type) : fmt::format("unknown/type {}", type);
  }

  void describe(const sample_file& first) {
    recording_info& info = catalog_.info;
    if (info.format.empty()) {
      const std::string type = cpu_name(first.cpu_type);
      info = {.format = "OProfile",
              .cpu = type == "x86-64/generic" ? "AMD64 generic" : type,
              .cpu_mhz = first.cpu_mhz,
              .cpu_type = type};
    }
    for (const file_name& each : listed_.samples) {
      info.separate_threads = info.separate_threads || each.tid != -1;
      info.separate_cpus = info.separate_cpus || each.cpu != -1;
    }
  }

  /// As in OProfile, one event with two counts makes two classes, also across sessions.
  event_id event_of(const file_name& name) {
    for (std::size_t i = 0; i < catalog_.event_count(); ++i) {
      const event& known = catalog_[event_id(i)];
      if (std::tie(known.name, known.period, known.unit_mask) ==
          std::tie(name.event, name.period, name.unit_mask))
        return event_id(i);
    }
    return catalog_.add(
        event{.name = name.event,
              .description =
                  to_lower(name.event) == "cpu_clk_unhalted" ? "CPU Clocks not Halted" : "",
              .period = name.period,
              .unit_mask = name.unit_mask,
              .stacks = listed_.samples.back().callee ? stack_method::arcs : stack_method::none},
        catalog_.event_count());
  }

  known_image image_of(const image_name& name, std::uint64_t time = 0, bool is_kernel = false) {
    const std::string key = name.pid == 0 ? name.path : fmt::format("{} {}", name.pid, name.start);
    if (const auto known = images_.find(key); known != images_.end()) return known->second;
    image added{.kind = name.kind, .path = name.path, .pid = name.pid};
    const auto object = name.kind == image_kind::anonymous
                            ? jit_objects_.find(fmt::format("{}.jo", name.pid))
                            : jit_objects_.end();
    if (object != jit_objects_.end()) added.found_at = added.path = object->second;
    // A JIT object has its functions at their run-time addresses.
    const std::uint64_t start = object != jit_objects_.end() ? name.start : 0;
    const std::uint64_t origin = start + files_.identify(added, time, is_kernel);
    const std::string functions = added.kind == image_kind::file ? "" : added.found_at;
    const image_id id = catalog_.add(std::move(added));
    if (!functions.empty() && catalog_[id].symbols.empty())
      for (symbol& each : files_.functions_in(functions)) catalog_.add(id, std::move(each));
    return images_[key] = {id, origin};
  }

  void add(const file_name& name, const sample_file& content) {
    const known_image owner = image_of(name.image, content.image_time, content.is_kernel);
    const image_id app = image_of(name.app).id;
    sample taken{
        .task = catalog_.add(task{name.pid, name.tid, std::string{base_name(name.app.path)}, app}),
        .event = event_of(name),
        .cpu = name.cpu,
        .mode = content.is_kernel ? cpu_mode::kernel : cpu_mode::user};
    const known_image callee =
        name.callee ? image_of(*name.callee, 0, content.callee_is_kernel) : owner;
    for (const auto& [key, count] : content.counts) {
      taken.count = count;
      taken.weight = count * std::max<std::uint64_t>(name.period, 1);
      // An arc's key is a return address above a position in the callee.
      const stack_id caller =
          name.callee ? catalog_.add(stack_id::empty, {owner.id, {owner.origin + (key >> 32U) - 1}})
                      : stack_id::empty;
      taken.stack = catalog_.add(
          caller, {callee.id, {callee.origin + (name.callee ? key & 0xffffffffU : key)}});
      if (count != 0) (name.callee ? catalog_.arcs : samples_).push_back(taken);
    }
  }

  std::string folder_;
  opcore::catalog& catalog_;
  Files files_;
  session_files listed_;
  std::optional<abi> layout_;
  std::map<std::string, std::string> jit_objects_;
  std::map<std::string, known_image> images_;
  std::vector<sample> samples_;
  bool is_read_ = false;
};

}  // namespace opcore::detail::oprofile
