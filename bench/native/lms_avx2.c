/* LMS in Q15, in AVX2 by hand, for a rate of 2^-RATE_SHIFT. It is a limit for the simulator: it
   neither checks, casts nor counts, and trusts that its sums fit 32 bits.

   TAPS is a multiple of 16. The line holds the signal backwards, and then TAPS - 1 zeros. */
#include <immintrin.h>
#include <stdint.h>

void filter(const int16_t *line, const int16_t *targets, int16_t *outputs) {
    __m256i w[TAPS / 16] = {0};
    for (int step = 0; step < SAMPLES; step++) {
        const __m256i *x = (const __m256i *)(line + SAMPLES - 1 - step);
        __m256i sums = _mm256_setzero_si256();
        for (int k = 0; k < TAPS / 16; k++)
            sums = _mm256_add_epi32(sums, _mm256_madd_epi16(_mm256_loadu_si256(x + k), w[k]));
        __m128i sum = _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
        sum = _mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0x4e));
        sum = _mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0xb1));
        sum = _mm_srai_epi32(sum, 15);
        outputs[step] = _mm_cvtsi128_si32(_mm_packs_epi32(sum, sum));

        /* The upper half of a product with twice the gain is the product shifted by 15. */
        int16_t error = targets[step] - outputs[step];
        __m256i twice = _mm256_set1_epi16(2 * (error >> RATE_SHIFT));
        for (int k = 0; k < TAPS / 16; k++)
            w[k] = _mm256_adds_epi16(w[k], _mm256_mulhi_epi16(_mm256_loadu_si256(x + k), twice));
    }
}
