#define SINGLE
#include "../exact/scale.h"
