/* Constant-velocity Kalman filters in float that track four targets from noisy ranges, with
 * an innovation gate and missed detections. */
#include <stdbool.h>
#include <stdint.h>

#define EXPECTED 2.8268970e+02f
#define TARGETS 4
#define SCANS 60

struct track {
    float position, velocity;
    float p00, p01, p11; /* symmetric covariance */
    int misses;
};

struct tuning {
    float dt;
    float process_noise;
    float sensor_noise;
    float gate;
};

struct tuning tuning = {0.1f, 0.05f, 0.4f, 16.0f};
struct track tracks[TARGETS];
float range[SCANS][TARGETS];
uint8_t detected[SCANS];

volatile uint32_t kalman_tracker_seed = 42550u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 69069u + 12345u;
    return rng_state >> 16;
}

void kalman_tracker_init(void)
{
    rng_state = kalman_tracker_seed;
    _Pragma("loopbound min 60 max 60")
    for (int s = 0; s < SCANS; s++) {
        detected[s] = (uint8_t)(s % 7 == 3 ? next_random() : 0xff);
        _Pragma("loopbound min 4 max 4")
        for (int t = 0; t < TARGETS; t++) {
            float noise = (float)next_random() / 65536.0f - 0.5f;
            range[s][t] = 20.0f * t + (t + 1) * 0.2f * s + noise;
        }
    }
    range[30][2] += 50.0f; /* a ghost echo */
    _Pragma("loopbound min 4 max 4")
    for (int t = 0; t < TARGETS; t++) {
        tracks[t].position = range[0][t];
        tracks[t].p00 = 1.0f;
        tracks[t].p11 = 100.0f;
    }
}

static void predict(struct track *k, const struct tuning *m)
{
    float dt = m->dt, q = m->process_noise;

    k->position += k->velocity * dt;
    k->p00 += dt * (2.0f * k->p01 + dt * k->p11) + q * dt * dt * dt * (1.0f / 3.0f);
    k->p01 += dt * k->p11 + 0.5f * q * dt * dt;
    k->p11 += q * dt;
}

static bool correct(struct track *k, const struct tuning *m, float z)
{
    float innovation = z - k->position;
    float s = k->p00 + m->sensor_noise;

    if (innovation * innovation > m->gate * s) {
        return false;
    }
    float g0 = k->p00 / s, g1 = k->p01 / s;
    k->position += g0 * innovation;
    k->velocity += g1 * innovation;
    k->p11 -= g1 * k->p01;
    k->p01 *= 1.0f - g0;
    k->p00 *= 1.0f - g0;
    return true;
}

void _Pragma("entrypoint") kalman_tracker_run(void)
{
    _Pragma("loopbound min 59 max 59")
    for (int s = 1; s < SCANS; s++) {
        _Pragma("loopbound min 4 max 4")
        for (int t = 0; t < TARGETS; t++) {
            predict(&tracks[t], &tuning);
            if (!(detected[s] & (1 << t)) || !correct(&tracks[t], &tuning, range[s][t])) {
                tracks[t].misses++;
            }
        }
    }
}

int main(void)
{
    kalman_tracker_init();
    kalman_tracker_run();
    float total = 0.0f;
    _Pragma("loopbound min 4 max 4")
    for (int t = 0; t < TARGETS; t++) {
        float error = tracks[t].velocity - 2.0f * (t + 1);
        if (error < -0.4f || error > 0.4f) {
            return 1;
        }
        total += tracks[t].position + tracks[t].velocity + tracks[t].misses +
                 10.0f * (tracks[t].p00 + tracks[t].p01 + tracks[t].p11);
    }
    return !(total > EXPECTED - 0.01f && total < EXPECTED + 0.01f);
}
