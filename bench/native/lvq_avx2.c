/* LVQ1 in AVX2 by hand, on unsigned 8-bit codes, for a rate of 2^-RATE_SHIFT and ties upwards.
   A vector holds two features of eight prototypes. UNITS is a multiple of 8, and WIDTH is even. */
#include <immintrin.h>
#include <stdint.h>

#define INDEX_BITS 6

void train(const int16_t (*X)[WIDTH], const int64_t *y, int16_t (*prototypes)[WIDTH],
           const int64_t *labels) {
    const __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    union { __m256i vector; int16_t pairs[8][2]; } w[UNITS / 8][WIDTH / 2];
    for (int unit = 0; unit < UNITS; unit++)
        for (int k = 0; k < WIDTH; k++)
            w[unit / 8][k / 2].pairs[unit % 8][k % 2] = prototypes[unit][k];

    for (int step = 0; step < EPOCHS * ROWS; step++) {
        int row = step % ROWS;
        __m256i x[WIDTH / 2], least = _mm256_set1_epi32(INT32_MAX);
        for (int k = 0; k < WIDTH / 2; k++)
            x[k] = _mm256_broadcastd_epi32(_mm_loadu_si32(&X[row][2 * k]));
        for (int group = 0; group < UNITS / 8; group++) {
            __m256i sum = _mm256_setzero_si256();
            for (int k = 0; k < WIDTH / 2; k++) {
                __m256i error = _mm256_sub_epi16(x[k], w[group][k].vector);
                sum = _mm256_add_epi32(sum, _mm256_madd_epi16(error, error));
            }
            /* With the index below the distance, one minimum finds the first nearest. */
            __m256i index = _mm256_add_epi32(lanes, _mm256_set1_epi32(8 * group));
            sum = _mm256_or_si256(_mm256_slli_epi32(sum, INDEX_BITS), index);
            least = _mm256_min_epi32(least, sum);
        }
        __m128i half = _mm_min_epi32(_mm256_castsi256_si128(least), _mm256_extracti128_si256(least, 1));
        half = _mm_min_epi32(half, _mm_shuffle_epi32(half, 0x4e));
        half = _mm_min_epi32(half, _mm_shuffle_epi32(half, 0xb1));
        int winner = _mm_cvtsi128_si32(half) & ((1 << INDEX_BITS) - 1);

        int rate = (labels[winner] == y[row] ? 1 : -1) * (1 << (15 - RATE_SHIFT));
        __m256i own = _mm256_cmpeq_epi32(lanes, _mm256_set1_epi32(winner % 8));
        __m256i rates = _mm256_and_si256(own, _mm256_set1_epi16((int16_t)rate));
        for (int k = 0; k < WIDTH / 2; k++) {
            __m256i old = w[winner / 8][k].vector;
            __m256i move = _mm256_mulhrs_epi16(_mm256_sub_epi16(x[k], old), rates);
            __m256i moved = _mm256_max_epi16(_mm256_add_epi16(old, move), _mm256_setzero_si256());
            w[winner / 8][k].vector = _mm256_min_epi16(moved, _mm256_set1_epi16(255));
        }
    }

    for (int unit = 0; unit < UNITS; unit++)
        for (int k = 0; k < WIDTH; k++)
            prototypes[unit][k] = w[unit / 8][k / 2].pairs[unit % 8][k % 2];
}
