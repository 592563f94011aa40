#pragma once

#include <fmt/format.h>

#include <numeric>
#include <opcore/model/imported_code.hpp>
#include <opcore/reports/detail/diff/compared_run.hpp>

namespace opcore::detail {

/// Reduces runs to what all of them measured, so that like is compared with like.
class run_alignment {
 public:
  explicit run_alignment(std::vector<compared_run>& runs) : runs_{runs} {
    choose_event();
    choose_modes();
    if (is_folded()) find_periods();
    if (is_folded()) match_decimals();
    if (!measured().is_sampled || all_state_errors(runs_)) count_by_variance();
    check_stacks();
  }

  std::vector<notice> warnings;  ///< What that has left out.
  bool has_stacks = false;       ///< Whether their callers can be compared.

 private:
  using run = compared_run;

  [[nodiscard]] const event& measured() const { return runs_.front().measured(); }
  [[nodiscard]] bool is_folded() const { return imported::is_folded(measured()); }

  void choose_event() {
    const run* unlike = &runs_.back();
    for (const auto& candidate : runs_.front().events) {
      const std::string measure = measure_of(candidate.second);
      const auto lacks =
          std::ranges::find_if(runs_, [&](const run& r) { return !r.find(measure); });
      if (lacks != runs_.end()) {
        unlike = &*lacks;
        continue;
      }
      if (std::ranges::any_of(runs_, [](const run& each) { return each.events.size() > 1; }))
        warnings.push_back({"of several events, only " + candidate.second.name + " is compared",
                            "Choose another with --where event=NAME."});
      for (run& each : runs_) {
        const event_id kept = each.find(measure).value();
        std::erase_if(each.events, [&](const auto& other) { return other.first != kept; });
        std::erase_if(each.sums, [&](const auto& sum) { return sum.first.event != kept; });
      }
      return;
    }
    const bool has_folded = is_folded() || unlike->find("samples");
    throw error{"the runs have no event in common: " + runs_.front().describe() + ", but " +
                    unlike->describe(),
                "",
                has_folded ? "Folded stacks have no sampling rate. Fold the other runs too, with "
                             "opexport --format=folded."
                           : "Record both sides with the same event."};
  }

  /// A run made as root has the kernel's time too, which would look like a slowdown.
  void choose_modes() {
    for (const cpu_mode mode : {cpu_mode::kernel, cpu_mode::user}) {
      const auto is_blind = [&](const run& each) {
        return !(mode == cpu_mode::kernel ? each.measured().samples_kernel
                                          : each.measured().samples_user);
      };
      const auto blind = std::ranges::find_if(runs_, is_blind);
      if (blind == runs_.end() || std::ranges::all_of(runs_, is_blind)) continue;
      const std::string what = mode == cpu_mode::kernel ? "the kernel" : "user code";
      warnings.push_back(
          {blind->title + " did not sample " + what + ", so no run's samples there count",
           "Record every run with the same rights and flags."});
      for (run& each : runs_) {
        std::erase_if(each.sums, [&](const auto& sum) { return sum.first.mode == mode; });
        if (each.sums.empty())
          throw error{"has samples only in " + what + ", which " + blind->title + " did not sample",
                      each.title, warnings.back().remedy};
      }
    }
  }

  /// Some tools fold periods, not samples. Taken for samples they would make any change certain.
  void find_periods() {
    constexpr std::uint64_t too_many_samples = 100'000'000;
    bool has_warned = false;
    for (run& each : runs_) {
      std::vector<std::uint64_t> counts;
      for (const auto& sum : each.sums) counts.push_back(sum.second.weight);
      if (std::accumulate(counts.begin(), counts.end(), 0.0) <
          static_cast<double>(too_many_samples * imported::weight_of_count(each.measured())))
        continue;
      std::ranges::sort(counts);
      std::uint64_t period = 0;
      for (const std::uint64_t count : counts) period = std::gcd(period, count);
      // Where periods vary, the rarer stacks are still single samples.
      constexpr std::uint64_t shortest_period = 1000;
      if (period < shortest_period) period = counts[counts.size() / 4];
      for (auto& sum : each.sums) {
        tally& amount = sum.second;
        amount.samples = std::max<std::uint64_t>(1, amount.weight / period);
        amount.weight_squares = static_cast<double>(amount.weight) * static_cast<double>(period);
      }
      if (!std::exchange(has_warned, true))
        warnings.push_back(
            {fmt::format("the counts in {} are too large to be samples, so they are taken "
                         "as sums of periods of about {}",
                         each.title, period),
             "Compare the recordings themselves, which hold both."});
    }
  }

  /// Brings the weights of all runs to the scale of the one whose counts have the most decimals.
  void match_decimals() {
    std::uint64_t finest = 1;
    for (const run& each : runs_) finest = std::max(finest, each.measured().period);
    for (run& each : runs_) {
      const std::uint64_t factor =
          finest /
          std::max<std::uint64_t>(std::exchange(each.events.begin()->second.period, finest), 1);
      for (auto& sum : each.sums) {
        sum.second.weight *= factor;
        sum.second.weight_squares *= static_cast<double>(factor) * static_cast<double>(factor);
      }
    }
  }

  /// The statistics need samples. An estimate counts as so many as give it its stated error, and a
  /// measured weight as so many that its error vanishes.
  void count_by_variance() {
    constexpr double parts = 1e7;
    for (run& each : runs_) {
      double total = 0;
      for (const auto& sum : each.sums) total += static_cast<double>(sum.second.weight);
      for (auto& sum : each.sums) {
        const auto weight = static_cast<double>(sum.second.weight);
        double& variance = sum.second.weight_squares;
        variance = std::max(weight * total / parts, each.measured().states_error ? variance : 0);
        sum.second.samples = static_cast<std::uint64_t>(std::ceil(weight * weight / variance));
      }
    }
  }

  /// Callers that one side lost would look faster.
  void check_stacks() {
    constexpr double tolerated_points = 2;
    const auto has_whole_stacks = [](const run& each) {
      const stack_method method = each.measured().stacks;
      return method != stack_method::none && method != stack_method::arcs;
    };
    has_stacks = std::ranges::any_of(runs_, has_whole_stacks);
    if (!has_stacks) return;
    std::array<tally, 2> all;
    std::array<tally, 2> cut;
    for (const run& each : runs_) {
      for (const auto& [where, amount] : each.sums) {
        all.at(each.side) += amount;
        if (where.has_lost_callers) cut.at(each.side) += amount;
      }
    }
    const std::array shares{cut[0].percent_of(all[0]), cut[1].percent_of(all[1])};
    std::string reason;
    if (std::abs(shares[0] - shares[1]) > tolerated_points)
      reason =
          fmt::format("{:.0f}% of the base's stacks are truncated, and {:.0f}% of the new ones",
                      shares[0], shares[1]);
    for (const run& each : runs_)
      if (each.measured().stacks != measured().stacks)
        reason = "the runs did not all take their stacks in the same way";
    has_stacks = reason.empty();
    if (!has_stacks)
      warnings.push_back({"inclusive costs are not compared: " + reason,
                          "Record every run with operf and the same flags."});
  }

  std::vector<run>& runs_;
};

}  // namespace opcore::detail
