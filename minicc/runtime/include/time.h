#ifndef _TIME_H
#define _TIME_H

/* There is no clock: clock and time return -1, which C defines as "not available". */

#include <sys/types.h>

#define CLOCKS_PER_SEC ((clock_t)1000000)

struct timespec { time_t tv_sec; long tv_nsec; };
struct tm { int tm_sec, tm_min, tm_hour, tm_mday, tm_mon, tm_year, tm_wday, tm_yday, tm_isdst; };

clock_t clock(void);
time_t time(time_t *);
double difftime(time_t, time_t);

#endif
