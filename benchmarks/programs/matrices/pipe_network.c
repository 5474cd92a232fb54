/* Pressures in a water main: a sparse system, assembled from the list of pipes and solved by
 * conjugate gradients with a diagonal preconditioner, then the flows and their energy loss. */
#include <stdint.h>

#define JUNCTIONS 20
#define PIPES 38
#define NEIGHBOURS 6
#define ROUNDS 24

struct pipe {
    uint8_t from, to;
    float length, bore, flow;
};

struct fluid {
    float viscosity, density, leak, tank_pressure;
};

struct pipe pipes[PIPES];
struct fluid water = {1.002f, 0.998f, 0.05f, 4.5f};
float demand[JUNCTIONS], pressure[JUNCTIONS];
float loss;

static uint8_t degree[JUNCTIONS], column[JUNCTIONS][NEIGHBOURS];
static float diagonal[JUNCTIONS], coupling[JUNCTIONS][NEIGHBOURS];
static float residual[JUNCTIONS], scaled[JUNCTIONS], direction[JUNCTIONS], response[JUNCTIONS];

volatile uint32_t pipe_network_seed = 5519u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 1103515245u + 12345u;
    return rng_state >> 16;
}

void pipe_network_init(void)
{
    rng_state = pipe_network_seed;
    _Pragma("loopbound min 38 max 38")
    for (int p = 0; p < PIPES; p++) {
        pipes[p].from = (uint8_t)(p % JUNCTIONS);
        pipes[p].to = (uint8_t)((p + (p < JUNCTIONS ? 1 : 7)) % JUNCTIONS);
        pipes[p].length = 40.0f + (float)(next_random() % 60);
        pipes[p].bore = 5.0f + 0.125f * (float)(next_random() % 16);
    }
    _Pragma("loopbound min 20 max 20")
    for (int j = 0; j < JUNCTIONS; j++) {
        demand[j] = 0.01f * (float)(next_random() % 8);
    }
}

static float conductance(const struct pipe *pipe)
{
    float area = pipe->bore * pipe->bore;
    return 3.14159265f * area * area / (128.0f * water.viscosity * pipe->length);
}

static void connect(int a, int b, float g)
{
    diagonal[a] += g;
    column[a][degree[a]] = (uint8_t)b;
    coupling[a][degree[a]++] = -g;
}

static void assemble(void)
{
    _Pragma("loopbound min 20 max 20")
    for (int j = 0; j < JUNCTIONS; j++) {
        degree[j] = 0;
        diagonal[j] = water.leak * water.density;
        residual[j] = water.leak * water.density * water.tank_pressure - demand[j];
        pressure[j] = 0.0f;
    }
    _Pragma("loopbound min 38 max 38")
    for (int p = 0; p < PIPES; p++) {
        float g = conductance(&pipes[p]);
        connect(pipes[p].from, pipes[p].to, g);
        connect(pipes[p].to, pipes[p].from, g);
    }
}

static void multiply(float *out, const float *in)
{
    _Pragma("loopbound min 20 max 20")
    for (int j = 0; j < JUNCTIONS; j++) {
        float total = diagonal[j] * in[j];
        _Pragma("loopbound min 2 max 4")
        for (int k = 0; k < degree[j]; k++) {
            total += coupling[j][k] * in[column[j][k]];
        }
        out[j] = total;
    }
}

static float dot(const float *a, const float *b)
{
    float total = 0.0f;

    _Pragma("loopbound min 20 max 20")
    for (int j = 0; j < JUNCTIONS; j++) {
        total += a[j] * b[j];
    }
    return total;
}

static void solve(void)
{
    float previous = 1.0f;

    _Pragma("loopbound min 1 max 24")
    for (int round = 0; round < ROUNDS; round++) {
        _Pragma("loopbound min 20 max 20")
        for (int j = 0; j < JUNCTIONS; j++) {
            scaled[j] = residual[j] / diagonal[j];
        }
        float current = dot(residual, scaled);
        if (current < 1e-12f) {
            break;
        }
        _Pragma("loopbound min 20 max 20")
        for (int j = 0; j < JUNCTIONS; j++) {
            direction[j] = scaled[j] + (round ? current / previous * direction[j] : 0.0f);
        }
        multiply(response, direction);
        float curvature = dot(direction, response);
        _Pragma("loopbound min 20 max 20")
        for (int j = 0; j < JUNCTIONS; j++) {
            pressure[j] += current / curvature * direction[j];
            residual[j] -= current / curvature * response[j];
        }
        previous = current;
    }
}

void _Pragma("entrypoint") pipe_network_run(void)
{
    assemble();
    solve();
    loss = 0.0f;
    _Pragma("loopbound min 38 max 38")
    for (int p = 0; p < PIPES; p++) {
        float drop = pressure[pipes[p].from] - pressure[pipes[p].to];
        pipes[p].flow = conductance(&pipes[p]) * drop;
        loss += 0.5f * water.density * pipes[p].flow * drop;
    }
}

/* What flows into a junction must be what is drawn from it. */
int main(void)
{
    float balance[JUNCTIONS];

    pipe_network_init();
    pipe_network_run();
    _Pragma("loopbound min 20 max 20")
    for (int j = 0; j < JUNCTIONS; j++) {
        balance[j] = water.leak * water.density * (water.tank_pressure - pressure[j]) - demand[j];
    }
    _Pragma("loopbound min 38 max 38")
    for (int p = 0; p < PIPES; p++) {
        balance[pipes[p].from] -= pipes[p].flow;
        balance[pipes[p].to] += pipes[p].flow;
    }
    _Pragma("loopbound min 20 max 20")
    for (int j = 0; j < JUNCTIONS; j++) {
        if (!(balance[j] > -1e-4f && balance[j] < 1e-4f)) {
            return 1;
        }
    }
    return !(loss > 0.0f);
}
