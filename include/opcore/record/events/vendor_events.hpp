#pragma once

#include <linux/perf_event.h>
#include <perfmon/pfmlib.h>

#include <cstdlib>
#include <opcore/base/text.hpp>
#include <opcore/record/events/listing.hpp>

namespace opcore::detail {

/// Makes libpfm4 use the tables of a model, such as `skl`, and not this machine's; or none, if it
/// has no such model. It reads this once, so call it before anything else in this file.
inline void assume_cpu_model(const std::string& model) {
  ::setenv("LIBPFM_FORCE_PMU", model.c_str(), 1);
}

inline bool has_vendor_tables() {
  static const bool is_ready = pfm_initialize() == PFM_SUCCESS;
  return is_ready;
}

/// The tables for this machine's cores: one, several on a hybrid CPU, or none if it is too new.
inline std::vector<pfm_pmu_info_t> vendor_models() {
  std::vector<pfm_pmu_info_t> models;
  for (int id = PFM_PMU_NONE; has_vendor_tables() && id < PFM_PMU_MAX; ++id) {
    pfm_pmu_info_t model{};
    if (pfm_get_pmu_info(static_cast<pfm_pmu_t>(id), &model) == PFM_SUCCESS &&
        model.is_present != 0 && model.type == PFM_PMU_TYPE_CORE)
      models.push_back(model);
  }
  // Intel's architectural events are a subset of the model's, and come before it.
  std::stable_sort(models.begin(), models.end(),
                   [](const auto& a, const auto& b) { return a.nevents > b.nevents; });
  return models;
}

struct vendor_event {
  std::string name;
  std::string description;
  std::uint64_t code;
  std::vector<named_mask> masks{};
};

inline vendor_event describe_vendor_event(const pfm_event_info_t& info) {
  const auto text = [](const char* given) { return std::string{given != nullptr ? given : ""}; };
  vendor_event event{text(info.name), text(info.desc), info.code};
  for (int i = 0; i < info.nattrs; ++i) {
    pfm_event_attr_info_t mask{};
    if (pfm_get_event_attr_info(info.idx, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
        mask.type == PFM_ATTR_UMASK)
      event.masks.push_back({text(mask.name), text(mask.desc), mask.code, mask.is_dfl != 0});
  }
  return event;
}

/// All that the tables describe, whether or not the kernel offers them.
inline const std::vector<vendor_event>& vendor_events() {
  static const auto events = [] {
    std::vector<vendor_event> all;
    for (const pfm_pmu_info_t& model : vendor_models()) {
      for (int id = model.first_event; id != -1; id = pfm_get_event_next(id)) {
        pfm_event_info_t info{};
        if (pfm_get_event_info(id, PFM_OS_NONE, &info) == PFM_SUCCESS &&
            std::ranges::find(all, info.name, &vendor_event::name) == all.end())
          all.push_back(describe_vendor_event(info));
      }
    }
    return all;
  }();
  return events;
}

/// Null if the tables have no such name, in any case.
inline const vendor_event* find_vendor_event(std::string_view name) {
  for (const vendor_event& each : vendor_events())
    if (to_lower(each.name) == to_lower(name)) return &each;
  return nullptr;
}

/// By the first of libpfm4's tables for this machine that has the name.
inline std::optional<perf_event_attr> first_vendor_encoding(const std::string& name) {
  // libpfm's pfm_perf_encode_arg_t. Its header brings its own perf_event_attr, which would clash.
  struct request {
    perf_event_attr* attr;
    char** full_name = nullptr;
    std::size_t size = 0;
    int index = 0;
    int cpu = 0;
    int flags = 0;
    int padding = 0;
  };
  perf_event_attr encoded{};
  request asked{&encoded};
  if (!has_vendor_tables() || pfm_get_os_event_encoding(name.c_str(), PFM_PLM0 | PFM_PLM3,
                                                        PFM_OS_PERF_EVENT, &asked) != PFM_SUCCESS)
    return std::nullopt;
  perf_event_attr attr{};
  attr.type = encoded.type;
  attr.config = encoded.config;
  attr.config1 = encoded.config1;
  attr.config2 = encoded.config2;
  return attr;
}

/// Encodes a CPU vendor's event, such as `L2_RQSTS:MISS`, once for each kind of core that has it.
inline std::vector<perf_event_attr> encode_vendor_event(const std::string& name) {
  std::vector<perf_event_attr> found;
  const auto add = [&](const std::string& spelled) {
    const auto attr = first_vendor_encoding(spelled);
    if (attr && std::ranges::count(found, attr->type, &perf_event_attr::type) == 0)
      found.push_back(*attr);
  };
  add(name);
  if (name.find("::") == std::string::npos)
    for (const pfm_pmu_info_t& model : vendor_models()) add(model.name + ("::" + name));
  return found;
}

}  // namespace opcore::detail
