// The definitions of opcore::compiled that read profiles, binaries and debug information.
#include <opcore/formats/detail/recording_writer.hpp>
#include <opcore/import/detail/readers.hpp>
#include <opcore/oprofile/detail/archive_impl.hpp>
#include <opcore/oprofile/detail/gmon_writer.hpp>
#include <opcore/oprofile/detail/input_impl.hpp>
#include <opcore/reports/detail/annotate/annotator.hpp>
#include <opcore/symbols/symbolizer_impl.hpp>
