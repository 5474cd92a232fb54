#include "../exact/scale.h"
