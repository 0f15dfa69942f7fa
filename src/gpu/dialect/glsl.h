// The dialect's words in GLSL. README.md lists them. Only directives may stand here, so more #extensions can follow.

#extension GL_EXT_control_flow_attributes : require
#if HAS_SUBGROUPS
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_shader_subgroup_shuffle : require
#endif
#if HAS_HALF_STORAGE
#extension GL_EXT_shader_16bit_storage : require
#endif

#define float2 vec2
#define float4 vec4
#define uint2 uvec2
#define uint4 uvec4
#define FLOAT2 vec2
#define FLOAT4 vec4
#define UINT2 uvec2
#define UINT4 uvec4
#define TO_FLOAT(x) float(x)
#define TO_INT(x) int(x)
#define TO_UINT(x) uint(x)

#define as_float uintBitsToFloat
#define as_float2 uintBitsToFloat
#define as_float4 uintBitsToFloat
#define as_uint floatBitsToUint
#define as_uint2 floatBitsToUint
#define as_uint4 floatBitsToUint

// Vulkan lets a conversion to half truncate, and several drivers do.
#if IS_NVIDIA
#define BEFORE_HALF(x) (x)
#else
#define BEFORE_HALF(x) round_to_half(x)
#endif
#define pack_half2(pair) packHalf2x16(vec2(BEFORE_HALF((pair).x), BEFORE_HALF((pair).y)))
#define unpack_half2 unpackHalf2x16

// Software drivers divide exactly, and their fma may round twice.
#define REFINES_QUOTIENTS (1 - IS_SOFTWARE)

#define fabs abs
#define rint roundEven
#define clz(x) uint(31 - findMSB(x))
#define fast_exp2 exp2
#define fast_log2 log2
#define fast_reciprocal(x) (1.0f / (x))
#define fast_rsqrt inversesqrt

#define UNROLL [[unroll]]
#define NO_UNROLL [[dont_unroll]]
#define EXACT precise
#define FUNCTION
#define CONTEXT
#define PASS

#define local_id gl_LocalInvocationID.x
#define group_in_dispatch(axis) gl_WorkGroupID[axis]
#define group_barrier() barrier()
#define group_memory_barrier() (groupMemoryBarrier(), barrier())
#if HAS_SUBGROUPS
#define shuffle_xor(value, mask) subgroupShuffleXor(value, uint(mask))
#endif

#define ARGUMENT(k) argument_words[(k) / 4][(k) % 4]
// NVIDIA's compiler works a loop's addresses out again on every round, unless it cannot see where they came from.
#if IS_NVIDIA && HAS_SUBGROUPS
#define held(value) subgroupShuffleXor(uint(value), opaque_zero)
#else
#define held(value) uint(value)
#endif
#define shared_word(array, i) array[(i) >> 2][(i) & 3u]
#define write_half(name, i, value) name##_halves[i] = float16_t(BEFORE_HALF(value))
#define compare_and_swap(word, expected, desired) atomicCompSwap(word, expected, desired)
#define read_texel(image, x, y) texelFetch(image, ivec2(x, y), 0)
#define write_texel(image, x, y, texel) imageStore(image, ivec2(x, y), texel)

// common.h expands this.
#define LANGUAGE_FUNCTIONS         \
  uint mul_hi(uint a, uint b) {    \
    uint high, low;                \
    umulExtended(a, b, high, low); \
    return high;                   \
  }
