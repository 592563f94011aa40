#pragma once

#include <boost/container_hash/hash.hpp>
#include <numeric>
#include <opcore/analysis/sample_view.hpp>

namespace opcore {
namespace detail {

template <class Key>
concept GroupKey =
    std::copyable<std::remove_cvref_t<Key>> && std::equality_comparable<std::remove_cvref_t<Key>>;

}

/// Decides which samples share a row: those with equal `key`. The key may be anything that
/// `boost::hash` takes. `label` is asked once for each row, and gives a string or a vector of them.
template <class Policy>
concept AggregationPolicy = std::copy_constructible<Policy> &&
    requires(const Policy& policy, const sample_view& taken) {
  { policy.key(taken) } -> detail::GroupKey;
  requires std::is_constructible_v<std::string, decltype(policy.label(taken))> ||
      std::convertible_to<decltype(policy.label(taken)), std::vector<std::string>>;
};

namespace detail {

template <AggregationPolicy Policy>
using key_type = std::remove_cvref_t<decltype(std::declval<const Policy&>().key(sample_view{}))>;

template <AggregationPolicy Policy>
std::vector<std::string> labels_of(const Policy& policy, const sample_view& taken) {
  if constexpr (std::is_constructible_v<std::string, decltype(policy.label(taken))>) {
    return {std::string{policy.label(taken)}};
  } else {
    return policy.label(taken);
  }
}

/// The nanoseconds in each of the slices of time that a policy tells apart; 0 if it has none.
template <AggregationPolicy Policy>
std::uint64_t slice_length_of(const Policy& policy) {
  if constexpr (requires { policy.slice_length(); }) {
    return policy.slice_length();
  } else {
    return 0;
  }
}

template <AggregationPolicy First, AggregationPolicy Second>
struct both {
  First first;
  Second second;

  [[nodiscard]] auto key(const sample_view& taken) const {
    return std::pair{first.key(taken), second.key(taken)};
  }

  [[nodiscard]] std::vector<std::string> label(const sample_view& taken) const {
    auto labels = labels_of(first, taken);
    for (std::string& each : labels_of(second, taken)) labels.push_back(std::move(each));
    return labels;
  }

  [[nodiscard]] std::uint64_t slice_length() const {
    return std::gcd(slice_length_of(first), slice_length_of(second));
  }
};

/// Separates samples that either policy separates. A row has the labels of both.
template <AggregationPolicy First, AggregationPolicy Second>
constexpr both<First, Second> operator&(First first, Second second) {
  return {std::move(first), std::move(second)};
}

}  // namespace detail

/// Found by itself beside one of opcore's policies. For two of your own, add `using
/// opcore::operator&`.
using detail::operator&;

/// Holds any policy, for reports that are not templates. By default it separates nothing.
class any_policy {
 public:
  any_policy() = default;
  template <class Policy>
  requires(!std::same_as<Policy, any_policy> && AggregationPolicy<Policy>)
      any_policy(const Policy& policy)
      : key_{[policy, ids = detail::interner<detail::key_type<Policy>>{}](
                 const sample_view& taken) mutable { return ids.intern(policy.key(taken)); }},
        label_{[policy](const sample_view& taken) { return detail::labels_of(policy, taken); }},
        slice_length_{detail::slice_length_of(policy)} {}

  [[nodiscard]] std::uint32_t key(const sample_view& taken) const { return key_ ? key_(taken) : 0; }
  [[nodiscard]] std::vector<std::string> label(const sample_view& taken) const {
    return label_ ? label_(taken) : std::vector<std::string>{};
  }
  [[nodiscard]] std::uint64_t slice_length() const { return slice_length_; }

 private:
  std::function<std::uint32_t(const sample_view&)> key_;
  std::function<std::vector<std::string>(const sample_view&)> label_;
  std::uint64_t slice_length_ = 0;
};

}  // namespace opcore
