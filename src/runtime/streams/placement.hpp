#pragma once

#include <cstdint>
#include <memory>

#include "runtime/device_chooser.hpp"
#include "runtime/streams/stream_program.hpp"

// The device for a set of streams. Both give the session's own, unless that is "auto".

namespace recurra::streams {

/// Before any call: it takes each frame to use each weight of the file once.
std::shared_ptr<Backend> likely_backend(DeviceChooser& devices, std::int64_t file_bytes, std::int64_t streams);

/// For calls that take every stream through `frames` frames.
std::shared_ptr<Backend> best_backend(DeviceChooser& devices, const Frame& frame, std::int64_t streams,
                                      std::int64_t frames);

}  // namespace recurra::streams
