/* Solves for the node voltages of a resistor mesh by conjugate gradients on a matrix in
 * compressed sparse rows, in float. */
#include <stdint.h>

#define EXPECTED 1.0084975e+02f
#define SIDE 5
#define NODES (SIDE * SIDE)
#define ITERATIONS 12

struct sparse {
    uint8_t row_start[NODES + 1];
    uint8_t column[5 * NODES];
    float value[5 * NODES];
};

struct sparse conductance;
float injected[NODES], voltage[NODES];

volatile uint32_t resistor_mesh_seed = 4426u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 1664525u + 1013904223u;
    return rng_state >> 16;
}

void resistor_mesh_init(void)
{
    rng_state = resistor_mesh_seed;
    int used = 0;
    _Pragma("loopbound min 25 max 25")
    for (int n = 0; n < NODES; n++) {
        const int neighbour[4] = {n % SIDE ? n - 1 : -1, (n + 1) % SIDE ? n + 1 : -1, n - SIDE,
                                  n + SIDE};
        float diagonal = 1.5f; /* the path to ground */
        _Pragma("loopbound min 4 max 4")
        for (int k = 0; k < 4; k++) {
            if (neighbour[k] >= 0 && neighbour[k] < NODES) {
                float g = 0.5f + 0.125f * ((n + neighbour[k]) % 5);
                conductance.column[used] = (uint8_t)neighbour[k];
                conductance.value[used++] = -g;
                diagonal += g;
            }
        }
        conductance.column[used] = (uint8_t)n;
        conductance.value[used++] = diagonal;
        conductance.row_start[n + 1] = (uint8_t)used;
        injected[n] = (float)(next_random() % 200) * 0.01f - 0.5f;
    }
}

static void multiply(float *y, const struct sparse *a, const float *x)
{
    _Pragma("loopbound min 25 max 25")
    for (int row = 0; row < NODES; row++) {
        y[row] = 0.0f;
        _Pragma("loopbound min 3 max 5")
        for (int k = a->row_start[row]; k < a->row_start[row + 1]; k++) {
            y[row] += a->value[k] * x[a->column[k]];
        }
    }
}

static float dot(const float *a, const float *b, int n)
{
    float total = 0.0f;
    _Pragma("loopbound min 25 max 25")
    for (int i = 0; i < n; i++) {
        total += a[i] * b[i];
    }
    return total;
}

static void combine(float *out, const float *a, float scale, const float *b, int n)
{
    _Pragma("loopbound min 25 max 25")
    for (int i = 0; i < n; i++) {
        out[i] = a[i] + scale * b[i];
    }
}

void _Pragma("entrypoint") resistor_mesh_run(void)
{
    float rest[NODES], direction[NODES], image[NODES];

    _Pragma("loopbound min 25 max 25")
    for (int n = 0; n < NODES; n++) {
        voltage[n] = 0.0f;
        rest[n] = direction[n] = injected[n];
    }
    float size = dot(rest, rest, NODES);
    _Pragma("loopbound min 0 max 12")
    for (int i = 0; i < ITERATIONS && size > 1e-10f; i++) {
        multiply(image, &conductance, direction);
        float step = size / dot(direction, image, NODES);
        combine(voltage, voltage, step, direction, NODES);
        combine(rest, rest, -step, image, NODES);
        float smaller = dot(rest, rest, NODES);
        combine(direction, rest, smaller / size, direction, NODES);
        size = smaller;
    }
}

int main(void)
{
    resistor_mesh_init();
    resistor_mesh_run();
    float current[NODES], total = 0.0f;

    multiply(current, &conductance, voltage);
    _Pragma("loopbound min 25 max 25")
    for (int n = 0; n < NODES; n++) {
        if (current[n] < injected[n] - 1e-3f || current[n] > injected[n] + 1e-3f) {
            return 1;
        }
        total += (n + 1) * voltage[n];
    }
    return !(total > EXPECTED - 0.005f && total < EXPECTED + 0.005f);
}
