#pragma once

#include <opcore/reports/detail/diff/stable_names.hpp>
#include <opcore/reports/detail/frame_kind.hpp>
#include <set>

namespace opcore::detail {

/// The functions of all runs of a comparison, and which of them are the same.
class function_matcher {
 public:
  enum class key : std::uint32_t {};

  struct identity {
    std::string name;
    frame_kind kind = frame_kind::user;
    std::string image;
    bool is_own = false;
  };

  key add(naming& names, function_id id, bool is_in_executable, std::size_t side) {
    const function& found = names[id];
    const image& owner = names.catalog[found.image];
    sighting seen{.name = stable_name(names.functions.name(id)),
                  .kind = kind_of(names, id),
                  .image = owner.label()};
    if (seen.kind == frame_kind::unnamed && owner.kind == image_kind::file) {
      seen.build = owner.build_id + owner.content_hash;
      seen.address = found.is_placeholder ? found.address.value : 0;
      seen.is_in_executable = is_in_executable;
    }
    files_.at(side).emplace(base_name(seen.image));
    builds_.at(side).insert(seen.build);
    const key added = keys_.intern(seen);
    is_own_.resize(keys_.size(), true);
    // A binary that has been rebuilt since has no lines, and so only names to go by.
    if (!names.own.is_own(id)) is_own_[index(added)] = false;
    return added;
  }

  /// For each key, who it is. Call it when all runs have been added.
  [[nodiscard]] std::vector<identity> identities() const {
    std::vector<identity> all;
    for (const sighting& seen : keys_.keys()) {
      const bool is_nameless = seen.kind == frame_kind::unnamed && !seen.image.starts_with('[');
      all.push_back({is_nameless ? made_up_name(seen) : seen.name,
                     seen.kind == frame_kind::inlined ? frame_kind::user : seen.kind, seen.image,
                     is_own_[all.size()]});
    }
    return all;
  }

 private:
  struct sighting {
    std::string name;
    frame_kind kind = frame_kind::user;
    std::string image;
    std::string build{};
    std::uint64_t address = 0;
    bool is_in_executable = false;

    friend auto operator<=>(const sighting&, const sighting&) = default;
  };

  /// Stripped code goes by its file and address, but files are renamed and rebuilt code moves.
  [[nodiscard]] std::string made_up_name(const sighting& seen) const {
    std::string file{base_name(seen.image)};
    if (!files_[0].contains(file) || !files_[1].contains(file)) {
      const std::size_t extension = file.find(".so.");
      if (extension != std::string::npos) file.erase(extension + 3);
      if (seen.is_in_executable) file = "executable";
    }
    const bool stays_put = seen.address != 0 && !seen.build.empty() &&
                           builds_[0].contains(seen.build) && builds_[1].contains(seen.build);
    return stays_put ? file + seen.name.substr(seen.name.rfind('+')) : "[" + file + "]";
  }

  ordered_interner<sighting, key> keys_;
  std::vector<bool> is_own_;  // By key.
  std::array<std::set<std::string>, 2> files_;
  std::array<std::set<std::string>, 2> builds_;
};

}  // namespace opcore::detail
