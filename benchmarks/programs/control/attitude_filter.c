/* Estimates a drone's attitude as a quaternion from gyroscope and accelerometer samples with a
 * complementary filter in float, and mixes the corrections onto four motors. */
#include <stdint.h>

#define EXPECTED 1.6721064e+03f
#define SAMPLES 100
#define MOTORS 4

struct imu_sample {
    int16_t gyro[3], accel[3];
};

struct imu_sample imu[SAMPLES];
float gyro_scale = 0.001065f, period = 0.02f, kp = 4.0f, ki = 0.1f, throttle = 0.55f;
float mixer[MOTORS][3] = {
    {-0.4f, 0.4f, 0.1f}, {0.4f, -0.4f, 0.1f}, {0.4f, 0.4f, -0.1f}, {-0.4f, -0.4f, -0.1f}};
float q[4] = {1.0f, 0.0f, 0.0f, 0.0f};
uint16_t motor_us[SAMPLES][MOTORS];

volatile uint32_t attitude_filter_seed = 90540u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 69069u + 12345u;
    return rng_state >> 16;
}

void attitude_filter_init(void)
{
    rng_state = attitude_filter_seed;
    static const int16_t gravity[3] = {0, 2048, 3547}; /* at rest, rolled by 30 degrees */
    _Pragma("loopbound min 100 max 100")
    for (int n = 0; n < SAMPLES; n++) {
        _Pragma("loopbound min 3 max 3")
        for (int k = 0; k < 3; k++) {
            imu[n].gyro[k] = (int16_t)((int)(next_random() & 15) - 8);
            imu[n].accel[k] = (int16_t)(gravity[k] + (int)(next_random() & 63) - 32);
        }
    }
}

/* Newton's method from 1, for arguments that are near 1 already. */
static float inverse_root(float x)
{
    float y = 1.0f;
    _Pragma("loopbound min 3 max 3")
    for (int i = 0; i < 3; i++) {
        y *= 1.5f - 0.5f * x * y * y;
    }
    return y;
}

void _Pragma("entrypoint") attitude_filter_run(void)
{
    float bias_x = 0.0f, bias_y = 0.0f, bias_z = 0.0f;

    _Pragma("loopbound min 100 max 100")
    for (int n = 0; n < SAMPLES; n++) {
        const struct imu_sample *s = &imu[n];
        float ax = s->accel[0] / 4096.0f, ay = s->accel[1] / 4096.0f, az = s->accel[2] / 4096.0f;
        float norm = inverse_root(ax * ax + ay * ay + az * az);
        float w = q[0], x = q[1], y = q[2], z = q[3];

        /* The error is the cross product of measured and predicted gravity. */
        float vx = 2.0f * (x * z - w * y), vy = 2.0f * (w * x + y * z);
        float vz = w * w - x * x - y * y + z * z;
        float ex = norm * (ay * vz - az * vy), ey = norm * (az * vx - ax * vz);
        float ez = norm * (ax * vy - ay * vx);
        bias_x += ki * period * ex;
        bias_y += ki * period * ey;
        bias_z += ki * period * ez;

        float gx = 0.5f * period * (s->gyro[0] * gyro_scale + kp * ex + bias_x);
        float gy = 0.5f * period * (s->gyro[1] * gyro_scale + kp * ey + bias_y);
        float gz = 0.5f * period * (s->gyro[2] * gyro_scale + kp * ez + bias_z);
        q[0] = w - x * gx - y * gy - z * gz;
        q[1] = x + w * gx + y * gz - z * gy;
        q[2] = y + w * gy - x * gz + z * gx;
        q[3] = z + w * gz + x * gy - y * gx;
        norm = inverse_root(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3]);
        _Pragma("loopbound min 4 max 4")
        for (int k = 0; k < 4; k++) {
            q[k] *= norm;
        }

        _Pragma("loopbound min 4 max 4")
        for (int m = 0; m < MOTORS; m++) {
            float drive = throttle - mixer[m][0] * q[1] - mixer[m][1] * q[2] - mixer[m][2] * q[3];
            drive = drive < 0.05f ? 0.05f : drive > 1.0f ? 1.0f : drive;
            motor_us[n][m] = (uint16_t)(1000.0f + 1000.0f * drive);
        }
    }
}

int main(void)
{
    attitude_filter_init();
    attitude_filter_run();
    float total = 100.0f * (q[0] + q[1] + q[2] + q[3]);
    /* sin(15 degrees) is 0.2588. */
    if (q[1] < 0.25f || q[1] > 0.27f) {
        return 1;
    }
    _Pragma("loopbound min 100 max 100")
    for (int n = 0; n < SAMPLES; n++) {
        _Pragma("loopbound min 4 max 4")
        for (int m = 0; m < MOTORS; m++) {
            total += (m + 1) * 0.001f * motor_us[n][m];
        }
    }
    return !(total > EXPECTED - 0.05f && total < EXPECTED + 0.05f);
}
