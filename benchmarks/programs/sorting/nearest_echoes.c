/* Keeps the 15 nearest of a stream of radar echoes in a binary heap, then sorts them in place. */
#include <stdint.h>

#define EXPECTED 0x7b04409du
#define ECHOES 200
#define KEEP 15

typedef struct {
    uint32_t distance;
    uint16_t index;
} entry;

int16_t echo_x[ECHOES], echo_y[ECHOES];
uint8_t echo_strength[ECHOES];
int16_t own_x = 40, own_y = -25;
uint8_t minimum_strength = 30;
entry nearest[KEEP];

volatile uint32_t nearest_echoes_seed = 6512u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state ^= rng_state << 13;
    rng_state ^= rng_state >> 17;
    rng_state ^= rng_state << 5;
    return rng_state & 0xffffu;
}

void nearest_echoes_init(void)
{
    rng_state = nearest_echoes_seed;
    _Pragma("loopbound min 200 max 200")
    for (int i = 0; i < ECHOES; i++) {
        echo_x[i] = (int16_t)((int)(next_random() % 4000) - 2000);
        echo_y[i] = (int16_t)((int)(next_random() % 4000) - 2000);
        echo_strength[i] = (uint8_t)next_random();
    }
}

static uint32_t squared_range(int i)
{
    int32_t dx = echo_x[i] - own_x, dy = echo_y[i] - own_y;
    return (uint32_t)(dx * dx + dy * dy);
}

static void replace_top(entry *heap, int size, entry item)
{
    int at = 0;

    _Pragma("loopbound min 0 max 3")
    while (2 * at + 1 < size) {
        int child = 2 * at + 1;
        if (child + 1 < size && heap[child + 1].distance > heap[child].distance) {
            child++;
        }
        if (heap[child].distance <= item.distance) {
            break;
        }
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = item;
}

void _Pragma("entrypoint") nearest_echoes_run(void)
{
    _Pragma("loopbound min 15 max 15")
    for (int i = 0; i < KEEP; i++) {
        nearest[i].distance = UINT32_MAX;
        nearest[i].index = 0;
    }
    _Pragma("loopbound min 200 max 200")
    for (int i = 0; i < ECHOES; i++) {
        entry item = {squared_range(i), (uint16_t)i};
        if (echo_strength[i] >= minimum_strength && item.distance < nearest[0].distance) {
            replace_top(nearest, KEEP, item);
        }
    }
    _Pragma("loopbound min 14 max 14")
    for (int size = KEEP - 1; size > 0; size--) {
        entry last = nearest[size];
        nearest[size] = nearest[0];
        replace_top(nearest, size, last);
    }
}

int main(void)
{
    uint32_t sum = 0;

    nearest_echoes_init();
    nearest_echoes_run();
    int closer = 0;
    _Pragma("loopbound min 200 max 200")
    for (int i = 0; i < ECHOES; i++) {
        closer +=
            echo_strength[i] >= minimum_strength && squared_range(i) < nearest[KEEP - 1].distance;
    }
    _Pragma("loopbound min 15 max 15")
    for (int i = 0; i < KEEP; i++) {
        if (closer >= KEEP || (i > 0 && nearest[i].distance < nearest[i - 1].distance)) {
            return 1;
        }
        sum = sum * 65599u + (uint32_t)nearest[i].index;
        sum = sum * 65599u + (uint32_t)nearest[i].distance;
    }
    return sum != EXPECTED;
}
