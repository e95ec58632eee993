// Makes the compiler stand in for MSVC, on a CPU that need not have AVX-512. SIMDe supplies the
// intrinsics, but for a few that its older releases lack. Its vectors are unions with no operators,
// as MSVC's are, and GCC's other extensions are errors from here on.
#pragma once

#include <cmath>
#include <cstring>

#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_NATIVE
#define SIMDE_NO_VECTOR
#include <simde/hedley.h>
#undef HEDLEY_HAS_BUILTIN  // or SIMDe shuffles its unions as vectors
#define HEDLEY_HAS_BUILTIN(name) 0
#include <simde/x86/avx512.h>

using __mmask64 = simde__mmask64;

template <typename Result, typename To, typename From, typename Vector, typename Change>
Result each_of_sixteen(Vector vector, Change change) {
  From before[16];
  To after[16];
  std::memcpy(before, &vector, sizeof before);
  for (int i = 0; i < 16; i++) after[i] = static_cast<To>(change(before[i]));
  Result result;
  std::memcpy(&result, after, sizeof result);
  return result;
}

#ifndef _mm512_cvtepi8_epi32
inline __m512i _mm512_cvtepi8_epi32(__m128i bytes) {
  return each_of_sixteen<__m512i, int32_t, int8_t>(bytes, [](int byte) { return byte; });
}
#endif

#ifndef _mm512_cvtepi32_ps
inline __m512 _mm512_cvtepi32_ps(__m512i whole) {
  return each_of_sixteen<__m512, float, int32_t>(whole, [](int32_t each) { return each; });
}
#endif

#ifndef _mm512_reduce_add_ps
inline float _mm512_reduce_add_ps(__m512 sixteen) {
  float total = 0;
  each_of_sixteen<__m512, float, float>(sixteen, [&](float each) { return total += each; });
  return total;
}
#endif

#ifndef _mm512_reduce_ps
inline __m512 _mm512_reduce_ps(__m512 sixteen, int) {
  return each_of_sixteen<__m512, float, float>(
      sixteen, [](float each) { return each - std::nearbyint(each); });
}
#endif

#undef _mm_prefetch
#define _mm_prefetch(address, hint) static_cast<void>(address)
#define __forceinline inline
#undef __GNUC__
#pragma GCC poison __attribute__ __asm__ asm __builtin_prefetch __builtin_expect __builtin_memcpy
#pragma GCC poison __builtin_ctz __builtin_clz __builtin_popcount
