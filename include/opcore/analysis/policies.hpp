#pragma once

#include <boost/container/static_vector.hpp>
#include <opcore/analysis/detail/key.hpp>
#include <opcore/analysis/policy.hpp>

namespace opcore {
namespace detail {

struct by_key {
  detail::key chosen;

  [[nodiscard]] std::uint64_t key(const sample_view& taken) const { return chosen.value(taken); }
  [[nodiscard]] std::string label(const sample_view& taken) const { return chosen.label(taken); }
  [[nodiscard]] std::uint64_t slice_length() const { return chosen.interval; }
};

struct by_keys {
  static constexpr std::size_t most_keys = detail::key::spellings.size();
  std::vector<detail::key> chosen;

  [[nodiscard]] auto key(const sample_view& taken) const {
    boost::container::static_vector<std::uint64_t, most_keys> values;
    for (const detail::key& each : chosen) values.push_back(each.value(taken));
    return values;
  }

  [[nodiscard]] std::vector<std::string> label(const sample_view& taken) const {
    std::vector<std::string> labels;
    labels.reserve(chosen.size());
    for (const detail::key& each : chosen) labels.push_back(each.label(taken));
    return labels;
  }

  [[nodiscard]] std::uint64_t slice_length() const {
    std::uint64_t length = 0;
    for (const detail::key& each : chosen) length = std::gcd(length, each.interval);
    return length;
  }

  /// Makes a dataset keep apart what these keys tell apart.
  void add_needs(granularity& needs) const {
    for (const detail::key& each : chosen) each.add_needs(needs);
  }
};

struct by_caller_of {
  std::string pattern;

  [[nodiscard]] std::string_view key(const sample_view& taken) const {
    return taken.caller_of(pattern);
  }
  [[nodiscard]] std::string_view label(const sample_view& taken) const { return key(taken); }
};

/// Who is charged for an image's samples. Code that is not separated is its own application.
struct by_owner {
  bool separates_libraries = true;
  bool separates_kernel = true;

  /// For the sample's code in `held`, which is its own image or that of a caller.
  [[nodiscard]] image_id owner(const sample_view& taken, const image& held) const {
    return (held.in_kernel() ? separates_kernel : separates_libraries) ? taken.task().app : held.id;
  }
  [[nodiscard]] text_id key(const sample_view& taken) const {
    return naming_of(taken).images.label(owner(taken, taken.image()));
  }
  [[nodiscard]] std::string label(const sample_view& taken) const {
    return naming_of(taken)[key(taken)];
  }
};

}  // namespace detail

/// A policy for each key of `opreport --group-by`. Join them with `&`.
namespace by {

inline constexpr detail::by_key host{{detail::key::field::host}};
inline constexpr detail::by_key app{{detail::key::field::app}};
inline constexpr detail::by_key pid{{detail::key::field::pid}};
inline constexpr detail::by_key tid{{detail::key::field::tid}};
inline constexpr detail::by_key comm{{detail::key::field::comm}};
inline constexpr detail::by_key cmdline{{detail::key::field::cmdline}};
inline constexpr detail::by_key cpu{{detail::key::field::cpu}};
inline constexpr detail::by_key cgroup{{detail::key::field::cgroup}};
inline constexpr detail::by_key mode{{detail::key::field::mode}};
inline constexpr detail::by_key state{{detail::key::field::state}};
inline constexpr detail::by_key image{{detail::key::field::image}};
inline constexpr detail::by_key symbol{{detail::key::field::symbol}};
inline constexpr detail::by_key caller{{detail::key::field::caller}};
inline constexpr detail::by_key file{{detail::key::field::file}};
inline constexpr detail::by_key line{{detail::key::field::line}};
inline constexpr detail::by_key address{{detail::key::field::address}};

/// The innermost frame in the user's own code: its function, and its `FILE:LINE`.
inline constexpr detail::by_key own_symbol{{detail::key::field::own_symbol}};
inline constexpr detail::by_key own_line{{detail::key::field::own_line}};

/// Who ended a wait: its `own_symbol`, its thread, and its whole stack from the outermost function.
inline constexpr detail::by_key waker{{detail::key::field::waker}};
inline constexpr detail::by_key waker_thread{{detail::key::field::waker_thread}};
inline constexpr detail::by_key waker_stack{{detail::key::field::waker_stack}};

/// Slices of time, labelled by their start in seconds.
inline auto time(std::chrono::nanoseconds interval) {
  if (interval.count() <= 0) throw error{"by::time needs a positive interval"};
  return detail::by_key{{detail::key::field::time, static_cast<std::uint64_t>(interval.count())}};
}

/// See `sample_view::caller_of`.
inline auto caller_of(std::string pattern) { return detail::by_caller_of{std::move(pattern)}; }

/// What `keys` takes. The last needs an interval, as in "time:100ms".
inline constexpr auto key_names = detail::key::spellings;

/// Keys chosen at run time, from a list such as "pid,symbol,time:1s".
inline auto keys(std::string_view list) {
  detail::by_keys policy;
  for (const std::string& name : detail::split_list(list)) {
    const detail::key added = detail::key::parse(name);
    if (std::ranges::count(policy.chosen, added.what, &detail::key::what) != 0)
      throw error{"the key '" + name + "' is given twice", "", "Give each key once."};
    policy.chosen.push_back(added);
  }
  return policy;
}

}  // namespace by

// OProfile's separation modes, which opcore applies when it reports and not when it records.

/// Each process, with its executable.
inline constexpr auto per_process = by::pid & by::app;
/// Each application's use of each library. The kernel stays one, shared by all.
inline constexpr auto per_library = detail::by_owner{.separates_kernel = false} & by::image;
/// As `per_library`, and each application's use of the kernel and its modules too.
inline constexpr auto per_kernel = detail::by_owner{} & by::image;
inline constexpr auto per_thread = by::pid & by::tid;
inline constexpr auto per_cpu = by::cpu;

}  // namespace opcore
