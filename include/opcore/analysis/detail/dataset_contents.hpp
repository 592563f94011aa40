#pragma once

#include <opcore/analysis/detail/coverage.hpp>
#include <opcore/analysis/filter.hpp>

namespace opcore::detail {

/// What the copies of a `dataset` share.
struct dataset_contents {
  std::shared_ptr<naming> names;
  std::vector<sample_view> samples{};
  std::vector<sample_view> arcs{};
  sample_filter filter{};  ///< What chose them. It still applies to probed calls.
  recorded_totals recorded{};
  coverage covered{};
  std::vector<notice> notes{};  ///< What was left out, or was asked for in vain.
  bool is_view = false;         ///< Something other than `filter` has left samples out.

  /// Only a filter can say which stored arcs and probed calls belong with the samples.
  void require_no_view(const char* what) const {
    if (is_view)
      throw error{std::string{"a view of samples cannot choose among "} + what, "",
                  "Use load_options::filter instead."};
  }
};

}  // namespace opcore::detail
