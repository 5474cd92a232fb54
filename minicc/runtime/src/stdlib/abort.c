/* Abnormal termination, with the status that a shell reports for SIGABRT. */
#include <assert.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

void __minicc_putchar(int);

void abort(void) { _exit(128 + SIGABRT); }

static void print(const char *s)
{
    while (*s)
        __minicc_putchar(*s++);
}

/* Does without printf, so that an assertion does not link it. */
void __minicc_assert(const char *condition, const char *file, int line, const char *function)
{
    char digits[11], *first = digits + 10;
    unsigned rest = line;
    *first = 0;
    _Pragma("loopbound min 1 max 10")
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);

    const char *parts[] = {
        file, ":", first, ": ", function, ": assertion failed: ", condition, "\n",
    };
    _Pragma("loopbound min 8 max 8")
    for (int i = 0; i < 8; i++)
        print(parts[i]);
    abort();
}
