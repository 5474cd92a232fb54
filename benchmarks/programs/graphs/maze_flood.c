/* A maze robot: carves a maze, floods it breadth first from the goal, and drives down the
 * distances, preferring to go straight on. */
#include <stdint.h>
#include <string.h>

#define EXPECTED 0xd027dfc3u
#define SIDE 12
#define CELLS (SIDE * SIDE)
#define UNSEEN 255

enum { NORTH, EAST, SOUTH, WEST };

uint8_t openings[CELLS]; /* one bit for each direction */
uint8_t goal = CELLS / 2 + SIDE / 2, start = SIDE - 1;
uint8_t distance[CELLS], route[CELLS];
int route_length, turns, finish;

static const int8_t offset[4] = {-SIDE, 1, SIDE, -1};

volatile uint32_t maze_flood_seed = 73124u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state += 0x9e3779b9u;
    return ((rng_state ^ (rng_state >> 15)) * 0x2c1b3c6du) >> 16;
}

static void carve(int cell, int direction)
{
    openings[cell] |= 1 << direction;
    openings[cell + offset[direction]] |= 1 << (direction ^ 2);
}

void maze_flood_init(void)
{
    rng_state = maze_flood_seed;
    _Pragma("loopbound min 143 max 143")
    for (int cell = 1; cell < CELLS; cell++) {
        uint32_t r = next_random() % 9;
        if (cell >= SIDE && (cell % SIDE == 0 || r <= 4)) {
            carve(cell, NORTH);
        }
        if (cell % SIDE != 0 && (cell < SIDE || r >= 4)) {
            carve(cell, WEST);
        }
    }
}

static void flood(void)
{
    uint8_t queue[CELLS];
    int head = 0, tail = 0;

    memset(distance, UNSEEN, sizeof distance);
    distance[goal] = 0;
    queue[tail++] = goal;
    _Pragma("loopbound min 1 max 144")
    do {
        int cell = queue[head++];
        _Pragma("loopbound min 4 max 4")
        for (int d = NORTH; d <= WEST; d++) {
            int next = cell + offset[d];
            if ((openings[cell] & 1 << d) && distance[next] == UNSEEN) {
                distance[next] = distance[cell] + 1;
                queue[tail++] = (uint8_t)next;
            }
        }
    } while (head < tail);
}

void _Pragma("entrypoint") maze_flood_run(void)
{
    static const uint8_t preference[4] = {0, 1, 3, 2};
    int cell = start, heading = SOUTH;

    flood();
    _Pragma("loopbound min 0 max 144")
    while (cell != goal && route_length < CELLS) {
        _Pragma("loopbound min 0 max 4")
        for (int i = 0; i < 4; i++) {
            int d = (heading + preference[i]) & 3;
            if ((openings[cell] & 1 << d) && distance[cell + offset[d]] < distance[cell]) {
                turns += d != heading;
                heading = d;
                cell += offset[d];
                break;
            }
        }
        route[route_length++] = (uint8_t)heading;
    }
    finish = cell;
}

int main(void)
{
    uint32_t sum = 0;

    maze_flood_init();
    maze_flood_run();
    if (finish != goal || route_length != distance[start]) {
        return 1;
    }
    _Pragma("loopbound min 144 max 144")
    for (int i = 0; i < CELLS; i++) {
        sum = sum * 31u + (uint32_t)distance[i];
    }
    _Pragma("loopbound min 144 max 144")
    for (int i = 0; i < CELLS; i++) {
        sum = sum * 31u + (uint32_t)route[i];
    }
    sum = sum * 31u + (uint32_t)turns;
    return sum != EXPECTED;
}
