/* A net with one layer of rectifiers, learning by the hinge loss in 16-bit words.
 *
 * This is plain C for the compiler to vectorise. It starts from codes and counts nothing. Its
 * random numbers come from one generator for each lane, so it learns like neurosim, but not to
 * the bit. Inputs have 8 fraction bits, activations ACTIVATION_FRAC, weights FRAC, and sums both.
 */
#include <stdint.h>
#include <string.h>

#define LANES 16
#define MOST 2047 /* Weights have 12 bits. */

static uint32_t states[LANES];

static inline int32_t dot(const int16_t *x, const int16_t *w, int n) {
    int32_t sum = 0;
    for (int k = 0; k < n; k++) sum += x[k] * w[k];
    return sum;
}

/* Add g * x to a row of weights, dropping `shift` bits at random. */
static inline void step(int16_t *restrict w, const int16_t *restrict x, int32_t g, int n, int shift) {
    uint32_t s[LANES];
    memcpy(s, states, sizeof s);
    for (int k = 0; k < n; k += LANES)
        for (int lane = 0; lane < LANES; lane++) {
            s[lane] = s[lane] * 1664525u + 1013904223u;
            int32_t dither = (int32_t)(s[lane] >> (32 - shift));
            int32_t v = w[k + lane] + ((g * x[k + lane] + dither) >> shift);
            w[k + lane] = (int16_t)(v > MOST ? MOST : v < -MOST - 1 ? -MOST - 1 : v);
        }
    memcpy(states, s, sizeof s);
}

void train(const int16_t *X, const int64_t *y, int16_t *first, int32_t *first_biases,
           int16_t *last, int32_t *last_biases) {
    for (int lane = 0; lane < LANES; lane++) states[lane] = 2654435761u * (uint32_t)(lane + 1);
    for (long turn = 0; turn < (long)EPOCHS * ROWS; turn++) {
        int row = (int)(turn % ROWS);
        const int16_t *x = X + (long)row * WIDTH;
        int16_t a[UNITS];
        int32_t s[CLASSES], e[UNITS];
        for (int j = 0; j < UNITS; j++) {
            int32_t sum = dot(x, first + j * WIDTH, WIDTH) + first_biases[j];
            int shift = 8 + FRAC - ACTIVATION_FRAC;
            sum = (sum + (1 << (shift - 1))) >> shift;
            a[j] = (int16_t)(sum < 0 ? 0 : sum > 255 ? 255 : sum);
        }
        int own = (int)y[row], rival = own == 0;
        for (int c = 0; c < CLASSES; c++) s[c] = dot(a, last + c * UNITS, UNITS) + last_biases[c];
        for (int c = 0; c < CLASSES; c++)
            if (c != own && s[c] > s[rival]) rival = c;
        if (s[own] - s[rival] >= 1 << (FRAC + ACTIVATION_FRAC)) continue;

        for (int j = 0; j < UNITS; j++) e[j] = last[own * UNITS + j] - last[rival * UNITS + j];
        int shift = RATE_SHIFT + ACTIVATION_FRAC - FRAC;
        step(last + own * UNITS, a, 1 << 8, UNITS, shift + 8);
        step(last + rival * UNITS, a, -(1 << 8), UNITS, shift + 8);
        last_biases[own] += 1 << (FRAC + ACTIVATION_FRAC - RATE_SHIFT);
        last_biases[rival] -= 1 << (FRAC + ACTIVATION_FRAC - RATE_SHIFT);
        for (int j = 0; j < UNITS; j++)
            if (a[j] > 0 && e[j]) {
                step(first + j * WIDTH, x, e[j], WIDTH, RATE_SHIFT + 8);
                first_biases[j] += e[j] * 256 / (1 << RATE_SHIFT);
            }
    }
}
