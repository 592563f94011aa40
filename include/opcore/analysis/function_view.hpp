#pragma once

#include <opcore/analysis/detail/naming.hpp>

namespace opcore {

/// A function of a profile. It is cheap to copy, and is valid while its dataset or range exists.
class function_view {
 public:
  function_view(detail::function_id function, detail::naming& names)
      : id_{function}, names_{&names} {}

  /// Code without a name has its image's, in brackets.
  [[nodiscard]] const std::string& name() const { return names_->functions.name(id_); }
  /// With its type or namespace, and just enough more to differ from the other functions that
  /// reports on its dataset have met.
  [[nodiscard]] const std::string& short_name() const { return names_->shown.of(id_); }
  /// Whether it is the user's, and not the system's or a toolchain's.
  [[nodiscard]] bool is_own() const { return names_->own.is_own(id_); }
  [[nodiscard]] const opcore::image& image() const { return names_->catalog[(*names_)[id_].image]; }
  [[nodiscard]] bool is_inlined() const { return (*names_)[id_].is_inlined; }
  /// Where it begins in the source: empty and 0 if that is not known.
  [[nodiscard]] const std::string& file() const {
    return (*names_)[names_->frames.origin(id_).file];
  }
  [[nodiscard]] std::uint32_t line() const { return names_->frames.origin(id_).line; }

  /// Functions of one dataset that share a name are not equal.
  friend bool operator==(const function_view&, const function_view&) = default;
  friend detail::function_id id_of(const function_view& function) { return function.id_; }

 private:
  detail::function_id id_;
  detail::naming* names_;
};

/// One level of a stack: a function, and the line that it was running or calling from.
struct stack_frame {
  function_view function;
  std::string_view file;   ///< Empty if it is not known.
  std::uint32_t line = 0;  ///< 0 if it is not known.
};

}  // namespace opcore
