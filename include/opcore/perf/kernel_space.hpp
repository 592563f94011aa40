#pragma once

#include <opcore/model/catalog.hpp>
#include <opcore/perf/address_space.hpp>
#include <opcore/perf/record.hpp>

namespace opcore::detail {

/// The kernel's address space. Whatever is in no module or BPF program is the kernel itself.
class kernel_space {
 public:
  explicit kernel_space(catalog& catalog) : catalog_{catalog} {}

  void map(image_id id, runtime_address start, std::uint64_t length) {
    if (catalog_[id].kind == image_kind::kernel) {
      core_ = &catalog_[id];
    } else {
      modules_.map({start, address_space::end_of(start, length), id, {}});
    }
  }

  void unmap(runtime_address start, std::uint64_t length) {
    modules_.unmap(start, address_space::end_of(start, length));
  }

  /// Takes a `PERF_RECORD_KSYMBOL`. Addresses are soon reused, so each load is an image of its own.
  void add_generated(record raw, std::uint64_t time) {
    byte_cursor in{raw.body()};
    const runtime_address start{in.u64()};
    const std::uint32_t length = in.u32();
    const bool is_bpf = in.u16() == PERF_RECORD_KSYMBOL_TYPE_BPF;
    if ((in.u16() & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) != 0) return unmap(start, length);
    const std::string name{in.c_string()};
    const char* owner = is_bpf ? "[bpf]" : name.starts_with("kprobe") ? "[kprobes]" : "[ftrace]";
    const image_id id = catalog_.add(image{.kind = image_kind::module,
                                           .path = owner,
                                           .base = start.value,
                                           .created = std::max<std::uint64_t>(time, 1)});
    catalog_.add(id, symbol{name, file_offset{0}, length, elf_address{start.value}});
    map(id, start, length);
  }

  frame locate(runtime_address at) {
    if (const auto in_module = modules_.locate(at)) return *in_module;
    const image_id id = core();
    return {id, file_offset{at.value - core_->base}};
  }

  image_id core() {
    if (core_ == nullptr)
      core_ = &catalog_[catalog_.add(image{.kind = image_kind::kernel, .path = "[kernel]"})];
    return core_->id;
  }

  /// Goes on from the state of another catalog, whose images `translate` brings into ours.
  template <class Translate>
  void succeed(const kernel_space& earlier, Translate translate) {
    if (earlier.core_ != nullptr) core_ = &catalog_[translate(earlier.core_->id)];
    modules_ = earlier.modules_;
    modules_.reassign(translate);
  }

 private:
  catalog& catalog_;
  const image* core_ = nullptr;
  address_space modules_;
};

}  // namespace opcore::detail
