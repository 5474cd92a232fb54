/* What C lets a program ask of its surroundings, answered for a bare board. */
#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

char *getenv(const char *name) { return NULL; }

char *setlocale(int category, const char *name)
{
    return !name || !name[0] || (name[0] == 'C' && !name[1]) ? "C" : NULL;
}

clock_t clock(void) { return -1; }
double difftime(time_t end, time_t start) { return (double)(end - start); }

time_t time(time_t *result)
{
    if (result)
        *result = -1;
    return -1;
}

typedef void (*handler)(int);

static handler handlers[SIGTERM + 1];

handler signal(int number, handler action)
{
    if (number < 1 || number > SIGTERM) {
        errno = EINVAL;
        return SIG_ERR;
    }
    handler previous = handlers[number];
    handlers[number] = action;
    return previous;
}

int raise(int number)
{
    if (number < 1 || number > SIGTERM)
        return -1;
    if (handlers[number] == SIG_DFL)
        _exit(128 + number);
    if (handlers[number] != SIG_IGN)
        handlers[number](number);
    return 0;
}
