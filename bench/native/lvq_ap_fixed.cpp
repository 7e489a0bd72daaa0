// LVQ1 as an HLS test bench would run it. Only the stored values round or saturate.
#include <ap_fixed.h>

#include <cstdint>

constexpr int INTEGER_BITS = WORD_BITS - FRAC, SUM_BITS = 6;
static_assert(WIDTH <= 1 << SUM_BITS, "the accumulator must hold every sum");

using Stored = ap_fixed<WORD_BITS, INTEGER_BITS, AP_RND_CONV, AP_SAT>;
using Difference = ap_fixed<WORD_BITS + 1, INTEGER_BITS + 1>;
using Accumulator = ap_ufixed<2 * WORD_BITS + SUM_BITS, 2 * INTEGER_BITS + SUM_BITS>;
using Rate = ap_fixed<2, 2 - RATE_SHIFT>;

extern "C" void train(const double (*X)[WIDTH], const int64_t *y, double (*prototypes)[WIDTH],
                      const int64_t *labels) {
    Stored x[WIDTH], w[UNITS][WIDTH];
    const Rate attract = 1.0 / (1 << RATE_SHIFT), repel = -attract;
    for (int unit = 0; unit < UNITS; unit++)
        for (int k = 0; k < WIDTH; k++) w[unit][k] = prototypes[unit][k];

    for (int row = 0; row < ROWS; row++) {
        for (int k = 0; k < WIDTH; k++) x[k] = X[row][k];
        int winner = 0;
        Accumulator least = 0;
        for (int unit = 0; unit < UNITS; unit++) {
            Accumulator distance = 0;
            for (int k = 0; k < WIDTH; k++) {
                Difference error = x[k] - w[unit][k];
                distance += error * error;
            }
            if (unit == 0 || distance < least) {
                least = distance;
                winner = unit;
            }
        }
        const Rate rate = labels[winner] == y[row] ? attract : repel;
        for (int k = 0; k < WIDTH; k++) w[winner][k] += rate * Difference(x[k] - w[winner][k]);
    }

    for (int unit = 0; unit < UNITS; unit++)
        for (int k = 0; k < WIDTH; k++) prototypes[unit][k] = w[unit][k].to_double();
}
