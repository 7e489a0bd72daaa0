/* LVQ1 on int16 codes, for one shape, one format and a rate of 2^-RATE_SHIFT. */
#include <stdint.h>

#define HIGHEST ((1 << (WORD_BITS - 1)) - 1)

void train(const int16_t (*restrict X)[WIDTH], const int64_t *y,
           int16_t (*restrict prototypes)[WIDTH], const int64_t *labels) {
    for (int row = 0; row < ROWS; row++) {
        const int16_t *x = X[row];
        int winner = 0;
        int32_t least = INT32_MAX;
        for (int unit = 0; unit < UNITS; unit++) {
            int32_t distance = 0;
            for (int k = 0; k < WIDTH; k++) {
                int16_t error = x[k] - prototypes[unit][k];
                distance += error * error;
            }
            if (distance < least) {
                least = distance;
                winner = unit;
            }
        }
        int16_t *w = prototypes[winner], sign = labels[winner] == y[row] ? 1 : -1;
        for (int k = 0; k < WIDTH; k++) {
            int16_t exact = w[k] * (1 << RATE_SHIFT) + sign * (x[k] - w[k]);
            int16_t odd = (exact >> RATE_SHIFT) & 1; /* Ties go to even. */
            int16_t code = (int16_t)(exact + (1 << (RATE_SHIFT - 1)) - 1 + odd) >> RATE_SHIFT;
            w[k] = code > HIGHEST ? HIGHEST : code < -HIGHEST - 1 ? -HIGHEST - 1 : code;
        }
    }
}
