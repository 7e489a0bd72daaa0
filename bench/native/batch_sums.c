/* The two matrix products of a full batch at 8 bits, in AVX2 and in blocks of rows.
 *
 * The sums are as wide as neurosim's, but nothing is rounded or counted, and a plain function of the
 * output stands for the gain. So this is a limit, and no learner. ROWS and WIDTH are multiples of 4.
 */
#include <immintrin.h>
#include <stdint.h>

#define BLOCK 4

void run(const int16_t (*restrict X)[WIDTH], const int16_t (*restrict weights)[WIDTH],
         uint64_t (*restrict sums)[WIDTH]) {
    for (int step = 0; step < PASSES * ROWS; step += BLOCK) {
        const int16_t (*x)[WIDTH] = X + step % ROWS;
        uint64_t gains[UNITS][BLOCK], raised[BLOCK][WIDTH];
        for (int row = 0; row < BLOCK; row++) {
            for (int unit = 0; unit < UNITS; unit++) {
                int32_t output = 0;
                for (int k = 0; k < WIDTH; k++)
                    output += x[row][k] * weights[unit][k];
                gains[unit][row] = (uint64_t)output * 0x12345679;
            }
            for (int k = 0; k < WIDTH; k++)
                raised[row][k] = (uint16_t)(x[row][k] + 128);
        }
        /* Each half of a gain times a value without a sign is one vector multiplication. */
        for (int unit = 0; unit < UNITS; unit++)
            for (int k = 0; k < WIDTH; k += 4) {
                __m256i low = _mm256_loadu_si256((__m256i *)&sums[unit][k]);
                __m256i high = _mm256_setzero_si256();
                for (int row = 0; row < BLOCK; row++) {
                    __m256i values = _mm256_loadu_si256((__m256i *)&raised[row][k]);
                    uint64_t gain = gains[unit][row];
                    low += _mm256_mul_epu32(values, _mm256_set1_epi64x(gain));
                    high += _mm256_mul_epu32(values, _mm256_set1_epi64x(gain >> 32));
                }
                _mm256_storeu_si256((__m256i *)&sums[unit][k], low + _mm256_slli_epi64(high, 32));
            }
    }
}
