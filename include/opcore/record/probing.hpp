#pragma once

#include <functional>
#include <opcore/model/call_group.hpp>
#include <opcore/model/catalog.hpp>
#include <opcore/model/disassembler.hpp>
#include <opcore/perf/address_space.hpp>
#include <opcore/perf/sample_record.hpp>

namespace opcore::detail {

struct probe_options {
  std::vector<std::string> specifications{};
  std::function<std::optional<instruction>(instruction_set, std::string_view, elf_address)>
      decode{};
};

/// The probes of one recording.
class probing {
 public:
  /// `pid` is a running process, or 0 for the `command` that is about to start, or -1 for all.
  probing(const probe_options& /*options*/, pid_t /*pid*/, const std::string& /*command*/) {
    throw error{"this build has no probes"};
  }

  /// One event for each. The recorder adds the id, thread, time and CPU to `sample_type`.
  [[nodiscard]] std::vector<perf_event_attr> attributes() const { return {}; }

  /// A hit of `attributes()[event]`. Hits come in order of time.
  void hit(std::size_t /*event*/, const sample_record& /*sampled*/, const address_space& /*space*/,
           task_id /*task*/, catalog& /*names*/) {}

  /// The calls that have ended since the last time. With `is_last`, the unfinished ones too.
  std::vector<call_group> take(bool /*is_last*/) { return {}; }

  std::vector<std::string> notes;  ///< For the user, before the recording starts.
};

}  // namespace opcore::detail
