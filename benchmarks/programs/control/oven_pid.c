/* Four oven zones, each with a fixed-point PID controller (set-point ramp, filtered derivative,
 * anti-windup), closed around a thermal model. Temperatures are in 1/16 degree. */
#include <stdbool.h>
#include <stdint.h>

#define EXPECTED 0x72055381u
#define ZONES 4
#define TICKS 150
#define DUTY_MAX 1000
#define CLAMP(x, lo, hi) ((x) < (lo) ? (lo) : (x) > (hi) ? (hi) : (x))

typedef struct {
    int16_t kp, ki, kd; /* Q8 */
    int16_t ramp;
} Gains;

typedef struct {
    int32_t target, setpoint;
    int32_t integral, slope, previous;
    int32_t duty;
} Zone;

Gains gains = {900, 90, 300, 60};
Zone zones[ZONES];
int32_t temperature[ZONES];
volatile int16_t ambient = 20 * 16;
bool derivative_enabled = true;
uint32_t energy_used, saturated_ticks;

volatile uint32_t oven_pid_seed = 67418u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 22695477u + 1u;
    return rng_state >> 16;
}

void oven_pid_init(void)
{
    rng_state = oven_pid_seed;
    _Pragma("loopbound min 4 max 4")
    for (int z = 0; z < ZONES; z++) {
        zones[z].target = (150 + 10 * z) * 16 + (int32_t)(next_random() & 63);
        temperature[z] = ambient;
        zones[z].setpoint = zones[z].previous = temperature[z];
    }
}

static void pid_step(Zone *z, const Gains *g, int32_t measured)
{
    int32_t gap = z->target - z->setpoint;
    z->setpoint += CLAMP(gap, -g->ramp, g->ramp);

    int32_t error = z->setpoint - measured;
    int32_t output = g->kp * error + z->integral;
    if (derivative_enabled) {
        z->slope += (measured - z->previous - z->slope) / 4;
        output -= g->kd * z->slope;
    }
    z->previous = measured;
    output /= 256;
    z->duty = CLAMP(output, 0, DUTY_MAX);
    if (z->duty == output) {
        z->integral += g->ki * error;
    } else {
        saturated_ticks++;
    }
}

static void plant_step(void)
{
    int32_t outside = ambient;
    _Pragma("loopbound min 4 max 4")
    for (int z = 0; z < ZONES; z++) {
        int32_t left = temperature[z > 0 ? z - 1 : z];
        int32_t right = temperature[z < ZONES - 1 ? z + 1 : z];
        temperature[z] += zones[z].duty / 7 - (temperature[z] - outside) / 40 +
                          (left + right - 2 * temperature[z]) / 25;
    }
}

void _Pragma("entrypoint") oven_pid_run(void)
{
    _Pragma("loopbound min 150 max 150")
    for (int tick = 0; tick < TICKS; tick++) {
        _Pragma("loopbound min 4 max 4")
        for (int z = 0; z < ZONES; z++) {
            pid_step(&zones[z], &gains, temperature[z]);
            energy_used += (uint32_t)zones[z].duty;
        }
        plant_step();
    }
}

int main(void)
{
    uint32_t sum = 0;

    oven_pid_init();
    oven_pid_run();
    _Pragma("loopbound min 4 max 4")
    for (int z = 0; z < ZONES; z++) {
        int32_t error = temperature[z] - zones[z].target;
        if (error < -16 || error > 16) {
            return 1;
        }
        sum = sum * 31u + (uint32_t)temperature[z];
        sum = sum * 31u + (uint32_t)zones[z].integral;
    }
    sum = sum * 31u + (uint32_t)energy_used;
    sum = sum * 31u + (uint32_t)saturated_ticks;
    return sum != EXPECTED;
}
