// The dialect's words in OpenCL C 1.2. README.md lists them.

#define FLOAT2 (float2)
#define FLOAT4 (float4)
#define UINT2 (uint2)
#define UINT4 (uint4)
#define TO_FLOAT(x) ((float)(x))
#define TO_INT(x) ((int)(x))
#define TO_UINT(x) ((uint)(x))

#define REFINES_QUOTIENTS 1

#define fast_exp2 native_exp2
#define fast_log2 native_log2
#define fast_reciprocal native_recip
#define fast_rsqrt native_rsqrt

#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#define EXACT
#define FUNCTION static inline __attribute__((always_inline))
#define LANGUAGE_FUNCTIONS

#define local_id ((uint)get_local_id(0))
#define group_in_dispatch(axis) ((uint)get_group_id(axis))
#define group_barrier() barrier(CLK_LOCAL_MEM_FENCE)
#define group_memory_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

// The first arguments come by value too. NVIDIA then reads them for free, where a pointer's loads queue behind polls.
typedef struct {
  uint words[64];
} FirstArguments;
#define ARGUMENTS_PARAMETERS constant uint *argument_words, FirstArguments first_arguments
#define ARGUMENTS_CONTEXT constant uint *argument_words, const uint *first_words
#define ARGUMENT(k) ((k) < 64 ? first_words[(k) % 64] : argument_words[k])
#define held(value) ((uint)(value))
#define shared_word(array, i) ((local uint*)array)[i]
#define write_half(name, i, value) vstore_half_rte(value, i, (global half*)name##_words)
#define compare_and_swap(word, expected, desired) atomic_cmpxchg(&(word), expected, desired)

#if HAS_IMAGES
constant sampler_t texel_sampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
#define read_texel(image, x, y) read_imagef(image, texel_sampler, (int2)((int)(x), (int)(y)))
#define write_texel(image, x, y, texel) write_imagef(image, (int2)((int)(x), (int)(y)), texel)
#endif

#if HAS_INLINE_PTX

FUNCTION uint pack_half2(float2 pair) {
  uint word;
  asm("{ .reg .f16 low, high; cvt.rn.f16.f32 low, %1; cvt.rn.f16.f32 high, %2; mov.b32 %0, {low, high}; }"
      : "=r"(word)
      : "f"(pair.x), "f"(pair.y));
  return word;
}

FUNCTION float2 unpack_half2(uint word) {
  float x, y;
  asm("{ .reg .f16 low, high; mov.b32 {low, high}, %2; cvt.f32.f16 %0, low; cvt.f32.f16 %1, high; }"
      : "=f"(x), "=f"(y)
      : "r"(word));
  return (float2)(x, y);
}

#else

FUNCTION uint pack_half2(float2 pair) {
  ushort2 halves;
  vstore_half2_rte(pair, 0, (private half*)&halves);
  return as_uint(halves);
}

FUNCTION float2 unpack_half2(uint word) {
  ushort2 halves = as_ushort2(word);
  return vload_half2(0, (const private half*)&halves);
}

#endif

#if HAS_SUBGROUPS && HAS_INLINE_PTX
FUNCTION float shuffle_xor(float value, uint mask) {
  float result;
  asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=f"(result) : "f"(value), "r"(mask));
  return result;
}
#elif HAS_SUBGROUPS && defined(cl_intel_subgroups) && !defined(cl_khr_subgroup_shuffle)
#define shuffle_xor(value, mask) intel_sub_group_shuffle_xor(value, (uint)(mask))
#elif HAS_SUBGROUPS
#define shuffle_xor(value, mask) sub_group_shuffle_xor(value, (uint)(mask))
#endif

#if HAS_SUBGROUPS && defined(cl_intel_required_subgroup_size)
#define SUBGROUP_ATTRIBUTE __attribute__((intel_reqd_sub_group_size(SUBGROUP_SIZE)))
#else
#define SUBGROUP_ATTRIBUTE
#endif
