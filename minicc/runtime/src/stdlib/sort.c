/* Sorting and searching. Heapsort takes n log n steps at worst, and needs no recursion. */
#include <stdlib.h>

typedef int (*comparison)(const void *, const void *);
typedef unsigned __attribute__((may_alias)) word;

static void swap(char *a, char *b, size_t size)
{
    if (((size_t)a | size) & 3) {
        for (size_t i = 0; i < size; i++) {
            char kept = a[i];
            a[i] = b[i];
            b[i] = kept;
        }
        return;
    }
    for (size_t i = 0; i < size / 4; i++) {
        word kept = ((word *)a)[i];
        ((word *)a)[i] = ((word *)b)[i];
        ((word *)b)[i] = kept;
    }
}

/* Moves an element down a heap of n until neither child is greater. */
static void sink(char *base, size_t parent, size_t n, size_t size, comparison compare)
{
    _Pragma("loopbound min 0 max 31")
    while (parent < n / 2) {
        size_t child = 2 * parent + 1;
        if (child + 1 < n && compare(base + child * size, base + (child + 1) * size) < 0)
            child++;
        if (compare(base + parent * size, base + child * size) >= 0)
            return;
        swap(base + parent * size, base + child * size, size);
        parent = child;
    }
}

void qsort(void *array, size_t n, size_t size, comparison compare)
{
    char *base = array;
    for (size_t i = 0; i < n / 2; i++)
        sink(base, n / 2 - 1 - i, n, size, compare);
    for (size_t i = 1; i < n; i++) {
        swap(base, base + (n - i) * size, size);
        sink(base, 0, n - i, size, compare);
    }
}

void *bsearch(const void *key, const void *array, size_t n, size_t size, comparison compare)
{
    const char *base = array;
    _Pragma("loopbound min 0 max 32")
    while (n) {
        const char *middle = base + n / 2 * size;
        int order = compare(key, middle);
        if (!order)
            return (void *)middle;
        if (order > 0) {
            base = middle + size;
            n--;
        }
        n /= 2;
    }
    return NULL;
}
