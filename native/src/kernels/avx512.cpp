// AVX-512 with DQ, VNNI and VBMI. vpdpbusd adds a whole block's products into 32 bits, and vpermi2b
// reaches 128 bytes of a table, so eight of them step 64 machines.
#include <immintrin.h>

#include "tiles.h"

namespace lutlm {
namespace {

LUTLM_INLINE __m512i load(const void* at) { return _mm512_loadu_si512(at); }
LUTLM_INLINE __m128i load_quarter(const void* at) {
  return _mm_loadu_si128(static_cast<const __m128i*>(at));
}

using Sums = LUTLM_SUMS(int32_t, __m512i);

// R rows of blocks by N inputs. There must be enough sums to hide vpdpbusd's latency.
template <bool IsDense, int R, int N>
LUTLM_INLINE void add_products(const Blocks& blocks, int first, const uint8_t* const* inputs,
                               Sums (&sums)[R][N]) {
  const BlockRow top(blocks, first);
  const ptrdiff_t count = blocks.blocks_per_row;
  for (ptrdiff_t block = 0; block < count; block++) {
    LUTLM_UNROLL for (int r = 0; r < R; r++) {
      const __m512i weights = load(top.weights(block + r * count));
      const ptrdiff_t column = top.column(block + (IsDense ? 0 : r * count));
      // Only a batch goes on to the next class. For one input this would push out what is needed.
      if constexpr (N > 1) LUTLM_PREFETCH(top.weights(block + (r + R) * count));
      LUTLM_UNROLL for (int n = 0; n < N; n++) {
        const __m512i four = _mm512_set1_epi32(four_bytes(inputs[n] + column));
        sums[r][n] = Sums(_mm512_dpbusd_epi32(__m512i(sums[r][n]), four, weights));
      }
    }
  }
}

// vscalefps gives 0 or infinity past a float's range, which serves in place of clamping.
LUTLM_INLINE __m512 add_exp2(__m512 total, __m512 logits) {
  const __m512 fraction = _mm512_reduce_ps(logits, _MM_FROUND_TO_NEAREST_INT);
  __m512 power = _mm512_set1_ps(kExp2Terms[0]);
  for (int i = 1; i < 6; i++)
    power = _mm512_fmadd_ps(power, fraction, _mm512_set1_ps(kExp2Terms[i]));
  return _mm512_add_ps(total, _mm512_scalef_ps(power, _mm512_sub_ps(logits, fraction)));
}

// Packing two vectors works within their 128-bit quarters, and this puts the halves back in order.
LUTLM_INLINE __m512i in_order(__m512i packed) {
  return _mm512_permutexvar_epi64(_mm512_set_epi64(7, 5, 3, 1, 6, 4, 2, 0), packed);
}

// 64 rows at a time, so that their sums are rescaled and stored as whole vectors.
template <int N>
void sum_tile(const SparseSum stage, Frames frames) {
  const uint8_t* inputs[N];
  for (int n = 0; n < N; n++) inputs[n] = frames[n] + stage.source;
  for (int row = 0; row < stage.blocks.block_rows; row += 4) {
    const int at = row * kBlockRows;
    Sums sums[4][N];
    for (int r = 0; r < 4; r++)
      for (int n = 0; n < N; n++) sums[r][n] = Sums(load(stage.bias + at + r * kBlockRows));
    add_products<false>(stage.blocks, row, inputs, sums);
    LUTLM_UNROLL for (int n = 0; n < N; n++) {
      __m512i halves[2];
      for (int half = 0; half < 2; half++) {
        const int first = at + 32 * half;
        const __m512i narrow =
            _mm512_packs_epi32(__m512i(sums[2 * half][n]), __m512i(sums[2 * half + 1][n]));
        const auto* addends = reinterpret_cast<const __m256i*>(frames[n] + stage.addend + first);
        halves[half] = _mm512_adds_epi16(
            _mm512_mulhrs_epi16(in_order(narrow), load(stage.multipliers + first)),
            _mm512_cvtepi8_epi16(_mm256_loadu_si256(addends)));
      }
      _mm512_storeu_si512(frames[n] + stage.target + at,
                          in_order(_mm512_packs_epi16(halves[0], halves[1])));
    }
  }
}

void sparse_sum(const SparseSum& stage, Frames frames) {
  for_each_tile<4>(frames.count, [&](auto size, int first) {
    sum_tile<size.value>(stage, {frames[first], frames.stride, size.value});
  });
}

template <bool IsDense, int R, int N>
LUTLM_INLINE void softmax_rows(const Softmax& node, int row, const uint8_t* const* inputs,
                               float* logits, __m512 (&totals)[N]) {
  const ptrdiff_t rows = node.blocks.block_rows * kBlockRows;
  Sums whole[R][N] = {};
  add_products<IsDense>(node.blocks, row, inputs, whole);
  LUTLM_UNROLL for (int r = 0; r < R; r++) {
    const int at = (row + r) * kBlockRows;
    const __m512 scales = _mm512_loadu_ps(node.scales + at);
    const __m512 biases = _mm512_loadu_ps(node.biases + at);
    LUTLM_UNROLL for (int n = 0; n < N; n++) {
      __m512 sixteen = _mm512_fmadd_ps(_mm512_cvtepi32_ps(__m512i(whole[r][n])), scales, biases);
      if (node.addend_scale != 0) {
        const __m512i addends = _mm512_cvtepi8_epi32(load_quarter(inputs[n] + node.addend + at));
        sixteen = _mm512_fmadd_ps(_mm512_cvtepi32_ps(addends), _mm512_set1_ps(node.addend_scale),
                                  sixteen);
      }
      _mm512_storeu_ps(logits + n * rows + at, sixteen);
      totals[n] = add_exp2(totals[n], sixteen);
    }
  }
}

template <bool IsDense, int N>
void softmax_tile(const Softmax node, const uint8_t* const* inputs, float* logits, float* sums) {
  __m512 totals[N];
  for (int n = 0; n < N; n++) totals[n] = _mm512_setzero_ps();
  for_each_tile<(N > 2 ? 2 : 4)>(
      node.blocks.block_rows, [&](auto size, int row) LUTLM_INLINE_LAMBDA {
        softmax_rows<IsDense, size.value>(node, row, inputs, logits, totals);
      });
  for (int n = 0; n < N; n++) sums[n] = _mm512_reduce_add_ps(totals[n]);
}

void softmax(const Softmax& node, const uint8_t* const* inputs, int count, float* logits,
             float* sums) {
  const ptrdiff_t rows = node.blocks.block_rows * kBlockRows;
  for_each_tile<kMaxLanes>(count, [&](auto size, int first) {
    constexpr int N = size.value;
    (node.blocks.is_dense ? softmax_tile<true, N> : softmax_tile<false, N>)(node, inputs + first,
                                                                            logits + first * rows,
                                                                            sums + first);
  });
}

// In a table of 256 bytes.
LUTLM_INLINE __m512i look_up_bytes(const uint8_t* table, __m512i indices) {
  return _mm512_mask_blend_epi8(
      _mm512_movepi8_mask(indices),
      _mm512_permutex2var_epi8(load(table), indices, load(table + 64)),
      _mm512_permutex2var_epi8(load(table + 128), indices, load(table + 192)));
}

void quantise(const Quantiser& shared, Frames frames) {
  const Quantiser stage = shared;  // a copy, which the byte stores cannot alias
  for (int at = 0; at < stage.width; at += kVectorBytes) {
    for (int lane = 0; lane < frames.count; lane++) {
      const __m512i sums = load(frames[lane] + stage.source + at);
      _mm512_storeu_si512(frames[lane] + stage.target + at, look_up_bytes(stage.symbols, sums));
    }
  }
}

// In a table with a row of 16 bytes for each gate symbol.
LUTLM_INLINE __m512i by_gate(const uint8_t* table, int rows, __m512i gates, __m512i columns) {
  const __m512i index = _mm512_or_si512(columns, _mm512_slli_epi16(gates, 4));
  return rows == kFewGates ? _mm512_permutexvar_epi8(index, load(table))
                           : look_up_bytes(table, index);
}

LUTLM_INLINE __m512i close_gaps(const uint8_t* gaps, int rows, __m512i cells, __m512i gates,
                                __m512i values) {
  const __m512i states = _mm512_and_si512(_mm512_srli_epi16(cells, 4), _mm512_set1_epi8(15));
  const __m512i difference = _mm512_sub_epi8(states, values);
  const __m512i gap = by_gate(gaps, rows, gates, _mm512_abs_epi8(difference));
  const __m512i next = _mm512_mask_sub_epi8(_mm512_add_epi8(values, gap),
                                            _mm512_movepi8_mask(difference), values, gap);
  return _mm512_or_si512(_mm512_slli_epi16(next, 4), next);
}

LUTLM_INLINE __m512i look_up(const uint8_t* transitions, __m512i cells, __m512i gates,
                             __m512i values) {
  const __m512i index = _mm512_or_si512(_mm512_and_si512(cells, _mm512_set1_epi8(-16)), values);
  __m512i found[kFewGates];
  for (int gate = 0; gate < kFewGates; gate++)
    found[gate] = look_up_bytes(transitions + gate * kGateBytes, index);
  const __mmask64 odd = _mm512_test_epi8_mask(gates, _mm512_set1_epi8(1));
  const __mmask64 high = _mm512_test_epi8_mask(gates, _mm512_set1_epi8(2));
  return _mm512_mask_blend_epi8(high, _mm512_mask_blend_epi8(odd, found[0], found[1]),
                                _mm512_mask_blend_epi8(odd, found[2], found[3]));
}

void table(const Table& shared, Frames frames) {
  const Table stage = shared;
  for (int at = 0, bank = 0; at < stage.width; at += kVectorBytes) {
    bank += at == (bank + 1) * stage.bank_size;
    const __m512i levels = _mm512_broadcast_i32x4(load_quarter(stage.levels + bank * kCodes));
    for (int lane = 0; lane < frames.count; lane++) {
      uint8_t* part = frames.first + lane * frames.stride + at;
      const __m512i before = load(part + stage.cells);
      const __m512i gates = load(part + stage.gate), values = load(part + stage.value);
      const __m512i cells = stage.gaps ? close_gaps(stage.gaps + bank * stage.gates * kCodes,
                                                    stage.gates, before, gates, values)
                                       : look_up(stage.transitions + bank * kFewGates * kGateBytes,
                                                 before, gates, values);
      _mm512_storeu_si512(part + stage.cells, cells);
      _mm512_storeu_si512(
          part + stage.target,
          _mm512_shuffle_epi8(levels, _mm512_and_si512(cells, _mm512_set1_epi8(15))));
    }
  }
}

void gating(const Gating& shared, Frames frames) {
  const Gating stage = shared;
  for (int lane = 0; lane < frames.count; lane++) {
    for (uint8_t *part = frames[lane], *stop = part + stage.width; part < stop; part += 64)
      _mm512_storeu_si512(
          part + stage.target,
          by_gate(stage.levels, stage.gates, load(part + stage.gate), load(part + stage.source)));
  }
}

}  // namespace

const Kernel kAvx512Kernel = {
    "avx512",      sparse_sum,           quantise,          table, gating, softmax,
    vector_powers, vector_copy<__m512i>, &kAvx512TreeKernel};

}  // namespace lutlm
