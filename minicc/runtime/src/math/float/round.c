#define SINGLE
#include "../exact/round.h"
