// AVX-512 with VNNI and VBMI. vpdpbusd adds a whole block's products into 32 bits, and vpermi2b
// reaches 128 bytes of a table, so eight of them step 64 machines.
#include <immintrin.h>

#include "tiles.h"

namespace lutlm {
namespace {

LUTLM_INLINE __m512i load(const void* at) { return _mm512_loadu_si512(at); }
LUTLM_INLINE __m128i load_quarter(const void* at) {
  return _mm_loadu_si128(static_cast<const __m128i*>(at));
}

// Sums kept as __m512i are converted for each addition, and GCC then copies them all every turn.
using Sums = int32_t __attribute__((vector_size(64)));

template <int N>
LUTLM_INLINE void add_products(const Blocks& blocks, int number, const uint8_t* const* inputs,
                               Sums (&sums)[N]) {
  const BlockRow row(blocks, number);
  for (ptrdiff_t block = 0; block < blocks.blocks_per_row; block++) {
    const __m512i weights = load(row.weights(block));
    row.prefetch(block);
    for (int n = 0; n < N; n++) {
      const __m512i four = _mm512_set1_epi32(four_bytes(inputs[n] + row.column(block)));
      sums[n] = Sums(_mm512_dpbusd_epi32(__m512i(sums[n]), four, weights));
    }
  }
}

LUTLM_INLINE __m512 add_exp2(__m512 total, __m512 logits) {
  const __m512 rounder = _mm512_set1_ps(kExp2Rounder);
  const __m512 x = _mm512_min_ps(_mm512_max_ps(logits, _mm512_set1_ps(kLowestLogit)),
                                 _mm512_set1_ps(kHighestLogit));
  const __m512 rounded = _mm512_add_ps(x, rounder);
  const __m512 fraction = _mm512_sub_ps(x, _mm512_sub_ps(rounded, rounder));
  __m512 power = _mm512_set1_ps(kExp2Terms[0]);
  for (int i = 1; i < 6; i++)
    power = _mm512_fmadd_ps(power, fraction, _mm512_set1_ps(kExp2Terms[i]));
  const __m512 whole = _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(rounded), 23));
  return _mm512_fmadd_ps(power, whole, total);
}

struct Avx512 {
  static constexpr int kTile = 8;  // enough independent sums to hide vpdpbusd's latency

  template <int N>
  static void sum_tile(const SparseSum stage, uint8_t* const* frames) {
    const uint8_t* inputs[N];
    for (int n = 0; n < N; n++) inputs[n] = frames[n] + stage.source;
    for (int row = 0; row < stage.blocks.block_rows; row++) {
      const int at = row * kBlockRows;
      Sums sums[N];
      for (int n = 0; n < N; n++) sums[n] = Sums(load(stage.bias + at));
      add_products<N>(stage.blocks, row, inputs, sums);
      const __m256i multipliers =
          _mm256_loadu_si256(reinterpret_cast<const __m256i*>(stage.multipliers + at));
      for (int n = 0; n < N; n++) {
        const __m256i rescaled =
            _mm256_mulhrs_epi16(_mm512_cvtsepi32_epi16(__m512i(sums[n])), multipliers);
        const __m256i addend = _mm256_cvtepi8_epi16(load_quarter(frames[n] + stage.addend + at));
        _mm_storeu_si128(reinterpret_cast<__m128i*>(frames[n] + stage.target + at),
                         _mm256_cvtsepi16_epi8(_mm256_adds_epi16(rescaled, addend)));
      }
    }
  }

  template <int N>
  static void softmax_tile(const Softmax node, const uint8_t* const* inputs, float* logits,
                           float* sums) {
    const ptrdiff_t rows = node.blocks.block_rows * kBlockRows;
    __m512 totals[N];
    for (int n = 0; n < N; n++) totals[n] = _mm512_setzero_ps();
    for (int row = 0; row < node.blocks.block_rows; row++) {
      const int at = row * kBlockRows;
      Sums whole[N] = {};
      add_products<N>(node.blocks, row, inputs, whole);
      const __m512 scales = _mm512_loadu_ps(node.scales + at);
      const __m512 biases = _mm512_loadu_ps(node.biases + at);
      for (int n = 0; n < N; n++) {
        __m512 sixteen = _mm512_fmadd_ps(_mm512_cvtepi32_ps(__m512i(whole[n])), scales, biases);
        if (node.addend_scale != 0) {
          const __m512i addends = _mm512_cvtepi8_epi32(load_quarter(inputs[n] + node.addend + at));
          sixteen = _mm512_fmadd_ps(_mm512_cvtepi32_ps(addends), _mm512_set1_ps(node.addend_scale),
                                    sixteen);
        }
        _mm512_storeu_ps(logits + n * rows + at, sixteen);
        totals[n] = add_exp2(totals[n], sixteen);
      }
    }
    for (int n = 0; n < N; n++) sums[n] = _mm512_reduce_add_ps(totals[n]);
  }
};

void quantise(const Quantiser& shared, Frames frames) {
  const Quantiser stage = shared;  // a copy, which the byte stores cannot alias
  __m512i thresholds[kCodes];
  for (int t = 0; t < stage.threshold_count; t++)
    thresholds[t] = _mm512_set1_epi8(stage.thresholds[t]);
  for (int lane = 0; lane < frames.count; lane++) {
    uint8_t* frame = frames.first + lane * frames.stride;
    for (int at = 0; at < stage.width; at += kVectorBytes) {
      const __m512i sums = load(frame + stage.source + at);
      __m512i symbols = _mm512_setzero_si512();
      for (int t = 0; t < stage.threshold_count; t++) {
        const __mmask64 above = _mm512_cmpgt_epi8_mask(sums, thresholds[t]);
        symbols = _mm512_mask_add_epi8(symbols, above, symbols, _mm512_set1_epi8(1));
      }
      _mm512_storeu_si512(frame + stage.target + at, symbols);
    }
  }
}

LUTLM_INLINE __m512i look_up(const uint8_t* transitions, __m512i cells, __m512i gates,
                             __m512i values) {
  const __m512i index = _mm512_or_si512(_mm512_and_si512(cells, _mm512_set1_epi8(-16)), values);
  const __mmask64 upper_half = _mm512_movepi8_mask(index);
  __m512i found[4];
  for (int gate = 0; gate < 4; gate++) {
    const uint8_t* part = transitions + gate * kGateBytes;
    found[gate] = _mm512_mask_blend_epi8(
        upper_half, _mm512_permutex2var_epi8(load(part), index, load(part + 64)),
        _mm512_permutex2var_epi8(load(part + 128), index, load(part + 192)));
  }
  const __mmask64 odd = _mm512_test_epi8_mask(gates, _mm512_set1_epi8(1));
  const __mmask64 high = _mm512_test_epi8_mask(gates, _mm512_set1_epi8(2));
  return _mm512_mask_blend_epi8(high, _mm512_mask_blend_epi8(odd, found[0], found[1]),
                                _mm512_mask_blend_epi8(odd, found[2], found[3]));
}

void table(const Table& shared, Frames frames) {
  const Table stage = shared;
  for (int at = 0; at < stage.width; at += kVectorBytes) {
    const int bank = at / stage.bank_size;
    const __m512i levels = _mm512_broadcast_i32x4(load_quarter(stage.levels + bank * kCodes));
    for (int lane = 0; lane < frames.count; lane++) {
      uint8_t* part = frames.first + lane * frames.stride + at;
      const __m512i cells =
          look_up(stage.transitions + bank * kTableBytes, load(part + stage.cells),
                  load(part + stage.gate), load(part + stage.value));
      _mm512_storeu_si512(part + stage.cells, cells);
      _mm512_storeu_si512(
          part + stage.target,
          _mm512_shuffle_epi8(levels, _mm512_and_si512(cells, _mm512_set1_epi8(15))));
    }
  }
}

}  // namespace

const Kernel kAvx512Kernel = {"avx512", tiled_sparse_sum<Avx512>, quantise,
                              table,    tiled_softmax<Avx512>,    vector_powers<64>};

}  // namespace lutlm
