#pragma once

#include <opcore/formats/browser_options.hpp>

namespace opcore {

/// As `opview`: lets the user browse a profile on the terminal, until they leave. `load` gives it
/// with its stacks and threads. After the first time it is called on another thread, and then
/// `decoder` is used there too. Returns the warnings of the profile that was shown last.
///
///     browse([](inlined_frames inlines) { return load(open("perf.data"), symbolizer{}, {.inlines =
///     inlines}); });
OPCORE_API std::vector<notice> browse(const std::function<dataset(inlined_frames)>& load,
                                      const browser_options& options = {});

}  // namespace opcore

#ifndef OPCORE_COMPILED
#include <opcore/formats/detail/browser/session.hpp>
#endif
