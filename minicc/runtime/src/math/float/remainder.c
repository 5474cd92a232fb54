#define SINGLE
#include "../exact/remainder.h"
