#pragma once

#include <opcore/base/duration.hpp>
#include <opcore/base/io/file.hpp>
#include <opcore/object/elf/build_id.hpp>
#include <opcore/perf/record.hpp>

namespace opcore::detail {

/// Notices kernel modules as they come and go, of which perf events say nothing.
class module_watch {
 public:
  /// The module's addresses are its own, or no longer so, after `module.time`.
  struct change {
    mapping_record module;
    bool is_load = false;
  };

  /// `root` is the folder that has /proc and /sys.
  explicit module_watch(std::string root = "") : root_{std::move(root)} {}

  /// What has happened since the last call, in order. Asking costs one small read while nothing
  /// has. Addresses that may have had two owners since then have none for that time.
  std::vector<change> poll() {
    const std::uint64_t since = std::exchange(last_look_, now());
    const auto earlier_count = std::exchange(device_events_, count_events());
    if (device_events_ && device_events_ == earlier_count) return {};
    std::vector<change> found = compare_lists();
    const std::uint64_t until = now();
    const bool may_have_missed_one = since != 0 && !explains_events(found, earlier_count);
    for (change& each : found) {
      const auto is_rival = [&](const change& other) {
        return other.is_load != each.is_load && overlap(other.module, each.module);
      };
      const bool is_doubtful = may_have_missed_one || std::ranges::any_of(found, is_rival);
      if (is_doubtful)
        each.module.time = each.is_load ? until : since;
      else
        each.module.time = each.is_load ? since : last_look_;
    }
    std::ranges::sort(found, {}, [](const change& each) { return each.module.time; });
    return found;
  }

 private:
  static bool overlap(const mapping_record& a, const mapping_record& b) {
    return a.start < b.start + b.length && b.start < a.start + a.length;
  }

  /// Each load and unload is one of the kernel's device events.
  [[nodiscard]] std::optional<std::uint64_t> count_events() const {
    return parse_number(trim(event_counter_.read_at(0, 32)));
  }

  /// A module that came and went unseen leaves two events over. But a load is listed before it is
  /// counted, all while the module starts and for a moment after, so one event over is too many.
  [[nodiscard]] bool explains_events(const std::vector<change>& found,
                                     std::optional<std::uint64_t> earlier_count) const {
    const auto count = count_events();
    return count && earlier_count && *count - *earlier_count + starting_ <= found.size();
  }

  std::vector<change> compare_lists() {
    std::vector<change> found;
    std::vector<mapping_record> before = std::exchange(loaded_, list_modules());
    for (mapping_record& each : loaded_) {
      const auto is_same = [&](const mapping_record& old) {
        return old.start == each.start && old.inode == each.inode && old.path == each.path;
      };
      if (std::erase_if(before, is_same) != 0) continue;
      each.build_id =
          build_id_in(read_file(folder_of(each) + "/notes/.note.gnu.build-id").value_or(""));
      found.push_back({each, true});
    }
    for (mapping_record& old : before) found.push_back({std::move(old), false});
    return found;
  }

  [[nodiscard]] std::string folder_of(const mapping_record& module) const {
    return root_ + "/sys/module/" + module.path.substr(1, module.path.size() - 2);
  }

  /// The inode of a module's folder tells one load from the next.
  std::vector<mapping_record> list_modules() {
    std::vector<mapping_record> found;
    starting_ = 0;
    for_each_line(read_file(root_ + "/proc/modules").value_or(""), [&](std::string_view line) {
      const auto fields = split(line, ' ');
      const auto address = fields.size() > 5 ? parse_number(fields[5]).value_or(0) : 0;
      if (address == 0) return;
      mapping_record module{.start = {address},
                            .length = parse_number(fields[1]).value_or(0),
                            .path = "[" + std::string{fields[0]} + "]"};
      file_status status{};
      if (::stat(folder_of(module).c_str(), &status) != 0 && fields[4] == "Unloading") return;
      module.inode = status.st_ino;
      if (fields[4] == "Loading") ++starting_;
      found.push_back(std::move(module));
    });
    // A module's size counts its data too, which newer kernels keep elsewhere.
    std::ranges::sort(found, {}, &mapping_record::start);
    for (std::size_t i = 1; i < found.size(); ++i)
      found[i - 1].length = std::min(found[i - 1].length, found[i].start - found[i - 1].start);
    return found;
  }

  std::string root_;
  file event_counter_ = file::open_regular(root_ + "/sys/kernel/uevent_seqnum");
  std::uint64_t last_look_ = 0;
  std::optional<std::uint64_t> device_events_;  // Before the list was read.
  std::vector<mapping_record> loaded_;
  std::size_t starting_ = 0;  // Of those, the ones that are not yet live.
};

}  // namespace opcore::detail
