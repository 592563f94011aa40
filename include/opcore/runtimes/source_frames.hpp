#pragma once

#include <opcore/model/catalog.hpp>
#include <opcore/model/source_code.hpp>

namespace opcore::detail {

/// A function of Python, Java or JavaScript, or a stub of their runtimes.
struct source_function {
  /// `place` is its source file or, if it has none, a name in brackets.
  source_function(std::string qualified_name, std::string place, std::uint32_t line = 0)
      : name{std::move(qualified_name)},
        file{std::move(place)},
        first_line{line},
        block{source_code::block_for(name, line)},
        key{block.value ^ std::hash<std::string>{}(file)} {}

  [[nodiscard]] bool has_source() const { return !file.starts_with('['); }

  std::string name;
  std::string file;
  std::uint32_t first_line;
  file_offset block;
  std::uint64_t key;
};

/// A line of a function; 0 if it is not known.
struct source_line {
  const source_function* function = nullptr;
  std::uint32_t line = 0;
};

/// Where one compiled version of a function is, in its process and in its block of offsets.
struct compiled_code {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::optional<file_offset> start{};  ///< Nothing if the block was full.
};

/// Hands out the offsets of one process's compiled code. None is given twice.
class code_offsets {
 public:
  compiled_code place(const source_function& function, std::uint64_t address, std::uint64_t size) {
    std::uint64_t& used = used_.try_emplace(function.key, source_code::most_lines).first->second;
    if (size > source_code::block_size - used) return {address, size};
    used += size;
    return {address, size, function.block + (used - size)};
  }

 private:
  boost::unordered_flat_map<std::uint64_t, std::uint64_t> used_;
};

/// Makes the frames of runtimes, and puts their names and lines into a catalog. Where a function
/// takes `generated`, that is the image of the process's generated code, or `image_id::unknown`
/// for a runtime that has none.
class source_frames {
 public:
  /// What a recorder has yet to store.
  struct news {
    std::vector<std::pair<image_id, symbol>> names;
    std::vector<frame> lines;
  };

  explicit source_frames(catalog& catalog) : catalog_{catalog} {}

  frame at_line(image_id generated, source_line at) {
    const source_function& function = *at.function;
    if (at.line >= source_code::most_lines) at.line = 0;
    return memoized(frames_, {generated, function.key, at.line}, [&] {
      const image_id owner = image_of(generated, function);
      add_name(owner, function, {function.name, function.block, source_code::most_lines});
      return add_lines({owner, function.block + at.line}, at);
    });
  }

  /// For a sampled instruction, which can then be disassembled.
  frame in_code(image_id generated, source_line at, const compiled_code& code,
                std::uint64_t address) {
    if (!code.start) return at_line(generated, at);
    const source_function& function = *at.function;
    const file_offset offset = *code.start + (address - code.address);
    return memoized(frames_, {generated, function.key, offset - function.block}, [&] {
      const image_id owner = image_of(generated, function);
      add_name(owner, function, {function.name, *code.start, code.size, {code.address}});
      return add_lines({owner, offset}, at);
    });
  }

  news take_news() { return std::exchange(news_, {}); }

 private:
  image_id image_of(image_id generated, const source_function& function) {
    return catalog_.add(image{.kind = image_kind::source,
                              .path = function.file,
                              .pid = catalog_[generated].pid,
                              .created = catalog_[generated].created});
  }

  void add_name(image_id owner, const source_function& function, symbol named) {
    if (catalog_[owner].symbols.contains(named.start)) return;
    add_lines({owner, named.start},
              {&function, named.address.value != 0 ? function.first_line : 0});
    catalog_.add(owner, named);
    news_.names.emplace_back(owner, std::move(named));
  }

  frame add_lines(frame place, source_line at) {
    const source_function& function = *at.function;
    catalog_.add(place,
                 {{"", function.has_source() ? function.file : "", at.line, function.first_line}});
    news_.lines.push_back(place);
    return place;
  }

  catalog& catalog_;
  boost::unordered_flat_map<std::tuple<image_id, std::uint64_t, std::uint64_t>, frame> frames_;
  news news_;
};

}  // namespace opcore::detail
