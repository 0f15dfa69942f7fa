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

/* A value for the named input. With a null `shape` it has the declared shape, where the first open size takes up
 * the `count` elements and the others are 1. */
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

typedef struct recurra_device_list recurra_device_list;
typedef struct recurra_options recurra_options;
typedef struct recurra_session recurra_session;
typedef struct recurra_outputs recurra_outputs;
typedef struct recurra_bound recurra_bound;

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

#ifdef __cplusplus
}
#endif

#endif /* RECURRA_RECURRA_H */
