/* Fuzzy c-means for m = 2 in float64, in AVX2 by hand, with a sample in each lane.
 *
 * It checks nothing, and no sample may lie on a centre. Each pass stores the memberships and sums
 * their change and the objective, as neurosim does. ROWS is a multiple of BLOCK, and WIDTH of 4.
 */
#define BLOCK 32
#define VECTORS (BLOCK / 4)
#define EACH(index, count) _Pragma("GCC unroll 8") for (int index = 0; index < count; index++)

typedef double Four __attribute__((vector_size(32), aligned(8), may_alias));

static double fold(Four lanes) { return lanes[0] + lanes[1] + lanes[2] + lanes[3]; }

void run(const double (*X)[WIDTH], double (*centres)[WIDTH], Four (*partition)[UNITS][VECTORS],
         double *figures) {
    for (int pass = 0; pass < PASSES; pass++) {
        Four moments[UNITS][WIDTH / 4] = {0}, masses[UNITS] = {0}, change = {0}, objective = {0};
        for (int first = 0; first < ROWS; first += BLOCK) {
            const double (*rows)[WIDTH] = X + first;
            Four x[WIDTH][VECTORS], near[UNITS][VECTORS], total[VECTORS] = {0};
            for (int v = 0, s = 0; v < VECTORS; v++, s += 4)
                EACH(k, WIDTH)
                    x[k][v] = (Four){rows[s][k], rows[s + 1][k], rows[s + 2][k], rows[s + 3][k]};
            for (int unit = 0; unit < UNITS; unit++) {
                Four d[VECTORS] = {0};
                for (int k = 0; k < WIDTH; k++)
                    EACH(v, VECTORS) {
                        Four gap = x[k][v] - centres[unit][k];
                        d[v] += gap * gap;
                    }
                EACH(v, VECTORS) total[v] += near[unit][v] = 1 / d[v];
            }
            /* A sample's share of the objective is the reciprocal of its total. */
            EACH(v, VECTORS) objective += total[v] = 1 / total[v];
            for (int unit = 0; unit < UNITS; unit++) {
                Four pulls[VECTORS], sums[WIDTH / 4], *old = partition[first / BLOCK][unit];
                EACH(v, VECTORS) {
                    Four u = near[unit][v] * total[v];
                    change += (u - old[v]) * (u - old[v]);
                    old[v] = u;
                    masses[unit] += pulls[v] = u * u;
                }
                EACH(k, WIDTH / 4) sums[k] = moments[unit][k];
                for (int s = 0; s < BLOCK; s++)
                    EACH(k, WIDTH / 4) sums[k] += ((double *)pulls)[s] * ((Four *)rows[s])[k];
                EACH(k, WIDTH / 4) moments[unit][k] = sums[k];
            }
        }
        for (int unit = 0; unit < UNITS; unit++)
            EACH(k, WIDTH / 4) ((Four *)centres[unit])[k] = moments[unit][k] / fold(masses[unit]);
        figures[0] = fold(change), figures[1] = fold(objective);
    }
}
