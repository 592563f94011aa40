#pragma once

#include <fmt/format.h>

#include <map>
#include <opcore/base/io/file.hpp>
#include <opcore/model/image.hpp>

namespace opcore::detail::oprofile {

/// An image as a session's folder names spell it.
struct image_name {
  image_kind kind = image_kind::file;
  std::string path{};  ///< As OProfile's reports show it.
  std::int32_t pid = 0;
  std::uint64_t start = 0;

  /// From `{root}/PATH`, `{kern}/NAME` or `{anon:KIND}/TGID.0xSTART.0xEND`.
  static std::optional<image_name> parse(std::string_view text) {
    const std::string_view form = take_until(text, '/');
    const std::string path = "/" + std::string{text};
    if (path == "/no-vmlinux" || path == "/proc/kallsyms")
      return image_name{image_kind::kernel, path};
    if (form == "{root}") return image_name{image_kind::file, path};
    if (form == "{kern}") return image_name{image_kind::module, path};
    if (!form.starts_with("{anon") || !form.ends_with('}')) return std::nullopt;
    const std::string_view kind =
        form.starts_with("{anon:") ? form.substr(6, form.size() - 7) : "anon";
    const auto pid = parse_number<std::int32_t>(take_until(text, '.'));
    const auto start = parse_number(take_until(text, '.'));
    const auto last = parse_number(text);
    if (!pid || !start || !last) return std::nullopt;
    return image_name{kind == "[vdso]" ? image_kind::vdso : image_kind::anonymous,
                      fmt::format("{} (tgid:{} range:{:#x}-{:#x})", kind, *pid, *start, *last),
                      *pid, *start};
  }
};

/// What the path of a sample file says:
/// `APP/{dep}/IMAGE[/{cg}/CALLEE]/EVENT.COUNT.MASK.TGID.TID.CPU`.
struct file_name {
  std::string relative_path{};
  image_name app{};
  image_name image{};
  std::optional<image_name> callee{};
  std::string event{};
  std::uint64_t period = 0;
  std::uint64_t unit_mask = 0;
  std::int32_t pid = -1;  ///< -1 where the recording did not separate.
  std::int32_t tid = -1;
  std::int32_t cpu = -1;

  static std::optional<file_name> parse(const std::string& path) {
    const std::string folder = directory_of(path);
    std::string_view rest = folder;
    const auto before = [&](std::string_view mark) {
      const std::string_view head = rest.substr(0, rest.find(mark));
      rest.remove_prefix(std::min(head.size() + mark.size(), rest.size()));
      return image_name::parse(head);
    };
    const auto app = before("/{dep}/");
    const auto owner = before("/{cg}/");
    const auto callee = image_name::parse(rest);
    auto fields = split(base_name(path), '.');
    if (!app || !owner || (!rest.empty() && !callee) || fields.size() < 6) return std::nullopt;
    std::array<std::int64_t, 5> numbers{};
    for (auto each = numbers.rbegin(); each != numbers.rend(); ++each, fields.pop_back()) {
      const auto value = parse_number<std::uint32_t>(fields.back());
      if (!value && (fields.back() != "all" || each - numbers.rbegin() > 2)) return std::nullopt;
      *each = value ? std::int64_t{*value} : -1;
    }
    const auto id = [&](std::size_t i) { return static_cast<std::int32_t>(numbers.at(i)); };
    return file_name{path,
                     *app,
                     *owner,
                     callee,
                     join(fields, "."),
                     static_cast<std::uint64_t>(numbers[0]),
                     static_cast<std::uint64_t>(numbers[1]),
                     id(2),
                     id(3),
                     id(4)};
  }
};

/// The files of one session folder, such as `samples/current`. Paths are relative to it, and
/// sorted.
struct session_files {
  std::vector<file_name> samples;
  /// JIT objects and loss counts: where each belongs, and where it is.
  std::map<std::string, std::string> side_files;
  std::vector<std::string> strangers;

  /// `archive` is the top of the archive that holds the session, if it is in one.
  session_files(const std::string& folder, const std::string& archive) {
    for (const std::string& path : files_below(folder)) {
      if (auto name = file_name::parse(path)) {
        samples.push_back(std::move(*name));
      } else if (is_side_file(path)) {
        side_files[path] = folder + "/" + path;
      } else {
        strangers.push_back(path);
      }
    }
    if (archive.empty() || !side_files.empty()) return;
    // OProfile's archives keep these under the session's original path.
    const std::string session = "/samples/" + std::string{base_name(folder)} + "/";
    for (const std::string& path : files_below(archive)) {
      const std::size_t at = path.find(session);
      const std::string inside = at != std::string::npos ? path.substr(at + session.size()) : "";
      if (is_side_file(inside)) side_files[inside] = archive + "/" + path;
    }
  }

  static bool is_side_file(std::string_view path) {
    return path.starts_with("stats/") || path.ends_with(".jo");
  }

  static bool is_session(const std::string& folder) {
    return is_directory(folder + "/{root}") || is_directory(folder + "/{kern}");
  }
};

}  // namespace opcore::detail::oprofile
