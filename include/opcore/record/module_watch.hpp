#pragma once

#include <opcore/base/file.hpp>
#include <opcore/object/build_id.hpp>
#include <opcore/perf/record.hpp>

namespace opcore::detail {

/// Notices kernel modules as they come and go, of which perf events say nothing.
class module_watch {
 public:
  struct changes {
    std::vector<mapping_record> added;
    /// Ranges that one module has left and another has taken, at times that are not known.
    std::vector<mapping_record> taken_over;
  };

  /// What has happened since the last call. Asking costs one small read while nothing has.
  changes poll() {
    changes found;
    const std::string count = read_setting("/sys/kernel/uevent_seqnum");
    if (std::exchange(device_events_, count) == count && !count.empty()) return found;
    std::vector<mapping_record> before = std::exchange(loaded_, list_modules());
    for (mapping_record& each : loaded_) {
      const auto is_same = [&](const mapping_record& old) {
        return old.start == each.start && old.inode == each.inode && old.path == each.path;
      };
      if (std::erase_if(before, is_same) != 0) continue;
      each.build_id =
          build_id_in(read_file(folder_of(each) + "/notes/.note.gnu.build-id").value_or(""));
      found.added.push_back(each);
    }
    for (const mapping_record& old : before)
      if (std::ranges::any_of(found.added, [&](const mapping_record& each) {
            return each.start < old.start + old.length && old.start < each.start + each.length;
          }))
        found.taken_over.push_back(old);
    return found;
  }

 private:
  static std::string folder_of(const mapping_record& module) {
    return "/sys/module/" + module.path.substr(1, module.path.size() - 2);
  }

  /// The inode of a module's folder tells one load from the next.
  static std::vector<mapping_record> list_modules() {
    std::vector<mapping_record> found;
    for_each_line(read_file("/proc/modules").value_or(""), [&](std::string_view line) {
      const auto fields = split(line, ' ');
      const auto address = fields.size() > 5 ? parse_number(fields[5]).value_or(0) : 0;
      if (address == 0) return;
      mapping_record module{.start = {address},
                            .length = parse_number(fields[1]).value_or(0),
                            .path = "[" + std::string{fields[0]} + "]"};
      file_status status{};
      if (::stat(folder_of(module).c_str(), &status) != 0 && fields[4] == "Unloading") return;
      module.inode = status.st_ino;
      found.push_back(std::move(module));
    });
    // A module's size counts its data too, which newer kernels keep elsewhere.
    std::ranges::sort(found, {}, &mapping_record::start);
    for (std::size_t i = 1; i < found.size(); ++i)
      found[i - 1].length = std::min(found[i - 1].length, found[i].start - found[i - 1].start);
    return found;
  }

  std::string device_events_;  // The kernel counts each load and unload among these.
  std::vector<mapping_record> loaded_;
};

}  // namespace opcore::detail
