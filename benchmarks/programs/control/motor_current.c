/* Field-oriented current control of a three-phase motor in Q15: Clarke and Park transforms, two
 * PI regulators and centred space-vector modulation, against a resistive-inductive load. */
#include <stdint.h>

#define EXPECTED 0xc57fdb9eu
#define PERIODS 120
#define ONE_OVER_ROOT3 18919
#define ROOT3_OVER_2 28378
#define MUL(a, b) ((int32_t)(a) * (b) >> 15)

struct pair {
    int32_t a, b;
};

struct regulator {
    int32_t kp, ki, limit, integral;
};

struct pwm_unit {
    volatile uint16_t compare[3];
    volatile uint16_t period;
};

static const int16_t quarter_sine[17] = {0,     3212,  6393,  9512,  12539, 15446,
                                         18204, 20787, 23170, 25329, 27245, 28898,
                                         30273, 31356, 32137, 32609, 32767};

struct regulator flux = {20000, 6000, 12000, 0}, torque = {20000, 6000, 12000, 0};
struct pwm_unit pwm = {{0, 0, 0}, 2500};
int32_t torque_demand = 7000, phase_current[3];
uint16_t rotor_angle, rotor_speed = 300;
int16_t torque_trace[PERIODS];
int8_t ripple[PERIODS];

volatile uint32_t motor_current_seed = 5396u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 1664525u + 1013904223u;
    return rng_state >> 16;
}

void motor_current_init(void)
{
    rng_state = motor_current_seed;
    rotor_angle = (uint16_t)next_random();
    _Pragma("loopbound min 120 max 120")
    for (int n = 0; n < PERIODS; n++) {
        ripple[n] = (int8_t)((int)(next_random() & 31) - 16);
    }
}

static int32_t sine(uint16_t angle)
{
    unsigned x = angle & 0x3fff;
    if (angle & 0x4000) {
        x = 0x3fff - x;
    }
    int32_t low = quarter_sine[x >> 10];
    int32_t y = low + ((quarter_sine[(x >> 10) + 1] - low) * (int32_t)(x & 1023) >> 10);
    return angle & 0x8000 ? -y : y;
}

static struct pair turn(struct pair v, int32_t s, int32_t c)
{
    struct pair r = {MUL(v.a, c) - MUL(v.b, s), MUL(v.a, s) + MUL(v.b, c)};
    return r;
}

static int32_t limit(int32_t x, int32_t bound)
{
    return x > bound ? bound : x < -bound ? -bound : x;
}

static int32_t regulate(struct regulator *r, int32_t error)
{
    r->integral = limit(r->integral + MUL(error, r->ki), r->limit);
    return limit(r->integral + MUL(error, r->kp), r->limit);
}

static void modulate(struct pair v)
{
    int32_t phase[3] = {v.a, -v.a / 2 + MUL(v.b, ROOT3_OVER_2), -v.a / 2 - MUL(v.b, ROOT3_OVER_2)};
    int32_t low = phase[0], high = phase[0];

    _Pragma("loopbound min 2 max 2")
    for (int p = 1; p < 3; p++) {
        low = phase[p] < low ? phase[p] : low;
        high = phase[p] > high ? phase[p] : high;
    }
    _Pragma("loopbound min 3 max 3")
    for (int p = 0; p < 3; p++) {
        pwm.compare[p] = (uint16_t)MUL(phase[p] - (low + high) / 2 + 16384, pwm.period);
    }
}

static void drive_load(void)
{
    int32_t star = (pwm.compare[0] + pwm.compare[1] + pwm.compare[2]) / 3;
    _Pragma("loopbound min 3 max 3")
    for (int p = 0; p < 3; p++) {
        phase_current[p] += ((pwm.compare[p] - star) * 13 - phase_current[p]) / 5;
    }
}

void _Pragma("entrypoint") motor_current_run(void)
{
    _Pragma("loopbound min 120 max 120")
    for (int n = 0; n < PERIODS; n++) {
        int32_t s = sine(rotor_angle), c = sine((uint16_t)(rotor_angle + 0x4000));
        struct pair stator, rotor, voltage;

        stator.a = phase_current[0] + ripple[n];
        stator.b = MUL(phase_current[0] + 2 * phase_current[1], ONE_OVER_ROOT3);
        rotor = turn(stator, -s, c);
        voltage.a = regulate(&flux, -rotor.a);
        voltage.b = regulate(&torque, torque_demand - rotor.b);
        modulate(turn(voltage, s, c));
        drive_load();
        torque_trace[n] = (int16_t)rotor.b;
        rotor_angle += rotor_speed;
    }
}

int main(void)
{
    uint32_t sum = 0;

    motor_current_init();
    motor_current_run();
    _Pragma("loopbound min 60 max 60")
    for (int n = PERIODS / 2; n < PERIODS; n++) {
        if (torque_trace[n] < 6900 || torque_trace[n] > 7100) {
            return 1;
        }
    }
    _Pragma("loopbound min 120 max 120")
    for (int i = 0; i < PERIODS; i++) {
        sum = (sum ^ (uint32_t)torque_trace[i]) * 16777619u;
    }
    _Pragma("loopbound min 3 max 3")
    for (int i = 0; i < 3; i++) {
        sum = (sum ^ (uint32_t)phase_current[i]) * 16777619u;
    }
    return sum != EXPECTED;
}
