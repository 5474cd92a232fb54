/* Pointer arithmetic, arrays and function pointers. */
#include "check.h"
#include <stddef.h>

struct triple { int a, b, c; };
static struct triple triples[5];
static int grid[3][4] = {{0, 1, 2, 3}, {4, 5, 6, 7}, {8, 9, 10, 11}};

static int twice(int x) { return 2 * x; }
static int negate(int x) { return -x; }
static int (*pick(int which))(int) { return which ? negate : &twice; }
static int (*const table[])(int) = {twice, negate};

int main(void)
{
    int *p = OPAQUE(&grid[1][1]), (*row)[4] = grid;
    struct triple *last = OPAQUE(triples + 4);

    CHECK(*p == 5 && p[-1] == 4 && *(2 + p) == 7 && *(p - 1u) == 4 && p[OPAQUE(1LL)] == 6);
    CHECK(*p++ == 5 && *++p == 7 && *(p -= 3) == 4 && p - grid[1] == 0);
    CHECK((*++row)[2] == 6 && row[1][3] == 11 && sizeof *row == 16);
    CHECK(last - triples == 4 && triples - last == -4 && last > triples && !(last <= triples));
    CHECK((char *)((void *)last + 4) == (char *)&last->b && offsetof(struct triple, c) == 8);
    CHECK((size_t)&((struct triple *)0)[1].b == 16);
    CHECK((int *)(size_t)p == p && (OPAQUE(0) ? p : 0) == NULL);
    CHECK(pick(0)(4) == 8 && (***pick(1))(4) == -4 && table[OPAQUE(1)](3) == -3);
    CHECK(HAS_TYPE(1 ? (const int *)p : (void *)p, const void *) && HAS_TYPE(1 ? p : NULL, int *));
    return RESULT;
}
