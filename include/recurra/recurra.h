#ifndef RECURRA_RECURRA_H
#define RECURRA_RECURRA_H

/* The C interface. Its ABI is stable: handles are opaque, and no structure or constant here will change.
 *
 * A function that can fail returns a status, and recurra_last_error() then says why. Handles stay usable after a
 * failure. Arrays are dense and row-major, in the caller's memory. Every free function accepts null. */

#include <stddef.h>
#include <stdint.h>

#include "recurra/export.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t recurra_status;
enum {
  RECURRA_OK = 0,
  RECURRA_ERROR = 1,         /* The model, the arrays or the device. */
  RECURRA_NULL_ARGUMENT = 2, /* A pointer that is needed is null. */
  RECURRA_OUT_OF_MEMORY = 3,
  RECURRA_INTERNAL_ERROR = 4
};

/* The values are ONNX's. */
typedef int32_t recurra_type;
enum {
  RECURRA_FLOAT32 = 1,
  RECURRA_UINT8 = 2,
  RECURRA_INT8 = 3,
  RECURRA_UINT16 = 4,
  RECURRA_INT16 = 5,
  RECURRA_INT32 = 6,
  RECURRA_INT64 = 7,
  RECURRA_BOOL = 9,
  RECURRA_FLOAT16 = 10,
  RECURRA_FLOAT64 = 11,
  RECURRA_UINT32 = 12,
  RECURRA_UINT64 = 13
};

/* A value for the named input. With a null `shape` it has the declared shape, filled as recurra::Feed describes. */
typedef struct recurra_feed {
  const char* name;
  recurra_type type;
  const void* data;
  size_t count;
  const int64_t* shape;
  size_t rank;
} recurra_feed;

/* Memory for the named output, with its type and its number of elements. */
typedef struct recurra_buffer {
  const char* name;
  recurra_type type;
  void* data;
  size_t count;
} recurra_buffer;

/* An input or output as the model declares it. An open size is -1, and so is an open rank. */
typedef struct recurra_tensor_info {
  const char* name;
  recurra_type type;
  const int64_t* shape;
  int32_t rank;
} recurra_tensor_info;

/* One output of a run. */
typedef struct recurra_array {
  recurra_type type;
  void* data;
  size_t count;
  const int64_t* shape;
  size_t rank;
} recurra_array;

typedef struct recurra_device_info {
  const char* id;
  const char* name;
  int32_t is_software;
} recurra_device_info;

/* An output that is state, and the input that it feeds at the next frame. */
typedef struct recurra_state_pair {
  const char* output;
  const char* input;
} recurra_state_pair;

typedef struct recurra_device_list recurra_device_list;
typedef struct recurra_options recurra_options;
typedef struct recurra_session recurra_session;
typedef struct recurra_outputs recurra_outputs;
typedef struct recurra_bound recurra_bound;
typedef struct recurra_streams recurra_streams;
typedef struct recurra_saved_state recurra_saved_state;

RECURRA_API const char* recurra_version(void);
/* The message of this thread's last failure. It is valid until the thread's next failure. */
RECURRA_API const char* recurra_last_error(void);

/* What a function reads from a handle is valid until the handle is freed. */
RECURRA_API recurra_status recurra_devices(recurra_device_list** list);
RECURRA_API size_t recurra_device_list_count(const recurra_device_list* list);
RECURRA_API recurra_status recurra_device_list_get(const recurra_device_list* list, size_t index,
                                                   recurra_device_info* device);
RECURRA_API void recurra_device_list_free(recurra_device_list* list);

/* The setters copy their arguments. */
RECURRA_API recurra_status recurra_options_create(recurra_options** options);
/* "auto", "cpu", "vulkan", "opencl", or an id. */
RECURRA_API recurra_status recurra_options_set_device(recurra_options* options, const char* device);
/* "fp32" or "fp16". */
RECURRA_API recurra_status recurra_options_set_precision(recurra_options* options, const char* precision);
/* "auto", "buffer" or "image". */
RECURRA_API recurra_status recurra_options_set_storage(recurra_options* options, const char* storage);
RECURRA_API recurra_status recurra_options_set_threads(recurra_options* options, int32_t threads);
RECURRA_API recurra_status recurra_options_set_tune(recurra_options* options, int32_t tune);
/* Fixes an input for good. With a null shape, one element is a scalar and several are a vector. */
RECURRA_API recurra_status recurra_options_set_constant(recurra_options* options, const recurra_feed* value);
RECURRA_API void recurra_options_free(recurra_options* options);

/* `options` may be null. Any number of threads may use a session at once. */
RECURRA_API recurra_status recurra_session_create(const char* path, const recurra_options* options,
                                                  recurra_session** session);
/* Copies the bytes. */
RECURRA_API recurra_status recurra_session_create_from_bytes(const void* bytes, size_t size,
                                                             const recurra_options* options, recurra_session** session);
RECURRA_API void recurra_session_free(recurra_session* session);

RECURRA_API size_t recurra_session_input_count(const recurra_session* session);
RECURRA_API size_t recurra_session_output_count(const recurra_session* session);
RECURRA_API recurra_status recurra_session_get_input(const recurra_session* session, size_t index,
                                                     recurra_tensor_info* info);
RECURRA_API recurra_status recurra_session_get_output(const recurra_session* session, size_t index,
                                                      recurra_tensor_info* info);

/* Gives every output, in the model's order. */
RECURRA_API recurra_status recurra_session_run(const recurra_session* session, const recurra_feed* feeds,
                                               size_t feed_count, recurra_outputs** outputs);
/* Writes the named outputs. A buffer may be the memory of a feed. Once warm, it allocates nothing. */
RECURRA_API recurra_status recurra_session_run_into(const recurra_session* session, const recurra_feed* feeds,
                                                    size_t feed_count, const recurra_buffer* buffers,
                                                    size_t buffer_count);
/* Clears the variables that a TFLite model carries from one run to the next. */
RECURRA_API recurra_status recurra_session_reset(const recurra_session* session);
/* One line a launch. Release the text with recurra_text_free(). */
RECURRA_API recurra_status recurra_session_explain(const recurra_session* session, const recurra_feed* feeds,
                                                   size_t feed_count, char** text);
RECURRA_API void recurra_text_free(char* text);

RECURRA_API size_t recurra_outputs_count(const recurra_outputs* outputs);
RECURRA_API recurra_status recurra_outputs_get(const recurra_outputs* outputs, size_t index, recurra_array* array);
RECURRA_API void recurra_outputs_free(recurra_outputs* outputs);

/* Copies the feeds to the device. A bound call may outlive its session's handle.
 * Once warm, set, run and read allocate nothing. */
RECURRA_API recurra_status recurra_session_bind(const recurra_session* session, const recurra_feed* feeds,
                                                size_t feed_count, recurra_bound** bound);
RECURRA_API recurra_status recurra_bound_set(recurra_bound* bound, const recurra_feed* feed);
RECURRA_API recurra_status recurra_bound_run(recurra_bound* bound);
RECURRA_API recurra_status recurra_bound_read(recurra_bound* bound, const recurra_buffer* buffer);
RECURRA_API recurra_status recurra_bound_outputs(recurra_bound* bound, recurra_outputs** outputs);
RECURRA_API void recurra_bound_free(recurra_bound* bound);

/* Independent streams through a model of one frame, with their state on the device. With null `pairs`, state is the
 * inputs that are neither constant nor fed at the first call. Streams may outlive their session's handle.
 *
 * Row k of each array belongs to stream ids[k], and null `ids` means all streams. Buffers must not overlap feeds.
 * Calls are serialised, and one that fails changes no state. */
RECURRA_API recurra_status recurra_session_streams(const recurra_session* session, int64_t count,
                                                   const recurra_state_pair* pairs, size_t pair_count,
                                                   recurra_streams** streams);
/* The id of the device, which is chosen once. */
RECURRA_API recurra_status recurra_streams_device(recurra_streams* streams, const char** id);
/* Compiles all that a step needs for such feeds and any number of ids, and advances nothing. */
RECURRA_API recurra_status recurra_streams_warm(recurra_streams* streams, const recurra_feed* feeds, size_t feed_count);
/* Advances each stream by a frame. Arrays are [streams, the model's own shape...]. On one CPU thread, once warm, it
 * makes no allocation and no system call. */
RECURRA_API recurra_status recurra_streams_step(recurra_streams* streams, const recurra_feed* feeds, size_t feed_count,
                                                const recurra_buffer* buffers, size_t buffer_count, const int64_t* ids,
                                                size_t id_count);
/* Many steps. Arrays are [frames, streams, the model's own shape...], and feeds need their shapes. `lengths` is null
 * or has one for each row. Past its length a stream keeps its state and gives zeros. */
RECURRA_API recurra_status recurra_streams_scan(recurra_streams* streams, const recurra_feed* feeds, size_t feed_count,
                                                const recurra_buffer* buffers, size_t buffer_count, const int64_t* ids,
                                                size_t id_count, const int64_t* lengths);
RECURRA_API recurra_status recurra_streams_reset(recurra_streams* streams, const int64_t* ids, size_t id_count);
/* A copy of the state. Its feeds, [streams, the model's own shape...], are what recurra_streams_set_state() takes. */
RECURRA_API recurra_status recurra_streams_get_state(recurra_streams* streams, const int64_t* ids, size_t id_count,
                                                     recurra_saved_state** saved);
RECURRA_API recurra_status recurra_streams_set_state(recurra_streams* streams, const recurra_feed* state,
                                                     size_t state_count, const int64_t* ids, size_t id_count);
RECURRA_API void recurra_streams_free(recurra_streams* streams);

RECURRA_API size_t recurra_saved_state_count(const recurra_saved_state* saved);
RECURRA_API const recurra_feed* recurra_saved_state_feeds(const recurra_saved_state* saved);
RECURRA_API void recurra_saved_state_free(recurra_saved_state* saved);

#ifdef __cplusplus
}
#endif

#endif /* RECURRA_RECURRA_H */
