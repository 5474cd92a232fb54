/* The temperature of a cooling plate under three power transistors: explicit finite differences
 * in float with insulated edges, convection and linearised radiation. */
#include <stdint.h>

#define EXPECTED 1.9503264e+02f
#define ROWS 10
#define COLUMNS 12
#define STEPS 10
#define SOURCES 3

typedef float grid[ROWS + 2][COLUMNS + 2];

struct plate {
    float conductivity_x, conductivity_y, convection, radiation, capacity, ambient;
};

struct source {
    int row, column;
    float watts;
};

struct plate plate = {0.9f, 0.6f, 0.02f, 0.0001f, 0.5f, 25.0f};
struct source sources[SOURCES] = {{3, 3, 0}, {5, 9, 0}, {8, 5, 0}};
float time_step = 0.1f, hottest, heat_lost;
grid front, back;

volatile uint32_t heat_sink_seed = 77118u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 22695477u + 1u;
    return rng_state >> 16;
}

void heat_sink_init(void)
{
    rng_state = heat_sink_seed;
    _Pragma("loopbound min 12 max 12")
    for (int r = 0; r < ROWS + 2; r++) {
        _Pragma("loopbound min 14 max 14")
        for (int c = 0; c < COLUMNS + 2; c++) {
            front[r][c] = plate.ambient;
        }
    }
    _Pragma("loopbound min 3 max 3")
    for (int s = 0; s < SOURCES; s++) {
        sources[s].watts = 20.0f + (float)(next_random() % 30);
    }
}

static void insulate(grid t)
{
    _Pragma("loopbound min 10 max 10")
    for (int r = 1; r <= ROWS; r++) {
        t[r][0] = t[r][1];
        t[r][COLUMNS + 1] = t[r][COLUMNS];
    }
    _Pragma("loopbound min 12 max 12")
    for (int c = 1; c <= COLUMNS; c++) {
        t[0][c] = t[1][c];
        t[ROWS + 1][c] = t[ROWS][c];
    }
}

static void advance(grid next, grid t, const struct plate *p, float dt)
{
    insulate(t);
    _Pragma("loopbound min 10 max 10")
    for (int r = 1; r <= ROWS; r++) {
        _Pragma("loopbound min 12 max 12")
        for (int c = 1; c <= COLUMNS; c++) {
            float rise = t[r][c] - p->ambient;
            float loss = rise * (p->convection + p->radiation * rise);
            float flow = p->conductivity_x * (t[r][c - 1] + t[r][c + 1] - 2.0f * t[r][c]) +
                         p->conductivity_y * (t[r - 1][c] + t[r + 1][c] - 2.0f * t[r][c]);
            next[r][c] = t[r][c] + dt / p->capacity * (flow - loss);
            heat_lost += loss * dt;
        }
    }
    _Pragma("loopbound min 3 max 3")
    for (int s = 0; s < SOURCES; s++) {
        next[sources[s].row][sources[s].column] += sources[s].watts * dt / p->capacity;
    }
}

void _Pragma("entrypoint") heat_sink_run(void)
{
    _Pragma("loopbound min 5 max 5")
    for (int step = 0; step < STEPS; step += 2) {
        advance(back, front, &plate, time_step);
        advance(front, back, &plate, time_step);
    }
    _Pragma("loopbound min 10 max 10")
    for (int r = 1; r <= ROWS; r++) {
        _Pragma("loopbound min 12 max 12")
        for (int c = 1; c <= COLUMNS; c++) {
            if (front[r][c] > hottest) {
                hottest = front[r][c];
            }
        }
    }
}

int main(void)
{
    heat_sink_init();
    heat_sink_run();
    float balance = heat_lost, total = hottest;

    _Pragma("loopbound min 10 max 10")
    for (int r = 1; r <= ROWS; r++) {
        _Pragma("loopbound min 12 max 12")
        for (int c = 1; c <= COLUMNS; c++) {
            float rise = front[r][c] - plate.ambient;
            balance += rise * plate.capacity;
            total += rise * 0.01f * (r * COLUMNS + c);
        }
    }
    /* Energy is conserved. */
    _Pragma("loopbound min 3 max 3")
    for (int s = 0; s < SOURCES; s++) {
        balance -= sources[s].watts * time_step * STEPS;
    }
    if (balance < -0.02f || balance > 0.02f) {
        return 1;
    }
    return !(total > EXPECTED - 0.01f && total < EXPECTED + 0.01f);
}
