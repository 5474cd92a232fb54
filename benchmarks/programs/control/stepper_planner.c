/* Motion control for a three-axis plotter: plans junction speeds with a backward and a forward
 * pass, then steps each segment with a trapezoid speed profile. */
#include <stdint.h>

#define EXPECTED 8.9907397e+02f
#define AXES 3
#define SEGMENTS 10
#define MAX_STEPS 60

typedef struct {
    int16_t delta[AXES];
    uint16_t steps;
    float entry_squared; /* the square of the speed at the start */
} segment_t;

int16_t waypoints[SEGMENTS + 1][AXES];

struct {
    float acceleration, cruise_squared, corner_squared, timer_hz;
    uint8_t invert_mask;
} machine = {9000, 640000, 10000, 1000000, 0x2};

volatile uint8_t step_port, direction_port;
int32_t position[AXES];
uint32_t elapsed_ticks;

static segment_t plan[SEGMENTS + 1];

volatile uint32_t stepper_planner_seed = 58029u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state += 0x9e3779b9u;
    return ((rng_state ^ (rng_state >> 15)) * 0x2c1b3c6du) >> 16;
}

void stepper_planner_init(void)
{
    rng_state = stepper_planner_seed;
    _Pragma("loopbound min 10 max 10")
    for (int s = 1; s <= SEGMENTS; s++) {
        _Pragma("loopbound min 3 max 3")
        for (int a = 0; a < AXES; a++) {
            waypoints[s][a] = (int16_t)(next_random() % (MAX_STEPS + 1));
        }
    }
}

static int magnitude(int x)
{
    return x < 0 ? -x : x;
}

static float lesser(float a, float b)
{
    return a < b ? a : b;
}

static void plan_speeds(void)
{
    _Pragma("loopbound min 10 max 10")
    for (int s = 0; s < SEGMENTS; s++) {
        segment_t *g = &plan[s];
        int alignment = 0;
        _Pragma("loopbound min 3 max 3")
        for (int a = 0; a < AXES; a++) {
            g->delta[a] = waypoints[s + 1][a] - waypoints[s][a];
            if (magnitude(g->delta[a]) > g->steps) {
                g->steps = (uint16_t)magnitude(g->delta[a]);
            }
            if (s > 0) {
                alignment += g->delta[a] * g[-1].delta[a];
            }
        }
        g->entry_squared = alignment > 0 ? machine.cruise_squared : machine.corner_squared;
    }
    plan[SEGMENTS].entry_squared = machine.corner_squared;
    _Pragma("loopbound min 10 max 10")
    for (int s = SEGMENTS - 1; s >= 0; s--) {
        plan[s].entry_squared =
            lesser(plan[s].entry_squared,
                   plan[s + 1].entry_squared + 2 * machine.acceleration * plan[s].steps);
    }
    _Pragma("loopbound min 10 max 10")
    for (int s = 1; s <= SEGMENTS; s++) {
        plan[s].entry_squared =
            lesser(plan[s].entry_squared,
                   plan[s - 1].entry_squared + 2 * machine.acceleration * plan[s - 1].steps);
    }
}

static void execute(const segment_t *g, float *speed)
{
    int error[AXES];
    unsigned directions = 0;

    _Pragma("loopbound min 3 max 3")
    for (int a = 0; a < AXES; a++) {
        error[a] = g->steps / 2;
        directions |= (unsigned)(g->delta[a] < 0) << a;
    }
    direction_port = (uint8_t)(directions ^ machine.invert_mask);
    _Pragma("loopbound min 0 max 60")
    for (unsigned n = 0; n < g->steps; n++) {
        float rising = g[0].entry_squared + 2 * machine.acceleration * n;
        float falling = g[1].entry_squared + 2 * machine.acceleration * (g->steps - n);
        unsigned pulses = 0;

        /* One Newton step a pulse tracks the square root closely enough. */
        *speed = (*speed + lesser(machine.cruise_squared, lesser(rising, falling)) / *speed) / 2;
        elapsed_ticks += (uint32_t)(machine.timer_hz / *speed);
        _Pragma("loopbound min 3 max 3")
        for (int a = 0; a < AXES; a++) {
            error[a] -= magnitude(g->delta[a]);
            if (error[a] < 0) {
                error[a] += g->steps;
                pulses |= 1u << a;
                position[a] += g->delta[a] < 0 ? -1 : 1;
            }
        }
        step_port = (uint8_t)pulses;
        step_port = 0;
    }
}

void _Pragma("entrypoint") stepper_planner_run(void)
{
    float speed = 100.0f;

    plan_speeds();
    _Pragma("loopbound min 10 max 10")
    for (int s = 0; s < SEGMENTS; s++) {
        execute(&plan[s], &speed);
    }
}

int main(void)
{
    stepper_planner_init();
    stepper_planner_run();
    _Pragma("loopbound min 3 max 3")
    for (int a = 0; a < AXES; a++) {
        if (position[a] != waypoints[SEGMENTS][a]) {
            return 1;
        }
    }
    float milliseconds = elapsed_ticks / 1000.0f;
    return !(milliseconds > EXPECTED - 0.05f && milliseconds < EXPECTED + 0.05f);
}
