#pragma once

#include <opcore/formats/detail/gzip_sink.hpp>
#include <opcore/formats/detail/jsonl/table.hpp>
#include <opcore/formats/detail/jsonl/warning_digest.hpp>
#include <opcore/formats/jsonl.hpp>
#include <set>

namespace opcore::detail {

/// Where tables go: into one file, or into a folder that is laid out as Hive's partitions are.
class jsonl_output {
 public:
  jsonl_output(std::string path, bool is_gzipped, bool is_partitioned)
      : path_{std::move(path)}, is_gzipped_{is_gzipped} {
    if (!is_partitioned) whole_.emplace(path_, is_gzipped);
  }

  /// `identity` stands for the profile, so that exporting it again replaces its files.
  void add(const jsonl_table& table, std::uint64_t identity) {
    table.for_each_partition([&](const jsonl_table::partition& place, const auto& write) {
      if (whole_) return write(*whole_);
      const std::string folder =
          fmt::format("{}/date={}/host={}", path_, escaped(place.date), escaped(place.host));
      const output_folder opened{folder, missing_folders::create};
      while (!written_.emplace(folder, identity).second) ++identity;
      // An earlier export in the other form is replaced too, since its rows would count twice.
      const std::string twin = fmt::format("{}.jsonl{}", identity, is_gzipped_ ? "" : ".gz");
      check_replaceable(opened, twin, file_content::report, opened.path_of(twin));
      stream part{fmt::format("{}/{}.jsonl{}", folder, identity, is_gzipped_ ? ".gz" : ""),
                  is_gzipped_};
      write(part);
      part.finish();
      opened.remove(twin);
    });
  }

  void finish() {
    if (whole_) whole_->finish();
  }

  warning_digest warnings;

 private:
  class stream {
   public:
    stream(const std::string& path, bool is_gzipped) : out_{path} {
      if (is_gzipped) packer_.emplace(out_);
    }
    void write(std::string_view text) { packer_ ? packer_->write(text) : out_.write(text); }
    void finish() {
      if (packer_) packer_->finish();
      out_.finish();
    }

   private:
    text_sink out_;
    std::optional<gzip_sink> packer_;
  };

  static std::string escaped(std::string_view value) {
    constexpr std::size_t longest = 200;  // The rows have the whole value.
    std::string safe;
    for (const char c : printable(value)) {
      const bool is_plain =
          std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '.' || c == '_';
      if (safe.size() < longest)
        safe += is_plain ? std::string{c} : fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
    return safe.empty() ? "__HIVE_DEFAULT_PARTITION__" : safe;
  }

  std::string path_;
  bool is_gzipped_;
  std::optional<stream> whole_;
  std::set<std::pair<std::string, std::uint64_t>> written_;
};

/// Each piped profile is new.
inline std::uint64_t time_written(const std::string& path) {
  const auto source = path == "-" ? file{} : file{::open(path.c_str(), O_PATH | O_CLOEXEC)};
  return source && !S_ISFIFO(source.status().st_mode) ? to_nanoseconds(source.status().st_mtim)
                                                      : now(CLOCK_REALTIME);
}

}  // namespace opcore::detail

OPCORE_API opcore::jsonl_writer::jsonl_writer(const std::string& path, const jsonl_options& options)
    : out_{std::make_shared<detail::jsonl_output>(path, options.is_gzipped,
                                                  options.is_partitioned)} {}

OPCORE_API void opcore::jsonl_writer::add(const dataset& data, const std::string& origin) {
  const std::uint64_t started = data.catalog().info.started;
  out_->add(detail::jsonl_table{data}, started != 0 ? started : detail::time_written(origin));
  out_->warnings.add(origin, data.warnings());
}

OPCORE_API std::vector<opcore::notice> opcore::jsonl_writer::finish() {
  out_->finish();
  return out_->warnings.all();
}
