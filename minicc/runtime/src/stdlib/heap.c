/* The heap. malloc and free have no loop, so a task that calls them has a bound.

   Blocks lie end to end, each knowing its own size and its predecessor's, and a free block is
   joined to its free neighbours at once. Free blocks are listed by the power of two of their size;
   one word tells which lists have any. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "../bits.h"

extern char __heap_start[], __heap_end[];

typedef struct block {
    u32 size_before;               /* 0 for the first block */
    u32 size;                      /* with this header; a multiple of 8, plus USED */
    struct block *next, *previous; /* only while free: the user's bytes begin here */
} block;

enum { USED = 1, HEADER = 8, SMALLEST = sizeof(block) };

static block *lists[32];
static u32 occupied;
static int started;

static block *at(void *base, int offset) { return (block *)((char *)base + offset); }
static int list_for(u32 size) { return 31 - clz(size); }

/* The head of a list is the only block that malloc tries, so the larger one goes there. */
static void enlist(block *b)
{
    int list = list_for(b->size);
    block *head = lists[list];
    b->previous = head && head->size > b->size ? head : NULL;
    block **link = b->previous ? &head->next : &lists[list];
    b->next = *link;
    *link = b;
    if (b->next)
        b->next->previous = b;
    occupied |= 1u << list;
}

static void delist(block *b)
{
    int list = list_for(b->size);
    *(b->previous ? &b->previous->next : &lists[list]) = b->next;
    if (b->next)
        b->next->previous = b->previous;
    if (!lists[list])
        occupied &= ~(1u << list);
}

static void set_size(block *b, u32 size, u32 used)
{
    b->size = size | used;
    at(b, size)->size_before = size;
}

/* Frees `size` bytes from b on, together with the next block if that is free. */
static void release(block *b, u32 size)
{
    block *after = at(b, size);
    if (!(after->size & USED)) {
        delist(after);
        size += after->size;
    }
    set_size(b, size, 0);
    enlist(b);
}

/* Makes a used block of the first `needed` of `size` bytes, and frees the rest. */
static void *take(block *b, u32 size, u32 needed)
{
    if (size - needed < SMALLEST)
        needed = size;
    else
        release(at(b, needed), size - needed);
    set_size(b, needed, USED);
    return at(b, HEADER);
}

/* One free block, and after it a used header that nothing joins. */
static void start(void)
{
    u32 size = (size_t)__heap_end - (size_t)__heap_start;
    started = 1;
    if (size < SMALLEST + HEADER)
        return;
    block *first = at(__heap_start, 0);
    first->size_before = 0;
    at(first, size - HEADER)->size = USED;
    release(first, size - HEADER);
}

/* The size of block for n bytes; more than any heap has if n is absurd. */
static u32 size_for(size_t n)
{
    return n > 0x7FFFFF00 ? 0x80000000u : (u32)max((n + HEADER + 7) & ~7u, SMALLEST);
}

void *malloc(size_t n)
{
    if (!started)
        start();
    u32 needed = size_for(n);
    int list = list_for(needed);
    block *b = lists[list];
    if (!b || b->size < needed) {
        u32 larger = occupied & ~1u << list;
        if (!larger) {
            errno = ENOMEM;
            return NULL;
        }
        b = lists[list_for(larger & -larger)];
    }
    delist(b);
    return take(b, b->size, needed);
}

void free(void *memory)
{
    if (!memory)
        return;
    block *b = at(memory, -HEADER), *before = at(b, -b->size_before);
    u32 size = b->size - USED;
    if (!(before->size & USED)) { /* The first block finds itself, in use. */
        delist(before);
        size += before->size;
        b = before;
    }
    release(b, size);
}

/* Calls malloc, which the program may have replaced together with free. */
void *calloc(size_t count, size_t size)
{
    void *memory = malloc(mul_high(count, size) ? ~0u : count * size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

void *aligned_alloc(size_t alignment, size_t n)
{
    if (!alignment || alignment & (alignment - 1)) {
        errno = EINVAL;
        return NULL;
    }
    if (alignment <= HEADER)
        return malloc(n);
    /* What lies before the aligned address must be large enough to be a free block. */
    u32 needed = size_for(n);
    char *memory = malloc((needed | alignment) >> 30 ? ~0u : needed + alignment + SMALLEST);
    if (!memory)
        return NULL;
    u32 gap = SMALLEST + (-((size_t)memory + SMALLEST) & (alignment - 1));
    block *first = at(memory, -HEADER), *b = at(first, gap);
    void *aligned = take(b, first->size - USED - gap, needed);
    set_size(first, gap, USED);
    free(memory);
    return aligned;
}

void *realloc(void *memory, size_t n)
{
    if (!memory)
        return malloc(n);
    block *b = at(memory, -HEADER);
    u32 size = b->size - USED, needed = size_for(n);
    block *after = at(b, size);
    if (size < needed && !(after->size & USED) && size + after->size >= needed) {
        delist(after);
        size += after->size;
    }
    if (size >= needed)
        return take(b, size, needed);

    void *moved = malloc(n);
    if (moved) {
        memcpy(moved, memory, size - HEADER);
        free(memory);
    }
    return moved;
}
