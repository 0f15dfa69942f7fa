// The vector types of a target. Included once for each target.
#if defined(RECURRA_CPU_KERNELS_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RECURRA_CPU_KERNELS_VECTOR_INL_H
#undef RECURRA_CPU_KERNELS_VECTOR_INL_H
#else
#define RECURRA_CPU_KERNELS_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

// Arrays of vectors stay in registers only if every loop over them is unrolled.
#define RECURRA_UNROLLED _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace recurra::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
constexpr hn::ScalableTag<std::int32_t> kIntegers;
using Floats = hn::Vec<decltype(kFloats)>;
using Integers = hn::Vec<decltype(kIntegers)>;
constexpr std::int64_t kLanes = hn::MaxLanes(kFloats);

HWY_INLINE Floats splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Floats load(const float* from) { return hn::LoadU(kFloats, from); }
HWY_INLINE void store(Floats value, float* to) { hn::StoreU(value, kFloats, to); }
/// These touch only `count` elements. The other lanes load as zero.
HWY_INLINE Floats load_first(const float* from, std::int64_t count) { return hn::LoadN(kFloats, from, count); }
HWY_INLINE void store_first(Floats value, float* to, std::int64_t count) { hn::StoreN(value, kFloats, to, count); }

/// NaN in either argument gives NaN: a true mask has the bits of one.
HWY_INLINE Floats nan_if_either(Floats a, Floats b) { return hn::VecFromMask(kFloats, hn::IsEitherNaN(a, b)); }
HWY_INLINE Floats vector_min(Floats a, Floats b) { return hn::Or(hn::Min(a, b), nan_if_either(a, b)); }
HWY_INLINE Floats vector_max(Floats a, Floats b) { return hn::Or(hn::Max(a, b), nan_if_either(a, b)); }

}  // namespace recurra::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
