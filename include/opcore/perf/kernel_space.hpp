#pragma once

#include <opcore/model/catalog.hpp>
#include <opcore/perf/address_space.hpp>
#include <opcore/perf/record.hpp>

namespace opcore::detail {

/// The kernel's address space. Whatever is in no module belongs to the kernel itself.
class kernel_space {
 public:
  explicit kernel_space(catalog& names) : catalog_{names} {}

  void map(image_id id, const mapping_record& mapped) {
    if (catalog_[id].kind == image_kind::kernel) {
      core_ = &catalog_[id];
    } else {
      modules_.map({mapped.start, address_space::end_of(mapped.start, mapped.length), id, {}});
    }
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

 private:
  catalog& catalog_;
  const image* core_ = nullptr;
  address_space modules_;
};

}  // namespace opcore::detail
