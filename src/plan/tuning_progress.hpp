#pragma once

#include "recurra/tuning.hpp"

namespace recurra {

/// Calls the listener, if there is one.
void report_tuning_progress(const TuningProgress& progress);

}  // namespace recurra
