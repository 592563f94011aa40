#pragma once

#include <memory>
#include <opcore/base/text.hpp>

// libiberty's header redeclares functions of the C library.
extern "C" char* dlang_demangle(const char*, int);

namespace opcore::detail {

/// An upper estimate of the bytes that libiberty reads for a D name. It cannot be interrupted, and
/// it reads a type again for each back-reference, and a nested function's type once more on trial.
inline double d_demangling_cost(std::string_view name) {
  std::vector<double> cost_before{0};
  std::vector<bool> follows_name(name.size() + 1);
  double trials = 1;
  for (std::size_t at = 0; at < name.size(); ++at) {
    double cost = 1;
    std::size_t end = at;
    std::size_t number = 0;
    if (name[at] == 'Q') {
      // The distance is in base 26, and its last digit is in lower case.
      for (++end; end < name.size() && name[end] >= 'A' && name[end] <= 'Z' && number <= at; ++end)
        number = number * 26 + static_cast<std::size_t>(name[end] - 'A');
      const bool is_whole = end < name.size() && name[end] >= 'a' && name[end] <= 'z';
      if (is_whole) number = number * 26 + static_cast<std::size_t>(name[end] - 'a');
      if (is_whole && number <= at) {
        const bool is_identifier = name[at - number] >= '0' && name[at - number] <= '9';
        cost += is_identifier ? static_cast<double>(number)
                              : cost_before[at] - cost_before[at - number];
        follows_name[end + 1] = follows_name[end + 1] || is_identifier;
      }
    }
    for (end = at, number = 0;
         end < name.size() && name[end] >= '0' && name[end] <= '9' && number < name.size(); ++end)
      number = number * 10 + static_cast<std::size_t>(name[end] - '0');
    if (number != 0 && end + number < name.size()) follows_name[end + number] = true;
    const bool may_end_name = follows_name[at] || (at > 0 && name[at - 1] == 'Z');
    if (may_end_name && std::string_view{"MFUWRY"}.find(name[at]) != std::string_view::npos)
      trials *= 2;
    cost_before.push_back(cost_before.back() + cost);
  }
  return trials * cost_before.back();
}

inline std::optional<std::string> demangle_d(std::string_view name) {
  constexpr std::size_t longest = 4096;
  constexpr double highest_cost = 1e8;
  const auto decode = [&](const std::string& mangled) -> std::optional<std::string> {
    if (mangled.size() > longest || !(d_demangling_cost(mangled) <= highest_cost))
      return std::nullopt;
    const std::unique_ptr<char, void (*)(void*)> plain{dlang_demangle(mangled.c_str(), 0),
                                                       std::free};
    if (!plain) return std::nullopt;
    return plain.get();
  };
  std::string mangled{name};
  if (auto plain = decode(mangled)) return plain;
  // libiberty knows a parameter's `return` and `scope` only in the other order.
  for (std::size_t at = 0; (at = mangled.find("NkM", at)) != std::string::npos; at += 3)
    mangled.replace(at, 3, "MNk");
  return mangled != name ? decode(mangled) : std::nullopt;
}

}  // namespace opcore::detail
