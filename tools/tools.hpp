#pragma once

#include <opcore/base/error.hpp>
#include <opcore/model/recording_info.hpp>
#include <string_view>

#include "command_line.hpp"

namespace opcore::tools {

// Each returns its exit status.
int operf(const arguments& given);
int opreport(const arguments& given);
int opview(const arguments& given);
int opannotate(const arguments& given);
int opexport(const arguments& given);
int opdiff(const arguments& given);
int opcontrol(const arguments& given);
int ocount(const arguments& given);
int ophelp(const arguments& given);
int oparchive(const arguments& given);
int opgprof(const arguments& given);
int opimport(const arguments& given);

// Messages go to standard error, behind the running tool's name.
void note(const notice& message);
void warn(const notice& message);
void report(const error& failure);

}  // namespace opcore::tools
