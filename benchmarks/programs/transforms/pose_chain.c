/* Forward kinematics in float: composes the rigid transforms of a six-joint arm, maps a point
 * cloud from the tool frame to the base frame and finds its bounding box. */
#include <stdint.h>

#define EXPECTED 6.8666260e+01f
#define JOINTS 6
#define POINTS 40
#define POSES 4

typedef struct {
    float x, y, z;
} vec3;

typedef struct {
    float r[3][3];
    vec3 t;
} pose;

float joint_angle[POSES][JOINTS];
float link_length[JOINTS] = {0.30f, 0.25f, 0.22f, 0.10f, 0.08f, 0.05f};
vec3 cloud[POINTS], placed[POINTS];
vec3 box_low[POSES], box_high[POSES];

volatile uint32_t pose_chain_seed = 63096u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 1664525u + 1013904223u;
    return rng_state >> 16;
}

static float uniform(void)
{
    return (float)next_random() / 32768.0f - 1.0f;
}

void pose_chain_init(void)
{
    rng_state = pose_chain_seed;
    _Pragma("loopbound min 4 max 4")
    for (int p = 0; p < POSES; p++) {
        _Pragma("loopbound min 6 max 6")
        for (int j = 0; j < JOINTS; j++) {
            joint_angle[p][j] = uniform();
        }
    }
    _Pragma("loopbound min 40 max 40")
    for (int i = 0; i < POINTS; i++) {
        cloud[i].x = uniform();
        cloud[i].y = uniform();
        cloud[i].z = uniform();
    }
}

/* Moves along the link, then turns about one axis. The series are good to one radian. */
static void append_joint(pose *p, int axis, float angle, float length)
{
    float a2 = angle * angle;
    float s = angle * (1.0f - a2 * (0.16666667f - a2 * (0.00833333f - a2 * 0.00019841f)));
    float c = 1.0f - a2 * (0.5f - a2 * (0.04166667f - a2 * 0.00138889f));
    int u = (axis + 1) % 3, v = (axis + 2) % 3;

    p->t.x += p->r[0][2] * length;
    p->t.y += p->r[1][2] * length;
    p->t.z += p->r[2][2] * length;
    _Pragma("loopbound min 3 max 3")
    for (int row = 0; row < 3; row++) {
        float a = p->r[row][u], b = p->r[row][v];
        p->r[row][u] = a * c + b * s;
        p->r[row][v] = b * c - a * s;
    }
}

static void apply(vec3 *out, const pose *p, const vec3 *v)
{
    out->x = p->r[0][0] * v->x + p->r[0][1] * v->y + p->r[0][2] * v->z + p->t.x;
    out->y = p->r[1][0] * v->x + p->r[1][1] * v->y + p->r[1][2] * v->z + p->t.y;
    out->z = p->r[2][0] * v->x + p->r[2][1] * v->y + p->r[2][2] * v->z + p->t.z;
}

static void widen(float *low, float *high, float value)
{
    if (value < *low) {
        *low = value;
    }
    if (value > *high) {
        *high = value;
    }
}

void _Pragma("entrypoint") pose_chain_run(void)
{
    _Pragma("loopbound min 4 max 4")
    for (int n = 0; n < POSES; n++) {
        pose tool = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, {0, 0, 0}};
        vec3 low = {1e6f, 1e6f, 1e6f}, high = {-1e6f, -1e6f, -1e6f};

        _Pragma("loopbound min 6 max 6")
        for (int j = 0; j < JOINTS; j++) {
            append_joint(&tool, j % 3, joint_angle[n][j], link_length[j]);
        }
        _Pragma("loopbound min 40 max 40")
        for (int i = 0; i < POINTS; i++) {
            apply(&placed[i], &tool, &cloud[i]);
            widen(&low.x, &high.x, placed[i].x);
            widen(&low.y, &high.y, placed[i].y);
            widen(&low.z, &high.z, placed[i].z);
        }
        box_low[n] = low;
        box_high[n] = high;
    }
}

static float squared_distance(const vec3 *a, const vec3 *b)
{
    float x = a->x - b->x, y = a->y - b->y, z = a->z - b->z;
    return x * x + y * y + z * z;
}

int main(void)
{
    pose_chain_init();
    pose_chain_run();
    float total = 0.0f;
    /* A rigid motion keeps distances. */
    _Pragma("loopbound min 39 max 39")
    for (int i = 1; i < POINTS; i++) {
        float change =
            squared_distance(&placed[i], &placed[0]) - squared_distance(&cloud[i], &cloud[0]);
        if (change < -0.005f || change > 0.005f) {
            return 1;
        }
        total += placed[i].x + 2.0f * placed[i].y + 3.0f * placed[i].z;
    }
    _Pragma("loopbound min 4 max 4")
    for (int n = 0; n < POSES; n++) {
        total += squared_distance(&box_low[n], &box_high[n]);
    }
    return !(total > EXPECTED - 0.005f && total < EXPECTED + 0.005f);
}
