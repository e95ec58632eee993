// Stands in for the compiler's header, so that the AVX-512 kernel's source runs on any CPU.
// SIMDe supplies the intrinsics, but for a few that its older releases lack.
#pragma once

#include <cmath>

#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_NATIVE
#include <simde/x86/avx512.h>

using __mmask64 = simde__mmask64;

using SixteenInts = int32_t __attribute__((vector_size(64)));

#ifndef _mm512_cvtepi8_epi32
inline __m512i _mm512_cvtepi8_epi32(__m128i bytes) {
  using SixteenBytes = int8_t __attribute__((vector_size(16)));
  return __m512i(__builtin_convertvector(SixteenBytes(bytes), SixteenInts));
}
#endif

#ifndef _mm512_cvtepi32_ps
inline __m512 _mm512_cvtepi32_ps(__m512i whole) {
  return __builtin_convertvector(SixteenInts(whole), __m512);
}
#endif

#ifndef _mm512_reduce_add_ps
inline float _mm512_reduce_add_ps(__m512 sixteen) {
  float total = 0;
  for (int i = 0; i < 16; i++) total += sixteen[i];
  return total;
}
#endif

#ifndef _mm512_reduce_ps
inline __m512 _mm512_reduce_ps(__m512 sixteen, int) {
  for (int i = 0; i < 16; i++) sixteen[i] -= std::nearbyint(sixteen[i]);
  return sixteen;
}
#endif
