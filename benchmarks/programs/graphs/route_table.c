/* All-pairs routes for a mesh radio network by Floyd and Warshall's method, with next hops, and
 * the choice of the most central node as coordinator. */
#include <stdint.h>

#define EXPECTED 0x4ffa67efu
#define NODES 14
#define UNREACHABLE 0x3fff

uint8_t signal_quality[NODES][NODES]; /* 0 means no link */
uint8_t hop_penalty = 10;
uint16_t cost[NODES][NODES];
uint8_t next_hop[NODES][NODES];
int coordinator;

volatile uint32_t route_table_seed = 37825u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 69069u + 12345u;
    return rng_state >> 16;
}

void route_table_init(void)
{
    rng_state = route_table_seed;
    _Pragma("loopbound min 14 max 14")
    for (int a = 0; a < NODES; a++) {
        _Pragma("loopbound min 0 max 13")
        for (int b = 0; b < a; b++) {
            if (b == a - 1 || next_random() % 4 == 0) {
                signal_quality[a][b] = signal_quality[b][a] = (uint8_t)(40 + next_random() % 200);
            }
        }
    }
}

static unsigned link_cost(int a, int b)
{
    unsigned quality = signal_quality[a][b];
    return a == b ? 0 : quality ? hop_penalty + 4096 / quality : UNREACHABLE;
}

void _Pragma("entrypoint") route_table_run(void)
{
    unsigned smallest = UNREACHABLE;
    int a, b, via;

    _Pragma("loopbound min 14 max 14")
    for (a = 0; a < NODES; a++) {
        _Pragma("loopbound min 14 max 14")
        for (b = 0; b < NODES; b++) {
            cost[a][b] = (uint16_t)link_cost(a, b);
            next_hop[a][b] = (uint8_t)b;
        }
    }
    _Pragma("loopbound min 14 max 14")
    for (via = 0; via < NODES; via++) {
        _Pragma("loopbound min 14 max 14")
        for (a = 0; a < NODES; a++) {
            _Pragma("loopbound min 14 max 14")
            for (b = 0; b < NODES; b++) {
                if (cost[a][via] + cost[via][b] < cost[a][b]) {
                    cost[a][b] = cost[a][via] + cost[via][b];
                    next_hop[a][b] = next_hop[a][via];
                }
            }
        }
    }
    _Pragma("loopbound min 14 max 14")
    for (a = 0; a < NODES; a++) {
        unsigned farthest = 0;
        _Pragma("loopbound min 14 max 14")
        for (b = 0; b < NODES; b++) {
            if (cost[a][b] > farthest) {
                farthest = cost[a][b];
            }
        }
        if (farthest < smallest) {
            smallest = farthest;
            coordinator = a;
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    route_table_init();
    route_table_run();
    _Pragma("loopbound min 14 max 14")
    for (int a = 0; a < NODES; a++) {
        _Pragma("loopbound min 14 max 14")
        for (int b = 0; b < NODES; b++) {
            int hop = next_hop[a][b];
            if (cost[a][b] != link_cost(a, hop) + cost[hop][b] || cost[a][b] != cost[b][a]) {
                return 1;
            }
            sum = sum * 31u + (uint32_t)(cost[a][b] * NODES + hop);
        }
    }
    sum = sum * 31u + (uint32_t)coordinator;
    return sum != EXPECTED;
}
