/* Fuzzy c-means for m = 2 in float64, with a sample in each lane.
 *
 * It checks nothing, and no sample may lie on a centre. Each pass stores the memberships and sums
 * their change and the objective, as neurosim does. ROWS is a multiple of BLOCK.
 */
#include <string.h>

#define BLOCK 32

void run(const double (*restrict X)[WIDTH], double (*restrict centres)[WIDTH],
         double (*restrict partition)[UNITS][BLOCK], double *restrict figures) {
    for (int pass = 0; pass < PASSES; pass++) {
        double moments[UNITS][WIDTH] = {0}, masses[UNITS] = {0}, change = 0, objective = 0;
        for (int first = 0; first < ROWS; first += BLOCK) {
            double x[WIDTH][BLOCK], d[UNITS][BLOCK], near[UNITS][BLOCK], total[BLOCK] = {0};
            for (int k = 0; k < WIDTH; k++)
                for (int s = 0; s < BLOCK; s++)
                    x[k][s] = X[first + s][k];
            for (int unit = 0; unit < UNITS; unit++)
                for (int s = 0; s < BLOCK; s++) {
                    double sum = 0;
#pragma GCC unroll 16
                    for (int k = 0; k < WIDTH; k++)
                        sum += (x[k][s] - centres[unit][k]) * (x[k][s] - centres[unit][k]);
                    d[unit][s] = sum;
                    total[s] += near[unit][s] = 1 / sum;
                }
            for (int s = 0; s < BLOCK; s++)
                total[s] = 1 / total[s];
            for (int unit = 0; unit < UNITS; unit++) {
                double pulls[BLOCK], sums[WIDTH], *old = partition[first / BLOCK][unit];
                for (int s = 0; s < BLOCK; s++) {
                    double u = near[unit][s] * total[s];
                    change += (u - old[s]) * (u - old[s]);
                    old[s] = u;
                    masses[unit] += pulls[s] = u * u;
                    objective += u * u * d[unit][s];
                }
                memcpy(sums, moments[unit], sizeof sums);
                for (int s = 0; s < BLOCK; s++)
                    for (int k = 0; k < WIDTH; k++)
                        sums[k] += pulls[s] * X[first + s][k];
                memcpy(moments[unit], sums, sizeof sums);
            }
        }
        for (int unit = 0; unit < UNITS; unit++)
            for (int k = 0; k < WIDTH; k++)
                centres[unit][k] = moments[unit][k] / masses[unit];
        figures[0] = change, figures[1] = objective;
    }
}
