#pragma once

#include <opcore/analysis/detail/key.hpp>

namespace opcore::detail {

/// What the viewers show of whoever ended a wait.
struct waker_names {
  std::string name;    ///< As the key `waker` has it, but short.
  std::string thread;  ///< Empty for what is no thread.

  static waker_names of(const sample_view& wait) {
    const key asked{key::field::waker};
    const auto function = asked.function_in(wait);
    const bool is_thread = wait.catalog()[wait.raw().waker].task != task_id::unknown;
    return {function ? naming_of(wait).short_name(*function) : asked.label(wait),
            is_thread ? key{key::field::waker_thread}.label(wait) : ""};
  }

  friend auto operator<=>(const waker_names&, const waker_names&) = default;
};

/// Whether a viewer has something to say of a sample's waker.
inline bool has_waker(const sample_view& taken) {
  return taken.catalog().waker_count() > 1 && taken.raw().state != thread_state::running &&
         taken.raw().state != thread_state::runnable;
}

}  // namespace opcore::detail
