#pragma once

#include <grp.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <boost/core/noncopyable.hpp>
#include <climits>
#include <opcore/base/io/file.hpp>

namespace opcore::detail {

struct account {
  uid_t user = 0;
  gid_t group = 0;
  std::vector<gid_t> groups{};
};

/// The user who made us root with sudo, if one did.
inline const std::optional<account>& sudo_caller() {
  static const auto caller = []() -> std::optional<account> {
    const uid_t user = parse_number<uid_t>(environment("SUDO_UID")).value_or(0);
    if (::geteuid() != 0 || user == 0) return std::nullopt;
    const passwd* entry = ::getpwuid(user);
    const gid_t group = parse_number<gid_t>(environment("SUDO_GID"))
                            .value_or(entry != nullptr ? entry->pw_gid : user);
    if (entry == nullptr) return account{user, group, {group}};
    int count = NGROUPS_MAX;
    std::vector<gid_t> groups(count);
    groups.resize(std::max(::getgrouplist(entry->pw_name, group, groups.data(), &count), 0));
    return account{user, group, std::move(groups)};
  }();
  return caller;
}

/// While it exists, this thread reaches files with the rights of that user, and not with root's.
/// Other threads, which may be sampling, keep theirs.
class borrowed_rights : boost::noncopyable {
 public:
  explicit borrowed_rights(const account& lender) : own_groups_(::getgroups(0, nullptr)) {
    own_groups_.resize(
        std::max(::getgroups(static_cast<int>(own_groups_.size()), own_groups_.data()), 0));
    set(lender.user, lender.group, lender.groups);
    // The call reports no failure, but always returns the id that was in force.
    if (static_cast<uid_t>(::setfsuid(lender.user)) == lender.user) return;
    set(::geteuid(), ::getegid(), own_groups_);
    throw error{"cannot take on the rights of the user who called sudo", "",
                "Unset SUDO_UID to write as root."};
  }
  ~borrowed_rights() {
    const int saved = errno;
    set(::geteuid(), ::getegid(), own_groups_);
    ::prctl(PR_SET_DUMPABLE, was_dumpable_);  // Any change of ids clears it.
    errno = saved;
  }

 private:
  static void set(uid_t user, gid_t group, const std::vector<gid_t>& groups) {
    ::syscall(SYS_setgroups, groups.size(), groups.data());  // libc's would change every thread.
    ::setfsgid(group);
    ::setfsuid(user);
  }

  std::vector<gid_t> own_groups_;
  int was_dumpable_ = ::prctl(PR_GET_DUMPABLE);
};

}  // namespace opcore::detail
