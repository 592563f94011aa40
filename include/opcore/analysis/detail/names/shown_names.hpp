#pragma once

#include <opcore/analysis/detail/function_table.hpp>
#include <opcore/analysis/detail/short_names.hpp>

namespace opcore::detail {

/// The short names of a profile's functions, among all that have been named so far.
class shown_names {
 public:
  shown_names(const function_table& functions, text_table& texts, image_names& images)
      : functions_{functions}, texts_{texts}, images_{images} {}

  /// Functions of one image that share a whole name, as Rust's generic ones do, are numbered.
  const std::string& of(function_id id) {
    catch_up();
    std::optional<text_id>& known = known_[index(id)];
    if (known) return texts_[*known];
    const function& named = functions_[id];
    const std::vector<function_id>& namesakes = namesakes_[key_of(named)];
    const auto earlier = std::ranges::count_if(namesakes, [&](function_id other) {
      return std::pair{order_of(functions_[other]), other} < std::pair{order_of(named), id};
    });
    std::string text{shortener_.of(texts_[named.name])};
    if (earlier != 0) text += "#" + std::to_string(earlier + 1);
    return texts_[*(known = texts_.intern(text))];
  }

  /// For a row that stands for all functions of that name. Other text stays as it is.
  std::string of(std::string_view whole) {
    catch_up();
    return std::string{shortener_.of(whole)};
  }

  [[nodiscard]] bool is_name(std::string_view text) {
    for (std::size_t i = 0; i < functions_.size(); ++i)
      if (functions_.name(function_id(i)) == text || of(function_id(i)) == text) return true;
    return false;
  }

 private:
  using namesake_key = std::tuple<text_id, text_id, bool>;

  namesake_key key_of(const function& named) {
    return {named.name, images_.path(named.image), named.is_inlined};
  }

  [[nodiscard]] std::tuple<file_offset, std::string_view, std::uint32_t> order_of(
      const function& named) const {
    return {named.start, texts_[named.linkage_name], named.line};
  }

  void catch_up() {
    if (known_.size() == functions_.size()) return;
    for (std::size_t i = known_.size(); i < functions_.size(); ++i) {
      shortener_.add(functions_.name(function_id(i)));
      namesakes_[key_of(functions_[function_id(i)])].push_back(function_id(i));
    }
    known_.assign(functions_.size(), std::nullopt);
  }

  const function_table& functions_;
  text_table& texts_;
  image_names& images_;
  short_names shortener_;
  std::vector<std::optional<text_id>> known_;  // By function.
  boost::unordered_flat_map<namesake_key, std::vector<function_id>> namesakes_;
};

}  // namespace opcore::detail
