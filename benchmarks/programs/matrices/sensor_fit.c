/* Calibrates a sensor by least squares in double precision: folds each point into the
 * triangular system of a cubic by Givens rotations without square roots, and back-substitutes. */
#include <stdint.h>

#define EXPECTED 4.5204604776619e+00
#define POINTS 24
#define TERMS 4

double reading[POINTS], reference[POINTS];
double coefficient[TERMS], residual;

static double weight[TERMS], upper[TERMS][TERMS + 1];

volatile uint32_t sensor_fit_seed = 71789u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state += 0x9e3779b9u;
    return ((rng_state ^ (rng_state >> 15)) * 0x2c1b3c6du) >> 16;
}

void sensor_fit_init(void)
{
    rng_state = sensor_fit_seed;
    _Pragma("loopbound min 24 max 24")
    for (int i = 0; i < POINTS; i++) {
        double x = (i - 12) * 0.125 + next_random() / 1048576.0;
        reading[i] = x;
        reference[i] =
            1.5 + x * (2.0 + x * (-0.5 + x * 0.125)) + ((int)(next_random() & 15) - 8) * 1e-5;
    }
}

/* Gentleman's update: folds one row, with its right-hand side last, into the triangle. */
static void fold_row(double *row)
{
    double w = 1.0;

    _Pragma("loopbound min 4 max 4")
    for (int k = 0; k < TERMS; k++) {
        if (w == 0.0 || row[k] == 0.0) {
            continue;
        }
        double grown = weight[k] + w * row[k] * row[k];
        double c = weight[k] / grown, s = w * row[k] / grown;
        _Pragma("loopbound min 1 max 4")
        for (int j = k + 1; j <= TERMS; j++) {
            double x = row[j];
            row[j] = x - row[k] * upper[k][j];
            upper[k][j] = c * upper[k][j] + s * x;
        }
        weight[k] = grown;
        w *= c;
    }
    residual += w * row[TERMS] * row[TERMS];
}

void _Pragma("entrypoint") sensor_fit_run(void)
{
    _Pragma("loopbound min 24 max 24")
    for (int i = 0; i < POINTS; i++) {
        double row[TERMS + 1];

        row[0] = 1.0;
        _Pragma("loopbound min 3 max 3")
        for (int k = 1; k < TERMS; k++) {
            row[k] = row[k - 1] * reading[i];
        }
        row[TERMS] = reference[i];
        fold_row(row);
    }
    _Pragma("loopbound min 4 max 4")
    for (int k = TERMS - 1; k >= 0; k--) {
        coefficient[k] = upper[k][TERMS];
        _Pragma("loopbound min 0 max 3")
        for (int j = k + 1; j < TERMS; j++) {
            coefficient[k] -= upper[k][j] * coefficient[j];
        }
    }
}

int main(void)
{
    sensor_fit_init();
    sensor_fit_run();
    static const double truth[TERMS] = {1.5, 2.0, -0.5, 0.125};
    double total = residual * 1e6;

    _Pragma("loopbound min 4 max 4")
    for (int k = 0; k < TERMS; k++) {
        double error = coefficient[k] - truth[k];
        if (error < -1e-3 || error > 1e-3) {
            return 1;
        }
        total += (k + 1) * coefficient[k];
    }
    return !(total > EXPECTED - 1e-9 && total < EXPECTED + 1e-9);
}
