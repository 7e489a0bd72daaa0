/* The perceptron in AVX2 by hand, on 8-bit codes, with margin 0 and a rate that is a power of two.
   It is a limit for the simulator: it neither checks, casts nor counts, and takes rows in order.

   Rows are padded with zeros to WIDTH, a multiple of 16, and UNITS is at most 16. A weight's step is
   an input shifted right by DROP, with ties to even. A bias moves by BIAS_STEP up to BIAS_MOST,
   and is shifted left by BIAS_SHIFT to join its sum. */
#include <immintrin.h>
#include <stdint.h>

#define LOAD(place) _mm256_loadu_si256((const __m256i *)(place))
#define ALL(value) _mm256_set1_epi16(value)

static inline __m256i totals(const __m256i *s) {
    __m256i low = _mm256_hadd_epi32(_mm256_hadd_epi32(s[0], s[1]), _mm256_hadd_epi32(s[2], s[3]));
    __m256i high = _mm256_hadd_epi32(_mm256_hadd_epi32(s[4], s[5]), _mm256_hadd_epi32(s[6], s[7]));
    return _mm256_add_epi32(_mm256_blend_epi32(low, high, 0xf0),
                            _mm256_permute2x128_si256(low, high, 0x21));
}

static inline void correct(int16_t *w, const int16_t *x, int sign) {
    for (int k = 0; k < WIDTH; k += 16) {
        __m256i step = _mm256_sign_epi16(LOAD(x + k), ALL(sign)), old = LOAD(w + k);
        __m256i odd = _mm256_and_si256(_mm256_add_epi16(old, _mm256_srai_epi16(step, DROP)), ALL(1));
        __m256i nudged = _mm256_add_epi16(_mm256_add_epi16(step, ALL((1 << (DROP - 1)) - 1)), odd);
        __m256i moved = _mm256_add_epi16(old, _mm256_srai_epi16(nudged, DROP));
        moved = _mm256_min_epi16(_mm256_max_epi16(moved, ALL(-128)), ALL(127));
        _mm256_storeu_si256((__m256i *)(w + k), moved);
    }
}

/* There is room for 16 biases. */
void train(const int16_t (*X)[WIDTH], const int64_t *y, int16_t (*w)[WIDTH], int32_t *biases) {
    for (int step = 0; step < EPOCHS * ROWS; step++) {
        const int16_t *x = X[step % ROWS];
        __m256i sums[16] = {0};
        for (int k = 0; k < WIDTH; k += 16)
#pragma GCC unroll 16
            for (int unit = 0; unit < UNITS; unit++)
                sums[unit] =
                    _mm256_add_epi32(sums[unit], _mm256_madd_epi16(LOAD(x + k), LOAD(w[unit] + k)));

        unsigned above = 0, below = 0, target = 1u << y[step % ROWS];
#pragma GCC unroll 2
        for (int first = 0; first < UNITS; first += 8) {
            __m256i bias = _mm256_slli_epi32(LOAD(biases + first), BIAS_SHIFT);
            __m256i s = _mm256_add_epi32(totals(sums + first), bias);
            __m256i positive = _mm256_cmpgt_epi32(s, _mm256_setzero_si256());
            above |= _mm256_movemask_ps(_mm256_castsi256_ps(positive)) << first;
            below |= _mm256_movemask_ps(_mm256_castsi256_ps(s)) << first;
        }
        unsigned wrong = ((~above & target) | (~below & ~target)) & ((1u << UNITS) - 1);
        for (; wrong; wrong &= wrong - 1) {
            int unit = __builtin_ctz(wrong), sign = 2 * (target >> unit & 1) - 1;
            int bias = biases[unit] + sign * BIAS_STEP;
            correct(w[unit], x, sign);
            biases[unit] = bias < ~BIAS_MOST ? ~BIAS_MOST : bias > BIAS_MOST ? BIAS_MOST : bias;
        }
    }
}
