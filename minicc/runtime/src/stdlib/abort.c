/* Abnormal termination, with the status that a shell reports for SIGABRT. */
#include <assert.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

void __minicc_putchar(int);

void abort(void) { _exit(128 + SIGABRT); }

static void print(const char *s, int n)
{
    for (int i = 0; i < n; i++)
        __minicc_putchar(s[i]);
}

/* The lengths are constants at each assertion, which gives the loops their bounds. */
void __minicc_assert(const char *message, int length, const char *function, int function_length)
{
    print(message, length);
    print(function, function_length);
    __minicc_putchar('\n');
    abort();
}
