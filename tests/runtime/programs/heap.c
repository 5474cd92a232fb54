/* Blocks keep their bytes whatever happens to the others, and freed ones join again. */
#include <stdlib.h>
#include <string.h>

#include "random.h"

enum { SLOTS = 24 };

static unsigned char *blocks[SLOTS];
static size_t sizes[SLOTS];

static int holds(const unsigned char *block, size_t n, int byte)
{
    for (size_t i = 0; i < n; i++)
        if (block[i] != byte)
            return 0;
    return 1;
}

static size_t largest_block(void)
{
    size_t size = 0;
    for (size_t bit = 1 << 22; bit; bit /= 2) {
        void *block = malloc(size + bit);
        size += block ? bit : 0;
        free(block);
    }
    return size;
}

static int change(int slot)
{
    size_t n = 1 + below(1 << below(9)), kept = 0;
    int byte = slot + 1;
    if (!holds(blocks[slot], sizes[slot], byte))
        return 0;
    if (below(2)) {
        kept = n < sizes[slot] ? n : sizes[slot];
        blocks[slot] = realloc(blocks[slot], n);
    } else if (!below(3)) {
        size_t alignment = 1 << below(9);
        free(blocks[slot]);
        blocks[slot] = aligned_alloc(alignment, n);
        if ((size_t)blocks[slot] % alignment)
            return 0;
    } else {
        free(blocks[slot]);
        byte = 0;
        kept = below(2) * n;
        blocks[slot] = kept ? calloc(n, 1) : malloc(n);
    }
    if (!blocks[slot] || (size_t)blocks[slot] % 8 || !holds(blocks[slot], kept, byte))
        return 0;
    memset(blocks[slot], slot + 1, sizes[slot] = n);
    return 1;
}

int main(void)
{
    volatile size_t huge = -1;
    size_t largest = largest_block();
    for (int i = 0; i < 10 * CASES; i++)
        if (!change(below(SLOTS)))
            return 1;
    if (malloc(huge) || calloc(huge / 2 + 2, 2) || realloc(blocks[0], huge - 4))
        return 2;
    for (int slot = 0; slot < SLOTS; slot++)
        free(blocks[slot]);
    show(largest > 4096), show(largest_block() == largest);
}
