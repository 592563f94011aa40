#pragma once

#include <linux/mount.h>

#include <opcore/record/events/perf_event.hpp>

namespace opcore::detail {

/// The kernel's tracing file system. Where it is not mounted, this holds a mount that is attached
/// nowhere, so that no other process sees a change.
class tracefs {
 public:
  tracefs() {
    if (exists(std::string{usual_place} + "/events")) {
      root_ = usual_place;
      return;
    }
    is_closed_ = errno == EACCES;
    const file setup{static_cast<int>(::syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC))};
    if (setup &&
        ::syscall(SYS_fsconfig, setup.descriptor(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) == 0)
      mount_ =
          file{static_cast<int>(::syscall(SYS_fsmount, setup.descriptor(), FSMOUNT_CLOEXEC, 0))};
    cause_ = errno;
    if (mount_) root_ = fmt::format("/proc/self/fd/{}", mount_.descriptor());
  }

  explicit operator bool() const { return !root_.empty(); }

  /// Why it cannot be used.
  [[nodiscard]] std::string obstacle() const {
    if (is_closed_) return fmt::format("this user may not read tracefs at {}", usual_place);
    if (cause_ == ENODEV) return "this kernel has no tracefs";
    return "tracefs is not mounted, and mounting it " +
           (cause_ == EPERM ? "takes CAP_SYS_ADMIN" : "failed: " + errno_text(cause_));
  }

  [[nodiscard]] std::string path_of(std::string_view name) const {
    return root_.empty() ? "" : fmt::format("{}/{}", root_, name);
  }

  /// The `config` of a `PERF_TYPE_TRACEPOINT` event.
  [[nodiscard]] std::optional<std::uint64_t> id_of(std::string_view group,
                                                   std::string_view name) const {
    return parse_number(read_setting(path_of(fmt::format("events/{}/{}/id", group, name))));
  }

  /// Where a field lies in an event's raw data.
  [[nodiscard]] std::optional<std::uint64_t> offset_of(std::string_view group,
                                                       std::string_view name,
                                                       std::string_view field) const {
    const std::string format =
        read_file(path_of(fmt::format("events/{}/{}/format", group, name))).value_or("");
    const std::string before = fmt::format(" {};\toffset:", field);
    const std::size_t at = format.find(before);
    if (at == std::string::npos) return std::nullopt;
    std::string_view rest = std::string_view{format}.substr(at + before.size());
    return parse_number(take_until(rest, ';'));
  }

  [[nodiscard]] std::vector<std::string> events_of(const std::string& group) const {
    auto names = list_directory(path_of("events/" + group));
    std::erase_if(names, [](const auto& each) { return each == "enable" || each == "filter"; });
    return names;
  }

 private:
  static constexpr const char* usual_place = "/sys/kernel/tracing";

  file mount_;
  std::string root_;
  bool is_closed_ = false;
  int cause_ = 0;
};

}  // namespace opcore::detail
