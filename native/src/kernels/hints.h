// Hints to the compiler. None changes a result, so MSVC goes without those that it lacks.
// Extensions to C++ stand only here, and a test holds the x86 kernels to that.
#pragma once

#if defined(__GNUC__)

#define LUTLM_INLINE inline __attribute__((always_inline))
#define LUTLM_INLINE_LAMBDA __attribute__((always_inline))
// Early enough that an array of vectors can live in registers.
#define LUTLM_UNROLL _Pragma("GCC unroll 16")
// Or GCC unrolls a short loop before it can make vectors of it.
#define LUTLM_KEEP_LOOP _Pragma("GCC unroll 1")
#define LUTLM_UNLIKELY(condition) __builtin_expect(condition, false)
#define LUTLM_PREFETCH(address) __builtin_prefetch(address)
#define LUTLM_PREFETCH_FAR(address) __builtin_prefetch(address, 0, 2)  // into the second level
// The compiler forgets where the value came from, and keeps it in a register.
#define LUTLM_HOLD(value) __asm__("" : "+r"(value))
#define LUTLM_HOLD_VECTOR(value) __asm__("" : "+x"(value))
// Sums kept as `vector` are converted for each addition, and GCC then copies them all every turn.
#define LUTLM_SUMS(item, vector) item __attribute__((vector_size(sizeof(vector))))

#else

#define LUTLM_INLINE __forceinline
#define LUTLM_INLINE_LAMBDA
#define LUTLM_UNROLL
#define LUTLM_KEEP_LOOP
#define LUTLM_UNLIKELY(condition) (condition)
#include <intrin.h>
#if defined(_M_ARM64)
#define LUTLM_PREFETCH(address) __prefetch(address)
#define LUTLM_PREFETCH_FAR(address) __prefetch(address)
#else
#define LUTLM_PREFETCH(address) _mm_prefetch(reinterpret_cast<const char*>(address), _MM_HINT_T0)
#define LUTLM_PREFETCH_FAR(address) \
  _mm_prefetch(reinterpret_cast<const char*>(address), _MM_HINT_T1)
#endif
#define LUTLM_HOLD(value)
#define LUTLM_HOLD_VECTOR(value)
#define LUTLM_SUMS(item, vector) vector

#endif

// A prefetch of a valid address, in a loop so tight that a plain load serves where there is none.
#if defined(__wasm__)
#define LUTLM_TOUCH(address) static_cast<void>(+*reinterpret_cast<const volatile char*>(address))
#else
#define LUTLM_TOUCH(address) LUTLM_PREFETCH(address)
#endif
