#pragma once

#include <map>
#include <opcore/record/events/kernel_view.hpp>
#include <set>

// Models of machines that no test can run on. Each refuses what its kernel's source refuses:
// kernel/events/core.c, arch/x86/events and drivers/perf/arm_pmu.c.
namespace machines {

using namespace opcore::detail;

/// A machine without hardware counters, as a user at level 2 sees it.
struct machine : kernel_view {
  int version = 612;  ///< Linux 6.12.
  std::map<std::string, std::string> files;
  std::map<std::string, std::vector<perf_event_attr>> vendor;

  explicit machine(int cpus = 8) {
    files["/sys/devices/system/cpu/online"] = "0-" + std::to_string(cpus - 1);
    files["/proc/sys/kernel/perf_event_mlock_kb"] = "516";
    files["/proc/sys/kernel/cap_last_cap"] = "40";
    set_level(2);
    become(1000, 0);
    put("software/type", "1");
  }

  void put(const std::string& name, const std::string& text) {
    files["/sys/bus/event_source/devices/" + name] = text;
  }
  void set_level(int level) {
    files["/proc/sys/kernel/perf_event_paranoid"] = std::to_string(level);
  }
  void become(int user, std::uint64_t capabilities, int seccomp = 0) {
    files["/proc/self/status"] = fmt::format("Uid:\t{0}\t{0}\nCapEff:\t{1:016x}\nSeccomp:\t{2}",
                                             user, capabilities, seccomp);
  }
  void become_root() { become(0, 0x1ff'ffff'ffff); }

  [[nodiscard]] std::string read(const std::string& path) const override {
    return files.contains(path) ? files.at(path) : "";
  }
  [[nodiscard]] std::vector<std::string> list(const std::string& folder) const override {
    std::set<std::string> names;
    for (const auto& each : files)
      if (std::string_view rest = each.first; rest.starts_with(folder + "/")) {
        rest.remove_prefix(folder.size() + 1);
        names.emplace(take_until(rest, '/'));
      }
    return {names.begin(), names.end()};
  }
  [[nodiscard]] std::uint64_t locked_memory_limit() const override { return 8U << 20U; }
  [[nodiscard]] std::vector<perf_event_attr> vendor_encodings(
      const std::string& name) const override {
    return vendor.contains(name) ? vendor.at(name) : std::vector<perf_event_attr>{};
  }

  [[nodiscard]] int try_event(const perf_event_attr& attr, pid_t tid, int cpu) const override {
    const bool has_cgroups = attr.cgroup != 0 || (attr.sample_type & PERF_SAMPLE_CGROUP) != 0;
    if ((version < 501 && attr.ksymbol != 0) || (version < 507 && has_cgroups) ||
        (version < 512 && attr.build_id != 0) ||
        (version < 600 && (attr.read_format & read_lost_count) != 0))
      return EINVAL;
    const bool is_admin = has_capability(21);
    const int level =
        is_admin || (has_capability(38) && paranoid_level() <= 2) ? -1 : paranoid_level();
    if (level > 2 || (level > 1 && attr.exclude_kernel == 0) || (level > 0 && tid == -1))
      return EACCES;
    return attr.type == PERF_TYPE_SOFTWARE ? 0 : try_counter(attr, tid, cpu);
  }

  [[nodiscard]] virtual int try_counter(const perf_event_attr& /*attr*/, pid_t /*tid*/,
                                        int /*cpu*/) const {
    return ENOENT;
  }
};

inline perf_event_attr raw_event(std::uint32_t type, std::uint64_t config) {
  perf_event_attr attr{};
  attr.type = type;
  attr.config = config;
  return attr;
}

inline bool is_generic(const perf_event_attr& attr) {
  return attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;
}

struct intel_server : machine {
  unsigned most_precise = 3;

  explicit intel_server(int cpus = 64) : machine{cpus} { put("cpu/type", "4"); }

  [[nodiscard]] int try_counter(const perf_event_attr& attr, pid_t /*tid*/,
                                int /*cpu*/) const override {
    if (!is_generic(attr) && attr.type != PERF_TYPE_RAW) return ENOENT;
    if (attr.precise_ip > most_precise) return EOPNOTSUPP;
    // PEBS has no record for cache references.
    const bool lacks_pebs = is_generic(attr) && attr.config == PERF_COUNT_HW_CACHE_REFERENCES;
    return attr.precise_ip != 0 && lacks_pebs ? EINVAL : 0;
  }
};

/// An event belongs to one kind of core, and does not open on a CPU of another.
struct two_kinds_of_core : machine {
  std::map<std::uint32_t, std::vector<int>> cores;

  void add_core(const std::string& name, std::uint32_t type, const std::string& cpus) {
    put(name + "/type", std::to_string(type));
    put(name + "/cpus", cpus);
    cores[type] = parse_ranges(cpus).value();
  }

  [[nodiscard]] int try_on(std::uint32_t type, int cpu) const {
    const bool fits =
        cores.contains(type) && (cpu < 0 || std::ranges::count(cores.at(type), cpu) != 0);
    return fits ? 0 : ENOENT;
  }
};

struct intel_hybrid_laptop : two_kinds_of_core {
  intel_hybrid_laptop() {
    add_core("cpu_core", 4, "0-1,4");
    add_core("cpu_atom", 10, "2-3,5-7");
    put("cpu_core/format/event", "config:0-7,32-35");
    put("cpu_core/format/umask", "config:8-15");
    put("cpu_core/format/ldlat", "config1:0-15");
    put("cpu_core/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3");
    put("power/type", "11");
    put("power/cpumask", "0");
    put("power/events/energy-pkg", "config=2");
    put("power/events/energy-pkg.unit", "Joules");
    vendor["LONGEST_LAT_CACHE:MISS"] = {raw_event(4, 0x412e), raw_event(10, 0x412e)};
    vendor["L2_RQSTS:MISS"] = {raw_event(4, 0x3f24)};
  }

  [[nodiscard]] int try_counter(const perf_event_attr& attr, pid_t /*tid*/,
                                int cpu) const override {
    const auto named = static_cast<std::uint32_t>(attr.config >> 32U);
    return try_on(!is_generic(attr) ? attr.type : named != 0 ? named : 4U, cpu);
  }
};

struct amd_server : machine {
  explicit amd_server(int linux_version) : machine{128} {
    version = linux_version;
    put("cpu/type", "4");
    put("ibs_op/type", "11");
    if (version >= 614) put("ibs_op/format/swfilt", "config2:0");
  }

  [[nodiscard]] int try_counter(const perf_event_attr& attr, pid_t tid,
                                int /*cpu*/) const override {
    if (attr.type != 11 && attr.precise_ip == 0) return 0;
    if (attr.precise_ip > 2) return EOPNOTSUPP;
    if (attr.type != 11 && attr.config != PERF_COUNT_HW_CPU_CYCLES) return ENOENT;
    const bool filters = version >= 614 && (attr.config2 & 1U) != 0;
    const bool excludes =
        attr.exclude_kernel != 0 || attr.exclude_user != 0 || attr.exclude_hv != 0;
    const bool has_odd_period = attr.freq == 0 && attr.sample_period % 16 != 0;
    return (excludes && !filters) || has_odd_period || (version < 602 && tid != -1) ? EINVAL : 0;
  }
};

struct big_little_board : two_kinds_of_core {
  explicit big_little_board(int linux_version) {
    version = linux_version;
    add_core("armv8_cortex_a55", 8, "0-3");
    add_core("armv8_cortex_a76", 9, "4-7");
    for (const std::string core : {"armv8_cortex_a55", "armv8_cortex_a76"}) {
      put(core + "/format/event", "config:0-15");
      put(core + "/events/cpu_cycles", "event=0x0011");
      put(core + "/events/inst_retired", "event=0x0008");
      put(core + "/events/br_mis_pred", "event=0x0010");
      put(core + "/events/l1d_cache_refill", "event=0x0003");
    }
    // libpfm4 goes by the first CPU.
    vendor["L1D_CACHE_REFILL"] = {raw_event(PERF_TYPE_RAW, 3)};
    vendor["PREFETCH_LINEFILL"] = {raw_event(PERF_TYPE_RAW, 0xc2)};
  }

  [[nodiscard]] int try_counter(const perf_event_attr& attr, pid_t /*tid*/,
                                int cpu) const override {
    if (!is_generic(attr)) return try_on(attr.type, cpu);
    const auto named = static_cast<std::uint32_t>(attr.config >> 32U);
    if (named == 0) return 0;
    return version < 606 ? ENOENT : try_on(named, cpu);
  }
};

}  // namespace machines
